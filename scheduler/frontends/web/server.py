"""Runs the application under waitress, on threads of its own."""

import copy
import logging
import socket
import threading
from http import HTTPStatus
from typing import Any

from oslo_config import cfg
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ErrorTask, ThreadedTaskDispatcher

from scheduler import limits
from scheduler.exception import InvalidRequest, SchedulerError
from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.web import access, app, errors, gate
from scheduler.frontends.web.methods import FILE_BYTES
from scheduler.manager import SchedulerManager
from scheduler.operations.registry import OPERATIONS

LOG = logging.getLogger(__name__)

_THREADS = 8
_CONNECTIONS = 500
_HEADER_BYTES = 32 * 1024


class _Lanes:
    """Searches queue for threads of their own, so that they cannot hold up placements, heartbeats or probes."""

    def __init__(self, search_threads: int) -> None:
        self._quick, self._slow = ThreadedTaskDispatcher(), ThreadedTaskDispatcher()
        self._quick.set_thread_count(_THREADS)
        self._slow.set_thread_count(search_threads)

    def add_task(self, channel: Any) -> None:
        method = getattr(channel.requests[0], "path", "").removeprefix("/v1/")  # A malformed request has no path.
        is_slow = SchedulerManager.is_search(method) and not OPERATIONS[method].is_quick
        (self._slow if is_slow else self._quick).add_task(channel)

    def shutdown(self) -> None:
        self._slow.shutdown()
        self._quick.shutdown()


class _JsonErrorTask(ErrorTask):
    """What waitress refuses by itself is answered like every other error."""

    def execute(self) -> None:
        refusal: Any = self.request.error
        if refusal.code == 413:
            limit = f"{limits.MESSAGE_BYTES} bytes, or {FILE_BYTES} for an import with the right token"
            status, body = errors.answer_to(errors.TooLarge(f"the body is past the limit of {limit}"))
        elif refusal.code == 500:
            status, body = errors.answer_to(SchedulerError("the scheduler failed; its log has the details"))
        else:
            status, body = errors.answer_to(InvalidRequest(f"malformed HTTP: {refusal.body}"))
        self.status = f"{status} {HTTPStatus(status).phrase}"
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.content_length = len(body)
        self.write(body)


def _channel_class(token: str) -> type[HTTPChannel]:
    class Parser(HTTPRequestParser):
        """Waitress spools a body to disk before the application runs. A stranger must not get a large one there."""

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if not gate.bears(self.headers.get("AUTHORIZATION"), token):
                self.adj: Any = copy.copy(self.adj)
                self.adj.max_request_body_size = limits.MESSAGE_BYTES + 1

    class Channel(HTTPChannel):
        parser_class = Parser
        error_task_class = _JsonErrorTask

    return Channel


class HttpServer:
    def __init__(self, application: Any, listener: socket.socket, token: str, search_threads: int) -> None:
        self._lanes = _Lanes(search_threads)
        self._sockets: dict[int, Any] = {}
        self._waitress: Any = create_server(
            application,
            self._sockets,
            _dispatcher=self._lanes,
            sockets=[listener],
            ident="scheduler",
            connection_limit=_CONNECTIONS,
            max_request_header_size=_HEADER_BYTES,
            max_request_body_size=FILE_BYTES + 1,
            asyncore_use_poll=True,
        )
        self._waitress.channel_class = _channel_class(token)
        self._thread = threading.Thread(target=self._waitress.run, name="http", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Finish the requests in hand, for a few seconds at most, and close every socket."""
        self._waitress.accepting = False
        self._lanes.shutdown()
        self._waitress.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._thread.join()


def start(conf: cfg.ConfigOpts, manager: SchedulerManager, status: BusStatus) -> HttpServer:
    """Raises `OSError` if the address cannot be had."""
    token = access.ensure_token(conf)
    application = app.build(manager, status, token)
    host = conf.api.bind_host
    listener = socket.create_server(
        (host, conf.api.bind_port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every request that waits for a thread.
    server = HttpServer(application, listener, token, conf.search_threads)
    where = "[api] token" if conf.api.token else access.token_file(conf)
    LOG.info("The dashboard and the API are at %s, and their token is in %s", access.api_url(conf), where)
    return server
