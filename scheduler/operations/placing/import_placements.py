"""Taking in placements that already run, whether or not they keep the rules."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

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
from scheduler.operations.base import Operation, Runtime, read_dry_run
from scheduler.operations.clusters.base import read_key
from scheduler.schema import fields
from scheduler.schema.specs import parse_spec

MAX_USED = limits.AMOUNT * limits.RATIO  # Usage must stay within 64 bits.
FIELDS = ("kind", "id", "host", "project", "request_spec", "numa_nodes", "pci", "generation", "cluster")
IMPORTED = Decision(note="it was imported where it already ran")


class Entry(NamedTuple):
    request: Request
    claim: Claim  # Its NUMA nodes and devices are empty unless they were stated.
    generation: int
    cluster: str | None
    field: str


class ImportPlacements(Operation):
    """All or none. Nothing is cast, as the hosts have them already."""

    name = "import_placements"
    arguments = ("placements", "options")
    rule = "import_placements"
    takes_files = True

    def read(self, args: Json) -> None:
        self.dry_run = read_dry_run(args)
        self.entries: dict[RecordKey, Entry] = {}
        for item, where in fields.items(args.get("placements"), "placements", limits.PLACEMENTS_IN_FILE):
            entry = self._read_entry(item, where)
            kind, id_ = entry.claim.kind, entry.claim.id
            if (first := self.entries.setdefault((kind, id_), entry)) is not entry:
                raise InvalidRequest(f"{where} names {kind} {id_!r} again, after {first.field}")

    def records_needed(self) -> Iterable[RecordKey]:
        return self.entries

    def groups_needed(self) -> Iterable[GroupKey]:
        return {(entry.claim.project, terms.name) for entry in self.entries.values() for terms in entry.claim.groups}

    def run(self, runtime: Runtime) -> Json:
        store, imported = runtime.store, 0
        mark = store.records.mark()
        with store.records.all_or_nothing():
            # Stated nodes and devices go first, so that those which must be guessed keep out of their way.
            for entry in sorted(self.entries.values(), key=lambda entry: _needs_layout(entry.request, entry.claim)):
                try:
                    imported += _take_in(store, entry)
                except (InvalidRequest, NotFound, WillNotSchedule) as error:
                    raise type(error)(f"{entry.field}: {error}") from None
        if self.dry_run:
            store.records.undo_to(mark)
        return {"imported": imported, "unchanged": len(self.entries) - imported}

    def _read_entry(self, item: object, field: str) -> Entry:
        given = fields.record(item, field, FIELDS)
        kind, id_ = read_key(given, field)
        try:
            spec = parse_spec(given.get("request_spec"), kind)  # Under one field name, alike specs are parsed once.
        except InvalidRequest as error:
            raise InvalidRequest(f"{field}.{error}") from None
        project = given.get("project", self.caller.project)
        project = project if project == "" else fields.identifier(project, f"{field}.project")
        listed = fields.items(given.get("numa_nodes", ()), f"{field}.numa_nodes", limits.NUMA_NODES)
        nodes = sorted(fields.amount(node, where, most=limits.NUMA_NODES - 1) for node, where in listed)
        if len(set(nodes)) < len(nodes):
            raise fields.refuse(f"{field}.numa_nodes", nodes, "name each node once")
        host, devices = fields.name(given.get("host"), f"{field}.host"), _read_devices(given.get("pci", ()), field)
        return Entry(
            Request(kind, id_, spec, project),
            Claim(kind, id_, host, spec.resources, project, tuple(nodes), devices, spec.groups),
            fields.amount(given.get("generation", 1), f"{field}.generation", least=1),
            fields.identifier(given["cluster"], f"{field}.cluster") if "cluster" in given else None,
            field,
        )


def _read_devices(value: object, field: str) -> tuple[Devices, ...]:
    counts: Counter[tuple[str, int | None]] = Counter()
    for item, where in fields.items(value, f"{field}.pci", limits.PCI_POOLS):
        given = fields.record(item, where, Devices.__struct_fields__)
        node = given.get("numa_node")
        node = node if node is None else fields.amount(node, f"{where}.numa_node", most=limits.NUMA_NODES - 1)
        count = fields.amount(given.get("count", 1), f"{where}.count", least=1)
        counts[fields.name(given.get("kind"), f"{where}.kind"), node] += count
    return tuple(Devices(kind, count, node) for (kind, node), count in counts.items())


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
