"""Results as a table, JSON or CSV."""

import csv
import json
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

import msgspec
from rich.cells import cell_len

from scheduler.frontends.cli.arguments import USUAL_RESOURCES
from scheduler.frontends.cli.terminal import printable

Row = Mapping[str, Any]
_FORMULA_STARTS = ("=", "+", "-", "@")
_BAR_WIDTH = 30
_NAME_OF = {"id": "name", "project": "project_name"}

json_line = json.JSONEncoder(default=msgspec.to_builtins).encode


class Output:
    def __init__(self, format: str) -> None:
        self.format = format

    def show(self, data: object, rows: Iterable[Row], columns: Sequence[str], if_empty: str = "") -> None:
        """JSON gets all of `data`. A table or CSV gets these columns of `rows`."""
        if self.format == "json":
            print(msgspec.json.format(json_line(data), indent=2))
            return
        rows = list(rows)
        columns = _with_names(rows, columns)
        if self.format == "csv":
            CsvWriter(columns).write(rows)
        elif rows:
            print_table(rows, columns)
        elif if_empty:
            self.say(if_empty)

    def report(self, result: Row, sentence: str) -> None:
        """Print one flat result: as `sentence` in the table format, and otherwise as data."""
        if self.format == "table":
            self.say(sentence)
        else:
            self.show(result, [result], list(result))

    def say(self, text: str = "") -> None:
        """A sentence for people. Beside JSON or CSV, it goes to standard error."""
        sys.stdout.flush()
        print(printable(text), file=self.for_people)

    @property
    def for_people(self) -> TextIO:
        return sys.stdout if self.format == "table" else sys.stderr


def _with_names(rows: Sequence[Row], columns: Sequence[str]) -> list[str]:
    """A mirror gives servers and projects names. They go beside the ids."""
    shown = []
    for column in columns:
        name = _NAME_OF.get(column)
        shown += [column, name] if name and name not in columns and any(name in row for row in rows) else [column]
    return shown


class CsvWriter:
    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._writer = csv.writer(sys.stdout, lineterminator="\n")
        self._writer.writerow(map(spreadsheet_cell, columns))

    def write(self, rows: Iterable[Row]) -> None:
        self._writer.writerows([spreadsheet_cell(row.get(name)) for name in self._columns] for row in rows)


def print_table(rows: Sequence[Row], columns: Sequence[str], file: TextIO | None = None) -> None:
    """Print aligned columns, without the empty ones. It does not use rich, which takes seconds on a large fleet."""
    padded = []
    for name in columns:
        values = [row.get(name) for row in rows]
        cells = [f"{value:,}" if type(value) is int else printable(text_of(value)) for value in values]
        if any(cells):
            cells.insert(0, printable(name).upper())
            widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
            widest, numeric = max(widths), all(value is None or type(value) in (int, float) for value in values)
            gaps = (" " * (widest - width) for width in widths)
            padded.append([gap + cell if numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    print("\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True)), file=file)


def resource_columns(rows: Iterable[Row]) -> dict[str, str]:
    """The resources that these rows have, each with its title in a CSV file."""
    names = {name for row in rows for name in row["resources"]}
    usual = {name: name for name in (*USUAL_RESOURCES, "networks") if name in names}
    return usual | {name: f"resource:{name}" for name in sorted(names - usual.keys())}


def text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, dict):
        return " ".join(f"{name}={text_of(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(text_of, value))
    return str(value)


def bar(part: float, whole: float) -> str:
    filled = round(_BAR_WIDTH * min(part / whole, 1)) if whole else 0
    return "█" * filled + "·" * (_BAR_WIDTH - filled)


def usage(amounts: Row) -> dict[str, Any]:
    """A resource's figures, with its `utilisation` as a bar and a percentage."""
    used, capacity = amounts["used"], amounts["capacity"]
    return {**amounts, "utilisation": f"{bar(used, capacity)} {used / capacity:6.1%}" if capacity else None}


def format_time(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(max(timestamp, 0)))


def spreadsheet_cell(value: object) -> object:
    if type(value) in (int, float):
        return value
    text = printable(text_of(value))
    # A spreadsheet set up for another locale splits at semicolons, so what follows one starts a cell too.
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in text.split(";"))
