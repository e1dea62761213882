"""Gives each request a thread, so that no project holds up another, and nothing holds up a probe."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

from waitress.utilities import Error

from scheduler.frontends.fair_pool import FairPool
from scheduler.frontends.rpc.inbox import HEAVY_SPEC_BYTES
from scheduler.frontends.web import gate
from scheduler.manager import SchedulerManager
from scheduler.operations.registry import OPERATIONS

_MAX_WAIT_SECONDS = 60
_CROWDED_WAIT_SECONDS = 1
_KEPT_WHEN_CROWDED = 50
_CLOSING_SECONDS = 5


class ServiceBusy(Error):
    code, reason = 503, "Service Unavailable"


class _Waiting(NamedTuple):
    channel: Any
    since: float


class Lanes:
    """A task dispatcher for waitress. `is_stalled` says whether the database keeps its callers waiting."""

    def __init__(self, token: str, search_threads: int, is_stalled: Callable[[], bool]) -> None:
        self._token = token
        self._is_stalled = is_stalled
        self._no_database = FairPool("http-probe", _serve, threads=2, share=2)
        self._quick = FairPool("http", _serve, threads=10, share=8)
        self._heavy = FairPool("http-heavy", _serve, threads=3, share=1)
        self._searches = FairPool("http-search", _serve, threads=search_threads + 1, share=search_threads)
        self._database_lanes = (self._quick, self._heavy, self._searches)

    def add_task(self, channel: Any) -> None:
        request, task = channel.requests[0], _Waiting(channel, time.monotonic())
        path = getattr(request, "path", "")  # A malformed request has none.
        method, project = path.removeprefix("/v1/"), unquote(request.headers.get("X_PROJECT_ID", ""))
        uses_database = path.startswith("/v1/") or (path == "/metrics" and not self._is_stalled())
        if request.error or not uses_database or not gate.bears(request.headers.get("AUTHORIZATION"), self._token):
            self._no_database.submit(None, task)
        elif method == "status" and self._is_stalled():
            self._refuse(task, "the database does not answer")
        elif SchedulerManager.is_search(method) and not OPERATIONS[method].is_quick:
            self._searches.submit(project, task)
        elif request.body_rcv and len(request.body_rcv) > HEAVY_SPEC_BYTES:
            self._heavy.submit((project, method), task)  # By method too, so that an import holds up no placement.
        else:
            self._quick.submit(path if path == "/metrics" else project, task)

    def refuse_overdue(self, *, is_crowded: bool) -> None:
        """When connections run short, the projects with long queues give theirs up."""
        seconds, keep = (_CROWDED_WAIT_SECONDS, _KEPT_WHEN_CROWDED) if is_crowded else (_MAX_WAIT_SECONDS, 0)
        cutoff = time.monotonic() - seconds
        for lane in self._database_lanes:
            for task in lane.withdraw(lambda task: task.since < cutoff, keep=0 if self._is_stalled() else keep):
                self._refuse(task, "too many requests are waiting")

    def _refuse(self, task: _Waiting, cause: str) -> None:
        task.channel.requests[0].error = ServiceBusy(f"{cause}; try again later")
        self._no_database.submit(None, task)

    def shutdown(self) -> None:
        deadline = time.monotonic() + _CLOSING_SECONDS
        for lane in self._database_lanes:
            lane.close()
            for task in lane.withdraw(lambda _: True):
                self._refuse(task, "the scheduler is stopping")
        for lane in (*self._database_lanes, self._no_database):
            lane.close(deadline - time.monotonic())


def _serve(task: _Waiting) -> None:
    task.channel.service()
