"""Telling from its content what each file is, and reading them all in the order in which they build on each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import hosts, placements, rows, workbook
from scheduler.frontends.cli.files.exports import hscan, openstack, rvtools
from scheduler.frontends.cli.files.exports.sheet import Sheet, key_of
from scheduler.frontends.cli.files.inventory import ListedCloud, first_few
from scheduler.frontends.cli.files.source import STANDARD_INPUT, Entries, InputFile, located, read_bytes
from scheduler.frontends.cli.terminal import note
from scheduler.schema import fields

OwnKind = Literal["hosts", "placements"]

# Titles that only this kind of export has together. The first that fits counts.
_SIGNATURES = [
    (kind, {key_of(title) for title in titles})
    for kind, *titles in (
        ("hypervisors", "Hypervisor Hostname"),
        ("services", "Binary", "Host", "Status"),
        ("flavors", "Name", "RAM", "VCPUs"),
        ("servers", "ID", "Flavor"),
        ("servers", "ID", "Flavor Name"),
        ("servers", "ID", "Flavor ID"),
        ("servers", "ID", "Name", "Status", "Networks"),
        ("aggregates", "Name", "Availability Zone"),
        ("vHost", "Host", "# Cores"),
        ("vHost", "Host", "# Memory"),
        ("vHost", "vHostName"),
        ("vInfo", "VM", "Powerstate", "CPUs", "Memory"),
        ("vInfo", "vInfoVMName", "vInfoCPUs", "vInfoMemory"),
        ("other tab", "VM", "Powerstate"),
        ("other tab", "VI SDK Server"),
    )
]
_OWN_TITLES = ("vcpus", "memorymb", "diskgb", "gigabytes", "topic", "rack", "resource:", "label:")
_PLACEMENT_TITLES = ("kind", "project", "cluster", "availabilityzone")
_HOST_TITLES = ("topic", "zone", "cell", "rack", "enabled", "monitored", "up", "hypervisortype", "label:")


class Files:
    """The files of one command. A lone file of our own is of the `expected` kind."""

    def __init__(self, paths: Sequence[str], expected: OwnKind) -> None:
        if paths.count(STANDARD_INPUT) > 1:
            raise InvalidRequest("only one of the files can be standard input")
        self._sheets: dict[str, list[Sheet]] = defaultdict(list)
        self._scans: list[InputFile] = []
        self.own_hosts: list[tuple[Entries, dict[int, dict[str, int]]]] = []
        self.own_placements: list[Entries] = []
        sources = list(_open(paths))
        for source in sources:
            source.require_content()
            if hscan.is_hscan(source):
                self._scans.append(source)
            elif not self._take_export(source):
                if (expected if len(sources) == 1 else _own_kind(source)) == "hosts":
                    self.own_hosts.append(hosts.hosts_in(source))
                else:
                    self.own_placements.append(placements.placements_in(source))
        if skipped := self._sheets.pop("other tab", None):
            note(f"ignoring {first_few(sheet.file for sheet in skipped)}: of RVTools' tabs, vHost and vInfo are read")
        self.has_exports = bool(self._scans or self._sheets)
        if not (self._scans or self._sheets.keys() - {"flavors"} or self.own_hosts or self.own_placements):
            raise InvalidRequest(f"there are no hosts or servers in {first_few(paths)}; give a list of those too")

    def read_into(self, inventory: ListedCloud) -> ListedCloud:
        """Our own hosts files have the last word on a field, so that they can supply what an export lacks."""
        sheets = self._sheets
        for sheet in sheets["hypervisors"]:
            openstack.read_hypervisors(sheet, inventory)
        for sheet in sheets["vHost"]:
            rvtools.read_hosts(sheet, inventory)
        for source in self._scans:
            hscan.read(source, inventory)
        self._add_own_hosts(inventory)
        for sheet in sheets["services"]:
            openstack.read_services(sheet, inventory)
        for sheet in sheets["aggregates"]:
            openstack.read_aggregates(sheet, inventory)
        if sheets["services"] or sheets["aggregates"]:
            self._add_own_hosts(inventory)
        flavors = openstack.Flavors(sheets["flavors"])
        for sheet in sheets["servers"]:
            openstack.read_servers(sheet, inventory, flavors)
        for sheet in sheets["vInfo"]:
            rvtools.read_vms(sheet, inventory)
        for entries in self.own_placements:
            for origin, placement in _objects(entries, "id", "kind"):
                inventory.add_placement(origin, placement)
        if sheets["hypervisors"]:
            _require_sizes(inventory)
            if not sheets["services"]:
                note("a hypervisor list does not say which hosts are disabled; `openstack compute service list` does")
        return inventory

    def _add_own_hosts(self, inventory: ListedCloud) -> None:
        origins: dict[tuple[str, str], str] = {}
        for entries, used in self.own_hosts:
            for index, (origin, host) in enumerate(_objects(entries, "host", "topic")):
                key = host["host"], host.get("topic") or "compute"
                if key in origins and not inventory.merges:
                    raise InvalidRequest(
                        f"{origin}: host {key[0]!r} is in {origins[key]} too; to use both, add --merge"
                    )
                origins[key] = origin
                inventory.amend_host(origin, host)
                inventory.topics.add(key[1])
                inventory.state_use(key, used.get(index, {}))

    def _take_export(self, source: InputFile) -> bool:
        if source.is_json:
            entries = source.json_array("objects").values
            titles = entries[0] if entries and isinstance(entries[0], dict) else {}
            kind = None if "host" in titles else _export_kind(list(titles))
            if kind:
                self._sheets[kind].append(Sheet.of_json(source.name, entries))
            return bool(kind)
        for header in rows.possible_headers(source):
            if "host" in map(key_of, header.titles) and _has_any(header.titles, _OWN_TITLES):
                return False
            if kind := _export_kind(header.titles):
                self._sheets[kind].append(Sheet.of_csv(source, header))
                return True
        return False


def read_hosts(path: str) -> Entries:
    """The hosts in a file of any kind, for a command that supposes them empty."""
    files = Files([path], "hosts")
    if not files.has_exports:
        entries, used = files.own_hosts[0]
        has_use = bool(used)
    else:
        inventory = files.read_into(ListedCloud())
        entries, has_use = inventory.host_entries(), bool(inventory.use or inventory.placements)
    if has_use:
        note(f"{path}: this command takes the hosts as empty, and ignores their use")
    return entries


def _open(paths: Sequence[str]) -> Iterator[InputFile]:
    for path in paths:
        name, content = read_bytes(path)
        yield from workbook.sheets(name, content) if workbook.is_workbook(content) else [InputFile.of(name, content)]


def _export_kind(titles: Sequence[str]) -> str | None:
    keys = set(map(key_of, titles))
    return next((kind for kind, signature in _SIGNATURES if signature <= keys), None)


def _own_kind(source: InputFile) -> OwnKind:
    if source.is_json:
        entries = source.json_array("objects").values
        return "placements" if entries and isinstance(entries[0], dict) and "id" in entries[0] else "hosts"
    header = placements.CSV_FORMAT.find_header(source)
    if header is None or (_has_any(header.titles, _HOST_TITLES) and not _has_any(header.titles, _PLACEMENT_TITLES)):
        return "hosts"
    return "placements"


def _has_any(titles: Sequence[str], wanted: Sequence[str]) -> bool:
    """A wanted title that ends in a colon is a prefix."""
    return any("".join(key_of(title).partition(":")[:2]) in wanted for title in titles)


def _objects(entries: Entries, named_by: str, sort: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each entry with its origin, checked only as far as is needed to tell it from the others."""
    for index, entry in enumerate(entries.values):
        with located(origin := entries.origin(index)):
            if not isinstance(entry, dict):
                raise fields.refuse("it", entry, "give an object")
            (fields.identifier if named_by == "id" else fields.name)(entry.get(named_by), named_by)
            if entry.get(sort) is not None:
                fields.name(entry[sort], sort)
        yield origin, entry


def _require_sizes(inventory: ListedCloud) -> None:
    """A host that states no size would be given `max_cores`, which is a guess."""
    entries = inventory.host_entries()
    for index, key in enumerate(inventory.hosts):
        if (
            key[1] == "compute"
            and key not in inventory.registered
            and "total" not in inventory.resource_of(key, "vcpus")
        ):
            raise InvalidRequest(
                f"{entries.origin(index)}: no file gives the vCPUs and Memory MB of {key[0]}; "
                f"{openstack.SIZES_ADVICE}; or also give a CSV file with the columns host, vcpus and memory_mb"
            )
