"""The thread that keeps runs going in each worker of the service."""

import logging
import shlex
import threading
from collections.abc import Callable

from oslo_config import cfg

from scheduler.exception import Unavailable
from scheduler.frontends.agent.hook import Hook
from scheduler.frontends.rpc.timers import Timer
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
_TICK_SECONDS = 1.0
_LOG_SECONDS = 30


class RunLoop:
    """It steps at once when the manager prompts it, and each second for what comes with time or from other workers."""

    def __init__(self, conf: cfg.ConfigOpts, manager: SchedulerManager, send_casts: Callable[[], None]) -> None:
        self._runs = manager.runs
        self._send_casts = send_casts
        self._fence_command = shlex.split(conf.recovery.fence_command)
        self._fence_timeout: int = conf.recovery.fence_timeout
        self._woken = threading.Event()
        self._is_stopping = False
        self._watch_timer, self._log_timer = Timer(_TICK_SECONDS), Timer(_LOG_SECONDS)
        self._thread = threading.Thread(target=self._repeat, name="runs", daemon=True)

    def start(self) -> None:
        self._runs.wake = self._woken.set
        self._thread.start()

    def stop(self) -> None:
        """A task that is cut off here goes to another worker when its lease ends."""
        self._is_stopping = True
        self._woken.set()
        self._thread.join(_TICK_SECONDS)

    def _repeat(self) -> None:
        while True:
            self._woken.wait(_TICK_SECONDS)
            self._woken.clear()
            if self._is_stopping:
                return
            self._guarded(self._advance)

    def _advance(self) -> None:
        if self._fence_command and self._watch_timer.is_due():
            self._runs.watch_hosts()
        if self._runs.has_runs:
            for job in self._runs.jobs(self._fence if self._fence_command else None):
                # A thread each, so that a long plan does not hold up a recovery.
                threading.Thread(target=self._do, args=(job,), name="run-task", daemon=True).start()
            self._send_casts()

    def _do(self, job: Callable[[], None]) -> None:
        self._guarded(job)
        self._woken.set()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if self._log_timer.is_due() and not self._is_stopping:
                LOG.error("Runs cannot go on for now: %s", error, exc_info=not isinstance(error, Unavailable))

    def _fence(self, host: str) -> str | None:
        if host.startswith("-"):
            return "the command would take the host's name for an option"
        LOG.warning("Fencing host %r", host)
        failure = Hook([*self._fence_command, host], self._fence_timeout).run({"host": host})
        if failure:
            LOG.error("The fence command failed for host %r: %r", host, failure)
        return failure
