"""Checks in the background that the database takes commits, so that a probe never has to wait for it."""

import logging
import threading
import time

from scheduler.frontends.rpc.status import BusStatus
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
INTERVAL_SECONDS = 1.0
_OVERDUE_SECONDS = 2.0


class DatabaseCheck:
    def __init__(self, manager: SchedulerManager, bus: BusStatus) -> None:
        self._manager = manager
        self._bus = bus
        self._passed = False
        self._was_slow = False
        self._began: float | None = None
        self._closed = threading.Event()
        self._checked = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name="database-check", daemon=True)

    def start(self) -> None:
        """Returns when the first check has ended, or is overdue."""
        self._thread.start()
        self._checked.wait(_OVERDUE_SECONDS)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_OVERDUE_SECONDS)

    @property
    def is_writable(self) -> bool:
        return self._passed and not self._is_overdue

    @property
    def is_stalled(self) -> bool:
        """Whether the database keeps callers waiting. One that only refuses to commit may still be read."""
        return self._is_overdue or self._was_slow

    @property
    def _is_overdue(self) -> bool:
        """A check that waits behind the bus's placements is not overdue, as they show what it is to show."""
        began = self._began
        is_late = began is not None and time.monotonic() - began > _OVERDUE_SECONDS
        return is_late and time.monotonic() - self._bus.placed_at > _OVERDUE_SECONDS

    def _repeat(self) -> None:
        while not self._closed.is_set():
            if not self._passed or time.monotonic() - self._bus.placed_at > INTERVAL_SECONDS:
                self._check()
            self._checked.set()
            self._closed.wait(INTERVAL_SECONDS)

    def _check(self) -> None:
        self._began = time.monotonic()
        try:
            self._manager.check_writable()
        except Exception as error:
            if self._passed or not self._checked.is_set():
                LOG.error("Not ready, and checking again every %g s: %s", INTERVAL_SECONDS, error)
            self._passed, self._was_slow = False, self._is_overdue
        else:
            if not self._passed and self._checked.is_set():
                LOG.info("The database takes commits again")
            self._passed, self._was_slow = True, False
        self._began = None
