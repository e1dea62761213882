"""Printing what a command changes, old beside new."""

from collections.abc import Sequence

from scheduler.frontends.cli.output import Output, print_table, text_of
from scheduler.model import Json

_COLUMNS = ("action", "kind", "id", "field", "old", "new")


def print_changes(output: Output, changes: Sequence[Json]) -> None:
    if changes:
        print_table(list(map(_row, changes)), _COLUMNS, file=output.for_people)


def value_text(value: object, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = " ".join(f"{name}={value_text(item, True)}" for name, item in value.items() if item is not None)
        return f"({text})" if nested else text
    if isinstance(value, list):
        return ", ".join(value_text(item, True) for item in value) or "-"
    return "-" if value is None else text_of(value)


def _row(change: Json) -> Json:
    on_topic = change["kind"] == "host" and change["topic"] != "compute"
    values = {name: value_text(change[name]) for name in ("old", "new")}
    return change | values | ({"kind": f"{change['topic']} host"} if on_topic else {})
