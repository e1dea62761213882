"""oslo.messaging's message format: JSON in a JSON envelope, with the context flattened into `_context_*` keys."""

import functools
import itertools
import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from scheduler import limits
from scheduler.datastore.outbox import Cast
from scheduler.exception import InvalidRequest, SchedulerError
from scheduler.manager import Message, Outcome

TOPIC = "scheduler"
VERSION = "1.0"
_CONTEXT = "_context_"
_SMALL_BYTES = 16 << 10
_USUAL_CONTEXT_KEYS = 64
_MAX_QUEUE_NAME = 255
_MAX_MONITOR_TIMEOUT = 3600
MAX_REPLY_BYTES = 16 << 20  # RabbitMQ 4 closes the channel of whoever publishes more.
_UNREADABLE = (ValueError, RecursionError, msgspec.DecodeError)


class _OsloEnvelope(msgspec.Struct, gc=False):
    version: str | None = msgspec.field(name="oslo.version", default=None)
    text: str | None = msgspec.field(name="oslo.message", default=None)


class ReplyAddress(msgspec.Struct, frozen=True, gc=False):
    """Where a call's reply goes, and how many seconds the caller waits for a heartbeat."""

    id: str
    queue: bytes
    monitor_timeout: float | None


class _Outline(msgspec.Struct):
    """As much of an oversize message as its refusal needs. The decoder skips the rest without building it."""

    method: Any = None
    _msg_id: Any = None
    _reply_q: Any = None
    _context_request_id: Any = None


_open_envelope = msgspec.json.Decoder(_OsloEnvelope).decode
_read_fields = msgspec.json.Decoder(dict[str, Any]).decode
_to_json = msgspec.json.Encoder().encode


def decode(body: bytes) -> tuple[Message, ReplyAddress | None]:
    """Never raises: a message that cannot be used comes back with its `fault`, and its caller if it names one."""
    try:
        fields, fault = _read(body)
    except _UNREADABLE as error:
        fields, fault = {}, f"the message is not an oslo.messaging request: {error}"
    reply_to = _reply_address(fields) if "_msg_id" in fields else None
    names, is_context = (_context_names if len(body) <= _SMALL_BYTES else _context_names.__wrapped__)(*fields)
    context = dict(zip(names, itertools.compress(fields.values(), is_context), strict=True))
    message = to_message(fields, context, is_call=reply_to is not None, fault=fault)
    message.is_plain_json = len(body) <= _SMALL_BYTES
    return message, reply_to


@functools.lru_cache(maxsize=64)  # A caller sends the same two dozen keys every time.
def _context_names(*keys: str) -> tuple[list[str], list[bool]]:
    """The context's own names for those of a message's keys that are its, and which those are."""
    is_context = [key.startswith(_CONTEXT) for key in keys]
    return [key.removeprefix(_CONTEXT) for key in itertools.compress(keys, is_context)], is_context


def _read(body: bytes) -> tuple[dict[str, Any], str | None]:
    envelope = _open_envelope(body)
    if envelope.text is not None and envelope.version != "2.0":
        raise ValueError(f"oslo.version is {envelope.version!r:.40}, not '2.0'")
    text = body.decode() if envelope.text is None else envelope.text  # oslo's servers take a bare message too.
    if len(body) > limits.MESSAGE_BYTES:
        outline = msgspec.structs.asdict(msgspec.json.decode(text, type=_Outline))
        return outline, f"the message has {len(body):,} bytes; the limit is {limits.MESSAGE_BYTES:,}"
    try:
        fields = _read_fields(text)
    except msgspec.DecodeError:
        fields = json.loads(text)  # Python's clients can send NaN, which is not JSON. Find which field holds it.
        if not isinstance(fields, dict):
            raise
    else:
        if text.count("{") + text.count("[") <= limits.NESTING:
            return fields, None
    flaws = {key: flaw for key, value in fields.items() if (flaw := _flaw(key, key) or _flaw(value, key))}
    return {key: fields[key] for key in fields.keys() - flaws.keys()}, next(iter(flaws.values()), None)


def _flaw(value: object, path: str, depth: int = 1) -> str | None:
    if isinstance(value, float) and not math.isfinite(value):
        return f"{path!a:.200} is {value}, which is not a number that JSON allows"
    if isinstance(value, str) and value.encode(errors="replace").decode() != value:
        return f"{path!a:.200} is not valid Unicode"
    if not isinstance(value, dict | list):
        return None
    if depth >= limits.NESTING:
        return f"{path!a:.200} is nested more than {limits.NESTING} deep"
    items = value.items() if isinstance(value, dict) else enumerate(value)
    flaws = (_flaw(key, path) or _flaw(item, f"{path}.{key}", depth + 1) for key, item in items)
    return next(filter(None, flaws), None)


def _reply_address(fields: Mapping[str, Any]) -> ReplyAddress | None:
    call_id, queue, monitor_timeout = fields["_msg_id"], fields.get("_reply_q"), fields.get("_timeout", 0)
    if not (isinstance(call_id, str) and isinstance(queue, str) and len(queue.encode()) <= _MAX_QUEUE_NAME):
        return None
    is_monitored = isinstance(monitor_timeout, int | float) and monitor_timeout > 0
    return ReplyAddress(call_id, queue.encode(), min(monitor_timeout, _MAX_MONITOR_TIMEOUT) if is_monitored else None)


def to_message(fields: Mapping[str, Any], context: dict[str, Any], *, is_call: bool, fault: str | None) -> Message:
    method, args = fields.get("method"), fields.get("args", {})
    if not isinstance(method, str):
        method, fault = "", fault or "method is missing, or is not a string"
    if not isinstance(args, dict):
        args, fault = {}, fault or "args must be an object"
    if fields.get("version", VERSION) != VERSION:
        fault = fault or f"unsupported RPC version {fields['version']!r:.40}; this scheduler speaks {VERSION}"
    if fields.get("namespace") is not None:
        fault = fault or f"unknown namespace {fields['namespace']!r:.40}; the scheduler's methods are in none"
    return Message(method=method, args=args, context=context, is_call=is_call, fault=fault)


def encode_casts(casts: Sequence[Cast]) -> list[bytes]:
    bodies, random_part = [], os.urandom(12).hex()
    for number, cast in enumerate(casts):
        context = cast.context
        keys = (_context_keys if len(context) <= _USUAL_CONTEXT_KEYS else _context_keys.__wrapped__)(*context)
        fields = dict(zip(keys, context.values(), strict=True))
        fields["method"], fields["args"] = cast.method, cast.args
        bodies.append(_envelop(fields, f"{random_part}{number:08x}"))
    return bodies


@functools.lru_cache(maxsize=8)
def _context_keys(*names: str) -> list[str]:
    return [_CONTEXT + name for name in names]


def encode_reply(reply_to: ReplyAddress, outcome: Outcome) -> bytes:
    """Never raises, as the call would then be delivered again for ever."""
    failure = None if outcome.error is None else _failure(outcome.error)
    fields = {"result": outcome.result, "failure": failure, "ending": True, "_msg_id": reply_to.id}
    try:
        body = _envelop(fields)
    except (TypeError, ValueError) as unfit:
        error = SchedulerError(f"the answer cannot be written as JSON: {unfit}")
    else:
        if len(body) <= MAX_REPLY_BYTES:
            return body
        error = InvalidRequest(
            f"the answer has {len(body):,} bytes, past the limit of {MAX_REPLY_BYTES:,}; ask for less"
        )
    return _envelop(fields | {"result": None, "failure": _failure(error)})


def encode_call_heartbeat(reply_to: ReplyAddress) -> bytes:
    return _envelop({"result": None, "failure": None, "ending": False, "_msg_id": reply_to.id})


def _failure(error: Exception) -> str:
    """What a client needs to rebuild the error. It gets no traceback, which would only show it our internals."""
    kind, text = type(error), str(error)
    return json.dumps({"class": kind.__name__, "module": kind.__module__, "message": text, "args": [text], "tb": []})


def _envelop(fields: dict[str, Any], unique_id: str = "") -> bytes:
    fields["_unique_id"] = unique_id or os.urandom(16).hex()
    return _to_json(_OsloEnvelope("2.0", _to_json(fields).decode()))
