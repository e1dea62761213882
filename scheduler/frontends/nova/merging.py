"""Sends the claims of concurrent requests to Placement in one call, which costs it less than half as much for each."""

from __future__ import annotations

import enum
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scheduler.exception import Unavailable
from scheduler.frontends.nova.placement import PlacementClient

LOG = logging.getLogger(__name__)

MAX_IN_A_CALL = 200
PATIENCE_SECONDS = 10  # After so long, a claim no longer waits for a call that hangs.


class Outcome(enum.Enum):
    CLAIMED = enum.auto()
    REFUSED = enum.auto()
    CONFLICT = enum.auto()  # The instance holds something already, or a provider kept changing.
    UNKNOWN = enum.auto()  # Placement failed or did not answer. The claim may have been written, or may yet be.


@dataclass(eq=False)
class Write:
    instance: str
    body: dict[str, Any]
    outcome: Outcome | None = None

    def is_named_in(self, text: str) -> bool:
        return any(uuid in text for uuid in (self.instance, *self.body["allocations"]))


class WriteMerger:
    """While one call is under way, claims gather. Whichever of their threads wakes first sends them all."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Write] = []
        self._calls = 0

    def send(self, placement: PlacementClient, writes: Sequence[Write]) -> None:
        """Returns once each has its outcome."""

        def is_done() -> bool:
            return all(write.outcome for write in writes)

        with self._changed:
            self._waiting += writes
        while True:
            with self._changed:
                self._changed.wait_for(lambda: is_done() or bool(self._waiting and not self._calls), PATIENCE_SECONDS)
                if is_done():
                    return
                batch = self._take()
                self._calls += 1
            try:
                _write(placement, batch)
            finally:
                with self._changed:
                    for write in batch:
                        write.outcome = write.outcome or Outcome.UNKNOWN
                    self._calls -= 1
                    self._changed.notify_all()

    def _take(self) -> list[Write]:
        """A call can name an instance only once."""
        first: dict[str, Write] = {}
        for write in self._waiting[:MAX_IN_A_CALL]:
            first.setdefault(write.instance, write)
        self._waiting = [write for write in self._waiting if first.get(write.instance) is not write]
        return list(first.values())


def _write(placement: PlacementClient, batch: Sequence[Write]) -> None:
    """Placement takes all of a call or none. So a refused call is split, until only those at fault are left."""
    if not batch:
        return
    try:
        refusal = placement.write_allocations({write.instance: write.body for write in batch})
    except Unavailable as error:
        LOG.warning("The outcome of %d claims is unknown: %s", len(batch), error)
        return
    if refusal is None:
        for write in batch:
            write.outcome = Outcome.CLAIMED
    elif len(batch) == 1:
        batch[0].outcome = Outcome.CONFLICT if "placement.concurrent_update" in refusal else Outcome.REFUSED
    else:
        suspects = [write for write in batch if write.is_named_in(refusal)]
        if not 0 < len(suspects) < len(batch):
            suspects = list(batch[len(batch) // 2 :])
        _write(placement, [write for write in batch if write not in suspects])
        _write(placement, suspects)
