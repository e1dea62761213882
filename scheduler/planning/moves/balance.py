"""Evens out load.

A move is made only if it leaves both ends below the load that its source had. So the fleet's sorted loads fall with
each move, the moves come to an end, and a fleet at that end gets an empty plan.
"""

from collections.abc import Hashable, Iterator

import numpy as np

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Mask, Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.policies import Spread
from scheduler.engine.relations import Together
from scheduler.engine.rules.availability import IsEnabled
from scheduler.engine.rules.pools import OnTopic
from scheduler.engine.rules.room import HasRoom
from scheduler.planning.clusters.greedy import cost_of_choosing
from scheduler.planning.moves.affinity import movable_groups, shares_one_host
from scheduler.planning.moves.destination import eases_overbooking
from scheduler.planning.moves.gauge import Demand, Gauge, loads
from scheduler.planning.moves.plan import Plan

TOLERANCE = 0.05  # Two hosts count as even when the lighter is within this share of the heavier's load.
NOISE = 1e-9


def is_free_to_go(plan: Plan, number: int) -> bool:
    """Whether balancing may move it: not if others were placed near it, or if its affinity group is split."""
    if not plan.movable[number] or number in plan.followed:
        return False
    rules = plan.rules(number) if plan.claims[number].groups else ()
    return not any(isinstance(rule, Together) and rule.is_split(plan.fleet) for rule in rules)


class Balance:
    """Evens out the hosts of one topic and pool."""

    def __init__(self, plan: Plan, gauge: Gauge, topic: str, pool: str) -> None:
        self.plan = plan
        self.gauge = gauge
        fleet, hosts = plan.fleet, Hosts(plan.fleet)
        self.in_use: Mask = fleet.up & OnTopic(topic).admits(hosts) & hosts.in_pool(pool) & IsEnabled().admits(hosts)
        self.packs = not isinstance(plan.engine.policies.of(fleet.pools.get(pool)), Spread)
        self._shares: dict[Demand, Scores] = {}

    def peak(self) -> float:
        return float(loads(self.gauge.read())[self.in_use].max(initial=0))

    def run(self, max_moves: int) -> bool:
        """Relieve the heaviest hosts first. Returns whether it saw every host through."""
        plan, taking_part = self.plan, self._taking_part()
        waiting = taking_part.copy()
        while waiting.any():
            shares = self.gauge.read()
            load = loads(shares)
            waiting &= load * (1 - TOLERANCE) > load[self.in_use].min()
            after: dict[Demand, tuple[Scores, float]] = {}  # The load that each host would have with it, and the least.
            for source in np.flatnonzero(waiting)[np.argsort(-load[waiting], kind="stable")].tolist():
                if plan.budget.spent:
                    return False
                choices = self._open(taking_part & (load < load[source] * (1 - TOLERANCE)), load[source])
                if move := next(filter(None, (self._best_move(source, to, shares, after) for to in choices)), None):
                    if len(plan.steps) + len(move[0]) > max_moves:
                        return False
                    self._make(*move)
                    break
                waiting[source] = False
        return True

    def _taking_part(self) -> Mask:
        return self.in_use

    def _open(self, lighter: Mask, load: float) -> Iterator[Mask]:
        """The rows to try in turn. A pool that packs opens an empty host only to relieve one that is overloaded."""
        if self.packs:
            yield lighter & (np.bincount(self.plan.rows, minlength=len(lighter)) > 0)
        if not self.packs or load > 1:
            yield lighter

    def _best_move(
        self, source: int, rows: Mask, shares: Scores, after: dict[Demand, tuple[Scores, float]]
    ) -> tuple[list[int], int] | None:
        """The move off `source` with the lowest peak load. The rules are asked only about moves that could win."""
        plan, load, hopes = self.plan, float(loads(shares[:, source])), []
        for numbers, demand in self._migrants(source):
            if demand not in after:
                plan.budget.charge(20 + len(rows) / 100)
                with_it = loads(shares + self.gauge.shares(demand))
                after[demand] = with_it, with_it[self.in_use].min()
            if after[demand][1] < load - NOISE:
                plan.budget.charge(15 + len(rows) / 200)
                relieved = float(loads(shares[:, source] - self.gauge.shares(demand)[:, source]))
                hopes.append((max(relieved, after[demand][0][rows].min(initial=np.inf)), numbers, relieved, demand))
        best, best_peak, seen = None, load - NOISE, set[Hashable]()
        for hope, numbers, relieved, demand in sorted(hopes):
            if hope >= best_peak:
                break
            if (likeness := (plan.likeness(numbers[0]), demand)) in seen:
                continue
            seen.add(likeness)
            peaks = np.where(rows & self._as_well_liked(numbers, source), after[demand][0], np.inf)
            while peaks[dest := int(peaks.argmin())] < best_peak and not self._may_move(numbers, dest):
                peaks[dest] = np.inf
            if (peak := max(relieved, peaks[dest])) < best_peak:
                best, best_peak = (numbers, dest), peak - NOISE
        return best

    def _migrants(self, source: int) -> Iterator[tuple[list[int], Demand]]:
        """Each allocation by itself, or with those that affinity keeps on its host."""
        plan = self.plan
        for number in sorted(plan.on_row[source]):
            plan.budget.charge(3)
            group = next(movable_groups(plan, number), None)
            numbers = group if group and shares_one_host(plan, group) else [number]
            if numbers[0] == number and all(self.gauge.knows(one) and is_free_to_go(plan, one) for one in numbers):
                yield numbers, self.gauge.demand(numbers)

    def _as_well_liked(self, numbers: list[int], source: int) -> Mask:
        """The rows that admit each, and that none of their own preferences ranks below the source."""
        plan, rows = self.plan, self.in_use.copy()
        plan.budget.charge(len(numbers) * (cost_of_choosing(plan.fleet) + 100))
        requests = [plan.request(number) for number in numbers]
        with plan.without(numbers):
            for request in requests:
                rules, preferences = plan.engine.criteria(request)
                rows &= plan.engine.pipeline.evaluate(self._binding(rules)).eligible
                for preference in preferences:
                    scores = preference.score(Hosts(plan.fleet))
                    rows &= scores >= scores[source]
        return rows

    def _binding(self, rules: list[Rule]) -> list[Rule]:
        return rules

    def _may_move(self, numbers: list[int], dest: int) -> bool:
        plan, mark = self.plan, len(self.plan.steps)
        if len(numbers) == 1:
            return not plan.harms(numbers[0], dest)
        moved = plan.move_together(dict.fromkeys(numbers, dest))
        plan.undo_to(mark)
        return moved

    def _make(self, numbers: list[int], dest: int) -> None:
        plan = self.plan
        reason = f"evens the load of {plan.claims[numbers[0]].host}"
        if len(numbers) == 1:
            plan.move(numbers[0], dest, reason)
        else:
            plan.move_together(dict.fromkeys(numbers, dest), reason)


class ShareOverbooking(Balance):
    """Evens out the hosts that stay overbooked when no other has room. It overbooks none that is not already."""

    def _taking_part(self) -> Mask:
        overbooked: Mask = loads(self.gauge.read()) > 1 + NOISE
        return self.in_use & overbooked

    def _binding(self, rules: list[Rule]) -> list[Rule]:
        return [rule for rule in rules if not isinstance(rule, HasRoom)]

    def _may_move(self, numbers: list[int], dest: int) -> bool:
        plan, [number, *others] = self.plan, numbers
        broken = [] if others else plan.broken_rules(number, dest)
        with plan.judging(number):
            is_eased = all(eases_overbooking(plan.fleet, rule, plan.claims[number], dest) for rule in broken)
        return not others and is_eased and not plan.harms(number, dest)

    def _make(self, numbers: list[int], dest: int) -> None:
        plan, [number] = self.plan, numbers
        plan.move(number, dest, f"shares the overbooking of {plan.claims[number].host}, as no host has room")
        plan.steps[-1] = plan.steps[-1]._replace(overbooks=True)
