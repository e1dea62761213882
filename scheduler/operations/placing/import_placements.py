"""Taking in placements that already run, whether or not they keep the rules."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, NamedTuple, TypeAlias, TypedDict

from msgspec import Meta
from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.placement_store import GroupKey, RecordKey
from scheduler.datastore.record import PLACED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Decision
from scheduler.engine.host_state import HostState
from scheduler.engine.numa_fit import fit_to_host
from scheduler.engine.policies import Spread
from scheduler.engine.rules.groups import check_terms
from scheduler.exception import InvalidRequest, NotFound, WillNotSchedule
from scheduler.model import Claim, Devices, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import MethodOptions, Operation, Runtime
from scheduler.schema import fields
from scheduler.schema.hosts import merged_devices
from scheduler.schema.reader import Input, read_by
from scheduler.schema.specs import SpecJson, parse_spec
from scheduler.schema.types import Count, Id, Kind, Name, NodeNumber, Positive, also_sent_as, doc

MAX_USED = limits.AMOUNT * limits.RATIO  # Usage must stay within 64 bits.

IMPORTED = Decision(note="it was imported where it already ran")


class Entry(NamedTuple):
    request: Request
    claim: Claim  # Its NUMA nodes and devices are empty unless they were stated.
    generation: int
    cluster: str | None
    field: str


def _read_project(value: object, field: str) -> str:
    return "" if value == "" else fields.identifier(value, field)


Project: TypeAlias = Annotated[str, also_sent_as("integer"), read_by(_read_project)]


class DevicesHeld(Input):
    kind: Name
    count: Positive = 1
    numa_node: NodeNumber | None = None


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
        devices = merged_devices(self.pci)
        claim = Claim(self.kind, self.id, self.host, spec.resources, project, tuple(nodes), devices, spec.groups)
        return Entry(Request(self.kind, self.id, spec, project), claim, self.generation, self.cluster, field)


class PlacementsImported(TypedDict):
    imported: Count
    unchanged: Count


class ImportPlacements(Operation, kw_only=True):
    """Take in placements that already run, all or none. Nothing is cast."""

    method = "import_placements"
    rule = "import_placements"
    takes_files = True

    options: MethodOptions = MethodOptions()
    placements: Annotated[list[RunningPlacement], Meta(max_length=limits.PLACEMENTS_IN_FILE)]

    def check(self, args: Json) -> None:
        self.entries: dict[RecordKey, Entry] = {}
        for index, given in enumerate(self.placements):
            entry = given.to_entry(f"placements[{index}]", self.caller.project)
            if (first := self.entries.setdefault((given.kind, given.id), entry)) is not entry:
                raise InvalidRequest(f"{entry.field} names {given.kind} {given.id!r} again, after {first.field}")

    def records_needed(self) -> Iterable[RecordKey]:
        return self.entries

    def groups_needed(self) -> Iterable[GroupKey]:
        return {(entry.claim.project, terms.name) for entry in self.entries.values() for terms in entry.claim.groups}

    def run(self, runtime: Runtime) -> PlacementsImported:
        store, imported = runtime.store, 0
        mark = store.records.mark()
        with store.records.all_or_nothing():
            # Stated nodes and devices go first, so that those which must be guessed keep out of their way.
            for entry in sorted(self.entries.values(), key=lambda entry: _needs_layout(entry.request, entry.claim)):
                try:
                    imported += _take_in(store, entry)
                except (InvalidRequest, NotFound, WillNotSchedule) as error:
                    raise type(error)(f"{entry.field}: {error}") from None
        if self.options.dry_run:
            store.records.undo_to(mark)
        return {"imported": imported, "unchanged": len(self.entries) - imported}


def _needs_layout(request: Request, claim: Claim) -> bool:
    return bool((request.spec.numa_nodes and not claim.numa_nodes) or (request.spec.pci and not claim.pci))


def _take_in(store: StateStore, entry: Entry) -> bool:
    """Whether it was new."""
    request, claim = entry.request, entry.claim
    host_state = store.hosts.get(claim.host, claim.topic)
    earlier = store.records.get(claim.kind, claim.id)
    if earlier and earlier.claim:
        same_spec = request.spec in (earlier.spec, earlier.current_spec())
        if not same_spec or (earlier.claim.host, earlier.project) != (claim.host, claim.project):
            raise InvalidRequest(f"{claim.kind} {claim.id!r} is already placed, with another host, project or spec")
        return False
    deciding.already_placed(earlier, request.spec)
    for terms in claim.groups:
        if group := store.fleet.groups.get((claim.project, terms.name)):
            check_terms(terms, group)
    if claim.numa_nodes and claim.numa_nodes[-1] >= len(host_state.host.numa):
        raise InvalidRequest(f"numa_nodes names node {claim.numa_nodes[-1]}, which {claim.host} does not list")
    if _needs_layout(request, claim):
        claim = _laid_out(host_state, request, claim)
    if any(host_state.used.get(key, 0) + amount > MAX_USED for key, amount in claim.amounts().items()):
        raise InvalidRequest(f"{claim.host} would use more than the limit of {MAX_USED} of a resource")
    generation = max(entry.generation, earlier.generation + 1 if earlier else 1)
    record = Record(claim.kind, claim.id, PLACED, store.now, claim.project, request.spec, claim, generation, IMPORTED)
    store.records.save(replace(record, cluster=entry.cluster) if entry.cluster else record)
    return True


def _laid_out(host_state: HostState, request: Request, claim: Claim) -> Claim:
    """What the engine would take. Failing that, the emptiest nodes and the first pools, which the audit will report."""
    spec = request.spec
    order = list(claim.numa_nodes or Spread().node_order(request, host_state))
    found = fit_to_host(host_state, replace(spec, pci=()) if claim.pci else spec, order)
    if found is None:
        counts: Counter[str] = Counter()
        for wanted in spec.pci:
            counts[wanted.kind] += wanted.count
        first_pool = {pool.kind: pool.numa_node for pool in reversed(host_state.host.pci)}
        devices = tuple(Devices(kind, count, first_pool.get(kind)) for kind, count in counts.items())
        with_room = fit_to_host(host_state, replace(spec, pci=()), order)
        anywhere = fit_to_host(host_state, replace(spec, numa_nodes=0), ())
        found = (
            with_room[0] if with_room else tuple(sorted(order[: spec.numa_nodes])),
            anywhere[1] if anywhere else devices,
        )
    return replace(claim, numa_nodes=claim.numa_nodes or found[0], pci=claim.pci or found[1])
