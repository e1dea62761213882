"""Spreads soft anti-affinity groups again, as after a zone has come back.

A member moves only to a domain with at least two members fewer than its own, and crowds none of its other groups. So
the moves come to an end.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from scheduler.engine.fleet import Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.groups import AwayFromMembers, SoftGroup
from scheduler.planning.clusters.greedy import cost_of_choosing
from scheduler.planning.moves.balance import is_free_to_go
from scheduler.planning.moves.plan import Plan

GroupKey = tuple[str, str]


class SoftSpread:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.keys = sorted(key for key, group in plan.fleet.groups.items() if group.policy == "soft-anti-affinity")

    def run(self, max_moves: int) -> bool:
        """Returns whether it saw every group through."""
        plan = self.plan
        for key in self.keys:
            settled: set[int] = set()
            mark = len(plan.steps)
            while self._move_one(key, settled):
                if len(plan.steps) > max_moves:
                    plan.undo_to(mark)
                    return False
                mark = len(plan.steps)
        return not plan.budget.spent

    def held_back(self) -> Iterator[str]:
        """A note for each group that would be spread further if moves could leave their zone and cell."""
        plan = self.plan
        for key in self.keys:
            if any(self._better_rows(number, key, anywhere=True).any() for number in self._crowded(key)):
                project, name = key
                yield (
                    f"group {name}{f' of project {project}' if project else ''} could be spread over more "
                    f"{plan.fleet.groups[key].scope}s, but moves stay in their zone and cell; "
                    "allow_cross_cell_move (--cross-cell) lets them leave"
                )

    def _move_one(self, key: GroupKey, settled: set[int]) -> bool:
        plan = self.plan
        for number in self._crowded(key):
            if number not in settled and not plan.budget.spent:
                rows = self._better_rows(number, key)
                while rows.any() and (row := plan.best_row(number, rows)) is not None:
                    if not plan.harms(number, row):
                        plan.move(number, row, f"spreads group {key[1]}")
                        return True
                    rows[row] = False
                settled.add(number)
        return False

    def _crowded(self, key: GroupKey) -> Iterator[int]:
        """The members that share a domain, the most crowded first, and of those the smallest."""
        plan = self.plan
        domains = plan.fleet.groups[key].domains.values()
        plan.budget.charge(5 + len(domains))
        for members in sorted((list(members) for members in domains if len(members) > 1), key=len, reverse=True):
            numbers = [plan.number[member] for member in members if member in plan.number]
            numbers.sort(key=lambda number: (sum(plan.claims[number].resources.values()), number))
            yield from (number for number in numbers if is_free_to_go(plan, number))

    def _better_rows(self, number: int, key: GroupKey, anywhere: bool = False) -> Mask:
        """The least crowded rows that admit it, if its own preferences, weighed together, rank them above its host."""
        plan, source = self.plan, self.plan.rows.item(number)
        plan.budget.charge(cost_of_choosing(plan.fleet) + 150)
        with plan.judging(number) as request:
            rules, preferences = plan.engine.criteria(replace(request, stay_in_cell_of=None) if anywhere else request)
            evaluation = plan.engine.pipeline.evaluate(rules, preferences)
            rows = evaluation.eligible
            if not evaluation.scores:
                return rows & False
            total = np.sum(evaluation.scores, axis=0)
            rows = rows & (total > total[source])
            for preference, scores in zip(preferences, evaluation.scores, strict=True):
                if isinstance(preference, SoftGroup):
                    rows &= scores >= scores[source]
            counts = AwayFromMembers(key, plan.fleet.groups[key].scope).member_counts(Hosts(plan.fleet))
        least: Mask = rows & (counts == counts[rows].min(initial=counts[source] - 1))
        return least
