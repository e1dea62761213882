"""Sends the outbox's casts and the replies to calls, and follows each until the broker has confirmed it."""

import logging
import time
from collections.abc import Iterable
from functools import partial

from scheduler.datastore.outbox import Cast, OutboxBatch
from scheduler.frontends.rpc import frames, wire
from scheduler.frontends.rpc.connection import AmqpConnection
from scheduler.manager import Outcome, SchedulerManager

LOG = logging.getLogger(__name__)
_REPLY_EXCHANGE = b""


class Publisher:
    def __init__(self, manager: SchedulerManager, exchange: str, reply_timeout: float) -> None:
        self._outbox = manager.outbox
        self._exchange = exchange.encode()
        self._reply_timeout = reply_timeout
        self._in_flight: set[str] = set()
        self._sent: list[str] = []
        self._undelivered: list[Cast] = []
        self._returned_replies: list[tuple[bytes, bytes, float]] = []

    def send(self, connection: AmqpConnection, outbox_batch: OutboxBatch) -> None:
        if outbox_batch.id in self._in_flight:  # The sweep found our own, as the broker is slow to confirm it.
            return
        self._in_flight.add(outbox_batch.id)
        messages: list[tuple[bytes, bytes]] = []
        undelivered: list[Cast] = []
        in_flight: dict[int, Cast] = {}  # By the identity of the body, which spares hashing it.

        def on_confirm(body: bytes, delivered: bool) -> None:
            cast = in_flight.pop(id(body))
            if not delivered:
                undelivered.append(cast)
            if not in_flight:
                self._done(outbox_batch, undelivered)

        for cast in outbox_batch.casts:
            key = f"{cast.topic}.{cast.host}".encode()
            if len(key) > frames.MAX_NAME:  # No queue can have this name. The host can still fetch over HTTP.
                undelivered.append(cast)
                continue
            body = wire.encode_cast(cast)
            in_flight[id(body)] = cast
            messages.append((key, body))
        if messages:
            connection.publish(self._exchange, messages, on_confirm)
        else:
            self._done(outbox_batch, undelivered)

    def _done(self, outbox_batch: OutboxBatch, undelivered: list[Cast]) -> None:
        self._in_flight.remove(outbox_batch.id)
        self._sent.append(outbox_batch.id)
        self._undelivered += undelivered

    def forget_unconfirmed(self) -> None:
        """The connection broke. Those batches are still in the outbox, and a sweep will send them again."""
        self._in_flight.clear()

    def settle(self) -> None:
        """Take what the broker has confirmed out of the outbox, many batches in one transaction."""
        if not self._sent:
            return
        self._outbox.settle(self._sent, self._undelivered)
        if self._undelivered:
            first = self._undelivered[0]
            LOG.warning(
                "No queue took %d casts, such as one for %r. They wait in the outbox until their hosts listen.",
                len(self._undelivered),
                f"{first.topic}.{first.host}",
            )
        self._sent, self._undelivered = [], []

    def reply(self, connection: AmqpConnection, reply_to: wire.ReplyAddress, outcome: Outcome) -> None:
        self._send_reply(connection, reply_to.queue, wire.encode_reply(reply_to, outcome), time.monotonic())

    def _send_reply(self, connection: AmqpConnection, queue: bytes, body: bytes, since: float) -> None:
        connection.publish(_REPLY_EXCHANGE, [(queue, body)], partial(self._on_reply_confirm, queue, since))

    def _on_reply_confirm(self, queue: bytes, since: float, body: bytes, delivered: bool) -> None:
        if delivered:
            return
        if time.monotonic() - since < self._reply_timeout:
            self._returned_replies.append((queue, body, since))
        else:
            LOG.warning("Dropped a reply, as its caller's queue %r is gone", queue.decode())

    def retry_replies(self, connection: AmqpConnection) -> None:
        """After a restart of the broker, a caller's queue is missing until that caller has reconnected."""
        returned, self._returned_replies = self._returned_replies, []
        for queue, body, since in returned:
            self._send_reply(connection, queue, body, since)

    def send_call_heartbeats(self, connection: AmqpConnection, addresses: Iterable[wire.ReplyAddress]) -> None:
        connection.publish(
            _REPLY_EXCHANGE, [(reply_to.queue, wire.encode_call_heartbeat(reply_to)) for reply_to in addresses], None
        )
