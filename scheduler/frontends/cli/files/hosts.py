"""A hosts file of our own: a JSON array of host objects, or CSV. `row_of` writes what the CSV reader reads."""

import re

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import cells
from scheduler.frontends.cli.files.source import Entries, InputFile
from scheduler.frontends.cli.files.table import (
    RESOURCE_UNITS,
    Column,
    CsvFormat,
    Table,
    amount_of,
    plain,
    prefix_and_name,
)
from scheduler.frontends.cli.terminal import note
from scheduler.model import SCOPES, Json
from scheduler.schema import fields

_RESOURCE_WORDS = {
    **{name: name for name in RESOURCE_UNITS},
    **dict.fromkeys(("cpu", "cpus", "vcpu"), "vcpus"),
    **dict.fromkeys(("memory", "mem", "ram", "ram_mb"), "memory_mb"),
    "disk": "disk_gb",
}
_PART_OF_RESOURCE = re.compile(r"(?:^|_)(?:(?:allocation_|overcommit_)?(ratio)|(overcommit)|(reserved)|(used))(?=_|$)")
_NUMA_PART = re.compile(r"(\d{1,2}):(socket|vcpus|memory_mb)")
_PCI_POOL = re.compile(r"(.+)@(\d{1,2})")
_NAMED_COLUMNS = {
    "pool": Column("pool", cells.text, "pool"),
    "cpu_level": Column("cpu_level", cells.amount, "cpu_level"),
    "state": Column("state", cells.is_up, "up", telltales=("up", "down")),
    "status": Column("status", cells.is_enabled, "enabled", telltales=("enabled", "disabled")),
}
_LISTED = "listed"  # The section of the columns that `host list` works out, which define nothing.


def _other_column(title: str) -> Column | None:
    prefix, name = prefix_and_name(title)
    resource, _, part = name.rpartition(":")
    if prefix == "resource":
        is_part = resource and part.lower() in ("ratio", "reserved")
        return _part_column(title, resource, part.lower()) if is_part else None
    if prefix == "label":
        return None
    if prefix == "pci" and name:
        return Column(title, cells.amount, name, "pci")
    if prefix == "numa" and (found := _NUMA_PART.fullmatch(name.lower())):
        return Column(title, amount_of(found[2]), found[0], "numa")
    if part.lower() in ("used", "capacity"):
        return Column(title, cells.text, title.lower(), _LISTED)
    words = plain(title)
    if found := _PART_OF_RESOURCE.search(words):
        resource = (words[: found.start()] + words[found.end() :]).strip("_")
        if resource in _RESOURCE_WORDS:
            return _part_column(title, _RESOURCE_WORDS[resource], found[3] or found[4] or "ratio")
    return Column(title, cells.text, words, _LISTED) if words == "labels" else _NAMED_COLUMNS.get(words)


def _part_column(title: str, resource: str, part: str) -> Column:
    return Column(title, cells.ratio if part == "ratio" else amount_of(resource), resource, part)


CSV_FORMAT = CsvFormat(
    required=("host",),
    readers={
        **dict.fromkeys(SCOPES, cells.text),
        "topic": cells.word,
        **dict.fromkeys(("enabled", "monitored", "up"), cells.flag),
    },
    max_rows=limits.HOSTS_IN_FILE,
    takes_labels=True,
    other_column=_other_column,
)


def hosts_in(source: InputFile) -> tuple[Entries, dict[int, Json]]:
    """The host objects, and by position the use that the file states."""
    used = {}
    if source.is_json:
        hosts = source.json_array("hosts")
    else:
        table = Table(source, CSV_FORMAT)
        _check_listed_columns(source.name, table)
        hosts = table.entries(host_of)
        used = {index: host.pop("used") for index, host in enumerate(hosts.values) if "used" in host}
    hosts.refuse_repeats(_service_name)
    return hosts, used


def host_of(row: Json) -> Json:
    """The host object of a row's values."""
    row.pop(_LISTED, None)
    for part in ("reserved", "ratio"):
        for name, value in row.pop(part, {}).items():
            resources = row.setdefault("resources", {})
            resources[name] = as_inventory(resources.get(name, {})) | {part: value}
    if "pci" in row:
        row["pci"] = [_pci_pool(name, count) for name, count in row["pci"].items()]
    if "numa" in row:
        nodes: dict[int, Json] = {}
        for name, value in row["numa"].items():
            number, _, part = name.partition(":")
            nodes.setdefault(int(number), {})[part] = value
        if skipped := set(range(max(nodes))) - nodes.keys():
            raise InvalidRequest(f"numa:{min(skipped)}:vcpus is empty; NUMA nodes are numbered from 0, with no gaps")
        row["numa"] = [nodes[number] for number in sorted(nodes)]
    return row


def row_of(definition: Json) -> Json:
    """The cells that state a host's definition, by title."""
    row = {name: value for name, value in definition.items() if not isinstance(value, dict | list)}
    for name, inventory in definition["resources"].items():
        title = name if name in RESOURCE_UNITS else f"resource:{name}"
        row |= {title if part == "total" else f"{title}:{part}": value for part, value in inventory.items()}
    row |= {f"label:{name}": value for name, value in definition["labels"].items()}
    for number, node in enumerate(definition["numa"]):
        row |= {f"numa:{number}:{part}": value for part, value in node.items()}
    for pool in definition["pci"]:
        row[f"pci:{pool['kind']}" + ("" if pool["numa_node"] is None else f"@{pool['numa_node']}")] = pool["count"]
    return row


def as_inventory(resource: object) -> Json:
    """A host's resource, which may be given as its total alone, as an object."""
    return resource if isinstance(resource, dict) else {"total": resource}


def _pci_pool(name: str, count: int) -> Json:
    on_node = _PCI_POOL.fullmatch(name)
    return {"kind": on_node[1] if on_node else name, "count": count, "numa_node": on_node and int(on_node[2])}


def _check_listed_columns(file: str, table: Table) -> None:
    columns = list(filter(None, table.columns))
    totals = {column.name.lower() for column in columns if column.section == "resources"}
    listed = [column for column in columns if column.section == _LISTED]
    for column in listed:
        resource, _, part = column.name.rpartition(":")
        if part == "capacity" and resource not in totals:
            raise InvalidRequest(
                f"{file}: the column {column.title} does not say the total, ratio and reserved amount behind it; "
                "give the total a column, as `scheduler host list --format csv` does"
            )
    if listed:
        note(
            f"{file}: ignoring the columns {fields.shown([column.title for column in listed])}, which a listing "
            "works out; a label is read from label:NAME, and use comes with `scheduler placement import`"
        )


def _service_name(host: Json) -> str | None:
    name, topic = host.get("host"), host.get("topic") or "compute"
    return f"host {name!r} on topic {topic}" if isinstance(name, str) and isinstance(topic, str) else None
