"""Checks on single values. Every error names the field."""

import difflib
import re
import reprlib
from collections.abc import Collection
from typing import Any

import msgspec

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.model import Json

UNSTORABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def shown(value: object) -> str:
    """A short, safe rendering of any value, for a message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    if value is None or isinstance(value, bool):
        return msgspec.json.encode(value).decode()
    return reprlib.repr(value)


def refuse(field: str, value: object, advice: str) -> InvalidRequest:
    return InvalidRequest(f"{field} is {'missing' if value is None else shown(value)}; {advice}")


def name(value: object, field: str) -> str:
    if not isinstance(value, str) or not value:
        raise refuse(field, value, "give a non-empty string")
    if len(value) > limits.NAME_LENGTH:
        raise InvalidRequest(f"{field} has {len(value)} characters; the limit is {limits.NAME_LENGTH}")
    if not value.isprintable() and UNSTORABLE.search(value):  # The first test is much the quicker.
        raise refuse(field, value, "control characters are not allowed")
    return value


def identifier(value: object, field: str) -> str:
    """A name, or an integer standing for one."""
    if type(value) is str and 0 < len(value) <= limits.NAME_LENGTH and value.isprintable():
        return value
    if type(value) is int and abs(value) < 10**limits.NAME_LENGTH:
        value = str(value)
    elif not isinstance(value, str):
        raise refuse(field, value, "give a string or an integer")
    return name(value, field)


def label_value(value: object, field: str) -> str:
    if isinstance(value, bool):
        return shown(value)
    return "" if value == "" else identifier(value, field)


def amount(value: object, field: str, least: int = 0, most: int = limits.AMOUNT) -> int:
    if type(value) is int and least <= value <= most:
        return value
    if isinstance(value, float) and value.is_integer():
        return amount(int(value), field, least, most)
    raise refuse(field, value, f"give a whole number from {least} to {most}")


def number(value: object, field: str, most: int, zero_allowed: bool) -> float:
    if (
        isinstance(value, int | float)
        and not isinstance(value, bool)
        and 0 <= value <= most
        and (value or zero_allowed)
    ):
        return float(value)
    raise refuse(field, value, f"give a number {'from 0' if zero_allowed else 'above 0 and up'} to {most}")


def text(value: object, field: str, longest: int | None = None) -> str:
    if not isinstance(value, str):
        raise refuse(field, value, "give a string")
    if longest is not None and len(value) > longest:
        raise InvalidRequest(f"{field} has {len(value)} characters; the limit is {longest}")
    return value


def flag(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise refuse(field, value, "give true or false")
    return value


def choice(value: object, field: str, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise refuse(field, value, f"give one of {', '.join(allowed)}")
    return value


def suggestion(word: object, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(word)[: limits.NAME_LENGTH].lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"known: {', '.join(sorted(known)) or 'none'}"


def record(value: object, field: str, known: Collection[str]) -> Json:
    """An object with fixed field names. A null field counts as left out."""
    if not isinstance(value, dict):
        raise refuse(field, value, "give an object")
    for key in value:
        if key not in known:
            raise InvalidRequest(f"{field} has an unknown field {shown(key)}; {suggestion(key, known)}")
    return {key: item for key, item in value.items() if item is not None}


def mapping(value: object, field: str, most: int) -> Json:
    """An object whose keys are names of the user's choosing."""
    if not isinstance(value, dict):
        raise refuse(field, value, "give an object")
    if len(value) > most:
        raise InvalidRequest(f"{field} has {len(value)} entries; the limit is {most}")
    where = f"a name in {field}"
    for key in value:
        name(key, where)
    return value


def items(value: object, field: str, most: int) -> list[tuple[Any, str]]:
    """A list's items, each with its own field name."""
    if not isinstance(value, (list, tuple)):
        raise refuse(field, value, "give a list")
    if len(value) > most:
        raise InvalidRequest(f"{field} has {len(value)} entries; the limit is {most}")
    return [(item, f"{field}[{index}]") for index, item in enumerate(value)]


def encoded(value: object, field: str) -> bytes:
    """The value as JSON, checked for size and nesting, so that it can be stored and forwarded."""
    try:
        written = msgspec.json.encode(value)
    except RecursionError:
        raise _too_deep(field) from None
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidRequest(f"{field} cannot be written as JSON: {error}") from None
    if len(written) > limits.MESSAGE_BYTES:
        raise InvalidRequest(f"{field} takes {len(written)} bytes; the limit is {limits.MESSAGE_BYTES}")
    could_nest = len(written) > 2 * limits.NESTING and written.count(b"{") + written.count(b"[") > limits.NESTING
    if could_nest and _nests_too_deep(value):
        raise _too_deep(field)
    return written


def _too_deep(field: str) -> InvalidRequest:
    return InvalidRequest(f"{field} is nested deeper than the limit of {limits.NESTING} levels")


def _nests_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list | tuple)
        ]
    return bool(level)
