"""The method `import_placements`, and how its arguments become entries for `adoption`."""

import time
from typing import Annotated, TypeAlias, TypedDict

from msgspec import Meta

from scheduler import limits
from scheduler.datastore.placement_store import RecordKey
from scheduler.datastore.staged_import import ROWS_A_TRANSACTION
from scheduler.datastore.writable_store import WritableStore
from scheduler.exception import InvalidRequest
from scheduler.model import Claim, HeldDevices, Json, Request
from scheduler.operations.base import MethodOptions, Operation, Runtime
from scheduler.operations.placing.adoption import Entry, take_in
from scheduler.operations.placing.long_import import ImportEffect, import_in_stages
from scheduler.operations.snapshots import in_transaction
from scheduler.schema import fields
from scheduler.schema.reader import Input, read_by
from scheduler.schema.specs import SpecJson, parse_spec
from scheduler.schema.types import Amount, Count, Id, Kind, Name, NodeNumber, Positive, Reason, Share, also_sent_as, doc


def _read_project(value: object, field: str) -> str:
    return "" if value == "" else fields.identifier(value, field)


Project: TypeAlias = Annotated[str, also_sent_as("integer"), read_by(_read_project)]


class DevicesHeld(Input):
    kind: Name
    count: Annotated[Positive | None, doc("By default as many as `devices` lists, or 1.")] = None
    numa_node: NodeNumber | None = None
    devices: Annotated[list[Amount], Meta(max_length=limits.NUMBERED_DEVICES)] = []
    share: Share | None = None

    def check(self, field: str) -> None:
        self.count = self.count or len(self.devices) or 1
        if self.devices and not len(set(self.devices)) == len(self.devices) == self.count:
            raise fields.refuse(f"{field}.devices", self.devices, f"give {self.count} different numbers, or none")
        if self.share and self.count > 1:
            raise InvalidRequest(f"{field}.share is a part of one device, not of {self.count}")

    def to_held(self) -> HeldDevices:
        return HeldDevices(self.kind, self.count or 1, self.numa_node, tuple(sorted(self.devices)), self.share or 0)


class RunningPlacement(Input, kw_only=True):
    """NUMA nodes and devices that are left out are chosen as for a new placement."""

    kind: Kind = "instance"
    id: Id
    request_spec: SpecJson | None = None
    project: Annotated[Project | None, doc("By default the caller's.")] = None
    numa_nodes: Annotated[list[NodeNumber], Meta(max_length=limits.NUMA_NODES)] = []
    host: Name
    pci: Annotated[list[DevicesHeld], Meta(max_length=limits.PCI_POOLS)] = []
    generation: Positive = 1
    cluster: Id | None = None

    def to_entry(self, field: str, callers_project: str) -> Entry:
        try:
            spec = parse_spec(self.request_spec, self.kind)  # Under one field name, alike specs are parsed once.
        except InvalidRequest as error:
            raise InvalidRequest(f"{field}.{error}") from None
        nodes = sorted(self.numa_nodes)
        if len(set(nodes)) < len(nodes):
            raise fields.refuse(f"{field}.numa_nodes", nodes, "name each node once")
        project = callers_project if self.project is None else self.project
        devices = tuple([held.to_held() for held in self.pci])
        claim = Claim(self.kind, self.id, self.host, spec.resources, project, tuple(nodes), devices, spec.groups)
        return Entry(Request(self.kind, self.id, spec, project), claim, self.generation, self.cluster, field)


def entries_of(placements: list[RunningPlacement], operation: Operation) -> dict[RecordKey, Entry]:
    entries: dict[RecordKey, Entry] = {}
    for index, given in enumerate(placements):
        if index % ROWS_A_TRANSACTION == 0:
            time.sleep(0)  # Nothing else lets other green threads run.
        entry = given.to_entry(f"placements[{index}]", operation.caller.project)
        operation.authorize_steering(entry.request.spec)
        if (first := entries.setdefault((given.kind, given.id), entry)) is not entry:
            raise InvalidRequest(f"{entry.field} names {given.kind} {given.id!r} again, after {first.field}")
    return entries


class PlacementsImported(TypedDict):
    imported: Count
    unchanged: Count


class ImportPlacements(Operation, kw_only=True):
    """Take in placements that already run, all or none. Nothing is cast."""

    method = "import_placements"
    rule = "import_placements"
    is_search = True
    takes_files = True

    options: MethodOptions = MethodOptions()
    placements: Annotated[list[RunningPlacement], Meta(max_length=limits.PLACEMENTS_IN_FILE)]
    reason: Reason | None = None

    def check(self, args: Json) -> None:
        self.entries = entries_of(self.placements, self)

    def changes_nothing(self) -> bool:
        return self.options.dry_run

    def run(self, runtime: Runtime) -> PlacementsImported:
        store, entries = runtime.store, list(self.entries.values())
        if len(entries) <= ROWS_A_TRANSACTION:
            imported = len(in_transaction(store, lambda: take_in(store, entries)))
        elif isinstance(store, WritableStore):
            imported = import_in_stages(store, entries)
        else:
            imported = len(ImportEffect(store, entries).entries)
        return {"imported": imported, "unchanged": len(entries) - imported}
