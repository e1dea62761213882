"""Another tool's table, from CSV or JSON. It has many columns, of which a reader asks for a few."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import rows
from scheduler.frontends.cli.files.cells import Reader, text
from scheduler.frontends.cli.files.source import InputFile, located
from scheduler.schema import fields

_NOT_IN_KEY = re.compile(r"[^\w#:]|_")
_Position = int | str  # In a row of CSV, or in an object of JSON.


def key_of(title: str) -> str:
    """What stays of a title however it is cased and spaced."""
    return _NOT_IN_KEY.sub("", title.lower())


class Sheet:
    def __init__(self, file: str, titles: dict[_Position, str], lines: Callable[[], Iterator["_Line"]]) -> None:
        self.file = file
        self._lines = lines
        self._positions: dict[str, list[_Position]] = {}
        for position, title in titles.items():
            self._positions.setdefault(key_of(title), []).append(position)

    @classmethod
    def of_csv(cls, source: InputFile, header: rows.Header) -> "Sheet":
        titles, found = rows.split(source, header, limits.PLACEMENTS_IN_FILE)

        def lines() -> Iterator[_Line]:
            for number, cells in found:
                with located(origin := f"{source.name}, row {number}"):
                    rows.check_shape(cells, len(titles), is_last=cells is found[-1][1])
                yield origin, dict(enumerate(cells))

        return cls(source.name, dict(enumerate(titles)), lines)

    @classmethod
    def of_json(cls, file: str, entries: Sequence[Any]) -> "Sheet":
        if len(entries) > limits.PLACEMENTS_IN_FILE:
            raise InvalidRequest(f"{file} has more entries than the limit of {limits.PLACEMENTS_IN_FILE}")

        def lines() -> Iterator[_Line]:
            for number, entry in enumerate(entries, 1):
                if not isinstance(entry, dict):
                    raise fields.refuse(f"{file}, entry {number}: it", entry, "give an object")
                yield f"{file}, entry {number}", entry

        return cls(file, {title: title for title in entries[0]}, lines)

    def column(self, *titles: str) -> "ExportColumn":
        """The first of these that it has. If it has none, the column is false and all its cells are empty."""
        for title in titles:
            if positions := self._positions.get(key_of(title)):
                if len(positions) > 1:
                    raise InvalidRequest(f"{self.file}: the column {title} is there twice")
                return ExportColumn(title, positions[0])
        return ExportColumn(titles[0], None)

    def required_column(self, *titles: str, advice: str) -> "ExportColumn":
        if not (column := self.column(*titles)):
            raise InvalidRequest(f"{self.file} has no column {titles[0]}; {advice}")
        return column

    def __iter__(self) -> Iterator["Row"]:
        return (Row(*line) for line in self._lines())


_Line = tuple[str, dict[Any, Any]]


@dataclass(frozen=True)
class ExportColumn:
    title: str
    position: _Position | None

    def __bool__(self) -> bool:
        return self.position is not None


@dataclass(frozen=True)
class Row:
    origin: str
    cells: dict[Any, Any]

    def get(self, column: ExportColumn, read: Reader = text) -> Any:
        """The cell's value, or None if it is empty."""
        cell = self.cells.get(column.position)
        if cell is None or cell == "":
            return None
        try:
            return read(str(cell), column.title)
        except InvalidRequest as error:
            raise InvalidRequest(f"{self.origin}: {error}") from None

    def require(self, column: ExportColumn, read: Reader = text) -> Any:
        if (value := self.get(column, read)) is None:
            raise InvalidRequest(f"{self.origin}: {column.title} is empty; every row needs one")
        return value
