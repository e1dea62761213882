"""Simulates the loss of hosts. Their placements restart elsewhere as in a recovery, but no bystander is moved."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.planning.budget import Budget
from scheduler.planning.moves.destination import as_move, cell_is_lost
from scheduler.planning.moves.plan import Allocation
from scheduler.planning.moves.rehoming import Homes, Rehoming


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
    fleet, gone = engine.fleet, set(rows)
    displaced = sum(fleet.state_of(allocation.claim).row in gone for allocation in allocations)
    kept, lost = _lose(fleet, gone, allocations)
    for position, claim in _restart(engine, lost, kept, budget).claims.items():
        fleet.take(claim)
        kept.append(Allocation(lost[position].request, claim))
    return _pointed(kept, kept), displaced


def survey(
    engine: Engine, allocations: Sequence[Allocation], scope: str, budget: Budget, retired: Collection[str] = ()
) -> Iterator[Survival]:
    """Lose each domain that has compute hosts in turn, with everything else left where it is."""
    rows_in: defaultdict[tuple[str | None, ...], list[int]] = defaultdict(list)
    for host_state in engine.fleet:
        if host_state.host.topic == "compute" and host_state.name not in retired:
            rows_in[host_state.host.domain(scope)].append(host_state.row)
    domains = [("/".join(filter(None, domain)), rows) for domain, rows in rows_in.items()]
    return lose_each(engine, allocations, domains, budget)


def lose_each(
    engine: Engine, allocations: Sequence[Allocation], domains: Iterable[tuple[str, list[int]]], budget: Budget
) -> Iterator[Survival]:
    """`domains` holds names, each with its compute rows. The allocations must include all that are on those."""
    fleet = engine.fleet
    on_row: defaultdict[int, list[int]] = defaultdict(list)
    for number, allocation in enumerate(budget.paced(allocations, 2)):
        for claim in allocation.claims:
            on_row[fleet.state_of(claim).row].append(number)
    for name, rows in domains:
        affected, gone = [allocations[n] for n in sorted({n for row in rows for n in on_row[row]})], set(rows)
        _, verdict, reason = try_losing(engine, rows, affected, budget.part(0.2))
        instances = sum(fleet.state_of(allocation.claim).row in gone for allocation in affected)
        yield Survival(name, len(rows), instances, verdict, reason)


def try_losing(engine: Engine, rows: Collection[int], affected: Sequence[Allocation], budget: Budget) -> Homes:
    """Whether the allocations with a claim on some rows could do without those. The fleet ends as it began."""
    fleet, up = engine.fleet, engine.fleet.up.copy()
    kept, lost = _lose(fleet, set(rows), affected)
    homes = _restart(engine, lost, kept, budget, quickly=True)
    for allocation in kept:
        fleet.give_back(*allocation.claims)
    for allocation in affected:
        fleet.take(*allocation.claims)
    fleet.set_up(up)
    return homes


def _lose(fleet: Fleet, rows: set[int], allocations: Sequence[Allocation]) -> tuple[list[Allocation], list[Allocation]]:
    """Mark the rows down and empty them. Returns the allocations that have a host still, and those that have none.

    As when a host is fenced, a move keeps whichever of its ends is left.
    """
    for row in rows:
        fleet.set_row_up(row, False)
    kept, lost = [], []
    for allocation in allocations:
        left = [claim for claim in allocation.claims if fleet.state_of(claim).row not in rows]
        if len(left) == len(allocation.claims):
            kept.append(allocation)
            continue
        fleet.give_back(*allocation.claims)
        if left:
            fleet.take(*left)
            kept.append(Allocation(allocation.request, *left))
        else:
            lost.append(allocation)
    return kept, lost


def _restart(
    engine: Engine, lost: Sequence[Allocation], kept: Sequence[Allocation], budget: Budget, quickly: bool = False
) -> Homes:
    fleet, requests = engine.fleet, []
    may_cross: dict[tuple[str, str, str], bool] = {}
    for allocation in _pointed(lost, kept):
        request, claim = allocation.request, allocation.claim
        if (key := (claim.host, claim.kind, request.pool)) not in may_cross:
            may_cross[key] = cell_is_lost(fleet, fleet.up, fleet.state_of(claim).row, request.pool)
        requests.append(as_move(request, claim.host, may_cross[key], restart=True))
    return Rehoming(engine, requests, [allocation.claim for allocation in lost]).find(budget, quickly)


def _pointed(allocations: Sequence[Allocation], targets: Sequence[Allocation]) -> list[Allocation]:
    """With each `near` that names one of the targets pointing at where that now is."""
    hosts = {(target.claim.kind, target.claim.id): target.claim.host for target in targets}
    return [
        replace(allocation, request=replace(allocation.request, near_host=hosts[near.kind, near.id]))
        if (near := allocation.request.spec.near) and (near.kind, near.id) in hosts
        else allocation
        for allocation in allocations
    ]
