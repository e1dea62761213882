"""The scheduler on RabbitMQ: take a batch, commit it, publish what it gave, and only then acknowledge it."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
import oslo_messaging
from kombu.exceptions import KombuError
from oslo_config import cfg

from scheduler.exception import Unavailable
from scheduler.frontends.rpc import wire
from scheduler.frontends.rpc.broker import Broker
from scheduler.frontends.rpc.bus import TICK, Bus, Timer
from scheduler.frontends.rpc.connection import CONNECTION_ERRORS, AmqpConnection
from scheduler.frontends.rpc.publisher import Publisher
from scheduler.manager import Handled, Message, Outcome, SchedulerManager

LOG = logging.getLogger(__name__)
_BATCHES_PREFETCHED = 3
_BATCHES_UNCONFIRMED = 8
_MAX_BATCH_BYTES = 2 << 20  # Keeps a transaction short when messages are large.
_MAX_HELD_BYTES = 32 << 20
_MAX_SEARCHES = 100
_CLOSING_SECONDS = 20


class Delivery(msgspec.Struct, gc=False):
    tag: int
    size: int
    message: Message
    reply_to: wire.ReplyAddress | None


class Session:
    """The unacknowledged deliveries of one connection. The broker delivers them again on the next."""

    def __init__(self, connection: AmqpConnection) -> None:
        self.connection = connection
        self.inbox: deque[Delivery] = deque()
        self.searches: dict[Future[Handled], Delivery] = {}
        self.monitored_calls: dict[wire.ReplyAddress, Timer] = {}  # Calls that want heartbeats.
        self.held_bytes = 0

    @property
    def is_full(self) -> bool:
        """Prefetch bounds how many messages wait here, but not their size."""
        return self.held_bytes > _MAX_HELD_BYTES and bool(self.inbox)


class RabbitBus(Bus):
    def __init__(self, conf: cfg.ConfigOpts, manager: SchedulerManager, url: oslo_messaging.TransportURL) -> None:
        self._broker = Broker(conf, url)
        super().__init__(conf, manager, "rabbit")
        options = self._broker.options
        self._publisher = Publisher(manager, self._broker.exchange, options.kombu_missing_consumer_retry_timeout)
        self._batch_size: int = conf.batch_size
        self._searchers = ThreadPoolExecutor(conf.search_threads, thread_name_prefix="search")
        self._session: Session | None = None
        self._idle_timer, self._settle_timer, self._depth_timer = Timer(TICK), Timer(TICK), Timer(2 * TICK)
        self._database_away_until = 0.0
        self._outage_log_timer = Timer(30)

    def _serve(self) -> None:
        if not self._broker.is_durable:
            LOG.warning("A restart of RabbitMQ will lose queued requests: set rabbit_quorum_queue on every service")
        self._every(TICK / 2, self._keep_alive, first_after=0)
        options = self._broker.options
        pause = options.rabbit_retry_interval
        while not self._stopping:
            try:
                self._use_one_connection()
            except (*CONNECTION_ERRORS, KombuError) as error:
                if self.status.ready:
                    pause = options.rabbit_retry_interval
                self.status.ready, self.status.queue_depth = False, None
                LOG.error("No connection to RabbitMQ (%s); trying again in %d s", error, pause)
                self._sleep(0.01 if self._stopping else pause)
                pause = min(pause + options.rabbit_retry_backoff, options.rabbit_interval_max)
        self._searchers.shutdown(cancel_futures=True)

    def _use_one_connection(self) -> None:
        connection = AmqpConnection(self._broker.connect(), _BATCHES_PREFETCHED * self._batch_size, self._wakeup_reader)
        self._session = session = Session(connection)
        try:
            self._announce()
            self._idle_timer.restart()  # Not idle until a backlog has had time to arrive.
            while not self._stopping:
                self._step(session)
            self._finish(session)
        finally:
            self._session = None
            self._publisher.forget_unconfirmed()
            for search in session.searches:
                search.cancel()
            connection.close()

    def _finish(self, session: Session) -> None:
        self.status.ready = False
        session.connection.stop_consuming()
        deadline = time.monotonic() + _CLOSING_SECONDS
        while session.inbox or session.searches or session.connection.unconfirmed:
            if time.monotonic() > deadline or self._database_is_away():
                break
            self._step(session)
        session.connection.close_gracefully(self._broker.private_queue)
        try:
            self._publisher.settle()
        except Unavailable as error:
            LOG.warning("Some casts will be sent twice: %s", error)

    def _step(self, session: Session) -> None:
        if not session.is_full:
            self._receive(session, 0 if session.inbox and self._can_work(session) else TICK / 2)
        elif self._database_is_away():
            self._sleep(TICK / 2)
        for search in [search for search in session.searches if search.done()]:
            self._finish_search(session, search)
        if self._depth_timer.is_due():
            session.connection.ask_queue_depth()
        self.status.queue_depth = session.connection.queue_depth
        if not self._can_work(session):
            return
        try:
            if session.inbox:
                self._decide_batch(session)
                time.sleep(0)  # Nothing else lets other green threads run during a backlog.
            self._run_periodic_tasks(session)
        except Unavailable as error:
            self._database_away_until = time.monotonic() + TICK
            if self._outage_log_timer.is_due():
                LOG.error("Requests are waiting in the broker: %s", error)

    def _database_is_away(self) -> bool:
        return time.monotonic() < self._database_away_until

    def _can_work(self, session: Session) -> bool:
        broker_keeps_up = session.connection.unconfirmed < _BATCHES_UNCONFIRMED * self._batch_size
        # A full session reads nothing, and so no confirmations, until it has done some work.
        return (broker_keeps_up or session.is_full) and not self._database_is_away()

    def _receive(self, session: Session, timeout: float) -> None:
        is_search = self._manager.is_search
        for tag, body in session.connection.receive(timeout):
            message, reply_to = wire.decode(body)
            delivery = Delivery(tag, len(body), message, reply_to)
            session.held_bytes += delivery.size
            if reply_to and reply_to.monitor_timeout:
                timer = Timer(reply_to.monitor_timeout / 3)
                timer.restart()
                session.monitored_calls[reply_to] = timer
            if is_search(message.method) and not session.inbox:
                self._start_search(session, delivery)
            else:
                session.inbox.append(delivery)

    def _decide_batch(self, session: Session) -> None:
        """Leave the batch in the inbox until it is committed, so that a failure changes nothing."""
        inbox, is_search = session.inbox, self._manager.is_search
        messages: list[Message] = []
        room = _MAX_BATCH_BYTES
        for delivery in inbox:
            if is_search(delivery.message.method) or len(messages) == self._batch_size or room < 0:
                break
            messages.append(delivery.message)
            room -= delivery.size
        if not messages:  # A search starts only now, so that it sees what was sent before it.
            self._start_search(session, inbox.popleft())
            return
        backlog = len(inbox) > len(messages) or bool(session.connection.queue_depth)
        handled = self._dispatcher.decide(messages, backlog=backlog)
        self._answer(session, [inbox.popleft() for _ in handled.outcomes], handled, in_order=not session.searches)
        self._idle_timer.restart()

    def _answer(self, session: Session, batch: Sequence[Delivery], handled: Handled, *, in_order: bool) -> None:
        for delivery, outcome in zip(batch, handled.outcomes, strict=True):
            session.held_bytes -= delivery.size
            if delivery.reply_to:
                session.monitored_calls.pop(delivery.reply_to, None)
                self._publisher.reply(session.connection, delivery.reply_to, outcome)
        if in_order:
            session.connection.acknowledge([batch[-1].tag], and_earlier=True)
        else:
            session.connection.acknowledge(delivery.tag for delivery in batch)
        if handled.outbox_batch:
            self._publisher.send(session.connection, handled.outbox_batch)

    def _start_search(self, session: Session, delivery: Delivery) -> None:
        if delivery.reply_to and len(session.searches) >= _MAX_SEARCHES:  # Or they would fill the prefetch window.
            busy = Outcome(result=None, error=Unavailable(f"{_MAX_SEARCHES} searches are waiting; try again later"))
            self._answer(session, [delivery], Handled(outcomes=[busy], outbox_batch=None), in_order=False)
            return
        search = self._searchers.submit(self._search, delivery.message)
        session.searches[search] = delivery
        search.add_done_callback(lambda _: self._wake())

    def _search(self, message: Message) -> Handled:
        try:
            return self._dispatcher.decide([message])
        except Unavailable:
            time.sleep(TICK)
            raise

    def _finish_search(self, session: Session, search: Future[Handled]) -> None:
        delivery = session.searches.pop(search)
        try:
            self._answer(session, [delivery], search.result(), in_order=False)
        except Unavailable:
            self._start_search(session, delivery)

    def _run_periodic_tasks(self, session: Session) -> None:
        connection = session.connection
        if self._settle_timer.is_due():
            self._publisher.retry_replies(connection)
            self._publisher.settle()
        if self._stopping:
            return
        # A live broker tells us the queue's depth each second. A frozen one also holds back the hosts' heartbeats.
        if connection.silent_seconds < 3 * TICK and self._idle_timer.is_due():
            self._dispatcher.decide([])
        if self._sweep_timer.is_due():
            for outbox_batch in self._manager.outbox.due():
                self._publisher.send(connection, outbox_batch)
                self._sweep_timer.expire()

    def _keep_alive(self) -> None:
        """From another thread, as the broker and callers must hear from us while the database keeps us waiting."""
        if session := self._session:
            owed = [reply_to for reply_to, timer in session.monitored_calls.copy().items() if timer.is_due()]
            self._publisher.send_call_heartbeats(session.connection, owed)
            session.connection.keep_alive()
