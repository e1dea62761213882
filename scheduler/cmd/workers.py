"""The processes of `scheduler serve`: one worker by itself, or several under oslo.service's supervisor."""

import gc
import logging
import os
import signal
import sys
import threading
from contextlib import closing

from oslo_config import cfg
from oslo_service import service

from scheduler.cmd.api import ApiServer
from scheduler.exception import Unavailable
from scheduler.frontends.rpc.bus import Bus
from scheduler.frontends.rpc.transports import open_bus
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
_RETRY_SECONDS = 2
# SQLite lets go of the interpreter at each row. Beside a search, getting it back takes this long each time.
_SWITCH_SECONDS = 0.0001
_ALLOCATIONS_A_COLLECTION = 50_000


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
    if not worker.check():
        return 0
    return int(service.launch(conf, SupervisedWorker(conf), workers=conf.workers).wait() or 0)


class SchedulerWorker:
    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._bus: Bus | None = None
        self._stopping = False

    def check(self) -> bool:
        """Meet any fault of the configuration once, here, and not in every child. False if stopped meanwhile."""
        if not (manager := self._wait_for_database()):
            return False
        with closing(manager):
            open_bus(self._conf, manager).close()
        return not self._stopping

    def run(self) -> None:
        if not (manager := self._wait_for_database()):
            return
        with closing(manager), closing(open_bus(self._conf, manager)) as bus:
            self._bus = bus
            with closing(ApiServer(self._conf, manager, bus.status)):
                gc.freeze()
                if not self._stopping:
                    bus.run()
        LOG.info("Stopped")

    def ask_to_stop(self) -> None:
        self._stopping = True
        if self._bus:
            self._bus.stop()

    def _wait_for_database(self) -> SchedulerManager | None:
        while not self._stopping:
            try:
                return SchedulerManager.from_config(self._conf)
            except Unavailable as error:
                LOG.error("Waiting to start: %s", error)
                threading.Event().wait(_RETRY_SECONDS)
        return None


class SupervisedWorker(service.ServiceBase):
    """A worker as oslo.service starts and stops it, in a child process."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._worker = SchedulerWorker(conf)
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name="worker")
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
