"""The processes of `scheduler serve`: one worker by itself, or several under oslo.service's supervisor."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from oslo_config import cfg
from oslo_service import service

from scheduler.cmd.api import ApiServer
from scheduler.exception import Unavailable
from scheduler.frontends.rpc.bus import Bus
from scheduler.frontends.rpc.transports import open_bus
from scheduler.frontends.web import server
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
_RETRY_SECONDS = 2
_POLL_SECONDS = 0.1
STOPPING_SECONDS = 20
# SQLite lets go of the interpreter at each row. Beside a search, getting it back takes this long each time.
_SWITCH_SECONDS = 0.0001
_ALLOCATIONS_A_COLLECTION = 250_000


def run(conf: cfg.ConfigOpts) -> int:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)  # Most of a batch is freed whole; collecting within it is waste.
    worker = SchedulerWorker(conf)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: worker.ask_to_stop())
    if conf.workers == 1:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        worker.run()
        return 0
    worker.check()
    if worker.is_stopping:
        return 0
    return int(service.launch(conf, SupervisedWorker(conf), workers=conf.workers).wait() or 0)


class SchedulerWorker:
    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._bus: Bus | None = None
        self._stop_by: float | None = None

    @property
    def is_stopping(self) -> bool:
        return self._stop_by is not None

    def check(self) -> None:
        """Meet any fault of the configuration once, here, and not in every child."""
        self._watch(self._check)

    def run(self) -> None:
        self._watch(self._run)

    def ask_to_stop(self) -> None:
        """Safe in a signal handler."""
        self._stop_by = self._stop_by or time.monotonic() + STOPPING_SECONDS
        if self._bus:
            self._bus.stop()

    def _watch(self, work: Callable[[], None]) -> None:
        """Do the work on another thread, as a thread that is stuck in a database driver handles no signal."""
        errors: list[BaseException] = []

        def keep_error() -> None:
            try:
                work()
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=keep_error, name="worker", daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(_POLL_SECONDS)
            if self._stop_by and time.monotonic() > self._stop_by:
                LOG.error("Stopped with work in hand after %d s; the broker will deliver it again", STOPPING_SECONDS)
                os._exit(0)  # As safe as being killed.
        if errors:
            raise errors[0]

    def _check(self) -> None:
        if manager := self._wait_for_database():
            with closing(manager), closing(open_bus(self._conf, manager)) as bus:
                bus.check()

    def _run(self) -> None:
        if not (manager := self._wait_for_database()):
            return
        with closing(manager), closing(open_bus(self._conf, manager)) as bus:
            self._bus = bus
            with closing(ApiServer(self._conf, manager, bus.status)):
                if self._conf.workers == 1:  # Otherwise the supervisor has checked.
                    bus.check()
                manager.warm_up()
                gc.freeze()
                if not self.is_stopping:
                    bus.run()
        LOG.info("Stopped")

    def _wait_for_database(self) -> SchedulerManager | None:
        with ExitStack() as stack:
            probes = None
            while not self.is_stopping:
                try:
                    return SchedulerManager.from_config(self._conf)
                except Unavailable as error:
                    LOG.error("Waiting to start, and trying again in %d s: %s", _RETRY_SECONDS, error)
                if not probes:
                    with suppress(OSError):  # Another worker has the port.
                        probes = server.start_probes(self._conf)
                        stack.callback(probes.stop)
                time.sleep(_RETRY_SECONDS)
        return None


class SupervisedWorker(service.ServiceBase):
    """A worker as oslo.service starts and stops it, in a child process."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._worker = SchedulerWorker(conf)
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name="watcher")
        self._thread.start()

    def _run(self) -> None:
        try:
            self._worker.run()
        except BaseException:
            LOG.exception("A worker failed, and will be replaced")
            os._exit(1)  # The supervisor sees only processes end.

    def stop(self) -> None:
        self._worker.ask_to_stop()
        self.wait()

    def wait(self) -> None:
        if self._thread and self._thread.ident:
            self._thread.join()

    def reset(self) -> None:
        self._worker = SchedulerWorker(self._conf)
