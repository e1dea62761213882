"""Evens out load. A host's load is the share used of its fullest resource.

A move is made only if it leaves both ends below the load that its source had. So the fleet's sorted loads fall with
each move, the moves come to an end, and a fleet at that end gets an empty plan.
"""

import numpy as np

from scheduler.engine.fleet import Mask, Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Together
from scheduler.engine.rules.availability import IsEnabled
from scheduler.engine.rules.pools import OnTopic
from scheduler.planning.clusters.greedy import cost_of_choosing
from scheduler.planning.moves.plan import Plan

TOLERANCE = 0.05  # Two hosts count as even when the lighter is within this share of the heavier's load.
NOISE = 1e-9


class Balance:
    def __init__(self, plan: Plan, topic: str, pool: str) -> None:
        """Evens out the hosts of one topic and pool."""
        self.plan = plan
        fleet = plan.fleet
        self.resources = sorted({name for claim in plan.claims if claim.topic == topic for name in claim.resources})
        hosts = Hosts(fleet)
        self.in_use: Mask = fleet.up & OnTopic(topic).admits(hosts) & hosts.in_pool(pool) & IsEnabled().admits(hosts)

    def loads(self, added: dict[str, int] | None = None, rows: slice | int = slice(None)) -> Scores:
        fleet, added = self.plan.fleet, added or {}
        loads = np.zeros(fleet.size)[rows]
        for name in self.resources:
            capacity = fleet.capacity(name)[rows]
            used = capacity - fleet.free(name)[rows] + added.get(name, 0)
            loads = np.maximum(loads, used / np.maximum(capacity, 1))
        return loads

    def peak(self) -> float:
        return float(self.loads()[self.in_use].max(initial=0))

    def run(self, max_moves: int) -> bool:
        """Relieve the heaviest hosts first. Returns whether it saw every host through."""
        plan, waiting = self.plan, self.in_use.copy()
        while waiting.any():
            loads = self.loads()
            plan.budget.charge(30 + len(loads) / 50)
            waiting &= loads * (1 - TOLERANCE) > loads[self.in_use].min()
            lightest: dict[object, float] = {}  # By size: the least load that a host would have with it.
            for source in np.flatnonzero(waiting)[np.argsort(-loads[waiting], kind="stable")].tolist():
                if plan.budget.spent:
                    return False
                if move := self._best_move(source, loads, lightest):
                    if len(plan.steps) >= max_moves:
                        return False
                    plan.move(*move, f"evens the load of {plan.fleet[source].name}")
                    break
                waiting[source] = False
        return True

    def _best_move(self, source: int, loads: Scores, lightest: dict[object, float]) -> tuple[int, int] | None:
        plan, best, best_peak = self.plan, None, loads[source] - NOISE
        seen = set()
        for number in sorted(plan.on_row[source]):
            resources = plan.claims[number].resources
            size = tuple(resources.items())
            plan.budget.charge(2)
            if size not in lightest:
                plan.budget.charge(30 + len(loads) / 50)
                lightest[size] = self.loads(resources)[self.in_use].min()
            if lightest[size] >= best_peak or not self._is_free_to_go(number) or plan.likeness(number) in seen:
                continue
            seen.add(plan.likeness(number))
            relieved = self.loads({name: -amount for name, amount in resources.items()}, source)
            plan.budget.charge(40)
            if relieved < best_peak:
                open_rows = self._as_well_liked(number, source) & (loads < loads[source] * (1 - TOLERANCE))
                after = np.where(open_rows, self.loads(resources), np.inf)
                while after[dest := int(after.argmin())] < best_peak and plan.harms(number, dest):
                    after[dest] = np.inf
                if (peak := max(relieved, after[dest])) < best_peak:
                    best, best_peak = (number, dest), peak - NOISE
        return best

    def _is_free_to_go(self, number: int) -> bool:
        """Evenness is no reason to leave behind those placed near it, or to deepen the split of a group."""
        plan = self.plan
        if not plan.movable[number] or number in plan.followed:
            return False
        rules = plan.rules(number) if plan.claims[number].groups else ()
        return not any(isinstance(rule, Together) and rule.is_split(plan.fleet) for rule in rules)

    def _as_well_liked(self, number: int, source: int) -> Mask:
        """The rows that admit it, and that none of its own preferences ranks below the source."""
        plan = self.plan
        plan.budget.charge(cost_of_choosing(plan.fleet) + 100)
        with plan.judging(number) as request:
            rows = plan.engine.filter(request).eligible
            for preference in plan.engine.criteria(request)[1]:
                scores = preference.score(Hosts(plan.fleet))
                rows &= scores >= scores[source]
        return rows
