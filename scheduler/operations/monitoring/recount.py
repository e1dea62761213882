"""Recounting everything from the stored placements, trusting no cache."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from scheduler.datastore.placement_store import member_rows
from scheduler.datastore.project_store import Project, Usage, add_to, all_projects, quota_usage
from scheduler.datastore.record import LEAKED, Record, decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.db import placements
from scheduler.engine import breaches
from scheduler.engine.criteria import Breach
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.model import Amounts, describe


def recount(store: StateStore) -> tuple[int, int, list[Breach]]:
    """The number of hosts, the number of placements, and every breach."""
    found: list[Breach] = []
    members: Counter[tuple[object, ...]] = Counter()
    held: defaultdict[str, Usage] = defaultdict(dict)
    count = 0
    with store.database.reading() as connection:
        fleet = store.read_hosts(connection).fleet
        recorded = {host_state.row: dict(host_state.used) for host_state in fleet}
        for row in recorded:
            fleet.set_used(row, {})
        for record in map(decode_record, placements.standing(connection)):
            count += 1
            found += _faults_of_allocation(record)
            add_to(held[record.project], quota_usage(record.claims))
            if _is_on_known_hosts(fleet, record):
                fleet.take(*record.claims)
                members.update(member_rows(record, {fleet.state_of(claim).row for claim in record.claims}))
            else:
                found.append(Breach("usage", f"{record.kind} {record.id}", "is on a host that is not registered"))
        found += _miscounted_projects(all_projects(connection), held)
        members.subtract(map(tuple, placements.all_members(connection)))
        # Rules may read any placement, so they are asked only now. Reading again spares holding every record.
        records = map(decode_record, placements.standing(connection))
        found += breaches.distinct(_violations(store.engine.on(fleet), records))
    found += _miscounted(fleet, recorded)
    found += [
        Breach("usage", f"{kind} {id_}", f"is not recorded in group {name} as it is placed")
        for (id_, kind, name, *_), difference in members.items()
        if difference
    ]
    found += [breach for host_state in fleet for breach in breaches.over_capacity(host_state)]
    return len(recorded), count, found


def _is_on_known_hosts(fleet: Fleet, record: Record) -> bool:
    return all(fleet.find(claim.host, claim.topic) for claim in record.claims)


def _violations(engine: Engine, records: Iterable[Record]) -> Iterator[breaches.Violation]:
    for record in records:
        if _is_on_known_hosts(engine.fleet, record) and not record.leftover:
            yield from breaches.violations(engine, record.standing_request(), record.claims)


def _faults_of_allocation(record: Record) -> Iterator[Breach]:
    """Those that a mirror has found in Placement."""
    claim = record.claims[0]
    if record.leftover == LEAKED:
        amounts = ", ".join(f"{amount} {name}" for name, amount in claim.resources.items())
        detail = f"holds {amounts} on {claim.host}, but {record.latest_decision.note}"
        yield Breach("leak", f"allocation {record.id}", detail)
    elif not claim.resources:
        detail = f"is on {claim.host}, but has no allocation there; run nova-manage placement heal_allocations"
        yield Breach("allocation", f"{record.kind} {record.id}", detail)


def _miscounted_projects(recorded: dict[str, Project], held: dict[str, Usage]) -> Iterator[Breach]:
    for project in sorted({*recorded, *held}):
        stored, actual = recorded.get(project, Project()).used, held.get(project, {})
        for name in {**stored, **actual}:
            if stored.get(name, 0) != actual.get(name, 0):
                detail = f"records {stored.get(name, 0)} {name}; its placements hold {actual.get(name, 0)}"
                yield Breach("usage", f"project {project!r}", detail)


def _miscounted(fleet: Fleet, recorded: dict[int, Amounts]) -> Iterator[Breach]:
    for host_state in fleet:
        stored = recorded[host_state.row]
        for key in {**stored, **host_state.used}:
            if stored.get(key, 0) != host_state.used.get(key, 0):
                detail = (
                    f"records {stored.get(key, 0)} {describe(key)}; its placements hold {host_state.used.get(key, 0)}"
                )
                yield Breach("usage", f"host {host_state.name}", detail)
