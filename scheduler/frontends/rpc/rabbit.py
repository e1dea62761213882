"""The scheduler on RabbitMQ: take a batch, commit it, publish what it gave, and only then acknowledge it."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from functools import partial

import oslo_messaging
from kombu.exceptions import KombuError
from oslo_config import cfg

from scheduler.exception import InvalidRequest, Unavailable
from scheduler.frontends.fair_pool import FairPool
from scheduler.frontends.rpc import wire
from scheduler.frontends.rpc.broker import DEFERRED, Broker
from scheduler.frontends.rpc.bus import TICK, Bus
from scheduler.frontends.rpc.connection import CONNECTION_ERRORS, AmqpConnection
from scheduler.frontends.rpc.dispatcher import MessageFailed
from scheduler.frontends.rpc.inbox import MAX_SLOW_BYTES, MAX_SLOW_CALLS, Delivery, Inbox
from scheduler.frontends.rpc.publisher import Publisher
from scheduler.frontends.rpc.timers import Backoff, Timer
from scheduler.manager import Handled, Outcome, SchedulerManager

LOG = logging.getLogger(__name__)
_BATCHES_PREFETCHED = 3
_BATCHES_UNCONFIRMED = 8
_STALL_SECONDS = 3
_CLOSING_SECONDS = 12
_BROKER_ERRORS = (*CONNECTION_ERRORS, KombuError)
_PAST_SHARE = (
    f"this project has {MAX_SLOW_CALLS} searches and heavy requests waiting, or {MAX_SLOW_BYTES >> 20} MiB of them; "
    "try again later"
)


class Session:
    """The unacknowledged deliveries of one connection. The broker delivers them again on the next."""

    def __init__(self, connection: AmqpConnection, batch_size: int) -> None:
        self.connection = connection
        self.inbox = Inbox(batch_size)
        self.finished_searches: deque[tuple[Delivery, Handled | None]] = deque()
        self.monitored_calls: dict[wire.ReplyAddress, Timer] = {}  # Calls that want heartbeats.


class RabbitBus(Bus):
    def __init__(self, conf: cfg.ConfigOpts, manager: SchedulerManager, url: oslo_messaging.TransportURL) -> None:
        self._broker = Broker(conf, url)
        super().__init__(conf, manager, "rabbit")
        options = self._broker.options
        self._publisher = Publisher(manager, self._broker.exchange, options.kombu_missing_consumer_retry_timeout)
        self._batch_size: int = conf.batch_size
        self._searches: FairPool[tuple[Session, Delivery]]
        self._session: Session | None = None
        self._idle_timer, self._settle_timer, self._probe_timer = Timer(TICK), Timer(TICK), Timer(2 * TICK)
        self._deferral_log_timer = Timer(60)
        self._database_backoff = Backoff(TICK, 4 * TICK)

    def check(self) -> None:
        try:
            self._broker.check()
        except _BROKER_ERRORS as error:
            LOG.debug("Cannot check the queues yet: %s", error)  # `run` meets the same fault, and waits.

    def _serve(self) -> None:
        if not self._broker.is_durable:
            LOG.warning("A restart of RabbitMQ will lose queued requests: set rabbit_quorum_queue on every service")
        self._every(TICK / 2, self._keep_alive, first_after=0)
        share = self._conf.search_threads
        self._searches = FairPool("search", self._search, threads=share + 1, share=share)
        options = self._broker.options
        pause = options.rabbit_retry_interval
        while not self._stopping:
            try:
                self._use_one_connection()
            except (*_BROKER_ERRORS, InvalidRequest) as error:
                if self.status.queue_depth is not None:  # The connection had worked.
                    pause = options.rabbit_retry_interval
                self.status.ready, self.status.queue_depth = False, None
                LOG.error("No connection to RabbitMQ (%s); trying again in %d s", error, pause)
                self._pause(pause)
                pause = min(pause + options.rabbit_retry_backoff, options.rabbit_interval_max)
        self._searches.close()

    def _use_one_connection(self) -> None:
        prefetch = _BATCHES_PREFETCHED * self._batch_size
        connection = AmqpConnection(self._broker.connect(), prefetch, self._wakeup_reader)
        self._session = session = Session(connection, self._batch_size)
        try:
            self._announce()
            self._idle_timer.restart()  # Not idle until a backlog has had time to arrive.
            while not self._stopping:
                self._step(session)
            self._finish(session)
        finally:
            self._session = None
            self._searches.withdraw(lambda _: True)
            self._publisher.forget_unconfirmed()
            self._dispatcher.forget_failures()
            connection.close()

    def _finish(self, session: Session) -> None:
        self.status.ready = False
        connection = session.connection
        connection.stop_consuming()
        self._flush(session)
        deadline = time.monotonic() + _CLOSING_SECONDS
        while not session.inbox.is_drained or connection.unconfirmed:
            is_stuck = self._database_backoff.is_pausing or connection.stalled_seconds > _STALL_SECONDS
            if is_stuck or time.monotonic() > deadline:
                break
            self._step(session)
        connection.close_gracefully(self._broker.private_queue)
        try:
            self._publisher.settle()
        except Unavailable as error:
            LOG.warning("Some casts will be sent twice: %s", error)

    def _step(self, session: Session) -> None:
        inbox = session.inbox
        if not inbox.is_full:
            self._receive(session, 0 if inbox.has_work and self._can_work(session) else TICK / 2)
            self._watch_broker(session.connection)
        elif self._database_backoff.is_pausing:
            self._sleep(TICK / 2)
        while session.finished_searches:
            self._finish_search(session, *session.finished_searches.popleft())
        self._flush(session)
        if not self._can_work(session):
            return
        try:
            if inbox.has_work:
                self._decide_next(session)
                time.sleep(0)  # Nothing else lets other green threads run during a backlog.
            self._run_periodic_tasks(session)
        except Unavailable as error:
            self._database_backoff.fail()
            self._dispatcher.log_outage(error)

    def _watch_broker(self, connection: AmqpConnection) -> None:
        if self._stopping:
            return
        ready = connection.stalled_seconds < _STALL_SECONDS
        if ready and not self.status.ready:
            LOG.info("RabbitMQ takes publications again")
        elif self.status.ready and not ready:
            LOG.error("RabbitMQ has confirmed nothing for %d s; it may have a memory or disk alarm", _STALL_SECONDS)
        self.status.ready = ready
        self.status.queue_depth = sum(connection.queue_depths.values()) if connection.queue_depths else None
        if self._probe_timer.is_due():
            connection.probe()

    def _can_work(self, session: Session) -> bool:
        broker_keeps_up = session.connection.unconfirmed < _BATCHES_UNCONFIRMED * self._batch_size
        # A full inbox stops all reading, confirmations included, until some work is done.
        return (broker_keeps_up or session.inbox.is_full) and not self._database_backoff.is_pausing

    def _receive(self, session: Session, timeout: float) -> None:
        inbox = session.inbox
        for tag, was_deferred, body in session.connection.receive(timeout):
            delivery = Delivery.decode(tag, body)
            inbox.hold(delivery)
            reply_to = delivery.reply_to
            if reply_to and reply_to.monitor_timeout:
                timer = Timer(reply_to.monitor_timeout / 3)
                timer.restart()
                session.monitored_calls[reply_to] = timer
            if was_deferred or not inbox.is_past_share(delivery):
                inbox.add(delivery)
            elif reply_to:
                self._answer(session, [delivery], Handled([Outcome(error=Unavailable(_PAST_SHARE))], None))
            else:
                self._defer(session, delivery, body)

    def _defer(self, session: Session, delivery: Delivery, body: bytes) -> None:
        """Move a cast to the deferred queue, so that one project's slow work cannot fill the prefetch window."""
        if self._deferral_log_timer.is_due():
            LOG.warning("Searches and heavy requests of project %.255r are waiting in %r", delivery.project, DEFERRED)
        on_confirm = partial(self._on_deferred, session, delivery)
        session.connection.publish(self._broker.exchange.encode(), DEFERRED.encode(), body, on_confirm)

    def _on_deferred(self, session: Session, delivery: Delivery, _body: bytes, delivered: bool) -> None:
        if delivered:
            self._acknowledge(session, [delivery])
        else:
            session.inbox.add(delivery)

    def _decide_next(self, session: Session) -> None:
        inbox = session.inbox
        batch = inbox.take()
        if batch[0].is_search:
            self._searches.submit(batch[0].project, (session, batch[0]))
            return
        backlog = inbox.has_work or bool(session.connection.queue_depths.get(wire.TOPIC))
        try:
            handled = self._dispatcher.decide([delivery.message for delivery in batch], backlog=backlog)
        except MessageFailed:
            inbox.put_back(batch[1:])
            inbox.retry_later(batch[0])
            return
        except Unavailable:
            inbox.put_back(batch)
            raise
        decided = len(handled.outcomes)
        inbox.put_back(batch[decided:])
        self._answer(session, batch[:decided], handled)
        self._database_backoff.reset()
        self._idle_timer.restart()

    def _answer(self, session: Session, batch: Sequence[Delivery], handled: Handled) -> None:
        for delivery, outcome in zip(batch, handled.outcomes, strict=True):
            if delivery.reply_to:
                session.monitored_calls.pop(delivery.reply_to, None)
                self._publisher.reply(session.connection, delivery.reply_to, outcome)
        self._acknowledge(session, batch)
        if handled.outbox_batch:
            self._publisher.add(handled.outbox_batch)
            session.inbox.retry_now()
        self._flush(session)

    def _flush(self, session: Session) -> None:
        is_held_up = self._stopping or not self._can_work(session)
        self._publisher.flush(session.connection, backlog=session.inbox.has_full_batch and not is_held_up)

    def _acknowledge(self, session: Session, batch: Sequence[Delivery]) -> None:
        tags = [delivery.tag for delivery in batch]
        if session.inbox.release(batch):
            session.connection.acknowledge([max(tags)], and_earlier=True)
        else:
            session.connection.acknowledge(tags)

    def _search(self, task: tuple[Session, Delivery]) -> None:
        session, delivery = task
        try:
            handled = self._dispatcher.decide([delivery.message])
        except Unavailable:
            handled = None
        session.finished_searches.append((delivery, handled))
        self._wake()

    def _finish_search(self, session: Session, delivery: Delivery, handled: Handled | None) -> None:
        if handled:
            self._answer(session, [delivery], handled)
        else:
            session.inbox.retry_later(delivery)

    def _run_periodic_tasks(self, session: Session) -> None:
        connection = session.connection
        if self._settle_timer.is_due():
            self._publisher.retry_replies(connection)
            self._publisher.settle()
        if self._stopping:
            return
        # A broker that holds back our probe holds back the hosts' heartbeats too, so that is not time spent listening.
        if connection.stalled_seconds < 2 * TICK and self._idle_timer.is_due():
            self._dispatcher.decide([])
        if self._sweep_timer.is_due():
            for outbox_batch in self._manager.outbox.due():
                self._publisher.add(outbox_batch)
                self._flush(session)
                self._sweep_timer.expire()

    def _keep_alive(self) -> None:
        """From another thread, as the broker and callers must hear from us while the database keeps us waiting."""
        if session := self._session:
            owed = [reply_to for reply_to, timer in session.monitored_calls.copy().items() if timer.is_due()]
            self._publisher.send_call_heartbeats(session.connection, owed)
            session.connection.keep_alive()
