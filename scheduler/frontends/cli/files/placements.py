"""A placements file of our own: a JSON array of what `import_placements` takes, or CSV."""

from scheduler import limits
from scheduler.frontends.cli.files.cells import flag, text, word
from scheduler.frontends.cli.files.requests import spec_of_row
from scheduler.frontends.cli.files.source import Entries, InputFile
from scheduler.frontends.cli.files.table import CsvFormat, Table
from scheduler.model import Json

CSV_FORMAT = CsvFormat(
    required=("id", "host"),
    readers={
        "kind": word,
        "movable": flag,
        **dict.fromkeys(("id", "host", "project", "cluster", "availability_zone", "pool"), text),
    },
    max_rows=limits.PLACEMENTS_IN_FILE,
)


def placements_in(source: InputFile) -> Entries:
    placements = source.json_array("placements") if source.is_json else Table(source, CSV_FORMAT).entries(_placement)
    placements.refuse_repeats(lambda placement: _name(placement.get("kind") or "instance", placement.get("id")))
    return placements


def _name(kind: object, id_: object) -> str | None:
    return f"{kind} {id_}" if isinstance(kind, str) and isinstance(id_, str | int) else None


def _placement(row: Json) -> Json:
    named: Json = {name: row[name] for name in ("kind", "id", "host", "project", "cluster") if name in row}
    return {"kind": "instance", **named, "request_spec": spec_of_row(row)}
