"""Gives each request a thread, so that no project holds up another, and nothing holds up a probe."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from waitress.utilities import Error

from scheduler.frontends.fair_pool import FairPool
from scheduler.frontends.rpc.inbox import HEAVY_SPEC_BYTES
from scheduler.frontends.web.app import open_paths
from scheduler.frontends.web.authenticator import SERVICE_TOKEN, Authenticator
from scheduler.manager import SchedulerManager
from scheduler.operations.registry import OPERATIONS
from scheduler.schema.tokens import Token

_MAX_WAIT_SECONDS = 60
_CROWDED_WAIT_SECONDS = 1
_KEPT_WHEN_CROWDED = 50
_CLOSING_SECONDS = 5
_LOOKUP_SECONDS = 5


class ServiceBusy(Error):
    code, reason = 503, "Service Unavailable"


class _Waiting(NamedTuple):
    channel: Any
    since: float


class Lanes:
    """A task dispatcher for waitress. `is_stalled` says whether the database keeps its callers waiting."""

    def __init__(self, authenticator: Authenticator, search_threads: int, is_stalled: Callable[[], bool]) -> None:
        self._authenticator = authenticator
        self._open_paths = open_paths()
        self._is_stalled = is_stalled
        self._no_database = FairPool("http-probe", _serve, threads=2, share=2)
        self._quick = FairPool("http", _serve, threads=10, share=8)
        self._heavy = FairPool("http-heavy", _serve, threads=3, share=1)
        self._searches = FairPool("http-search", _serve, threads=search_threads + 1, share=search_threads)
        self._unknown_tokens = FairPool("http-token", self._await_lookup, threads=1, share=1)
        # Apart from the probes, as the stall may have ended and begun again by the time that one runs.
        self._metrics_in_a_stall = FairPool("http-metrics", _serve, threads=1, share=1)
        self._database_lanes = (
            self._unknown_tokens,
            self._metrics_in_a_stall,
            self._quick,
            self._heavy,
            self._searches,
        )

    def add_task(self, channel: Any) -> None:
        request, task = channel.requests[0], _Waiting(channel, time.monotonic())
        if request.error or request.path in self._open_paths:
            self._no_database.submit(None, task)
        elif request.token_lookup is None:
            self._route(task)
        else:
            self._unknown_tokens.submit(None, task)

    def _await_lookup(self, task: _Waiting) -> None:
        """Requests with unknown tokens share this one thread, and each waits a bounded time from its own arrival."""
        with suppress(TimeoutError):
            seconds = 0 if self._is_stalled() else task.since + _LOOKUP_SECONDS - time.monotonic()
            if task.channel.requests[0].token_lookup.result(max(0, seconds)):
                self._route(task)
                return
        self._refuse(task, "the token cannot be checked at the moment")

    def _route(self, task: _Waiting) -> None:
        request = task.channel.requests[0]
        path, method = request.path, request.path.removeprefix("/v1/")
        token = self._authenticator.recall(request.headers.get("AUTHORIZATION"))
        if token is None or (token is SERVICE_TOKEN and not path.startswith(("/v1/", "/metrics"))):
            self._no_database.submit(None, task)
            return
        project = _project_of(token, request)
        if path == "/metrics" and self._is_stalled():
            self._metrics_in_a_stall.submit(None, task)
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


def _project_of(token: Token, request: Any) -> str:
    """Whose share of a lane a request takes. Only an admin's token, such as a portal's, speaks for many projects."""
    if token.project is None and token.role == "admin":
        return unquote(request.headers.get("X_PROJECT_ID", ""))
    return token.project or f"token {token.name}"


def _serve(task: _Waiting) -> None:
    task.channel.service()
