"""What every request passes through: the token check, its request id, the log and the browser's safeguards."""

import hmac
import logging
import re
import time
from collections.abc import Collection
from urllib.parse import unquote

from falcon import Request, Response
from oslo_context.context import RequestContext, generate_request_id

from scheduler.frontends.web.errors import Unauthorized
from scheduler.model import Json

LOG = logging.getLogger(__name__)

_REQUEST_ID = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Gate:
    """Falcon middleware. A path needs the token unless it is listed as open, so a new route starts closed."""

    def __init__(self, token: str, open_paths: Collection[str]) -> None:
        self._token = token
        self._open_paths = open_paths

    def process_request(self, request: Request, response: Response) -> None:
        given = request.get_header("X-Request-Id", default="")
        request.context.id = given if _REQUEST_ID.fullmatch(given) else generate_request_id()
        request.context.started = time.perf_counter()
        RequestContext(request_id=request.context.id)  # oslo.log puts this thread's latest into every line.
        response.set_headers({**_HEADERS, "X-Request-Id": request.context.id})
        if request.path not in self._open_paths and not bears(request.auth, self._token):
            response.set_header("WWW-Authenticate", "Bearer")
            raise Unauthorized("the API token is missing or wrong; send the header Authorization: Bearer TOKEN")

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


def bears(authorization: str | None, token: str) -> bool:
    scheme, _, given = (authorization or "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode())


def caller_context(request: Request) -> Json:
    """The token's holder is an admin, unless it names a project or roles to act with."""
    project, roles = request.get_header("X-Project-Id"), request.get_header("X-Roles")
    role_names = [unquote(role.strip()) for role in (roles or "").split(",") if role.strip()]
    return {
        "request_id": request.context.id,
        "project_id": unquote(project) if project else None,
        "roles": role_names,
        "is_admin": (project is None and roles is None) or "admin" in role_names,
    }
