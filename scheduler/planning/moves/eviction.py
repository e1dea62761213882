"""Makes room on a host by moving bystanders, and room for those in turn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.relations import Relation
from scheduler.engine.rules.pci import HasDevices
from scheduler.model import NUMA_RESOURCES, WHOLE_DEVICE, Key, RequestSpec
from scheduler.planning.moves import affinity
from scheduler.planning.moves.plan import Plan, Subject

BYSTANDERS_TRIED = 8  # For one eviction.
NO_LIMIT = 10**9


def relocate(
    plan: Plan,
    number: int,
    reason: str,
    depth: int = 0,
    within: Mask | None = None,
    snug: bool = False,
    alone: bool = False,
) -> bool:
    """Move an allocation, through a chain of up to `depth` bystanders if need be. A failure changes nothing.

    In a plan that moves groups, one that cannot leave alone takes its affinity group along, unless `alone`.
    """
    mark, row = len(plan.steps), plan.best_row(number, within, snug)
    others = within
    while row is not None and plan.harms(number, row):
        others = (np.arange(plan.fleet.size) != row) & (True if others is None else others)
        row = None if plan.budget.spent else plan.best_row(number, others, snug)
    if row is None and not alone and affinity.relocate_group(plan, number, reason, within, snug):
        return True
    if row is None and depth:
        if not alone and _move_group_by_evicting(plan, number, reason, depth, within):
            return True
        row = make_room(plan, number, depth, within, breadth=4)
        if row is not None and plan.harms(number, row):
            plan.undo_to(mark)
            return False
    if row is not None:
        plan.move(number, row, reason)
    return row is not None


def _move_group_by_evicting(plan: Plan, number: int, reason: str, depth: int, within: Mask | None) -> bool:
    """For a group that shares a host: room is made as for one placement of their joint size."""
    numbers = next(affinity.movable_groups(plan, number), None)
    if not numbers or not affinity.shares_one_host(plan, numbers) or plan.budget.spent:
        return False
    allowed = np.all([plan.could_ever_host(one) for one in numbers], axis=0) & (True if within is None else within)
    allowed[plan.rows[numbers]] = False
    request, mark = plan.request(number), len(plan.steps)
    whole = replace(request, spec=RequestSpec(affinity.needs(plan, numbers)))
    plan.movable[numbers] = False
    row = make_room(plan, whole, depth, allowed)
    plan.movable[numbers] = True
    if row is not None and plan.move_together(dict.fromkeys(numbers, row), reason):
        return True
    plan.undo_to(mark)
    return False


def make_room(
    plan: Plan, subject: Subject, depth: int, within: Mask | None = None, breadth: int = 4, most: int = NO_LIMIT
) -> int | None:
    """Clear the row that takes fewest moves, and at most `most`, of the `breadth` likeliest by each of two measures."""
    if plan.budget.spent:
        return None
    mark, best_row, best_steps = len(plan.steps), None, []
    was_movable = isinstance(subject, int) and plan.movable[subject]
    if isinstance(subject, int):
        plan.movable[subject] = False
    candidates = _candidates(plan, subject, within, breadth)
    for chain in range(depth):
        for row, fewest in candidates:
            if fewest + chain <= most and _clear(plan, subject, row, chain, mark + most):
                best_row, best_steps = row, plan.steps[mark:]
                most = len(best_steps) - 1
                plan.undo_to(mark)
    if isinstance(subject, int):
        plan.movable[subject] = was_movable
    plan.redo(best_steps)
    return best_row


def _candidates(plan: Plan, subject: Subject, within: Mask | None, breadth: int) -> list[tuple[int, int]]:
    """Rows, each with the fewest evictions that could do. The fewest come first, then those that lack least."""
    fleet, spec = plan.fleet, plan.request(subject).spec
    possible = plan.could_ever_host(subject) if within is None else plan.could_ever_host(subject) & within
    if isinstance(subject, int):
        possible[plan.rows[subject]] = False
    plan.budget.charge(200 + (len(plan.rows) + fleet.size) * (1 + spec.numa_nodes) / 20)
    lack = _lack(fleet, spec, fleet.free)
    lack_without = _lack(fleet, spec, lambda key: fleet.free(key)[plan.rows] + plan.holdings.of(key))
    most_relief = np.zeros(fleet.size)
    np.maximum.at(most_relief, plan.rows, (lack[plan.rows] - lack_without) * plan.movable)
    fewest = np.where(most_relief > 0, np.ceil(lack / np.maximum(most_relief, 1e-9) - 1e-9), 1).clip(1)
    rows = np.flatnonzero(possible)
    by_evictions = rows[np.lexsort((lack[rows], fewest[rows]))][:breadth]
    by_lack = rows[np.argsort(lack[rows], kind="stable")][:breadth]
    return [(row, int(fewest[row])) for row in dict.fromkeys([*by_evictions.tolist(), *by_lack.tolist()])]


def _clear(plan: Plan, subject: Subject, row: int, chain: int, most_steps: int) -> bool:
    mark, request = len(plan.steps), plan.request(subject)
    reason = f"makes room for {request.kind} {request.id}" if request.id else "makes room"
    elsewhere = np.arange(plan.fleet.size) != row
    last_step = min(most_steps, mark + 4 * len(plan.on_row[row]) + 16)  # Rivals could trade places for ever.
    while (bystanders := _in_the_way(plan, subject, row)) is not None:
        tries = [(number, depth) for depth in sorted({0, chain}) for number in bystanders]
        if len(plan.steps) >= last_step or not any(
            not plan.budget.spent and relocate(plan, number, reason, depth, elsewhere, snug=True)
            for number, depth in tries
        ):
            break
    else:
        if len(plan.steps) <= most_steps:
            return True
    plan.undo_to(mark)
    return False


def _in_the_way(plan: Plan, subject: Subject, row: int) -> list[int] | None:
    """Who to evict next, best first, or None once the row admits the subject."""
    fleet = plan.fleet
    plan.budget.charge(80)
    with plan.judging(subject) as request:
        broken = plan.engine.broken_rules(request, row)
        rivals = next(filter(None, (rule.rivals(fleet, row) for rule in broken if isinstance(rule, Relation))), [])
    if not broken:
        return None
    suspects = sorted((plan.number[one] for one in rivals if one in plan.number) if rivals else plan.on_row[row])
    numbers = np.array([number for number in suspects if plan.movable[number]], np.int64)
    plan.budget.charge(100 + 10 * len(numbers))
    here = plan.rows[numbers] == row
    lack = _lack(fleet, request.spec, lambda key: fleet.free(key)[[row]])
    left = _lack(fleet, request.spec, lambda key: fleet.free(key)[row] + plan.holdings.of(key, numbers) * here)
    if any(isinstance(rule, HasDevices) for rule in broken):  # The going of a share frees part of a device.
        kinds = {devices.kind for devices in request.spec.pci}
        shares = [sum(one.share for one in plan.claims[number].pci if one.kind in kinds) for number in numbers.tolist()]
        left = left - np.array(shares) * here / (2 * WHOLE_DEVICE)
    size = np.sum([plan.holdings.of(name, numbers) / amount for name, amount in request.spec.resources.items()], axis=0)
    followed = np.array([number in plan.followed for number in numbers.tolist()])
    order = np.lexsort((size, followed, left.round(9)))
    if not rivals and lack[0] > 0:
        order = order[left[order] < lack[0]]
    bystanders = plan.distinct(numbers[order].tolist())
    # Those that free most may have nowhere to go, so the smallest get their chance too.
    return bystanders if len(bystanders) <= BYSTANDERS_TRIED else bystanders[: BYSTANDERS_TRIED - 2] + bystanders[-2:]


def _lack(fleet: Fleet, spec: RequestSpec, free: Callable[[Key], Any]) -> Scores:
    """The shares of the request that `free` falls short of, summed. It only guides: the engine has the last word."""
    lack: Any = sum(np.maximum(1 - free(resource) / amount, 0) for resource, amount in spec.resources.items())
    shares = (
        [pair for pair in zip(NUMA_RESOURCES, spec.numa_share(), strict=True) if pair[1]] if spec.numa_nodes else []
    )
    if shares and fleet.numa_width:
        by_node = [
            sum(np.maximum(1 - free(("numa", resource, node)) / share, 0) for resource, share in shares)
            for node in range(fleet.numa_width)
        ]
        lack += np.sort(by_node, axis=0)[: spec.numa_nodes].sum(axis=0)
    for devices in spec.pci:
        lack += np.maximum(1 - sum(map(free, fleet.device_pools(devices.kind))) / devices.count, 0)
    return np.asarray(lack)
