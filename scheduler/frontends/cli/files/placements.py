"""A placements file: a JSON array of what `import_placements` takes, or CSV."""

from scheduler.frontends.cli.files.requests import MOST_REQUESTS, spec_of_row
from scheduler.frontends.cli.files.source import Entries, Source
from scheduler.frontends.cli.files.table import Layout, Table, text, word
from scheduler.model import Json

_LAYOUT = Layout(
    required=("id", "host"),
    readers={"kind": word, **dict.fromkeys(("id", "host", "project", "availability_zone"), text)},
    most_rows=MOST_REQUESTS,
)


def read_placements(path: str) -> Entries:
    source = Source.read(path)
    return source.json_array("placements") if source.is_json else Table(source, _LAYOUT).entries(_placement)


def _placement(row: Json) -> Json:
    named = {name: row[name] for name in ("kind", "id", "host", "project") if name in row}
    return {"kind": "instance", **named, "request_spec": spec_of_row(row)}
