"""The thread that keeps a mirror fresh in each worker of the service. One worker at a time does the work."""

import logging
import threading

from scheduler.exception import SchedulerError
from scheduler.frontends.rpc.timers import Timer
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
_TICK_SECONDS = 1.0
_PROGRESS_SECONDS = 10
_LOG_SECONDS = 60


class MirrorLoop:
    def __init__(self, manager: SchedulerManager) -> None:
        self._manager = manager
        self._attachment = manager.mirror.attachment
        self._woken = threading.Event()
        self._is_stopping = False
        self._progress_timer, self._log_timer = Timer(_PROGRESS_SECONDS), Timer(_LOG_SECONDS)
        manager.mirror.wake = self._woken.set

    def start(self) -> None:
        threading.Thread(target=self._repeat, name="mirror", daemon=True).start()

    def stop(self) -> None:
        """A sync that is cut off stores nothing, and another process takes over when its lease ends."""
        self._is_stopping = True
        self._woken.set()

    def _repeat(self) -> None:
        while not self._is_stopping:
            self._woken.clear()
            self._progress_timer.restart()
            try:
                if self._attachment.sync_if_due(self._log_progress) and self._manager.runs.wake:
                    self._manager.runs.wake()
            except Exception as error:
                if self._log_timer.is_due() and not self._is_stopping:
                    LOG.error("The mirror cannot sync: %s", error, exc_info=not isinstance(error, SchedulerError))
            self._woken.wait(_TICK_SECONDS)

    def _log_progress(self, what: str, done: int, total: int | None) -> None:
        if self._progress_timer.is_due():
            LOG.info("Mirroring: %s%s%s", what, f", {done}" if done else "", f" of {total}" if total else "")
