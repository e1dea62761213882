"""What every request passes through: the token check, its request id, the log and the browser's safeguards."""

import logging
import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from falcon import Request, Response
from oslo_context.context import RequestContext, generate_request_id

from scheduler.exception import Unavailable
from scheduler.frontends.web.authenticator import Authenticator
from scheduler.frontends.web.errors import Unauthorized
from scheduler.frontends.web.pages import HEADERS
from scheduler.schema.tokens import Token

LOG = logging.getLogger(__name__)

_REQUEST_ID = re.compile(r"[A-Za-z0-9_.-]{1,128}")


class Gate:
    """Falcon middleware. A path needs a token unless it is listed as open, so a new route starts closed."""

    def __init__(
        self, authenticator: Authenticator, open_paths: Collection[str], is_stalled: Callable[[], bool]
    ) -> None:
        self._is_stalled = is_stalled
        self._authenticator = authenticator
        self._open_paths = open_paths

    def process_request(self, request: Request, response: Response) -> None:
        given = request.get_header("X-Request-Id", default="")
        request.context.id = given if _REQUEST_ID.fullmatch(given) else generate_request_id()
        request.context.started = time.perf_counter()
        RequestContext(request_id=request.context.id)  # oslo.log puts this thread's latest into every line.
        response.set_headers({**HEADERS, "X-Request-Id": request.context.id})
        if request.path in self._open_paths:
            return
        request.context.token = self._token_of(request)
        if request.context.token is None:
            response.set_header("WWW-Authenticate", "Bearer")
            raise Unauthorized("the API token is missing or wrong; send the header Authorization: Bearer TOKEN")

    def _token_of(self, request: Request) -> Token | None:
        """Metrics must be able to say that the database is away, so for them a token that last worked is enough."""
        if request.path != "/metrics":
            return self._authenticator.confirm(request.auth)
        if not self._is_stalled():
            with suppress(Unavailable):
                return self._authenticator.confirm(request.auth)
        return self._authenticator.recall(request.auth)

    def process_response(self, request: Request, response: Response, _resource: object, succeeded: bool) -> None:
        routine = succeeded and (request.method != "POST" or request.path == "/v1/heartbeat")
        LOG.log(
            logging.DEBUG if routine else logging.INFO,
            "%s %s %r %d %.1f ms",
            request.remote_addr,
            request.method,
            request.path[:255],
            response.status_code,
            (time.perf_counter() - request.context.started) * 1000,
        )
