"""Sends the outbox's casts and the replies to calls, and follows each until the broker has confirmed it."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from scheduler.datastore.outbox import Cast, OutboxBatch
from scheduler.frontends.rpc import frames, wire
from scheduler.frontends.rpc.connection import AmqpConnection
from scheduler.frontends.rpc.linger import Linger
from scheduler.manager import Outcome, SchedulerManager

LOG = logging.getLogger(__name__)
_REPLY_EXCHANGE = b""


@dataclass
class _Progress:
    """Of one outbox batch."""

    batch_id: str
    left: int
    undelivered: list[Cast] = field(default_factory=list)


class Publisher:
    def __init__(self, manager: SchedulerManager, exchange: str, reply_timeout: float) -> None:
        self._outbox = manager.outbox
        self._exchange = exchange.encode()
        self._reply_timeout = reply_timeout
        self._in_flight: dict[str, _Progress] = {}
        self._unconfirmed: dict[int, tuple[Cast, _Progress]] = {}  # By the body's identity, which spares hashing it.
        self._linger = Linger()
        self._sent: list[str] = []
        self._undelivered: list[Cast] = []
        self._returned_replies: list[tuple[bytes, bytes, float]] = []

    def add(self, outbox_batch: OutboxBatch) -> None:
        """Take a batch to send. Call `flush` next."""
        if outbox_batch.id in self._in_flight:  # The sweep found our own, as the broker is slow to confirm it.
            return
        progress = self._in_flight[outbox_batch.id] = _Progress(outbox_batch.id, len(outbox_batch.casts))
        for cast, body in zip(outbox_batch.casts, wire.encode_casts(outbox_batch.casts), strict=True):
            key = f"{cast.topic}.{cast.host}".encode()
            if len(key) > frames.MAX_NAME:  # No queue can have this name. The host can still fetch over HTTP.
                self._end(cast, progress, delivered=False)
                continue
            self._unconfirmed[id(body)] = cast, progress
            self._linger.add(key, body)

    def flush(self, connection: AmqpConnection, *, backlog: bool = False) -> None:
        """Publish the casts, but for those that may wait for others during a `backlog`."""
        if due := self._linger.take_due(backlog):
            connection.publish_casts(self._exchange, due, self._on_cast_confirm)

    def _on_cast_confirm(self, body: bytes, delivered: bool) -> None:
        self._end(*self._unconfirmed.pop(id(body)), delivered)

    def _end(self, cast: Cast, progress: _Progress, delivered: bool) -> None:
        progress.left -= 1
        if not delivered:
            progress.undelivered.append(cast)
        if not progress.left:
            del self._in_flight[progress.batch_id]
            self._sent.append(progress.batch_id)
            self._undelivered += progress.undelivered

    def forget_unconfirmed(self) -> None:
        """The connection broke. Those batches are still in the outbox, and a sweep will send them again."""
        self._in_flight, self._unconfirmed, self._linger = {}, {}, Linger()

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
        connection.publish(_REPLY_EXCHANGE, queue, body, partial(self._on_reply_confirm, queue, since))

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
        for reply_to in addresses:
            connection.publish(_REPLY_EXCHANGE, reply_to.queue, wire.encode_call_heartbeat(reply_to))
