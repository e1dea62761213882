"""Gathers the casts for each host while there is a backlog.

Waking a quorum queue costs RabbitMQ more than a message for it does. So while requests wait in the broker
anyway, a cast waits briefly for others to the same host. It is committed already, and safe in the outbox.
"""

import time
from collections import OrderedDict

MAX_SECONDS = 1.0
_SHARE_OF_BACKLOG = 0.5  # A short burst is hardly delayed, and its first batch not at all.
_MAX_BYTES = 16 << 20


class Linger:
    """Each host's casts keep their order."""

    def __init__(self) -> None:
        self._queues: OrderedDict[bytes, tuple[float, list[bytes]]] = OrderedDict()  # With when the first came.
        self._bytes = 0
        self._backlog_since: float | None = None

    def add(self, key: bytes, body: bytes) -> None:
        if key not in self._queues:
            self._queues[key] = time.monotonic(), []
        self._queues[key][1].append(body)
        self._bytes += len(body)

    def take_due(self, backlog: bool) -> list[tuple[bytes, bytes]]:
        """The routing keys and bodies that have waited long enough, host by host. Without a backlog, that is all."""
        now = time.monotonic()
        self._backlog_since = (self._backlog_since or now) if backlog else None
        cutoff = now - min((now - (self._backlog_since or now)) * _SHARE_OF_BACKLOG, MAX_SECONDS)
        due = []
        while self._queues and (next(iter(self._queues.values()))[0] <= cutoff or self._bytes > _MAX_BYTES):
            key, (_, bodies) = self._queues.popitem(last=False)
            due += [(key, body) for body in bodies]
            self._bytes -= sum(map(len, bodies))
        return due
