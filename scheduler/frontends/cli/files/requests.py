"""A requests file: JSON Lines of messages, or CSV of things to place. A bad line fails alone."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files.cells import amount, flag, text, word
from scheduler.frontends.cli.files.source import InputFile, closest_name, located, parse_json
from scheduler.frontends.cli.files.table import Column, CsvFormat, Table, plain
from scheduler.frontends.cli.terminal import note
from scheduler.model import Json
from scheduler.schema import fields

MAX_REQUESTS = 1_000_000
PLACING_METHOD = {"instance": "schedule_run_instance", "volume": "create_volume", "network": "set_network_host"}
_FIELDS = frozenset(("method", "args", "context", "at", "lifetime"))
_READERS = {"id": text, "kind": word, "availability_zone": text, "pool": text, "movable": flag}
_CSV_FORMAT = CsvFormat(("id",), _READERS, MAX_REQUESTS)
_TIMED_CSV_FORMAT = CsvFormat(
    ("at",),
    _READERS | {"at": amount, "lifetime": amount},
    MAX_REQUESTS,
    other_column=lambda title: Column("at", amount, "at") if plain(title) == "tick" else None,
)


class Line(NamedTuple):
    number: int
    method: Any
    args: Any
    context: Any = None
    at: float | None = None  # In any unit, as is its lifetime.
    lifetime: float | None = None
    fault: str | None = None


@dataclass(frozen=True)
class Requests:
    """Lines are parsed as they are used: parsed, a large file would take ten times the memory."""

    file: str
    unit: str  # What the numbers count.
    _numbered: Sequence[tuple[int, Any]]
    _parse: Callable[[int, Any], Line]
    may_be_timed: bool = False

    def __len__(self) -> int:
        return len(self._numbered)

    def __iter__(self) -> Iterator[Line]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, position: int) -> Line:
        number, content = self._numbered[position]
        try:
            return self._parse(number, content)
        except InvalidRequest as error:
            return Line(number, "", {}, fault=f"{self.file}, {self.unit} {number}: {error}")


def read_requests(path: str) -> Requests:
    source = InputFile.read(path)
    if not source.text or source.text.isspace():
        note(f"{source.name} is empty")
    elif not source.is_json:
        is_timed = _TIMED_CSV_FORMAT.find_header(source) is not None
        table = Table(source, _TIMED_CSV_FORMAT if is_timed else _CSV_FORMAT)
        return Requests(
            source.name, "row", table.rows, lambda number, cells: _from_row(number, table.values(cells)), is_timed
        )
    if source.text.count("\n") > MAX_REQUESTS:
        raise InvalidRequest(f"{source.name} has more lines than the limit of {MAX_REQUESTS}")
    from_value, is_timed = functools.partial(_from_value, ignored=set()), '"at"' in source.text
    lines = [(number, line) for number, line in enumerate(source.text.split("\n"), 1) if line and not line.isspace()]
    if lines and lines[0][1].lstrip().startswith("["):
        with contextlib.suppress(InvalidRequest):  # Then it is only a bad first line.
            return Requests(
                source.name, "entry", list(enumerate(source.json_array("requests").values, 1)), from_value, is_timed
            )
    if lines and not any(_is_object(line) for _, line in lines):
        with located(f"{source.name} is not JSON Lines, which has one object a line; line {lines[0][0]}"):
            from_value(1, parse_json(lines[0][1]))
    return Requests(source.name, "line", lines, lambda number, line: from_value(number, parse_json(line)), is_timed)


def spec_of_row(row: Json) -> Json:
    return {name: row[name] for name in ("resources", "availability_zone", "pool", "movable") if name in row}


def _from_row(number: int, row: Json) -> Line:
    kind = fields.choice(row.get("kind", "instance"), "kind", PLACING_METHOD)
    args = {f"{kind}_id": row.get("id", f"row-{number}"), "request_spec": spec_of_row(row)}
    return Line(number, PLACING_METHOD[kind], args, None, row.get("at"), row.get("lifetime"))


def _from_value(number: int, value: object, ignored: set[str]) -> Line:
    if not isinstance(value, dict):
        raise fields.refuse("the request", value, 'give an object: {"method": ..., "args": {...}}')
    if not _FIELDS.issuperset(value):
        for name in sorted(value.keys() - _FIELDS):
            # A typo is refused and not ignored: a line that lost its context would run as an admin.
            if intended := closest_name(name, _FIELDS - value.keys() - {"at"}):
                raise InvalidRequest(f"unknown field {fields.shown(name)}; did you mean {intended}?")
            if not ignored:
                note(f"ignoring {fields.shown(name)} and any other field beside method, args, context, at and lifetime")
                ignored.add(name)
    args = {} if value.get("args") is None else value["args"]
    at, lifetime = _time(value, "at"), _time(value, "lifetime")
    if lifetime is not None and at is None:
        raise InvalidRequest("lifetime needs at, the time when the request arrives")
    return Line(number, value.get("method"), args, value.get("context"), at, lifetime)


def _time(line: Json, field: str) -> float | None:
    value: float | None = line.get(field)
    if value is not None and not (type(value) in (int, float) and 0 <= value <= limits.AMOUNT):
        raise fields.refuse(field, value, f"give a number from 0 to {limits.AMOUNT}")
    return value


def _is_object(line: str) -> bool:
    try:
        return isinstance(parse_json(line), dict)
    except InvalidRequest:
        return False
