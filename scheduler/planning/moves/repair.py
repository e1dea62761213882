"""Moves that mend what the audit reports: placements that break their rules, and overbooked hosts."""

from collections.abc import Hashable
from typing import NamedTuple

from scheduler.engine import breaches
from scheduler.engine.breaches import Violation
from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Relation
from scheduler.planning.moves.eviction import relocate
from scheduler.planning.moves.plan import Plan

CHAIN_DEPTHS = (0, 2)  # Bystanders are moved only when nobody can go without.


class Option(NamedTuple):
    """Allocations that would mend or lessen a breach if they all moved."""

    numbers: list[int]
    within: Mask | None = None  # The rows that they must move to, if it matters.


class Repair:
    def __init__(self, plan: Plan, max_moves: int) -> None:
        self.plan = plan
        self.max_moves = max_moves
        self.cut_short = False  # Whether some repair was dropped for taking too many moves.
        numbers = range(len(plan.claims))
        plan.protected = {number for number in plan.budget.paced(numbers, 10) if plan.is_exposed(number)}
        # A move keeps the migrant's rules, so no other allocation can come to break its own.
        self._suspects = [n for n in plan.budget.paced(numbers, 20) if n in plan.protected or plan.violations(n)]

    def run(self) -> None:
        """Groups and overbooking come last, as the repairs before may cure them on the way."""
        plan = self.plan
        for of_groups in (False, True):
            given_up: set[Hashable] = set()
            for number in self._suspects:
                while (violation := self._next_violation(number, of_groups, given_up)) and self._is_open():
                    if not self._mend(number, violation):
                        given_up.add(violation.identity)
        for host_state in plan.fleet:
            while (excess := next(breaches.over_capacity(host_state), None)) and self._is_open():
                if not self._any_of(self._offenders(host_state.row), f"{host_state.name} {excess.detail}"):
                    break

    def remaining(self) -> list[str]:
        plan = self.plan
        found = breaches.distinct(
            one for number in plan.budget.paced(self._suspects, 20) for one in plan.violations(number)
        )
        found += [breach for host_state in plan.fleet for breach in breaches.over_capacity(host_state)]
        return [f"{breach.subject}: {breach.detail}" for breach in found]

    def _is_open(self) -> bool:
        self.cut_short |= len(self.plan.steps) >= self.max_moves
        return len(self.plan.steps) < self.max_moves and not self.plan.budget.spent

    def _next_violation(self, number: int, of_groups: bool, given_up: set[Hashable]) -> Violation | None:
        self.plan.budget.note(20)
        for violation in self.plan.violations(number):
            if isinstance(violation.rule, Relation) == of_groups and violation.identity not in given_up:
                return violation
        return None

    def _mend(self, number: int, violation: Violation) -> bool:
        rule, reason = violation.rule, violation.breach.detail
        if isinstance(rule, Relation):
            return self._any_of(self._cures(rule, violation.row), rule.cure_reason)
        return self._any_of([Option([number])], reason) or (
            not rule.is_modelled
            and self._any_of(self._neighbours_in_the_way(number, rule), f"{violation.breach.subject}: {reason}")
        )

    def _any_of(self, options: list[Option], reason: str) -> bool:
        """Carry out the first option that can be."""
        plan, mark = self.plan, len(self.plan.steps)
        for depth in CHAIN_DEPTHS:
            for numbers, within in options:
                rows = plan.rows[numbers].tolist()
                if self._is_open() and all(
                    # One that is no longer on its row has gone with its affinity group.
                    (plan.rows[number] != row and (within is None or within[plan.rows[number]]))
                    or (plan.movable[number] and relocate(plan, number, reason, depth, within))
                    for number, row in zip(numbers, rows, strict=True)
                ):
                    if len(plan.steps) <= self.max_moves:
                        return True
                    self.cut_short = True
                plan.undo_to(mark)
        return False

    def _cures(self, rule: Relation, row: int) -> list[Option]:
        """The relation's own, best first. Among equals, those that also relieve an overbooked host come first."""
        plan, ranked = self.plan, []
        for members, rank, home in rule.cures(plan.fleet, row):
            numbers = [plan.number[member] for member in members]
            within = None if home is None else Hosts(plan.fleet).in_domains(rule.terms.scope, [home])
            ranked.append(((rank, -sum(map(self._relief, numbers)), numbers), Option(numbers, within)))
        return [option for _, option in sorted(ranked, key=lambda pair: pair[0]) if option.numbers]

    def _neighbours_in_the_way(self, number: int, rule: Rule) -> list[Option]:
        """The others on its host without any one of which the rule would hold."""
        plan, row = self.plan, self.plan.rows.item(number)
        options = []
        for other in plan.distinct(sorted(plan.on_row[row] - {number})):
            plan.budget.charge(100)
            with (
                plan.fleet.without(*plan.allocation_claims(other)),
                plan.fleet.without(*plan.allocation_claims(number)),
            ):
                if not plan.engine.refusing([rule], row):
                    options.append(Option([other]))
        return options

    def _relief(self, number: int) -> float:
        """The shares of its host's overbooking that would go with it, summed."""
        host_state = self.plan.fleet[self.plan.rows.item(number)]
        claim = self.plan.claims[number]
        amounts = {key: amount for key, amount in claim.amounts().items() if key[:1] != ("numbered",)}
        for held in claim.pci:
            amounts.setdefault(("pci", held.kind, held.numa_node), 1)
        lacking = {key: -host_state.free(key) for key in amounts}
        return sum(min(amount / lacking[key], 1) for key, amount in amounts.items() if lacking[key] > 0)

    def _offenders(self, row: int) -> list[Option]:
        """Those whose going would lessen a host's overbooking: the most helpful first, and of those the smallest."""
        plan = self.plan
        capacity = plan.fleet[row].capacity
        plan.budget.charge(20 * len(plan.on_row[row]))

        def rank(number: int) -> tuple[float, bool, float, int]:
            sizes = [amount / max(capacity.get(name, 0), 1) for name, amount in plan.claims[number].resources.items()]
            return -self._relief(number), number in plan.followed, sum(sizes), number

        helpful = [number for number in sorted(plan.on_row[row], key=rank) if self._relief(number)]
        return [Option([number]) for number in plan.distinct(helpful)]
