"""Moves an affinity group as one, since none of its members can leave alone without splitting it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from scheduler.engine.fleet import Mask
from scheduler.engine.hosts import Hosts
from scheduler.exception import NoValidHost, Undecided
from scheduler.model import SCOPES, Request
from scheduler.planning.clusters.greedy import cost_of_choosing
from scheduler.planning.clusters.members import Members
from scheduler.planning.clusters.search import arrange
from scheduler.planning.moves.plan import Plan

HOSTS_TRIED = 16


def relocate_group(plan: Plan, number: int, reason: str, within: Mask | None = None, snug: bool = False) -> bool:
    """Move an allocation with as few of its companions as it can leave with. A failure changes nothing."""
    for numbers in movable_groups(plan, number):
        for rows in _destinations(plan, numbers, within, snug):
            if plan.move_together(dict(zip(numbers, rows, strict=True)), reason):
                return True
    return False


def movable_groups(plan: Plan, number: int) -> Iterator[list[int]]:
    """The sets that it could move in, smallest first: a host's pair may move within the rack of a larger group."""
    if not (plan.move_groups and plan.claims[number].groups):
        return
    last, stays_in_cell = [number], plan.request(number).stay_in_cell_of
    for scope in SCOPES[: SCOPES.index("cell")] if stays_in_cell else SCOPES:
        numbers = plan.companions(number, scope)
        if numbers is None or not plan.movable[numbers].all():
            return
        if len(numbers) > len(last):
            yield (last := numbers)


def shares_one_host(plan: Plan, numbers: list[int]) -> bool:
    """And one topic, so that one row would take them all."""
    return plan.companions(numbers[0], "host") == numbers and len({plan.claims[one].kind for one in numbers}) == 1


def hosts_for_group(plan: Plan, numbers: list[int], within: Mask | None = None, snug: bool = False) -> list[int]:
    """The rows that admit each of these and have room for all, best first. `Plan.move_together` has the last word."""
    plan.budget.charge(len(numbers) * (cost_of_choosing(plan.fleet) + 100))
    requests = _requests(plan, numbers)
    with plan.without(numbers):
        rows = plan.engine.evaluate(requests[0]).ranked()
        for request in requests[1:]:
            rows = rows[plan.engine.filter(request).eligible[rows]]
    rows = rows if within is None else rows[within[rows]]
    spare: Any = np.array([Hosts(plan.fleet, rows).free(name) / need for name, need in needs(plan, numbers).items()])
    fits = (spare >= 1).all(axis=0)
    found: list[int] = (rows[fits][spare.sum(axis=0)[fits].argsort(kind="stable")] if snug else rows[fits]).tolist()
    return found


def needs(plan: Plan, numbers: list[int]) -> dict[str, int]:
    total: dict[str, int] = {}
    for number in numbers:
        for resource, amount in plan.claims[number].resources.items():
            total[resource] = total.get(resource, 0) + amount
    return total


def _destinations(plan: Plan, numbers: list[int], within: Mask | None, snug: bool) -> Iterator[list[int]]:
    if shares_one_host(plan, numbers):
        for row in hosts_for_group(plan, numbers, within, snug)[:HOSTS_TRIED]:
            yield [row] * len(numbers)
        return
    plan.budget.charge(len(numbers) * (cost_of_choosing(plan.fleet) + 100))
    requests, up = _requests(plan, numbers), plan.fleet.up.copy()
    try:
        plan.fleet.set_up(up if within is None else up & within)
        with plan.without(numbers):
            claims = arrange(plan.engine, Members(plan.engine, requests), plan.budget.part(0.1, most=0.1))
    except (NoValidHost, Undecided):
        return
    finally:
        plan.fleet.set_up(up)
    yield [plan.row_of(claim) for claim in claims]


def _requests(plan: Plan, numbers: list[int]) -> list[Request]:
    """Each avoids all of their hosts, as what they leave is free only once they have arrived."""
    sources, requests = frozenset(plan.claims[number].host for number in numbers), []
    for number in numbers:
        request = replace(plan.request(number), avoid=sources)
        requests.append(replace(request, near_host=None) if plan.target.get(number) in numbers else request)
    return requests
