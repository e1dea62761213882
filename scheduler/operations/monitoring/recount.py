"""Recounting everything from the stored placements, trusting no cache."""

from collections import Counter
from collections.abc import Iterator

from scheduler.datastore.placement_store import member_rows
from scheduler.datastore.record import decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.db import placements
from scheduler.engine import breaches
from scheduler.engine.breaches import Breach
from scheduler.engine.fleet import Fleet
from scheduler.model import Amounts, describe


def recount(store: StateStore) -> tuple[int, int, list[Breach]]:
    """The number of hosts, the number of placements, and every breach."""
    found: list[Breach] = []
    members: Counter[tuple[object, ...]] = Counter()
    count = 0
    services = store.empty_host_store()
    fleet = services.fleet
    with store.database.reading() as connection:
        services.read(connection, since=-1)
        recorded = {host_state.row: dict(host_state.used) for host_state in fleet}
        for row in recorded:
            fleet.set_used(row, {})
        for record in map(decode_record, placements.standing(connection)):
            assert record.spec
            count += 1
            ends = [host_state for claim in record.claims if (host_state := fleet.find(claim.host, claim.topic))]
            if len(ends) < len(record.claims):
                found.append(Breach("usage", f"{record.kind} {record.id}", "is on a host that is not registered"))
                continue
            fleet.take(*record.claims)
            members.update(member_rows(record, {host_state.row for host_state in ends}))
            for host_state, claim in zip(ends, record.claims, strict=True):
                found += breaches.misplaced(host_state, record.spec, claim)
        members.subtract(map(tuple, placements.all_members(connection)))
    found += _miscounted(fleet, recorded)
    found += [
        Breach("usage", f"{kind} {id_}", f"is not recorded in group {name} as it is placed")
        for (id_, kind, name, *_), difference in members.items()
        if difference
    ]
    found += [breach for host_state in fleet for breach in breaches.over_capacity(host_state)]
    found += breaches.broken_groups(fleet)
    return len(recorded), count, found


def _miscounted(fleet: Fleet, recorded: dict[int, Amounts]) -> Iterator[Breach]:
    for host_state in fleet:
        stored = recorded[host_state.row]
        for key in {**stored, **host_state.used}:
            if stored.get(key, 0) != host_state.used.get(key, 0):
                detail = (
                    f"records {stored.get(key, 0)} {describe(key)}; its placements hold {host_state.used.get(key, 0)}"
                )
                yield Breach("usage", f"host {host_state.name}", detail)
