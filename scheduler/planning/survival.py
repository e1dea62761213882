"""What if some hosts were gone? Their residents restart all at once, so a group may start afresh elsewhere."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler.engine.engine import Engine
from scheduler.engine.hosts import Hosts
from scheduler.exception import NoValidHost, Undecided
from scheduler.model import Claim
from scheduler.planning import cluster
from scheduler.planning.budget import Budget
from scheduler.planning.draft import Resident
from scheduler.planning.greedy import Greedy
from scheduler.planning.members import Members


class Restart(NamedTuple):
    claims: dict[int, Claim]  # By position among the lost. Those that found no host are left out.
    verdict: bool | None  # None when undecided.
    reason: str | None = None


class Survival(NamedTuple):
    name: str
    hosts: int
    instances: int
    survives: bool | None
    reason: str | None


def retire(
    engine: Engine, residents: Sequence[Resident], rows: Collection[int], budget: Budget
) -> tuple[list[Resident], int]:
    """Take rows out of the fleet for good. Returns the residents as they then stand, and how many were displaced."""
    fleet = engine.fleet
    gone = {(fleet[row].name, fleet[row].host.topic) for row in rows}
    lost = [resident for resident in residents if (resident.claim.host, resident.claim.topic) in gone]
    kept = [resident for resident in residents if (resident.claim.host, resident.claim.topic) not in gone]
    _lose(engine, rows, lost)
    for position, claim in _restart(engine, lost, budget).claims.items():
        fleet.take(claim)
        kept.append(Resident(lost[position].request, claim))
    hosts = {(resident.claim.kind, resident.claim.id): resident.claim.host for resident in kept}
    for position, resident in enumerate(kept):
        if near := resident.request.spec.near:
            near_host = hosts.get((near.kind, near.id), resident.request.near_host)
            kept[position] = replace(resident, request=replace(resident.request, near_host=near_host))
    return kept, len(lost)


def survey(
    engine: Engine, residents: Sequence[Resident], scope: str, budget: Budget, retired: Collection[str] = ()
) -> Iterator[Survival]:
    """Lose each domain that has compute hosts in turn, with everything else left where it is."""
    fleet = engine.fleet
    up = fleet.up.copy()
    rows_in: defaultdict[tuple[str | None, ...], list[int]] = defaultdict(list)
    instances_on: defaultdict[str, list[Resident]] = defaultdict(list)
    for service in fleet:
        if service.host.topic == "compute" and service.name not in retired:
            rows_in[service.host.domain(scope)].append(service.row)
    for resident in residents:
        if resident.claim.kind == "instance":
            instances_on[resident.claim.host].append(resident)
    for domain, rows in rows_in.items():
        lost = [resident for row in rows for resident in instances_on[fleet[row].name]]
        _lose(engine, rows, lost)
        _, verdict, reason = _restart(engine, lost, budget.part(0.2))
        for resident in lost:
            fleet.take(*resident.claims)
        fleet.set_up(up)
        yield Survival("/".join(filter(None, domain)), len(rows), len(lost), verdict, reason)


def _lose(engine: Engine, rows: Collection[int], lost: Sequence[Resident]) -> None:
    up = engine.fleet.up.copy()
    up[list(rows)] = False
    engine.fleet.set_up(up)
    for resident in lost:
        engine.fleet.give_back(*resident.claims)


def _restart(engine: Engine, lost: Sequence[Resident], budget: Budget) -> Restart:
    """Each stays in its cell, unless no host of that cell is left."""
    fleet, keys = engine.fleet, {(resident.claim.kind, resident.claim.id) for resident in lost}
    cell_of = {
        resident.claim.host: fleet.domain("cell").item(fleet.named(resident.claim.host)[0].row) for resident in lost
    }
    cells = {}  # For each, one host to name it by, so that alike requests look alike.
    for host, cell in cell_of.items():
        if cell not in cells:
            serves = fleet.column("serves instances", lambda service: service.host.topic == "compute", bool)
            cells[cell] = host if (Hosts(fleet).in_domains("cell", [cell]) & fleet.up & serves).any() else None
    requests = []
    for resident in lost:
        request, near = resident.request, resident.request.spec.near
        near_host = None if near and (near.kind, near.id) in keys else request.near_host
        requests.append(
            replace(request, near_host=near_host, stay_in_cell_of=cells[cell_of[resident.claim.host]], moving=True)
        )
    members = Members(requests)
    with Greedy(engine, members) as greedy:
        greedy.place_all(budget.part(0.2))
    if len(greedy.claims) == len(members):
        return Restart(greedy.claims, True)
    try:
        return Restart(cluster.search(engine, members, greedy.claims, budget), True)
    except NoValidHost as proof:
        return Restart(greedy.claims, False, str(proof))
    except Undecided:
        missing = members.names(set(range(len(members))) - greedy.claims.keys())
        return Restart(greedy.claims, None, f"the search ended without finding hosts for {missing}")
