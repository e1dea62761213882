"""What if some hosts were gone? Their allocations restart all at once, so a group may start afresh elsewhere."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler.engine.engine import Engine
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.pools import OnTopic
from scheduler.exception import NoValidHost, Undecided
from scheduler.model import Claim
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.greedy import Greedy
from scheduler.planning.clusters.members import Members
from scheduler.planning.clusters.search import search
from scheduler.planning.moves.plan import Allocation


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
    engine: Engine, allocations: Sequence[Allocation], rows: Collection[int], budget: Budget
) -> tuple[list[Allocation], int]:
    """Take rows out of the fleet for good. Returns the allocations as they then stand, and how many were displaced."""
    fleet = engine.fleet
    gone = {(fleet[row].name, fleet[row].host.topic) for row in rows}
    lost = [allocation for allocation in allocations if (allocation.claim.host, allocation.claim.topic) in gone]
    kept = [allocation for allocation in allocations if (allocation.claim.host, allocation.claim.topic) not in gone]
    _lose(engine, rows, lost)
    for position, claim in _restart(engine, lost, budget).claims.items():
        fleet.take(claim)
        kept.append(Allocation(lost[position].request, claim))
    hosts = {(allocation.claim.kind, allocation.claim.id): allocation.claim.host for allocation in kept}
    for position, allocation in enumerate(kept):
        if near := allocation.request.spec.near:
            near_host = hosts.get((near.kind, near.id), allocation.request.near_host)
            kept[position] = replace(allocation, request=replace(allocation.request, near_host=near_host))
    return kept, len(lost)


def survey(
    engine: Engine, allocations: Sequence[Allocation], scope: str, budget: Budget, retired: Collection[str] = ()
) -> Iterator[Survival]:
    """Lose each domain that has compute hosts in turn, with everything else left where it is."""
    fleet = engine.fleet
    rows_in: defaultdict[tuple[str | None, ...], list[int]] = defaultdict(list)
    instances_on: defaultdict[str, list[Allocation]] = defaultdict(list)
    for host_state in fleet:
        if host_state.host.topic == "compute" and host_state.name not in retired:
            rows_in[host_state.host.domain(scope)].append(host_state.row)
    for allocation in allocations:
        if allocation.claim.kind == "instance":
            instances_on[allocation.claim.host].append(allocation)
    for domain, rows in rows_in.items():
        lost = [allocation for row in rows for allocation in instances_on[fleet[row].name]]
        _, verdict, reason = try_losing(engine, rows, lost, budget.part(0.2))
        yield Survival("/".join(filter(None, domain)), len(rows), len(lost), verdict, reason)


def try_losing(engine: Engine, rows: Collection[int], lost: Sequence[Allocation], budget: Budget) -> Restart:
    """Whether the allocations of some rows could restart on the others. The fleet ends as it began."""
    fleet, up = engine.fleet, engine.fleet.up.copy()
    _lose(engine, rows, lost)
    restart = _restart(engine, lost, budget)
    for allocation in lost:
        fleet.take(*allocation.claims)
    fleet.set_up(up)
    return restart


def _lose(engine: Engine, rows: Collection[int], lost: Sequence[Allocation]) -> None:
    up = engine.fleet.up.copy()
    up[list(rows)] = False
    engine.fleet.set_up(up)
    for allocation in lost:
        engine.fleet.give_back(*allocation.claims)


def _restart(engine: Engine, lost: Sequence[Allocation], budget: Budget) -> Restart:
    """Each stays in its cell, unless its pool has no host left in that cell."""
    fleet, keys = engine.fleet, {(allocation.claim.kind, allocation.claim.id) for allocation in lost}
    serving = fleet.up & OnTopic("compute").admits(Hosts(fleet))
    has_hosts_left: dict[tuple[int, str], bool] = {}  # By cell and pool.
    requests = []
    for allocation in lost:
        request, near = allocation.request, allocation.request.spec.near
        cell = fleet.domain("cell").item(fleet.state_of(allocation.claim).row)
        if (cell, request.pool) not in has_hosts_left:
            left = serving & Hosts(fleet).in_domains("cell", [cell]) & Hosts(fleet).in_pool(request.pool)
            has_hosts_left[cell, request.pool] = bool(left.any())
        near_host = None if near and (near.kind, near.id) in keys else request.near_host
        stay_in_cell_of = allocation.claim.host if has_hosts_left[cell, request.pool] else None
        requests.append(
            replace(request, near_host=near_host, stay_in_cell_of=stay_in_cell_of, moving=True, restart=True)
        )
    members = Members(engine, requests)
    with Greedy(engine, members) as greedy:
        greedy.place_all(budget.part(0.2))
    if len(greedy.claims) == len(members):
        return Restart(greedy.claims, True)
    try:
        return Restart(search(engine, members, greedy.claims, budget), True)
    except NoValidHost as proof:
        return Restart(greedy.claims, False, str(proof))
    except Undecided:
        missing = members.names(set(range(len(members))) - greedy.claims.keys())
        return Restart(greedy.claims, None, f"the search ended without finding hosts for {missing}")
