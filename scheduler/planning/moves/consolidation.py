"""Empties compute hosts for good: as many as can be, and then in as few moves as can be."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from scheduler.engine.fleet import Mask
from scheduler.planning.moves.emptying import Destinations, Emptier
from scheduler.planning.moves.partitions import Partitions
from scheduler.planning.moves.plan import Plan, Step
from scheduler.planning.moves.rewriting import merge_repeats
from scheduler.planning.moves.spares import Spares

MAX_SEARCHES_FAILED = 8


class Consolidation(NamedTuple):
    emptied: list[str]  # Every host that is empty after the plan's steps.
    keep_on: list[str]  # Those of them that a pool needs for its `spare_hosts`.
    complete: bool  # False if `max_moves` kept a host from being emptied.


class _Attempt(NamedTuple):
    hosts_in_use: int
    steps: list[Step]
    complete: bool


def consolidate(plan: Plan, max_moves: int) -> Consolidation:
    """Every step serves to empty a host. A host that also holds volumes or networks is left as it is."""
    planner = _Planner(plan, max_moves)
    attempts = [_Attempt(planner.hosts_in_use(), [], True), planner.attempt(False), planner.attempt(True)]
    best = min(attempts, key=lambda attempt: (attempt.hosts_in_use, len(attempt.steps)))
    plan.redo(best.steps)
    planner.merge_repeats()
    emptied = dict.fromkeys(state.name for state in plan.fleet if planner.is_empty(state.name))
    keep_on = [name for row in sorted(planner.kept_on) if (name := plan.fleet[row].name) in emptied]
    return Consolidation(list(emptied), keep_on, best.complete and attempts[1].complete)


class _Planner:
    def __init__(self, plan: Plan, max_moves: int) -> None:
        fleet = plan.fleet
        self.plan = plan
        self.max_moves = max_moves
        self.searches = plan.budget.part(1)
        self.partitions = Partitions(plan)
        self.emptier = Emptier(plan, self.partitions)
        self.rows = [state.row for state in fleet if state.host.topic == "compute"]
        plan.movable &= np.array([claim.topic == "compute" for claim in plan.claims], bool)
        self.spares = Spares(plan, self.partitions)
        self.kept_on: set[int] = set()
        self.kept_on, self.short = self.spares.needed_of(self._off())
        self.candidates = [
            row
            for row in self.rows
            if row not in self.kept_on
            and self.partitions.reach[row] not in self.short
            and not self.emptier.is_pinned([state.row for state in fleet.named(fleet[row].name)])
        ]
        self._emptyings: list[tuple[int, list[Step]]] = []  # Each row that was emptied, with its steps.
        self._is_cut_short = False

    def is_empty(self, name: str) -> bool:
        return self.emptier.is_empty([state.row for state in self.plan.fleet.named(name)])

    def hosts_in_use(self) -> int:
        return len(self.rows) - len(self._off())

    def attempt(self, by_size: bool) -> _Attempt:
        """The hosts with the fewest guests go first, or else the smallest, even into larger ones that are empty."""
        self._emptyings, self._is_cut_short = [], False
        order = self._order(by_size)
        self._empty_directly(order, by_size)
        self._empty_by_search(order)
        self.emptier.reopen()
        self._keep_spares()
        attempt = _Attempt(self.hosts_in_use(), list(self.plan.steps), not self._is_cut_short)
        self.plan.undo_to(0)
        return attempt

    def merge_repeats(self) -> None:
        """A guest moves twice if its first destination was emptied later."""
        plan, budget, steps = self.plan, self.plan.budget, list(self.plan.steps)
        plan.budget = self.searches
        merge_repeats(plan)
        plan.budget = budget
        if len(plan.steps) < len(steps) and self._short_now():  # It may have ended on other NUMA nodes.
            plan.undo_to(0)
            plan.redo(steps)

    def _off(self) -> list[int]:
        """The rows that could be switched off, as the plan stands."""
        return [row for row in self.rows if row not in self.kept_on and self.is_empty(self.plan.fleet[row].name)]

    def _short_now(self) -> set[int]:
        return self.spares.short_cells(self._off()) - self.short

    def _order(self, by_size: bool) -> list[int]:
        """A host's size is in the resource that its cell has least to spare of."""
        capacity, reach = self.partitions.capacity, self.partitions.reach
        if not capacity.size:
            return []
        totals = np.zeros((2, reach.max(initial=0) + 2, capacity.shape[1]))
        np.add.at(totals[0], reach, self.partitions.used())
        np.add.at(totals[1], reach, capacity)
        scarcest = (totals[0] / totals[1].clip(1)).argmax(axis=1)[reach]
        size, used = (values[np.arange(len(reach)), scarcest] for values in (capacity, self.partitions.used()))
        size = size * self.partitions.is_usable

        def rank(row: int) -> tuple[float, ...]:
            guests = len(self.plan.on_row[row])
            return (size[row], guests, used[row]) if by_size else (guests, size[row], used[row])

        return sorted(self.candidates, key=rank)

    def _likely_to_go(self, order: list[int], usable: Mask) -> list[int]:
        """Those that the sums of room, and `max_moves`, allow."""
        reach, used, free = self.partitions.reach, self.partitions.used(), self.partitions.free() * usable[:, None]
        slack = np.zeros((reach.max(initial=0) + 2, free.shape[1]))
        np.add.at(slack, reach, free)
        going, moves = [], 0
        for row in order:
            guests = len(self.plan.on_row[row])
            if moves + guests <= self.max_moves and (used[row] + free[row] <= slack[reach[row]]).all():
                going.append(row)
                slack[reach[row]] -= used[row] + free[row]
                moves += guests
        return going

    def _empty_directly(self, order: list[int], may_open: bool) -> None:
        """Guests go to the hosts that are likely to stay on, and otherwise to those whose turns come last."""
        is_on = self.partitions.is_usable.copy()
        is_on[self._off()] = False
        going = self._likely_to_go(order, self.partitions.is_usable if may_open else is_on)
        cost = (~is_on).astype(np.int64)
        cost[going] = np.arange(len(going), 0, -1) + 1
        allowed = is_on | (self.partitions.is_usable & (cost == 1) & may_open)
        for row in going:
            self._try(row, Destinations(allowed, cost, snug=True))
        allowed[self._off()] = False
        for row in order:
            self._try(row, Destinations(allowed, cost, snug=True))

    def _try(self, row: int, destinations: Destinations) -> None:
        mark = len(self.plan.steps)
        if self._is_worth_trying(row, destinations.allowed) and self.emptier.empty([row], destinations):
            self._keep_within_limit(row, mark)

    def _empty_by_search(self, order: list[int]) -> None:
        self.emptier.set_open(self._off(), False)
        failures = 0
        for row in order:
            if failures < MAX_SEARCHES_FAILED and self._is_worth_trying(row, self.partitions.is_usable):
                mark = len(self.plan.steps)
                if self.emptier.search([row], self.searches.part(0.05)).stuck:
                    failures += 1
                else:
                    self._keep_within_limit(row, mark)

    def _is_worth_trying(self, row: int, allowed: Mask) -> bool:
        guests = len(self.plan.on_row[row])
        if not guests or not self.emptier.has_room_in_sum([row], allowed):
            return False
        is_too_many = len(self.plan.steps) + guests > self.max_moves
        self._is_cut_short |= is_too_many
        return not is_too_many

    def _keep_within_limit(self, row: int, mark: int) -> None:
        if len(self.plan.steps) <= self.max_moves:
            self._emptyings.append((row, self.plan.steps[mark:]))
        else:
            self._is_cut_short = True
            self.plan.undo_to(mark)
            self.emptier.set_open([row], True)

    def _keep_spares(self) -> None:
        """Take back the latest emptyings of each cell that is short, until it is not. Cells do not share steps."""
        plan, reach, count = self.plan, self.partitions.reach, 0
        for round_ in itertools.count():
            left = Counter(dict.fromkeys(self._short_now(), 1 + round_ // 4))
            kept: list[tuple[int, list[Step]]] = []
            if not left or not self._emptyings or count == len(self._emptyings):
                return
            count = len(self._emptyings)
            while self._emptyings and +left:
                row, steps = self._emptyings.pop()
                plan.undo_to(len(plan.steps) - len(steps))
                left[reach.item(row)] -= 1
                if left[reach.item(row)] < 0:
                    kept.append((row, steps))
            for row, steps in reversed(kept):
                self._emptyings.append((row, steps))
                plan.redo(steps)
