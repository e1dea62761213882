"""Moves that mend what the audit reports: misplaced residents, broken groups and overbooked hosts."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from scheduler.engine import breaches
from scheduler.engine.fleet import Mask
from scheduler.engine.group import Member
from scheduler.engine.hosts import Hosts
from scheduler.planning.moves.eviction import relocate
from scheduler.planning.moves.plan import Plan

CHAINS = (0, 2)  # Bystanders are moved only when nobody can go without.
HOMES_TRIED = 3


class Repair:
    def __init__(self, plan: Plan, max_moves: int) -> None:
        self.plan = plan
        self.max_moves = max_moves
        self.cut_short = False  # Whether some repair was dropped for taking too many moves.

    def run(self) -> None:
        """Overbooking comes last, as the other repairs may cure it on the way."""
        plan = self.plan
        for number, breach in list(self._misplaced()):
            if self._is_open() and plan.claims[number] is plan.allocations[number].claim:
                self._any_of([[number]], breach.detail)
        for key in sorted(plan.fleet.groups):
            if plan.fleet.groups[key].policy == "affinity":
                self._gather(key)
            else:
                for domain in sorted(plan.fleet.groups[key].domains):
                    self._part(key, domain)
        for host_state in plan.fleet:
            while (excess := next(breaches.over_capacity(host_state), None)) and self._is_open():
                options = [[number] for number in self._offenders(host_state.row)]
                if not self._any_of(options, f"{host_state.name} {excess.detail}"):
                    break

    def remaining(self) -> list[str]:
        fleet = self.plan.fleet
        found = [breach for _, breach in self._misplaced()]
        found += [
            *breaches.broken_groups(fleet),
            *(one for host_state in fleet for one in breaches.over_capacity(host_state)),
        ]
        return [f"{breach.subject}: {breach.detail}" for breach in found]

    def _is_open(self) -> bool:
        self.cut_short |= len(self.plan.steps) >= self.max_moves
        return len(self.plan.steps) < self.max_moves and not self.plan.budget.spent

    def _misplaced(self) -> Iterator[tuple[int, breaches.Breach]]:
        plan = self.plan
        for number, (allocation, row) in enumerate(zip(plan.allocations, plan.rows.tolist(), strict=True)):
            plan.budget.note(5)
            if breach := next(breaches.misplaced(plan.fleet[row], allocation.request.spec, plan.claims[number]), None):
                yield number, breach

    def _any_of(self, options: list[list[int]], reason: str, homes: list[Mask] | None = None) -> bool:
        """Move all the residents of the first option that allows it, each to its option's home if there are homes."""
        plan, mark = self.plan, len(self.plan.steps)
        for chain in CHAINS:
            for position, numbers in enumerate(options):
                within = homes[position] if homes else None
                if self._is_open() and all(
                    plan.movable[number] and relocate(plan, number, reason, chain, within) for number in numbers
                ):
                    if len(plan.steps) <= self.max_moves:
                        return True
                    self.cut_short = True
                plan.undo_to(mark)
        return False

    def _numbers(self, options: list[list[Member]]) -> list[list[int]]:
        return [[self.plan.number[member] for member in members] for members in options]

    def _gather(self, key: tuple[str, str]) -> None:
        group = self.plan.fleet.groups[key]
        domains = sorted(group.domains, key=lambda domain: (-len(group.domains[domain]), domain))[:HOMES_TRIED]
        strays = [sorted(group.rows.keys() - group.domains[domain].keys()) for domain in domains]
        if all(strays):
            homes = [Hosts(self.plan.fleet).in_domains(group.scope, [domain]) for domain in domains]
            self._any_of(self._numbers(strays), f"rejoins group {key[1]}", homes)

    def _part(self, key: tuple[str, str], domain: int) -> None:
        plan, reason = self.plan, f"breaks group {key[1]} where it is"
        while (present := plan.fleet.groups[key].domains.get(domain, {})) and len(present) > 1:
            policy, sides = plan.fleet.groups[key].policy, Counter(terms.partition for terms in present.values())
            if policy == "partition" and len(sides) > 1:
                keepers = sorted(sides, key=lambda side: (-sides[side], side))
                options = self._numbers(
                    [sorted(m for m in present if present[m].partition != side) for side in keepers]
                )
            elif policy == "anti-affinity" and len(present) > min(terms.max_per_domain for terms in present.values()):
                strictest = {plan.number[member]: terms.max_per_domain for member, terms in present.items()}
                options = [[number] for number in sorted(strictest, key=lambda n: (strictest[n], -self._relief(n), n))]
            else:
                return
            if not self._any_of(options, reason):
                return

    def _relief(self, number: int) -> float:
        """The shares of its host's overbooking that would go with it, summed."""
        host_state = self.plan.fleet[self.plan.rows.item(number)]
        amounts = self.plan.claims[number].amounts().items()
        return sum(min(amount / -host_state.free(key), 1) for key, amount in amounts if host_state.free(key) < 0)

    def _offenders(self, row: int) -> list[int]:
        """Those whose going would help most first, and of those the smallest."""
        plan = self.plan
        capacity = plan.fleet[row].capacity
        plan.budget.charge(20 * len(plan.on_row[row]))

        def rank(number: int) -> tuple[float, bool, float, int]:
            sizes = [amount / max(capacity.get(name, 0), 1) for name, amount in plan.claims[number].resources.items()]
            return -self._relief(number), number in plan.followed, float(np.sum(sizes)), number

        distinct: dict[object, int] = {}
        for number in sorted(plan.on_row[row], key=rank):
            if plan.movable[number] and self._relief(number):
                distinct.setdefault(plan.likeness(number), number)
        return list(distinct.values())
