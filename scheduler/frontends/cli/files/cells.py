"""Readers of one cell. Each takes the cell's text and its column's title, and names both when it refuses."""

import functools
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from scheduler import limits
from scheduler.schema import fields

Reader = Callable[[str, str], Any]

_ADVICE_FOR_UNIT = {"M": "whole megabytes, such as 16384", "G": "whole gigabytes, such as 500"}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GROUPED = re.compile(r"(?P<whole>[1-9]\d{0,2}(?P<mark>[\s,.'\u2019])\d{3}(?:(?P=mark)\d{3})*)(?:(?!(?P=mark))[.,]0+)?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]000")  # A whole number either way: sixteen, or sixteen thousand.


def text(cell: str, column: str) -> str:
    return cell


def word(cell: str, column: str) -> str:
    return cell.lower()


def label(cell: str, column: str) -> str:
    """Spreadsheets turn true into TRUE."""
    return cell.lower() if cell.lower() in ("true", "false") else cell


def flag(cell: str, column: str) -> bool:
    if cell.lower() not in _FLAGS:
        raise fields.refuse(column, cell, "write true or false")
    return _FLAGS[cell.lower()]


def one_of(meanings: Mapping[str, Any]) -> Reader:
    """A reader of these words, in any letter case."""
    by_lower_case = {name.lower(): meaning for name, meaning in meanings.items()}

    def read(cell: str, column: str) -> Any:
        if cell.lower() not in by_lower_case:
            raise fields.refuse(column, cell, f"write {' or '.join(meanings)}")
        return by_lower_case[cell.lower()]

    return read


is_up = one_of({"up": True, "down": False})
is_enabled = one_of({"enabled": True, "disabled": False})


def amount(cell: str, column: str, unit: str = "", has_no_decimals: bool = False) -> int:
    """A whole number, which may be followed by its column's `unit`: M for MB and MiB, or G for GB and GiB."""
    digits = cell
    if unit and cell.lower().endswith(suffixes := (f"{unit.lower()}b", f"{unit.lower()}ib")):
        digits = cell[: -len(suffixes[cell[-2] in "iI"])].rstrip()
    if _AMBIGUOUS.fullmatch(digits) and not has_no_decimals:
        raise fields.refuse(column, cell, f"write {digits[:-4]} or {digits[:-4]}000, with no point or comma")
    if grouped := _GROUPED.fullmatch(digits):
        digits = grouped["whole"].replace(grouped["mark"], "")
    number = _number(digits)
    if number is not None and number > limits.AMOUNT:
        raise fields.refuse(column, cell, f"the limit is {limits.AMOUNT}")
    if number is None or number < 0 or number != number.to_integral_value():
        raise fields.refuse(column, cell, f"write {_ADVICE_FOR_UNIT.get(unit, 'a whole number, such as 8')}")
    return int(number)


# Other tools write no decimals in these, so 16.000 can only be sixteen thousand.
exported_count = functools.partial(amount, has_no_decimals=True)
exported_megabytes = functools.partial(exported_count, unit="M")


def ratio(cell: str, column: str) -> float:
    """1.5, also written 1,5 or 1.5:1 or 1.5x or 150%."""
    number = _number(cell.lower().removesuffix(":1").removesuffix("x").removesuffix("%"))
    value = 0.0 if number is None else float(number.scaleb(-2) if cell.endswith("%") else number)
    if not 0 < value <= limits.RATIO:
        raise fields.refuse(column, cell, f"write a number above 0 and at most {limits.RATIO}, such as 1.5")
    return value


def _number(digits: str) -> Decimal | None:
    try:
        number = Decimal(digits.replace(",", "."))
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 1000 else None
