"""The two kinds of rebalancing: repair, spread and even out, or make room for one request."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from scheduler.model import TOPIC_OF, Request
from scheduler.planning.moves import shortest
from scheduler.planning.moves.balance import Balance, ShareOverbooking
from scheduler.planning.moves.eviction import make_room
from scheduler.planning.moves.gauge import Gauge, Measurements
from scheduler.planning.moves.plan import Plan, Step
from scheduler.planning.moves.repair import Repair
from scheduler.planning.moves.rewriting import merge_repeats, replace_steps, replayed
from scheduler.planning.moves.soft_spread import SoftSpread

HOSTS_TRIED = 200


class Rebalancing(NamedTuple):
    steps: list[Step]
    complete: bool  # False when `max_moves` or the budget ended the search.
    unrepaired: list[str]
    peak_before: float
    peak_after: float
    notes: list[str]


class Fitting(NamedTuple):
    steps: list[Step]
    complete: bool  # False when no room was found, but without proof that `max_moves` cannot make any.
    row: int | None


def rebalance(
    plan: Plan,
    max_moves: int,
    topics: Collection[str],
    repair_only: bool = False,
    measurements: Measurements | None = None,
) -> Rebalancing:
    """With `measurements`, it evens out measured load and not what is allocated."""
    _move_only(plan, topics)
    parts = sorted({(state.host.topic, state.host.pool) for state in plan.fleet if state.host.topic in topics})
    allocated = {topic: Gauge(plan, topic) for topic in dict(parts)}
    gauges = allocated if measurements is None else {topic: Gauge(plan, topic, measurements) for topic in allocated}
    balances = [Balance(plan, gauges[topic], topic, pool) for topic, pool in parts]
    repair, spread = Repair(plan, max_moves), SoftSpread(plan)
    stages: list[Balance | SoftSpread] = [] if repair_only else [spread, *balances]
    last_resorts = [ShareOverbooking(plan, allocated[topic], topic, pool) for topic, pool in parts]
    peak_before = _peak(balances)
    # A move can open the way for one that was passed over. Only a round without any shows that none is left.
    while True:
        count = len(plan.steps)
        repair.cut_short = False
        repair.run()
        finished = [stage.run(max_moves) for stage in stages]
        if len(plan.steps) == count and all(finished) and not repair.cut_short:
            finished = [stage.run(max_moves) for stage in last_resorts]
        if len(plan.steps) == count:
            break
        merge_repeats(plan)
    complete = all(finished) and not repair.cut_short and not plan.budget.spent
    steps = replayed(plan)
    notes = [] if repair_only or plan.cross_cell else list(spread.held_back())
    return Rebalancing(steps, complete, repair.remaining(), peak_before, _peak(balances), notes)


def fit(plan: Plan, request: Request, max_moves: int) -> Fitting:
    if (row := plan.best_row(request)) is not None:
        return Fitting([], True, row)
    if not plan.could_ever_host(request).any():
        return Fitting([], True, None)
    _move_only(plan, [request.topic])
    budget = plan.budget
    plan.budget = budget.part(0.6)
    found = make_room(plan, request, depth=2, breadth=HOSTS_TRIED, most=max_moves) is not None
    plan.budget = budget
    proven = len(plan.steps) == 1 or not max_moves
    migrants = np.flatnonzero(plan.movable).tolist()
    if not proven and shortest.is_small(plan, len(migrants)):
        steps = list(plan.steps)
        plan.undo_to(0)
        shorter, proven = shortest.Shortest(plan, migrants, budget).fitting(
            request, len(steps) if found else max_moves + 1
        )
        if not (shorter and replace_steps(plan, shorter)):
            plan.redo(steps)
    steps, row = replayed(plan), plan.best_row(request)
    return Fitting(steps, proven or row is not None, row)


def _peak(balances: list[Balance]) -> float:
    return max((balance.peak() for balance in balances), default=0.0)


def _move_only(plan: Plan, topics: Collection[str]) -> None:
    plan.movable &= np.array([TOPIC_OF[claim.kind] in topics for claim in plan.claims], bool)
