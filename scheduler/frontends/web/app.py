"""The WSGI application: every route, and how errors become answers."""

import logging
from typing import Any

import falcon
import msgspec
from falcon import Request, Response

from scheduler.exception import InvalidRequest, NotFound, SchedulerError
from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.web import errors, openapi
from scheduler.frontends.web.authenticator import Authenticator
from scheduler.frontends.web.casts import Casts
from scheduler.frontends.web.database_check import DatabaseCheck
from scheduler.frontends.web.gate import Gate
from scheduler.frontends.web.methods import GetRoute, MethodRoute
from scheduler.frontends.web.monitoring import Monitoring
from scheduler.frontends.web.pages import console_files
from scheduler.manager import SchedulerManager
from scheduler.operations.registry import OPERATIONS

LOG = logging.getLogger(__name__)


class _Description:
    def on_get(self, _request: Request, response: Response) -> None:
        response.data = msgspec.json.encode(openapi.document())


def build(
    manager: SchedulerManager, bus: BusStatus, database: DatabaseCheck, authenticator: Authenticator
) -> falcon.App[Request, Response]:
    app = falcon.App(middleware=[Gate(authenticator, open_paths(), lambda: database.is_stalled)])
    methods, casts, monitoring = MethodRoute(manager, bus.nudge), Casts(manager), Monitoring(manager, bus, database)
    app.add_route("/healthz", monitoring, suffix="health")
    app.add_route("/readyz", monitoring, suffix="readiness")
    app.add_route("/metrics", monitoring, suffix="metrics")
    app.add_route("/openapi.json", _Description())
    app.add_route("/v1/{method}", methods)
    app.add_route("/v1/casts", casts)
    app.add_route("/v1/casts/acknowledge", casts, suffix="acknowledge")
    for operation in OPERATIONS.values():
        if operation.get_route:
            app.add_route(operation.get_route, GetRoute(methods, operation))
    for path, file in console_files().items():
        app.add_route(path, file)
    for kind in (Exception, falcon.HTTPError):  # Falcon has a handler of its own for each.
        app.add_error_handler(kind, _answer_error)
    return app


def open_paths() -> set[str]:
    """The paths that need no token."""
    return {"/healthz", "/readyz", *console_files()}


def _answer_error(request: Request, response: Response, error: Exception, _route_fields: dict[str, Any]) -> None:
    if isinstance(error, falcon.HTTPMethodNotAllowed):
        allowed = dict(error.headers or {})["Allow"]
        response.set_header("Allow", allowed)
        error = errors.MethodNotAllowed(f"this route takes {allowed}")
    elif isinstance(error, falcon.HTTPNotFound):
        error = NotFound("there is no such route; /openapi.json lists them")
    elif isinstance(error, falcon.HTTPError):
        error = InvalidRequest(error.description or error.title)
    elif not isinstance(error, SchedulerError):
        LOG.error("Unexpected error", exc_info=error)
        error = SchedulerError(f"the scheduler failed; its log has the details under {request.context.id}")
    response.content_type = falcon.MEDIA_JSON
    response.status, response.data = errors.answer_to(error)
