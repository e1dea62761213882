"""A hosts file: a JSON array of host objects, or CSV."""

from scheduler import limits
from scheduler.frontends.cli.files.source import Entries, InputFile
from scheduler.frontends.cli.files.table import CsvFormat, Table, flag, text, word
from scheduler.model import SCOPES, Json

_CSV_FORMAT = CsvFormat(
    required=("host",),
    readers={**dict.fromkeys(SCOPES, text), "topic": word, **dict.fromkeys(("enabled", "monitored", "up"), flag)},
    max_rows=limits.HOSTS_IN_FILE,
    takes_labels=True,
)


def read_hosts(path: str) -> Entries:
    source = InputFile.read(path)
    hosts = source.json_array("hosts") if source.is_json else Table(source, _CSV_FORMAT).entries()
    hosts.refuse_repeats(_service_name)
    return hosts


def _service_name(host: Json) -> str | None:
    name, topic = host.get("host"), host.get("topic") or "compute"
    return f"host {name!r} on topic {topic}" if isinstance(name, str) and isinstance(topic, str) else None
