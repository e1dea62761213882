"""A requests file: JSON Lines of messages, or CSV of things to place. A bad line fails alone."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files.cells import flag, text, word
from scheduler.frontends.cli.files.source import InputFile, closest_name, located, parse_json
from scheduler.frontends.cli.files.table import CsvFormat, Table
from scheduler.frontends.cli.terminal import note
from scheduler.model import Json
from scheduler.schema import fields

MAX_REQUESTS = 1_000_000
PLACING_METHOD = {"instance": "schedule_run_instance", "volume": "create_volume", "network": "set_network_host"}
_FIELDS = frozenset(("method", "args", "context"))
_CSV_FORMAT = CsvFormat(
    ("id",), {"id": text, "kind": word, "availability_zone": text, "pool": text, "movable": flag}, MAX_REQUESTS
)


class Line(NamedTuple):
    number: int
    method: Any
    args: Any
    context: Any = None
    fault: str | None = None


@dataclass(frozen=True)
class Requests:
    """Lines are parsed as they are used: parsed, a large file would take ten times the memory."""

    file: str
    unit: str  # What the numbers count.
    _numbered: Sequence[tuple[int, Any]]
    _parse: Callable[[Any], tuple[Any, Any, Any]]

    def __len__(self) -> int:
        return len(self._numbered)

    def __iter__(self) -> Iterator[Line]:
        for number, content in self._numbered:
            try:
                yield Line(number, *self._parse(content))
            except InvalidRequest as error:
                yield Line(number, "", {}, fault=f"{self.file}, {self.unit} {number}: {error}")


def read_requests(path: str) -> Requests:
    source = InputFile.read(path)
    if not source.text or source.text.isspace():
        note(f"{source.name} is empty")
    elif not source.is_json:
        table = Table(source, _CSV_FORMAT)
        return Requests(source.name, "row", table.rows, lambda cells: _from_row(table.values(cells)))
    if source.text.count("\n") > MAX_REQUESTS:
        raise InvalidRequest(f"{source.name} has more lines than the limit of {MAX_REQUESTS}")
    from_value = functools.partial(_from_value, ignored=set())
    lines = [(number, line) for number, line in enumerate(source.text.split("\n"), 1) if line and not line.isspace()]
    if lines and lines[0][1].lstrip().startswith("["):
        with contextlib.suppress(InvalidRequest):  # Then it is only a bad first line.
            return Requests(source.name, "entry", list(enumerate(source.json_array("requests").values, 1)), from_value)
    if lines and not any(_is_object(line) for _, line in lines):
        with located(f"{source.name} is not JSON Lines, which has one object a line; line {lines[0][0]}"):
            from_value(parse_json(lines[0][1]))
    return Requests(source.name, "line", lines, lambda line: from_value(parse_json(line)))


def spec_of_row(row: Json) -> Json:
    return {name: row[name] for name in ("resources", "availability_zone", "pool", "movable") if name in row}


def _from_row(row: Json) -> tuple[str, Json, None]:
    kind = fields.choice(row.get("kind", "instance"), "kind", PLACING_METHOD)
    return PLACING_METHOD[kind], {f"{kind}_id": row["id"], "request_spec": spec_of_row(row)}, None


def _from_value(value: object, ignored: set[str]) -> tuple[Any, Any, Any]:
    if not isinstance(value, dict):
        raise fields.refuse("the request", value, 'give an object: {"method": ..., "args": {...}}')
    if not _FIELDS.issuperset(value):
        for name in sorted(value.keys() - _FIELDS):
            if intended := closest_name(
                name, _FIELDS - value.keys()
            ):  # Without its context, a line would run as an admin.
                raise InvalidRequest(f"unknown field {fields.shown(name)}; did you mean {intended}?")
            if not ignored:
                note(f"ignoring {fields.shown(name)} and any other field beside method, args and context")
                ignored.add(name)
    return value.get("method"), {} if value.get("args") is None else value["args"], value.get("context")


def _is_object(line: str) -> bool:
    try:
        return isinstance(parse_json(line), dict)
    except InvalidRequest:
        return False
