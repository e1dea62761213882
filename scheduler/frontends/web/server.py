"""Runs the application under waitress, on threads of its own."""

import copy
import logging
import socket
import threading
import time
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any

from oslo_config import cfg
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ErrorTask

from scheduler import limits
from scheduler.exception import InvalidRequest, SchedulerError, Unavailable
from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.rpc.timers import Timer
from scheduler.frontends.web import access, app, errors, monitoring
from scheduler.frontends.web.authenticator import Authenticator
from scheduler.frontends.web.database_check import DatabaseCheck
from scheduler.frontends.web.lanes import Lanes, ServiceBusy
from scheduler.frontends.web.methods import FILE_BYTES
from scheduler.manager import SchedulerManager

LOG = logging.getLogger(__name__)

_CONNECTIONS = 500
_HEADER_BYTES = 32 * 1024
_SWEEP_SECONDS = 0.25
_IDLE_SECONDS = 120
_REQUEST_SECONDS = 10  # To send a request, with more for its body at the rate below.
_MIN_BYTES_A_SECOND = 16 * 1024
_CROWDED_SECONDS = 1  # For idle clients and those without a token, once every connection is taken.


class _JsonErrorTask(ErrorTask):
    """What waitress refuses by itself is answered like every other error."""

    def execute(self) -> None:
        refusal: Any = self.request.error
        if refusal.code == 413:
            limit = f"{limits.MESSAGE_BYTES} bytes, or {FILE_BYTES} for an import with an admin's token"
            status, body = errors.answer_to(errors.TooLarge(f"the body is past the limit of {limit}"))
        elif isinstance(refusal, ServiceBusy):
            status, body = errors.answer_to(Unavailable(refusal.body))
        elif refusal.code == 500:
            status, body = errors.answer_to(SchedulerError("the scheduler failed; its log has the details"))
        else:
            status, body = errors.answer_to(InvalidRequest(f"malformed HTTP: {refusal.body}"))
        self.status = f"{status} {HTTPStatus(status).phrase}"
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.content_length = len(body)
        self.write(body)


def _channel_class(authenticator: Authenticator) -> type[HTTPChannel]:
    class Parser(HTTPRequestParser):
        """Waitress spools a body to disk before the application runs. Only an admin may get a large one there."""

        has_token = False
        token_lookup: Future[bool] | None = None

        def __init__(self, adj: Any) -> None:
            super().__init__(adj)
            self.began = time.time()
            self.is_token_pending = False

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if authenticator.keystone and "X_AUTH_TOKEN" in self.headers:  # As OpenStack's clients send it.
                self.headers.setdefault("AUTHORIZATION", f"Bearer {self.headers['X_AUTH_TOKEN']}")
            self.token_lookup = authenticator.look_up(self.headers.get("AUTHORIZATION"))
            self.is_token_pending = True
            self.apply_token()

        def apply_token(self) -> None:
            """Limit the body by the token, unless that is still being looked up."""
            if self.token_lookup and not self.token_lookup.done():
                return
            token = authenticator.recall(self.headers.get("AUTHORIZATION"))
            self.has_token, self.is_token_pending = token is not None, False
            if token is None or token.role != "admin":
                self.adj: Any = copy.copy(self.adj)
                self.adj.max_request_body_size = limits.MESSAGE_BYTES + 1

    class Channel(HTTPChannel):
        parser_class = Parser
        error_task_class = _JsonErrorTask

        def readable(self) -> bool:
            """A body is not read until its limit is known."""
            request: Any = self.request
            if request and request.is_token_pending:
                request.apply_token()
            return not (request and request.is_token_pending) and bool(super().readable())

    return Channel


def _is_too_slow(channel: Any, now: float, is_crowded: bool) -> bool:
    """Whether the client has had long enough to send its request, or to read the answer."""
    if channel.requests and not channel.total_outbufs_len:
        return False  # It is waiting for us.
    request = channel.request
    if request is None or channel.total_outbufs_len:
        return bool(now - channel.last_activity > (_CROWDED_SECONDS if is_crowded else _IDLE_SECONDS))
    if is_crowded and not request.has_token:
        return bool(now - request.began > _CROWDED_SECONDS)
    return bool(now - request.began > _REQUEST_SECONDS + request.body_bytes_received / _MIN_BYTES_A_SECOND)


class HttpServer:
    """`database` is None while the service waits to start."""

    def __init__(
        self,
        application: Any,
        listener: socket.socket,
        authenticator: Authenticator,
        search_threads: int,
        database: DatabaseCheck | None,
    ) -> None:
        self._database = database
        self._authenticator = authenticator
        self._lanes = Lanes(authenticator, search_threads, lambda: database is not None and database.is_stalled)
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
        )
        self._waitress.channel_class = _channel_class(authenticator)
        self._thread = threading.Thread(target=self._run, name="http", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        """Waitress's own loop ends only connections that are silent, so a byte now and then would keep one for ever."""
        timer = Timer(_SWEEP_SECONDS)
        while self._sockets:
            wasyncore.loop(_SWEEP_SECONDS, use_poll=True, map=self._sockets, count=1)
            if timer.is_due():
                now, is_crowded = time.time(), len(self._sockets) >= _CONNECTIONS
                self._lanes.refuse_overdue(is_crowded=is_crowded)
                for channel in list(self._waitress.active_channels.values()):
                    if _is_too_slow(channel, now, is_crowded):
                        channel.handle_close()

    def stop(self) -> None:
        """Finish the requests in hand, for a few seconds at most, and close every socket."""
        self._waitress.accepting = False
        self._lanes.shutdown()
        self._waitress.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))
        self._thread.join()
        self._authenticator.close()
        if self._database:
            self._database.close()


def start(conf: cfg.ConfigOpts, manager: SchedulerManager, status: BusStatus) -> HttpServer:
    """Raises `OSError` if the address cannot be had."""
    token = access.ensure_token(conf)
    database = DatabaseCheck(manager, status)
    listener = _listen(conf)
    authenticator = Authenticator(token, manager.find_tokens, _keystone_tokens(conf) if conf.api.keystone else None)
    application = app.build(manager, status, database, authenticator)
    database.start()
    server = HttpServer(application, listener, authenticator, conf.search_threads, database)
    where = "[api] token" if conf.api.token else access.token_file(conf)
    LOG.info("The console and the API are at %s, and their token is in %s", access.api_url(conf), where)
    return server


def start_probes(conf: cfg.ConfigOpts) -> HttpServer:
    """Answer only the probes, while there is no database to start on. Raises `OSError` as `start` does."""
    token, listener = access.ensure_token(conf), _listen(conf)
    return HttpServer(monitoring.while_starting(), listener, Authenticator(token, lambda _: {}), 1, None)


def _keystone_tokens(conf: cfg.ConfigOpts) -> Any:
    try:
        from scheduler.frontends.web.keystone import KeystoneTokens
    except ModuleNotFoundError as error:
        raise InvalidRequest(f"[api] keystone needs the extra: pip install '.[openstack]' ({error})") from None
    return KeystoneTokens(conf)


def _listen(conf: cfg.ConfigOpts) -> socket.socket:
    host = conf.api.bind_host
    return socket.create_server((host, conf.api.bind_port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
