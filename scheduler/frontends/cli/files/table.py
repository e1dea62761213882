"""CSV as people and spreadsheets write it."""

import csv
import decimal
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files.source import Entries, InputFile, closest_name, located
from scheduler.frontends.cli.terminal import note
from scheduler.model import Json
from scheduler.schema import fields

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 20
MAX_COLUMNS = 2000
MAX_LINE_LENGTH = 1_000_000
RESOURCE_UNITS = {
    "vcpus": "a whole number, such as 8",
    "memory_mb": "whole megabytes, such as 16384",
    "disk_gb": "whole gigabytes, such as 500",
    "gigabytes": "whole gigabytes, such as 500",
    "networks": "a whole number, such as 100",
}
_OTHER_NAMES = {
    **dict.fromkeys(("cores", "cpu", "cpus"), ("vcpus",)),
    **dict.fromkeys(("mem", "mem_mb", "ram", "ram_gb", "ram_mb"), ("memory_mb",)),
    **dict.fromkeys(("availability_zone", "az", "zone"), ("zone", "availability_zone")),
}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TOTALS = ("total", "totals", "grand total", "sum")
_SPACED_THOUSANDS = re.compile(r"\d{1,3}(\s\d{3})+")
_POINT_OR_THOUSANDS = re.compile(r"\d{1,3}\.\d{3}")

Reader = Callable[[str, str], Any]  # Takes a cell and its column's name.


def text(cell: str, column: str) -> str:
    return cell


def word(cell: str, column: str) -> str:
    return cell.lower()


def flag(cell: str, column: str) -> bool:
    if cell.lower() not in _FLAGS:
        raise fields.refuse(column, cell, "write true or false")
    return _FLAGS[cell.lower()]


def label(cell: str, column: str) -> str:
    """Spreadsheets turn true into TRUE."""
    return cell.lower() if cell.lower() in ("true", "false") else cell


def amount(cell: str, column: str) -> int:
    if not _POINT_OR_THOUSANDS.fullmatch(cell):  # 16.000 is sixteen, or sixteen thousand.
        try:
            number = decimal.Decimal("".join(cell.split()) if _SPACED_THOUSANDS.fullmatch(cell) else cell)
            if number > limits.AMOUNT:
                raise fields.refuse(column, cell, f"the limit is {limits.AMOUNT}")
            if number >= 0 and number == number.to_integral_value():
                return int(number)
        except decimal.InvalidOperation:
            pass
    advice = f"write {RESOURCE_UNITS.get(column, 'a whole number, such as 4')}"
    raise fields.refuse(column, cell, advice + (", with no point or comma" if {",", "."} & set(cell) else ""))


@dataclass(frozen=True)
class Column:
    title: str
    read: Reader
    name: str
    section: str | None = None  # The object of the row that its value goes in.


@dataclass(frozen=True)
class CsvFormat:
    """The columns of one kind of file, beside the resource columns that all have."""

    required: tuple[str, ...]
    readers: Mapping[str, Reader]
    max_rows: int
    takes_labels: bool = False

    def column(self, title: str) -> Column | None:
        prefix, _, name = (part.strip() for part in title.partition(":"))
        if name:
            # Such names are case-sensitive, but LABEL:SSD and Label:Ssd show a header that was re-cased whole.
            name = name.lower() if title.isupper() or title.istitle() else name
            if prefix.lower() == "resource":
                return Column(title, amount, name, "resources")
            return Column(title, label, name, "labels") if prefix.lower() == "label" and self.takes_labels else None
        name = _plain(title)
        if name in RESOURCE_UNITS:
            return Column(name, amount, name, "resources")
        return Column(name, self.readers[name], name) if name in self.readers else None


class Table:
    """The rows of a file, numbered as a spreadsheet shows them. Empty cells and rows count as left out."""

    def __init__(self, source: InputFile, csv_format: CsvFormat) -> None:
        source.require_content()
        self._file, self._format = source.name, csv_format
        content = unicodedata.normalize("NFC", source.text)
        header_row, separator = self._find_header(content)
        rows = self._split(content, separator, header_row)
        self._columns = self._read_header(*next(rows))
        self.rows = list(itertools.islice(rows, csv_format.max_rows + 1))
        if len(self.rows) > csv_format.max_rows:
            raise InvalidRequest(f"{self._file} has more rows than the limit of {csv_format.max_rows}")

    def entries(self, shape: Callable[[Json], Json] = dict) -> Entries:
        values = []
        for number, cells in self.rows:
            with located(f"{self._file}, row {number}"):
                values.append(shape(self.values(cells)))
        return Entries(self._file, values, lambda index: f"row {self.rows[index][0]}")

    def values(self, cells: list[str]) -> Json:
        if cells is self.rows[-1][1] and (first := next(filter(None, cells))).lower().rstrip(":") in _TOTALS:
            raise InvalidRequest(f"{first!r} looks like a row of totals; delete it")
        if any(cells[len(self._columns) :]):
            raise InvalidRequest("it has more cells than the header; quote any value that holds the separator")
        values: Json = {}
        for column, cell in zip(self._columns, cells, strict=False):
            if column and cell:
                into = values.setdefault(column.section, {}) if column.section else values
                into[column.name] = column.read(cell, column.title)
        for name in self._format.required:
            if name not in values:
                raise InvalidRequest(f"{name} is empty; every row needs one")
        return values

    def _find_header(self, content: str) -> tuple[int, str]:
        """The line near the top, and the separator, that give most known columns."""
        most, found = 0, None
        for number, line in enumerate(content.split("\n", MAX_TITLE_ROWS + 1)[: MAX_TITLE_ROWS + 1], 1):
            for separator in SEPARATORS:
                titles = line[:MAX_LINE_LENGTH].split(separator, MAX_COLUMNS)
                known = {one.title for title in titles if (one := self._format.column(title.strip().strip('"')))}
                if len(known) > most and known.issuperset(self._format.required):
                    most, found = len(known), (number, separator)
        if found is None:
            wanted = " and one called ".join(self._format.required)
            raise InvalidRequest(f"{self._file} needs a header row with a column called {wanted}")
        return found

    def _split(self, content: str, separator: str, header_row: int) -> Iterator[tuple[int, list[str]]]:
        lines = map(self._not_too_long, itertools.islice(io.StringIO(content), header_row - 1, None))
        number = header_row
        try:
            for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
                if any(cells := [cell.strip() for cell in cells]):
                    yield number, cells
                number += 1
        except csv.Error as error:
            raise InvalidRequest(f"{self._file}, row {number}: not CSV ({error}); check its quotes") from None

    def _not_too_long(self, line: str) -> str:
        if len(line) > MAX_LINE_LENGTH:
            raise InvalidRequest(f"{self._file} has a line longer than the limit of {MAX_LINE_LENGTH} characters")
        return line

    def _read_header(self, number: int, titles: list[str]) -> list[Column | None]:
        where = f"{self._file}, row {number}"
        while not titles[-1]:
            titles.pop()
        if len(titles) > MAX_COLUMNS:
            raise InvalidRequest(f"{where}: it has more columns than the limit of {MAX_COLUMNS}")
        columns = [self._format.column(title) for title in titles]
        seen = set()
        for column in filter(None, columns):
            if (column.section, column.name) in seen:
                raise InvalidRequest(f"{where}: the column {column.title} is there twice")
            seen.add((column.section, column.name))
        absent = {*self._format.readers, *RESOURCE_UNITS} - {name for section, name in seen if section != "labels"}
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

    def _intended(self, title: str, absent: set[str]) -> str | None:
        prefix, _, name = title.partition(":")
        if name:
            prefixes = ("resource", "label") if self._format.takes_labels else ("resource",)
            return (intended := closest_name(prefix, prefixes)) and f"{intended}:{name}"
        return next(
            (one for one in _OTHER_NAMES.get(_plain(title), ()) if one in absent), closest_name(_plain(title), absent)
        )


def _plain(title: str) -> str:
    """`Memory (MB)` is `memory_mb`."""
    return "_".join(re.findall(r"[^\W_]+", title.lower()))
