"""The two kinds of rebalancing: repair and even out, or make room for one request."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from scheduler.model import TOPIC_OF, Request
from scheduler.planning import shortest
from scheduler.planning.balance import Balance
from scheduler.planning.clearing import make_room
from scheduler.planning.draft import Draft, Step
from scheduler.planning.repair import Repair

HOSTS_TRIED = 200


class Rebalancing(NamedTuple):
    steps: list[Step]
    complete: bool  # False when `max_moves` or the budget ended the search.
    unrepaired: list[str]
    peak_before: float
    peak_after: float


class Fitting(NamedTuple):
    steps: list[Step]
    complete: bool  # False when no room was found, but without proof that `max_moves` cannot make any.
    row: int | None


def rebalance(draft: Draft, max_moves: int, topics: Collection[str], repair_only: bool = False) -> Rebalancing:
    _move_only(draft, topics)
    repair, balances = Repair(draft, max_moves), [Balance(draft, topic) for topic in topics]
    peak_before = max(balance.peak() for balance in balances)
    # A move can open the way for one that was passed over. Only a round without any shows that none is left.
    while True:
        count = len(draft.steps)
        repair.cut_short = False
        repair.run()
        finished = [repair_only or balance.run(max_moves) for balance in balances]
        if len(draft.steps) == count:
            break
        draft.merge_repeats()
    complete = all(finished) and not repair.cut_short and not draft.budget.spent
    steps = draft.replayed()
    return Rebalancing(steps, complete, repair.remaining(), peak_before, max(balance.peak() for balance in balances))


def fit(draft: Draft, request: Request, max_moves: int) -> Fitting:
    if (row := draft.best_row(request)) is not None:
        return Fitting([], True, row)
    if not draft.could_ever_host(request).any():
        return Fitting([], True, None)
    _move_only(draft, [request.topic])
    budget = draft.budget
    draft.budget = budget.part(0.6)
    found = make_room(draft, request, depth=2, breadth=HOSTS_TRIED, most=max_moves) is not None
    draft.budget = budget
    proven = len(draft.steps) == 1 or not max_moves
    movers = np.flatnonzero(draft.movable).tolist()
    if not proven and shortest.is_small(draft, len(movers)):
        steps = list(draft.steps)
        draft.undo_to(0)
        shorter, proven = shortest.Shortest(draft, movers, budget).fitting(
            request, len(steps) if found else max_moves + 1
        )
        if not (shorter and draft.replace_steps(shorter)):
            draft.redo(steps)
    steps, row = draft.replayed(), draft.best_row(request)
    return Fitting(steps, proven or row is not None, row)


def _move_only(draft: Draft, topics: Collection[str]) -> None:
    draft.movable &= np.array([TOPIC_OF[claim.kind] in topics for claim in draft.claims], bool)
