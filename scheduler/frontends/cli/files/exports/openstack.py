"""The lists that the `openstack` client prints with `-f csv` or `-f json`."""

import ast
import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import cells
from scheduler.frontends.cli.files.exports.sheet import Sheet
from scheduler.frontends.cli.files.inventory import ListedCloud, remark_on, without_empty
from scheduler.frontends.cli.terminal import note
from scheduler.model import SCOPES, Json
from scheduler.schema import fields

SIZES_ADVICE = (
    "run `openstack --os-compute-api-version 2.87 hypervisor list --long -f csv`, as later versions omit them"
)
_SERVERS_ADVICE = "as an admin, run `openstack server list --all-projects --long -f csv`"
_FLAVORS_ADVICE = "also give the output of `openstack flavor list --all -f csv`"
_AGGREGATE_LABEL = "aggregate:"
_NO_HOST = (None, "None")  # CSV gets Python's spelling.


def read_hypervisors(sheet: Sheet, inventory: ListedCloud) -> None:
    name, state = sheet.column("Hypervisor Hostname"), sheet.column("State")
    vcpus, memory = sheet.column("vCPUs"), sheet.column("Memory MB")
    vcpus_used, memory_used = sheet.column("vCPUs Used"), sheet.column("Memory MB Used")
    for row in sheet:
        host = row.require(name)
        resources = without_empty(
            {"vcpus": row.get(vcpus, cells.exported_count), "memory_mb": row.get(memory, cells.exported_megabytes)}
        )
        inventory.list_host(row.origin, {"host": host, "resources": resources}, row.get(state, cells.is_up))
        used = {
            "vcpus": row.get(vcpus_used, cells.exported_count),
            "memory_mb": row.get(memory_used, cells.exported_megabytes),
        }
        inventory.state_use((host, "compute"), used, includes_reserved=True)
    if not state:
        note(f"{sheet.file} has no column State, so new hosts count as up")
    if not (vcpus and memory and vcpus_used and memory_used):
        note(f"{sheet.file} lacks the hosts' sizes or use; for those, {SIZES_ADVICE}")


def read_services(sheet: Sheet, inventory: ListedCloud) -> None:
    binary, name, zone, status, state = map(sheet.column, ("Binary", "Host", "Zone", "Status", "State"))
    find_host, unknown = inventory.host_finder(), []
    for row in sheet:
        if row.get(binary) != "nova-compute":
            continue
        if (host := find_host(row.require(name))) is None:
            unknown.append(row.require(name))
            continue
        stated = {"host": host, "zone": row.get(zone), "enabled": row.get(status, cells.is_enabled)}
        inventory.amend_host(row.origin, without_empty(stated))
        if (up := row.get(state, cells.is_up)) is not None:
            inventory.set_state(row.origin, host, up)
    remark_on(sheet.file, unknown, "service", "left out, as no one hypervisor has the name")


def read_aggregates(sheet: Sheet, inventory: ListedCloud) -> None:
    name, zone, properties = map(sheet.column, ("Name", "Availability Zone", "Properties"))
    members = sheet.required_column("Hosts", advice="run `openstack aggregate list --long -f csv`")
    find_host, unknown = inventory.host_finder(), {}
    zones: dict[str, str] = {}
    labels: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in sheet:
        stated = (row.get(properties, _mapping) or {}) | {_AGGREGATE_LABEL + row.require(name): "true"}
        for member in row.get(members, _list) or ():
            if (host := find_host(str(member))) is None:
                unknown[str(member)] = True
                continue
            if (in_zone := row.get(zone)) and zones.setdefault(host, in_zone) != in_zone:
                raise InvalidRequest(
                    f"{row.origin}: Availability Zone is {in_zone!r}, but {host} is in {zones[host]!r}"
                )
            inventory.amend_host(row.origin, without_empty({"host": host, "zone": in_zone}))
            for key, value in stated.items():
                labels[host][key].add(cells.label(str(value), key))
    unclear = set()
    for host, values in labels.items():
        clear = {key: min(found) for key, found in values.items() if len(found) == 1}
        location = {"rack": clear["rack"]} if "rack" in clear else {}
        own = {key: value for key, value in clear.items() if key not in SCOPES}
        unclear |= values.keys() - own.keys() - location.keys()
        inventory.amend_host(sheet.file, {"host": host, "labels": own, **location})
    if inventory.sync:
        _leave_aggregates(sheet.file, inventory, labels)
    remark_on(sheet.file, list(unknown), "host", "left out, as no one hypervisor has the name")
    why = "left out, as one host has two values for it or it is called host, cell or zone"
    remark_on(sheet.file, sorted(unclear), "label", why)


def _leave_aggregates(file: str, inventory: ListedCloud, labels: dict[str, dict[str, set[str]]]) -> None:
    for (host, topic), known in inventory.registered.items():
        left = [key for key in known["labels"] if key.startswith(_AGGREGATE_LABEL) and key not in labels.get(host, ())]
        if left and topic == "compute" and ((host, topic) in inventory.hosts or topic not in inventory.topics):
            inventory.amend_host(file, {"host": host, "labels": dict.fromkeys(left)})


class Flavors:
    """The sizes in the flavor lists, by name and by id."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self.given = bool(sheets)
        self._sizes: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
        for sheet in sheets:
            id_, name, vcpus, ram = map(sheet.column, ("ID", "Name", "VCPUs", "RAM"))
            for row in sheet:
                size = row.require(vcpus, cells.exported_count), row.require(ram, cells.exported_megabytes)
                self._sizes["name", row.get(name)].add(size)
                self._sizes["id", row.get(id_)].add(size)

    def resources(self, cell: str, column: str) -> Json:
        """A reader of a server's flavor. The column Flavor holds its name or, with --no-name-lookup, its id."""
        by_name = None if column == "Flavor ID" else self._sizes.get(("name", cell))
        sizes = by_name or self._sizes.get(("id", cell))
        if not sizes:
            deleted = (
                "no flavor list has it; if it is private, list with --all, and if it was deleted, add a row for it"
            )
            raise fields.refuse(column, cell, deleted if self.given else f"for its size, {_FLAVORS_ADVICE}")
        if len(sizes) > 1:
            raise fields.refuse(column, cell, "the flavor list gives it two sizes; keep one")
        return dict(zip(("vcpus", "memory_mb"), min(sizes), strict=True))


def read_servers(sheet: Sheet, inventory: ListedCloud, flavors: Flavors) -> None:
    id_, on_host = (sheet.required_column(title, advice=_SERVERS_ADVICE) for title in ("ID", "Host"))
    flavor = sheet.required_column("Flavor", "Flavor Name", "Flavor ID", advice=_SERVERS_ADVICE)
    flavor_id, project, status = map(sheet.column, ("Flavor ID", "Project ID", "Status"))
    find_host, nowhere, placed = inventory.host_finder(), [], 0
    for row in sheet:
        if row.get(on_host) in _NO_HOST or row.get(status, cells.word) in ("shelved_offloaded", "deleted"):
            nowhere.append(row.require(id_))
            continue
        spec = {"resources": row.get(flavor_id, flavors.resources) or row.require(flavor, flavors.resources)}
        host = row.require(on_host)
        inventory.add_instance(row.origin, row.require(id_), find_host(host) or host, spec, row.get(project))
        placed += 1
    if nowhere and not placed:
        raise InvalidRequest(f"{sheet.file}: no server has a Host; {_SERVERS_ADVICE}")
    inventory.kinds.add("instance")
    remark_on(sheet.file, nowhere, "server", "left out, as they are on no host")
    lacking = "server groups, disks, NUMA nodes and devices" + ("" if project else ", nor projects (Project ID)")
    note(f"{sheet.file}: only vCPUs and memory are imported, not {lacking}")


def _literal(cell: str, column: str, of: type) -> Any:
    """The client's CSV holds lists and mappings as Python writes them."""
    try:
        value = ast.literal_eval(cell)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        value = None
    if not isinstance(value, of):
        raise fields.refuse(column, cell, f"""write it as {"['a', 'b']" if of is list else "{'a': 'b'}"}""")
    return value


_list = functools.partial(_literal, of=list)
_mapping = functools.partial(_literal, of=dict)
