"""The routes that call the manager's methods. They only translate."""

import difflib
import functools
import re
from collections.abc import Callable
from typing import Any

import msgspec
from falcon import Request, Response
from msgspec import inspect

from scheduler import limits
from scheduler.exception import InvalidRequest, NotFound
from scheduler.frontends.web.contexts import caller_context
from scheduler.frontends.web.errors import TooLarge
from scheduler.manager import Message, SchedulerManager
from scheduler.model import Json
from scheduler.operations.base import Operation
from scheduler.operations.registry import OPERATIONS
from scheduler.schema import fields
from scheduler.schema.reader import fields_holding

FILE_BYTES = 128 * 1024 * 1024
_NUMBER = re.compile(r"[0-9]{1,18}")


class MethodRoute:
    """POST /v1/METHOD."""

    def __init__(self, manager: SchedulerManager, nudge: Callable[[], None]) -> None:
        self._manager = manager
        self._nudge = nudge

    def on_post(self, request: Request, response: Response, method: str) -> None:
        if method not in OPERATIONS:
            close = difflib.get_close_matches(method[: limits.NAME_LENGTH], OPERATIONS, n=1)
            advice = f"did you mean {close[0]}?" if close else "/openapi.json lists them"
            raise NotFound(f"there is no method {fields.shown(method)}; {advice}")
        args = read_body(request, FILE_BYTES if OPERATIONS[method].takes_files else limits.MESSAGE_BYTES)
        response.data = self.call(request, method, args)

    def call(self, request: Request, method: str, args: Json) -> bytes:
        handled = self._manager.handle([Message(method, args, caller_context(request))])
        if handled.outbox_batch:
            self._nudge()
        [outcome] = handled.outcomes
        if outcome.error:
            raise outcome.error
        return msgspec.json.encode(outcome.result)


class GetRoute:
    """A method's `get_route`, which takes its arguments in the query."""

    def __init__(self, methods: MethodRoute, operation: type[Operation]) -> None:
        self._methods = methods
        self._method = operation.method
        self._integers = fields_holding(operation, inspect.IntType)
        self._flags = fields_holding(operation, inspect.BoolType)
        self._lists = fields_holding(operation, inspect.ListType)
        if operation.get_route == f"/v1/{operation.method}":  # This route hides the one that takes its POST.
            self.on_post = functools.partial(methods.on_post, method=operation.method)

    def on_get(self, request: Request, response: Response) -> None:
        args: Json = dict(request.params)
        for name in self._integers:
            if _NUMBER.fullmatch(str(args.get(name))):
                args[name] = int(args[name])
        for name in self._flags:
            if args.get(name) in ("true", "false"):
                args[name] = args[name] == "true"
        for name in self._lists:
            if isinstance(args.get(name), str):  # A list's name is repeated for each item.
                args[name] = [args[name]]
        response.data = self._methods.call(request, self._method, args)


def read_body(request: Request, max_bytes: int) -> Json:
    if (request.content_length or 0) > max_bytes:
        raise TooLarge(f"the body has {request.content_length} bytes; the limit here is {max_bytes}")
    try:
        return msgspec.json.decode(request.bounded_stream.read() or b"{}", type=dict[str, Any])
    except RecursionError:
        raise InvalidRequest(f"the body is nested deeper than the limit of {limits.NESTING} levels") from None
    except ValueError as error:
        raise InvalidRequest(f"the body must be one JSON object: {error}") from None
