"""Sends the outbox's casts and the replies to calls, and follows each until the broker has confirmed it."""

import logging
import time
from collections.abc import Iterable
from functools import partial

from scheduler.datastore.outbox import Cast, OutboxBatch
from scheduler.frontends.rpc import frames, wire
from scheduler.frontends.rpc.link import Link
from scheduler.manager import Outcome, SchedulerManager

LOG = logging.getLogger(__name__)
_REPLY_EXCHANGE = b""


class Publisher:
    def __init__(self, manager: SchedulerManager, exchange: str, reply_patience: float) -> None:
        self._outbox = manager.outbox
        self._exchange = exchange.encode()
        self._reply_patience = reply_patience
        self._on_their_way: set[str] = set()
        self._sent: list[str] = []
        self._undelivered: list[Cast] = []
        self._returned_replies: list[tuple[bytes, bytes, float]] = []

    def send(self, link: Link, outbox_batch: OutboxBatch) -> None:
        if outbox_batch.id in self._on_their_way:  # The sweep found our own, as the broker is slow to confirm it.
            return
        self._on_their_way.add(outbox_batch.id)
        messages: list[tuple[bytes, bytes]] = []
        undelivered: list[Cast] = []
        in_flight: dict[int, Cast] = {}  # By the identity of the body, which spares hashing it.

        def receipt(body: bytes, delivered: bool) -> None:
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
            link.publish(self._exchange, messages, receipt)
        else:
            self._done(outbox_batch, undelivered)

    def _done(self, outbox_batch: OutboxBatch, undelivered: list[Cast]) -> None:
        self._on_their_way.remove(outbox_batch.id)
        self._sent.append(outbox_batch.id)
        self._undelivered += undelivered

    def forget_unconfirmed(self) -> None:
        """The link broke. Those parcels are still in the outbox, and a sweep will send them again."""
        self._on_their_way.clear()

    def settle(self) -> None:
        """Take what the broker has confirmed out of the outbox, many parcels in one transaction."""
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

    def reply(self, link: Link, caller: wire.Caller, outcome: Outcome) -> None:
        self._send_reply(link, caller.queue, wire.encode_reply(caller, outcome), time.monotonic())

    def _send_reply(self, link: Link, queue: bytes, body: bytes, since: float) -> None:
        link.publish(_REPLY_EXCHANGE, [(queue, body)], partial(self._on_reply_receipt, queue, since))

    def _on_reply_receipt(self, queue: bytes, since: float, body: bytes, delivered: bool) -> None:
        if delivered:
            return
        if time.monotonic() - since < self._reply_patience:
            self._returned_replies.append((queue, body, since))
        else:
            LOG.warning("Dropped a reply, as its caller's queue %r is gone", queue.decode())

    def retry_replies(self, link: Link) -> None:
        """After a restart of the broker, a caller's queue is missing until that caller has reconnected."""
        returned, self._returned_replies = self._returned_replies, []
        for queue, body, since in returned:
            self._send_reply(link, queue, body, since)

    def reassure(self, link: Link, callers: Iterable[wire.Caller]) -> None:
        link.publish(_REPLY_EXCHANGE, [(caller.queue, wire.encode_sign_of_life(caller)) for caller in callers], None)
