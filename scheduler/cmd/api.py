"""Starts the HTTP API in whichever worker of `scheduler serve` gets its port."""

import errno
import logging
import threading
from collections.abc import Callable

from oslo_config import cfg

from scheduler.exception import InvalidRequest
from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.web import server
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)
_RETRY_SECONDS = 2


class ApiServer:
    """A worker that finds the port taken goes on scheduling, and takes the port over if it comes free."""

    def __init__(self, conf: cfg.ConfigOpts, manager: SchedulerManager, status: BusStatus) -> None:
        self._stop: Callable[[], object] | None = None
        self._closed = threading.Event()
        self._start = lambda: server.start(conf, manager, status)
        address = f"{conf.api.bind_host}:{conf.api.bind_port}"
        try:
            self._stop = self._start().stop
        except OSError as error:
            if error.errno != errno.EADDRINUSE or status.transport == "embedded":  # There, HTTP is the only way in.
                raise InvalidRequest(f"cannot serve HTTP on {address} ([api] bind_host, bind_port): {error}") from None
            LOG.info("%s is taken, so this worker schedules without serving HTTP until it is free", address)
            threading.Thread(target=self._wait_for_port, name="api-port", daemon=True).start()

    def _wait_for_port(self) -> None:
        while self._stop is None and not self._closed.wait(_RETRY_SECONDS):
            try:
                self._stop = self._start().stop
            except OSError as error:
                LOG.debug("Still cannot serve HTTP: %s", error)

    def close(self) -> None:
        self._closed.set()
        if self._stop:
            self._stop()
