"""Splitting CSV as people and spreadsheets write it: where its header is, and its rows."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files.source import InputFile

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 20
MAX_COLUMNS = 2000
MAX_LINE_LENGTH = 1_000_000
_TOTALS = ("total", "totals", "grand total", "sum")

Row = tuple[int, list[str]]  # Its number, as a spreadsheet shows it, and its cells.


class Header(NamedTuple):
    number: int
    separator: str
    titles: list[str]


def possible_headers(source: InputFile) -> Iterator[Header]:
    """Each line near the top, split by each separator."""
    for number, line in enumerate(source.text.split("\n", MAX_TITLE_ROWS + 1)[: MAX_TITLE_ROWS + 1], 1):
        for separator in SEPARATORS:
            titles = line[:MAX_LINE_LENGTH].split(separator, MAX_COLUMNS)
            yield Header(number, separator, [title.strip().strip('"') for title in titles])


def split(source: InputFile, header: Header, max_rows: int) -> tuple[list[str], list[Row]]:
    """The titles, and the rows below them that are not empty."""
    found = _rows(source, header)
    _, titles = next(found)
    while not titles[-1]:
        titles.pop()
    if len(titles) > MAX_COLUMNS:
        raise InvalidRequest(f"{source.name}, row {header.number}: it has more columns than the limit of {MAX_COLUMNS}")
    rows = list(itertools.islice(found, max_rows + 1))
    if len(rows) > max_rows:
        raise InvalidRequest(f"{source.name} has more rows than the limit of {max_rows}")
    return titles, rows


def check_shape(cells: list[str], width: int, is_last: bool) -> None:
    if is_last and (first := next(filter(None, cells))).lower().rstrip(":") in _TOTALS:
        raise InvalidRequest(f"{first!r} looks like a row of totals; delete it")
    if any(cells[width:]):
        raise InvalidRequest("it has more cells than the header; quote any value that holds the separator")


def _rows(source: InputFile, header: Header) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        for line in itertools.islice(io.StringIO(unicodedata.normalize("NFC", source.text)), header.number - 1, None):
            if len(line) > MAX_LINE_LENGTH:
                raise InvalidRequest(f"{source.name} has a line longer than the limit of {MAX_LINE_LENGTH} characters")
            yield line

    number = header.number
    try:
        for cells in csv.reader(lines(), delimiter=header.separator, skipinitialspace=True, strict=True):
            if any(cells := [cell.strip() for cell in cells]):
                yield number, cells
            number += 1
    except csv.Error as error:
        raise InvalidRequest(f"{source.name}, row {number}: not CSV ({error}); check its quotes") from None
