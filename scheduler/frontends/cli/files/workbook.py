"""The sheets of an .xlsx file, as CSV."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files.rows import MAX_COLUMNS, MAX_TITLE_ROWS
from scheduler.frontends.cli.files.source import MAX_BYTES, MEBIBYTE, InputFile

MAX_UNZIPPED_BYTES = 512 * MEBIBYTE
_RVTOOLS_SHEETS = ("vhost", "vinfo", "tabvhost", "tabvinfo")
_THREE_DECIMALS = re.compile(r"\d{1,3}\.\d{3}")


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


def sheets(name: str, content: bytes) -> list[InputFile]:
    """RVTools' sheets of hosts and VMs if it has them, and otherwise its first sheet."""
    import openpyxl  # A third of a second, which only a workbook needs.

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:  # zipfile never reads past a member's stated size.
            if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
                raise InvalidRequest(f"{name} unzips to more than the limit of {MAX_UNZIPPED_BYTES // MEBIBYTE} MiB")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        wanted = [sheet for sheet in book.worksheets if sheet.title.lower() in _RVTOOLS_SHEETS] or book.worksheets[:1]
        for sheet in wanted:
            sheet.reset_dimensions()  # Some writers state too small a size.
        return [_as_csv(f"{name}, sheet {sheet.title}", sheet.iter_rows(values_only=True)) for sheet in wanted]
    except InvalidRequest:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises.
        raise InvalidRequest(f"{name} is not a readable .xlsx file: {error}") from None


def _as_csv(name: str, rows: Iterable[tuple[object, ...]]) -> InputFile:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, row in enumerate(rows):
        if number > limits.PLACEMENTS_IN_FILE + MAX_TITLE_ROWS:
            raise InvalidRequest(f"{name} has more rows than the limit of {limits.PLACEMENTS_IN_FILE}")
        if len(row) > MAX_COLUMNS:
            raise InvalidRequest(f"{name}, row {number + 1}: it has more columns than the limit of {MAX_COLUMNS}")
        cells = list(map(_cell, row))
        if text.tell() + sum(map(len, cells)) > MAX_BYTES:  # Many cells may share one long string.
            raise InvalidRequest(f"{name} holds more text than the limit of {MAX_BYTES // MEBIBYTE} MiB")
        writer.writerow(cells)
    return InputFile(name, text.getvalue())


def _cell(value: object) -> str:
    text = "" if value is None else str(value).replace("\r", " ").replace("\n", " ")
    # The number 1.125 must not pass for 1,125 written with a point.
    return f"{text}0" if isinstance(value, float) and _THREE_DECIMALS.fullmatch(text) else text
