"""The routes under /v1/. They only translate."""

import difflib
import re
from collections.abc import Callable
from typing import Any

import msgspec
from falcon import Request, Response

from scheduler import limits
from scheduler.exception import Forbidden, InvalidRequest, NotFound
from scheduler.frontends.web.errors import TooLarge
from scheduler.frontends.web.gate import caller_context
from scheduler.manager import Message, SchedulerManager
from scheduler.model import Json
from scheduler.operations.base import read_topic
from scheduler.operations.registry import OPERATIONS
from scheduler.schema import fields

FILE_BYTES = 128 * 1024 * 1024
LISTINGS = {one.get_route: name for name, one in OPERATIONS.items() if one.get_route and name != "status"}
_NUMERIC_PARAMETERS = ("limit", "marker", "older_than")
_NUMBER = re.compile(r"[0-9]{1,18}")
_MAX_PARCELS = 1000


class Methods:
    def __init__(self, manager: SchedulerManager, nudge: Callable[[], None]) -> None:
        self._manager = manager
        self._nudge = nudge

    def on_post(self, request: Request, response: Response, method: str) -> None:
        if method not in OPERATIONS:
            close = difflib.get_close_matches(method[: limits.NAME_LENGTH], OPERATIONS, n=1)
            advice = f"did you mean {close[0]}?" if close else "/openapi.json lists them"
            raise NotFound(f"there is no method {fields.shown(method)}; {advice}")
        args = _body(request, FILE_BYTES if OPERATIONS[method].takes_files else limits.MESSAGE_BYTES)
        response.data = self._call(request, method, args)

    def on_get_listing(self, request: Request, response: Response) -> None:
        args: dict[str, Any] = dict(request.params)
        for name in _NUMERIC_PARAMETERS:
            if _NUMBER.fullmatch(str(args.get(name))):
                args[name] = int(args[name])
        response.data = self._call(request, LISTINGS[request.path], args)

    def on_get_status(self, request: Request, response: Response) -> None:
        response.data = self._call(request, "status", dict(request.params))

    def on_post_status(self, request: Request, response: Response) -> None:
        self.on_post(request, response, "status")

    def _call(self, request: Request, method: str, args: Json) -> bytes:
        handled = self._manager.handle([Message(method, args, caller_context(request))])
        if handled.outbox_batch:
            self._nudge()
        [outcome] = handled.outcomes
        if outcome.error:
            raise outcome.error
        return msgspec.json.encode(outcome.result)


class Casts:
    """How a host with no broker gets its onward casts."""

    def __init__(self, manager: SchedulerManager) -> None:
        self._outbox = manager.outbox

    def on_get(self, request: Request, response: Response) -> None:
        query = fields.record(request.params, "the query", ("topic", "host"))
        response.data = msgspec.json.encode({"parcels": self._outbox.waiting_for(*_service(request, query))})

    def on_post_acknowledge(self, request: Request, response: Response) -> None:
        body = fields.record(_body(request, limits.MESSAGE_BYTES), "the body", ("topic", "host", "parcels"))
        batch_ids = [fields.name(*item) for item in fields.items(body.get("parcels"), "parcels", _MAX_PARCELS)]
        self._outbox.acknowledge(*_service(request, body), batch_ids)
        response.data = b"null"


def _service(request: Request, args: Json) -> tuple[str, str]:
    if not caller_context(request)["is_admin"]:
        raise Forbidden("casts hold every project's requests, so only an admin may take them")
    return read_topic(args), fields.name(args.get("host"), "host")


def _body(request: Request, most_bytes: int) -> Json:
    if (request.content_length or 0) > most_bytes:
        raise TooLarge(f"the body has {request.content_length} bytes; the limit here is {most_bytes}")
    try:
        return msgspec.json.decode(request.bounded_stream.read() or b"{}", type=dict[str, Any])
    except RecursionError:
        raise InvalidRequest(f"the body is nested deeper than the limit of {limits.NESTING} levels") from None
    except ValueError as error:
        raise InvalidRequest(f"the body must be one JSON object: {error}") from None
