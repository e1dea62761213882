"""Empties one host at a time, whole or not at all, for the plans that empty many."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scheduler.engine.fleet import Ints, Mask, Scores
from scheduler.engine.hosts import Hosts
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.greedy import cost_of_choosing
from scheduler.planning.moves.affinity import movable_groups, relocate_group
from scheduler.planning.moves.evacuation import LEAVES, Evacuation, evacuate
from scheduler.planning.moves.partitions import Partitions
from scheduler.planning.moves.plan import Plan


class Destinations(NamedTuple):
    """Where guests may go. Their own preferences decide among the rows of least cost."""

    allowed: Mask
    cost: Ints
    snug: bool  # Whether the tightest fit then wins, and not the policy's choice.


class Emptier:
    """A host that it has emptied stays closed until `reopen`."""

    def __init__(self, plan: Plan, partitions: Partitions) -> None:
        self.plan = plan
        self.partitions = partitions
        self._up = plan.fleet.up.copy()
        self._arriving: dict[int, list[int]] = {}  # By row: the allocations whose moves there are under way.
        for number, allocation in enumerate(plan.allocations):
            if allocation.moving_to and allocation.moving_to.host != allocation.claim.host:
                self._arriving.setdefault(plan.row_of(allocation.moving_to), []).append(number)
        self._has_levels = len(set(partitions.level.tolist())) > 1

    def guests(self, rows: Sequence[int]) -> list[int]:
        return [number for row in rows for number in self.plan.on_row[row]]

    def is_empty(self, rows: Sequence[int]) -> bool:
        return not any(self.plan.on_row[row] for row in rows) and self._arriving.keys().isdisjoint(rows)

    def is_pinned(self, rows: Sequence[int]) -> bool:
        """Whether it holds something that no plan can move, such as the far end of a move under way."""
        plan = self.plan
        return not plan.movable[self.guests(rows)].all() or not self._arriving.keys().isdisjoint(rows)

    def has_room_in_sum(self, rows: Sequence[int], allowed: Mask) -> bool:
        """A quick test, which every host that can be emptied passes."""
        fleet, reach = self.plan.fleet, self.partitions.reach
        for row in rows:
            self.plan.budget.charge(20 + fleet.size / 100)
            others = allowed & fleet.up & (reach == reach[row])
            others[row] = False
            for key, used in fleet[row].used.items():
                if isinstance(key, str) and np.maximum(fleet.free(key)[others], 0).sum(dtype=float) < used:
                    return False
        return True

    def reopen(self) -> None:
        self.plan.fleet.set_up(self._up)

    def empty(self, rows: Sequence[int], destinations: Destinations) -> bool:
        """Move each guest straight to another host, the largest first. A failure changes nothing."""
        plan, mark = self.plan, len(self.plan.steps)
        self.set_open(rows, False)
        waiting = self._largest_first(rows)
        while waiting and (refused := self._send_all(waiting, destinations)) is not None and refused != waiting:
            waiting = refused
        if not self.guests(rows):
            return True
        plan.undo_to(mark)
        self.set_open(rows, True)
        return False

    def search(self, rows: Sequence[int], budget: Budget) -> Evacuation:
        """As `empty`, but by a search that may move bystanders. It has failed if anything is stuck."""
        plan = self.plan
        stuck = self._out_of_reach(rows)
        if any(plan.on_row[row] and not self._up[row] for row in rows):  # A search would move them all the same.
            return Evacuation([], stuck, True)
        earlier, own_budget, movable = plan.steps, plan.budget, plan.movable.copy()
        plan.steps, plan.budget = [], budget
        evacuation = evacuate(plan, rows)
        if stuck := evacuation.stuck | stuck:
            plan.undo_to(0)
            self.set_open(rows, True)
        plan.steps, plan.budget, plan.movable = earlier + plan.steps, own_budget, movable
        return evacuation._replace(stuck=stuck)

    def _out_of_reach(self, rows: Sequence[int]) -> dict[int, str]:
        """What is on its way to these rows, and what is on them if they are down, each with the reason."""
        plan, stuck = self.plan, {}
        for row in rows:
            for number in self._arriving.get(row, ()):
                stuck[number] = f"it is moving here from {plan.claims[number].host}; confirm or revert that move first"
            if not self._up[row]:
                advice = "recover it first" if plan.fleet[row].host.fenced else "start it, or fence and recover it"
                stuck |= dict.fromkeys(sorted(plan.on_row[row]), f"its host is down; {advice}")
        return stuck

    def set_open(self, rows: Sequence[int], is_open: bool) -> None:
        for row in rows:
            self.plan.fleet.set_row_up(row, is_open and bool(self._up[row]))

    def _largest_first(self, rows: Sequence[int]) -> list[int]:
        def rank(number: int) -> tuple[bool, float, int]:
            capacity = self.plan.fleet[self.plan.rows.item(number)].capacity
            amounts = self.plan.claims[number].resources.items()
            size = sum(amount / max(capacity.get(name, 0), 1) for name, amount in amounts)
            return number not in self.plan.followed, -size, number

        return sorted(self.guests(rows), key=rank)

    def _send_all(self, numbers: list[int], destinations: Destinations) -> list[int] | None:
        """Returns those that may be admitted once the others have gone, or None if one never will be."""
        plan, refused = self.plan, []
        for number in numbers:
            if plan.fleet.up[plan.rows[number]]:  # It went with its group.
                continue
            if (row := self._best_row(number, destinations)) is not None:
                plan.move(number, row, LEAVES)
            elif not self._send_with_group(number, destinations):
                if not plan.depends_on_other_hosts(number):
                    return None
                refused.append(number)
        return refused

    def _send_with_group(self, number: int, destinations: Destinations) -> bool:
        """Only one that can go nowhere alone takes its affinity group along."""
        plan, (allowed, cost, snug) = self.plan, destinations
        if next(movable_groups(plan, number), None) is None or plan.best_row(number, snug=True) is not None:
            return False
        level = self.partitions.level
        same_level = allowed & (level == level[plan.rows[number]])
        choices = {rows.tobytes(): rows for rows in (same_level & (cost == 0), same_level, allowed) if rows.any()}
        return any(relocate_group(plan, number, LEAVES, rows, snug) for rows in choices.values())

    def _best_row(self, number: int, destinations: Destinations) -> int | None:
        plan, engine = self.plan, self.plan.engine
        plan.budget.charge(cost_of_choosing(plan.fleet) + 100)
        with plan.judging(number) as request:
            evaluation = engine.pipeline.evaluate(*engine.criteria(request))
            rows = np.flatnonzero(evaluation.eligible & destinations.allowed)
            if not len(rows):
                return None
            if self._has_levels:  # A guest that goes to a higher level can never come back.
                rows = _least(rows, self.partitions.level[rows])
            rows = _least(rows, destinations.cost[rows])
            if evaluation.scores:
                rows = _least(rows, -np.sum([scores[rows] for scores in evaluation.scores], axis=0))
            if destinations.snug or len(rows) == 1 or number in plan.followed:
                hosts = Hosts(plan.fleet, rows)
                spare = sum(hosts.free(name) / amount for name, amount in request.spec.resources.items())
                # Those that are near it may have to follow, and will need room.
                return rows.item(np.argmax(spare) if number in plan.followed else np.argmin(spare))
            ranked = engine.evaluate(request).ranked()
            return ranked.item(np.isin(ranked, rows).argmax())


def _least(rows: Ints, values: Scores) -> Ints:
    least: Ints = rows[values == values.min()]
    return least
