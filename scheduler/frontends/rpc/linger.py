"""Gathers the casts for each host while there is a backlog.

Waking a quorum queue costs RabbitMQ more than a message for it does. So while requests wait in the broker
anyway, a cast waits briefly for others to the same host. It is committed already, and safe in the outbox.
"""

import time
from collections import OrderedDict

MAX_SECONDS = 2.0
ENOUGH_CASTS = 4  # For one host. Gathering more saves the broker little.
_MAX_BYTES = 16 << 20


class Linger:
    """Each host's casts keep their order."""

    def __init__(self) -> None:
        self._queues: OrderedDict[bytes, tuple[float, list[bytes]]] = OrderedDict()  # With when the first came.
        self._ready: list[tuple[bytes, list[bytes]]] = []
        self._bytes = 0
        self._is_gathering = False

    def add(self, key: bytes, body: bytes) -> None:
        queue = self._queues.get(key) or self._queues.setdefault(key, (time.monotonic(), []))
        queue[1].append(body)
        self._bytes += len(body)
        if len(queue[1]) >= ENOUGH_CASTS:
            self._release(key)

    def take_due(self, backlog: bool) -> list[tuple[bytes, list[bytes]]]:
        """Each routing key with the bodies that are due. That is all of them, but after a backlog's first batch."""
        cutoff, is_gathering = time.monotonic() - MAX_SECONDS, backlog and self._is_gathering
        while self._queues:
            key, (since, _) = next(iter(self._queues.items()))
            if is_gathering and since > cutoff and self._bytes <= _MAX_BYTES:
                break
            self._release(key)
        due, self._ready = self._ready, []
        self._is_gathering = is_gathering or (backlog and bool(due))
        return due

    def _release(self, key: bytes) -> None:
        _, bodies = self._queues.pop(key)
        self._ready.append((key, bodies))
        self._bytes -= sum(map(len, bodies))
