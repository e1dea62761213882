"""What the service does on every kind of bus."""

import abc
import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from oslo_config import cfg

from scheduler.frontends.rpc.dispatcher import Dispatcher
from scheduler.frontends.rpc.mirror_loop import MirrorLoop
from scheduler.frontends.rpc.refusals import Refusals
from scheduler.frontends.rpc.run_loop import RunLoop
from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.rpc.timers import Timer
from scheduler.frontends.rpc.wire import TOPIC
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
TICK = 0.5
_PURGE_SECONDS = 600


class Bus(abc.ABC):
    def __init__(self, conf: cfg.ConfigOpts, manager: SchedulerManager, transport: str) -> None:
        self.status = BusStatus(transport, self.nudge)
        self._conf = conf
        self._manager = manager
        self._refusals = Refusals(conf)
        self._dispatcher = Dispatcher(manager, self._refusals, self.status)
        self._mirror_loop = MirrorLoop(manager) if conf.openstack.cloud else None
        self._sweep_timer = Timer(2 * TICK)
        self._stopping = False  # A plain flag, as a signal handler must not take an event's lock.
        self._stopped = threading.Event()
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._wakeup_writer.setblocking(False)

    def check(self) -> None:  # noqa: B027
        """Raise `InvalidRequest` if the broker can be reached, and refuses what the options ask of it."""

    def run(self) -> None:
        """Serve until `stop`, then finish the work in hand."""
        self._refusals.start()
        purge_seconds = min(_PURGE_SECONDS, self._conf.history_retention)
        self._every(purge_seconds, self._manager.purge, first_after=min(purge_seconds, 60))
        run_loop = RunLoop(self._conf, self._manager, self.nudge)
        run_loop.start()
        if self._mirror_loop:
            self._mirror_loop.start()
        try:
            self._serve()
        finally:
            run_loop.stop()
            if self._mirror_loop:
                self._mirror_loop.stop()
            self.status.ready = False
            self._stopped.set()
            self._refusals.close()

    def close(self) -> None:
        self._wakeup_reader.close()
        self._wakeup_writer.close()

    @abc.abstractmethod
    def _serve(self) -> None: ...

    def stop(self) -> None:
        """Safe in a signal handler. It does not wait."""
        self._stopping = True
        self._wake()

    def nudge(self) -> None:
        self._sweep_timer.expire()
        self._wake()

    def _wake(self) -> None:
        with suppress(OSError):  # A wake-up is pending already, or the socket is closed.
            self._wakeup_writer.send(b"!")

    def _sleep(self, seconds: float) -> None:
        """Sleep for `seconds`, or until `_wake` is called."""
        self._wakeup_reader.settimeout(seconds)
        with suppress(TimeoutError):
            self._wakeup_reader.recv(4096)

    def _pause(self, seconds: float) -> None:
        """Sleep for `seconds`, or until `stop` is called."""
        deadline = time.monotonic() + seconds
        while not self._stopping and (left := deadline - time.monotonic()) > 0:
            self._sleep(left)

    def _announce(self) -> None:
        self.status.ready = True
        LOG.info("The scheduler is taking requests on topic %r (%s bus)", TOPIC, self.status.transport)

    def _every(self, seconds: float, task: Callable[[], object], *, first_after: float) -> None:
        def repeat() -> None:
            pause = first_after
            while not self._stopped.wait(pause):
                pause = seconds
                try:
                    task()
                except Exception as error:
                    LOG.warning("%s failed: %s", task.__name__, error)

        threading.Thread(target=repeat, name=task.__name__, daemon=True).start()
