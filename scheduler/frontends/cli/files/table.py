"""Our own CSV files, whose columns are all known: a likely typo in one is refused."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import rows
from scheduler.frontends.cli.files.cells import Reader, amount, label
from scheduler.frontends.cli.files.source import Entries, InputFile, closest_name, located
from scheduler.frontends.cli.terminal import note
from scheduler.model import Json
from scheduler.schema import fields

RESOURCE_UNITS = {"vcpus": "", "memory_mb": "M", "disk_gb": "G", "gigabytes": "G", "networks": ""}
_OTHER_NAMES = {
    **dict.fromkeys(("cores", "cpu", "cpus"), ("vcpus",)),
    **dict.fromkeys(("mem", "mem_mb", "ram", "ram_gb", "ram_mb"), ("memory_mb",)),
    **dict.fromkeys(("availability_zone", "az", "zone"), ("zone", "availability_zone")),
}


@dataclass(frozen=True)
class Column:
    title: str
    read: Reader
    name: str
    section: str | None = None  # The object of the row that its value goes in.
    # For a title that may as well mean something else: it is read only if one of its cells is one of these.
    telltales: tuple[str, ...] = ()


@dataclass(frozen=True)
class CsvFormat:
    """The columns of one kind of file, beside the resource columns that all have."""

    required: tuple[str, ...]
    readers: Mapping[str, Reader]
    max_rows: int
    takes_labels: bool = False
    other_column: Callable[[str], Column | None] = lambda title: None

    def column(self, title: str) -> Column | None:
        if other := self.other_column(title):
            return other
        prefix, name = prefix_and_name(title)
        if name:
            if prefix == "resource":
                return Column(title, amount_of(name), name, "resources")
            return Column(title, label, name, "labels") if prefix == "label" and self.takes_labels else None
        name = plain(title)
        if name in RESOURCE_UNITS:
            return Column(name, amount_of(name), name, "resources")
        return Column(name, self.readers[name], name) if name in self.readers else None

    def find_header(self, source: InputFile) -> rows.Header | None:
        """The line near the top, and the separator, that give most known columns."""
        most, found = 0, None
        for header in rows.possible_headers(source):
            known = {column.title for title in header.titles if (column := self.column(title))}
            if len(known) > most and known.issuperset(self.required):
                most, found = len(known), header
        return found


class Table:
    """The rows of a file, numbered as a spreadsheet shows them. Empty cells and rows count as left out."""

    def __init__(self, source: InputFile, csv_format: CsvFormat) -> None:
        source.require_content()
        self._file, self._format = source.name, csv_format
        header = csv_format.find_header(source)
        if header is None:
            wanted = " and one called ".join(csv_format.required)
            raise InvalidRequest(f"{source.name} needs a header row with a column called {wanted}")
        titles, self.rows = rows.split(source, header, csv_format.max_rows)
        self.columns = self._read_header(header.number, titles)

    def entries(self, shape: Callable[[Json], Json] = dict) -> Entries:
        values = []
        for number, cells in self.rows:
            with located(f"{self._file}, row {number}"):
                values.append(shape(self.values(cells)))
        return Entries(self._file, values, lambda index: f"row {self.rows[index][0]}")

    def values(self, cells: list[str]) -> Json:
        rows.check_shape(cells, len(self.columns), is_last=cells is self.rows[-1][1])
        values: Json = {}
        for column, cell in zip(self.columns, cells, strict=False):
            if column and cell:
                into = values.setdefault(column.section, {}) if column.section else values
                into[column.name] = column.read(cell, column.title)
        for name in self._format.required:
            if name not in values:
                raise InvalidRequest(f"{name} is empty; every row needs one")
        return values

    def _read_header(self, number: int, titles: list[str]) -> list[Column | None]:
        where = f"{self._file}, row {number}"
        columns = [self._column(title, position) for position, title in enumerate(titles)]
        seen = set()
        for column in filter(None, columns):
            if (column.section, column.name) in seen:
                raise InvalidRequest(f"{where}: the column {column.title} is there twice")
            seen.add((column.section, column.name))
        present = {name for section, name in seen if section in (None, "resources")}
        absent = {*self._format.readers, *RESOURCE_UNITS} - present
        unknown = [title for title, column in zip(titles, columns, strict=True) if title and not column]
        for title in unknown:
            if intended := self._intended(title, absent):
                raise InvalidRequest(f"{where}: unknown column {fields.shown(title)}; did you mean {intended}?")
        if unknown:
            prefixes = "resource:NAME or label:NAME" if self._format.takes_labels else "resource:NAME"
            note(f"{where}: ignoring the columns {fields.shown(unknown)}; to use one, call it {prefixes}")
        if number > 1:
            note(f"{where} is the header; ignoring what is above it")
        return columns

    def _column(self, title: str, position: int) -> Column | None:
        column = self._format.column(title)
        if column and column.telltales:
            words = {cells[position].lower() for _, cells in self.rows if position < len(cells)}
            return None if words.isdisjoint(column.telltales) else column
        return column

    def _intended(self, title: str, absent: set[str]) -> str | None:
        prefix, _, name = title.partition(":")
        if name:
            prefixes = ("resource", "label") if self._format.takes_labels else ("resource",)
            return (intended := closest_name(prefix, prefixes)) and f"{intended}:{name}"
        return next(
            (one for one in _OTHER_NAMES.get(plain(title), ()) if one in absent), closest_name(plain(title), absent)
        )


def amount_of(resource: str) -> Reader:
    return functools.partial(amount, unit=RESOURCE_UNITS.get(resource, ""))


def prefix_and_name(title: str) -> tuple[str, str]:
    """The parts of `label:GPU`. A name is case-sensitive, but LABEL:SSD and Label:Ssd were re-cased whole."""
    prefix, _, name = (part.strip() for part in title.partition(":"))
    return prefix.lower(), name.lower() if title.isupper() or title.istitle() else name


def plain(title: str) -> str:
    """`Memory (MB)` is `memory_mb`."""
    return "_".join(re.findall(r"[^\W_]+", title.lower()))
