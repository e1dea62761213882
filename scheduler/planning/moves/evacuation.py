"""Empties hosts: as few left behind as can be, and then as few moves."""

from collections.abc import Callable, Collection, Hashable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from scheduler.engine import decision
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Together
from scheduler.engine.rules.availability import IsEnabled
from scheduler.model import WHY_UNMOVABLE
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.members import Members
from scheduler.planning.moves import shortest
from scheduler.planning.moves.affinity import movable_groups
from scheduler.planning.moves.eviction import relocate
from scheduler.planning.moves.plan import Plan, Step, batches
from scheduler.planning.moves.rehoming import Rehoming
from scheduler.planning.moves.rewriting import merge_repeats, replace_steps, replayed

CHAIN = 2  # A bystander may push out another, but that one must find room as it is.
LEAVES = "leaves its host"


class Evacuation(NamedTuple):
    steps: list[Step]
    stuck: dict[int, str]  # Allocations, each with the reason.
    optimal: bool  # Whether it is proven that no plan is better.


def evacuate(plan: Plan, rows: Collection[int]) -> Evacuation:
    """Plan moves off these rows. A slower search runs only if the quicker leave a guest behind, or move a bystander."""
    everyone = plan.close(rows)
    planner = _Planner(plan, set(rows), [number for number in everyone if plan.movable[number]])
    return _result(plan, everyone, planner.closed, planner.run())


def evacuate_if_easy(plan: Plan, rows: Collection[int]) -> Evacuation | None:
    """None unless the plan that its budget allows is optimal. The plan is then of no further use."""
    everyone = plan.close(rows)
    planner = _Planner(plan, set(rows), [number for number in everyone if plan.movable[number]])
    return _result(plan, everyone, planner.closed, True) if planner.run() else None


def _result(plan: Plan, everyone: list[int], closed: set[int], optimal: bool) -> Evacuation:
    steps = replayed(plan)
    return Evacuation(steps, {n: _why_stuck(plan, n) for n in everyone if plan.rows[n] in closed}, optimal)


class _Planner:
    def __init__(self, plan: Plan, closed: set[int], leaving: list[int]) -> None:
        self.plan = plan
        self.budget = plan.budget
        self.closed = closed
        members = Members(plan.engine, [replace(plan.allocations[n].request, near_host=None) for n in leaving])
        self.leaving = [leaving[member] for member in members.order]
        self.best: list[Step] = []
        self.score = (len(leaving), 0)  # Those left behind, and moves.

    def run(self) -> bool:
        plan = self.plan
        if any(plan.fleet[row].host.fenced for row in self.closed):  # As the survival check does, and with more effort.
            self._rehome(sorted(self.leaving), self.budget.part(0.35))
        self._send(self.leaving, depth=0, snug=False)
        if not self._left() and len(plan.steps) == len(self.leaving):
            return True
        if self.budget.spent:
            return False
        self._keep_if_best()
        hopeful = [number for number in self.leaving if plan.could_ever_host(number).any()]
        least_left = len(self.leaving) - self._most_with_room(hopeful)
        ideal = (least_left, len(self.leaving) - least_left)
        if self.score > ideal:
            self._try(0.35, lambda: self._send_jointly(hopeful))
        if self.score > ideal:
            self._try(0.8, lambda: self._send(hopeful, CHAIN, snug=True))
        if self.score[0] > least_left:  # When not all can leave, more do if the smallest go first.
            self._try(0.5, lambda: self._send(hopeful[::-1], CHAIN, snug=True))
        optimal = self.score == ideal or self._prove(least_left)
        plan.redo(self.best)
        return optimal

    def _try(self, share: float, way: Callable[[], None]) -> None:
        if not self.budget.spent:
            self.plan.budget = self.budget.part(share)
            way()
            self.plan.budget = self.budget
            self._drop_needless_moves()
            self._keep_if_best()

    def _left(self) -> int:
        return sum(row in self.closed for row in self.plan.rows[self.leaving].tolist())

    def _keep_if_best(self) -> None:
        if (score := (self._left(), len(self.plan.steps))) < self.score:
            self.score, self.best = score, list(self.plan.steps)
        self.plan.undo_to(0)

    def _send(self, numbers: list[int], depth: int, snug: bool) -> None:
        """One that is refused may be admitted once others have gone: its target, or a rival in its rack."""
        plan = self.plan
        while numbers:
            hopeless: set[object] = set()
            waiting = []
            for number in numbers:
                if plan.rows[number] not in self.closed:  # It went with its group.
                    continue
                likeness = plan.likeness(number), *self._binding(plan.rows.item(number))
                groups = tuple([(group[0], len(group)) for group in movable_groups(plan, number)])
                chain = 0 if likeness in hopeless else depth
                if not relocate(plan, number, LEAVES, chain, snug=snug, alone=groups in hopeless):
                    hopeless |= {likeness, groups}
                    waiting.append(number)
            if len(waiting) == len(numbers) or not (depth or any(map(plan.depends_on_other_hosts, waiting))):
                return
            numbers = waiting

    def _binding(self, row: int) -> tuple[Hashable, ...]:
        """The fields of a host that limit where its guests may move."""
        host = self.plan.fleet[row].host
        return host.domain("cell"), host.cpu_level, host.fenced

    def _send_jointly(self, numbers: list[int]) -> None:
        self._send(self._rehome(numbers, self.plan.budget), CHAIN, snug=True)

    def _rehome(self, numbers: list[int], budget: Budget) -> list[int]:
        """Search for places for all at once, as for a cluster. Returns who has one but could not yet go there."""
        plan = self.plan
        requests, sources = [plan.request(number) for number in numbers], [plan.claims[number] for number in numbers]
        with plan.without(numbers):
            rehoming = Rehoming(plan.engine, requests, sources, plan.move_groups)
            homes = rehoming.find(budget)
            if len(homes.claims) < len(numbers):
                return []
            route = rehoming.route(homes.claims, budget)
        for batch in route:
            rows = {numbers[member]: migrant.row for member, migrant in batch.items()}
            plan.move_together(rows, LEAVES, {numbers[member]: migrant.nodes for member, migrant in batch.items()})
        return [number for number in numbers if plan.rows[number] in self.closed]

    def _drop_needless_moves(self) -> None:
        plan = self.plan
        merge_repeats(plan)
        if len(plan.steps) > 100:  # Each try replays the rest of the plan.
            return
        end = len(plan.steps)
        for batch in reversed(batches(plan.steps)):
            if not (plan.budget.spent or any(plan.row_of(step.before) in self.closed for step in batch)):
                replace_steps(plan, plan.steps[end:], end - len(batch))
            end -= len(batch)

    def _most_with_room(self, hopeful: list[int]) -> int:
        """An upper bound on how many can leave: as many of the smallest as the open hosts' total room holds."""
        plan, most = self.plan, len(hopeful)
        open_rows = plan.fleet.up & IsEnabled().admits(Hosts(plan.fleet))
        for resource in dict.fromkeys(name for number in hopeful for name in plan.claims[number].resources):
            room = sum(plan.fleet.free(resource)[open_rows].clip(0).tolist())
            sizes = np.sort(plan.holdings.of(resource, np.array(hopeful))).cumsum(dtype=object)
            most = min(most, int(np.count_nonzero(sizes <= room)))
        return most

    def _prove(self, least_left: int) -> bool:
        plan = self.plan
        migrants = np.flatnonzero(plan.movable).tolist()
        if not shortest.is_small(plan, len(migrants)):
            return False
        plan.budget = self.budget.part(1)
        steps, proven = shortest.Shortest(plan, migrants, plan.budget).emptying(self.closed, least_left, self.score)
        if steps and replace_steps(plan, steps):
            self._keep_if_best()
        return proven


def _why_stuck(plan: Plan, number: int) -> str:
    allocation = plan.allocations[number]
    if allocation.moving_to:
        return f"it is moving to {allocation.moving_to.host}; confirm or revert that move first"
    spec = allocation.request.spec
    if WHY_UNMOVABLE in spec.hints and ("host" in spec.require or not plan.movable[number]):
        return spec.hints[WHY_UNMOVABLE]
    if not plan.movable[number]:
        return "it is not movable"
    with plan.judging(number) as request:
        evaluation = plan.engine.filter(request)
        refusal = decision.refused(evaluation)
        rule = evaluation.rules[min(int(evaluation.verdicts.max()), len(evaluation.rules) - 1)]
    if isinstance(rule, Together):
        whole = ", which cannot be moved whole" if plan.move_groups else ""
        return f"it cannot leave without splitting its affinity group {rule.terms.name}{whole}"
    # Hosts that are being emptied were closed by marking them down.
    causes = {"leaving or down" if cause == "down" else cause: count for cause, count in refusal.refused_by.items()}
    return f"no host can take it; refused {replace(refusal, refused_by=causes).causes()}"
