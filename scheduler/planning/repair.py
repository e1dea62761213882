"""Moves that mend what the audit reports: misplaced residents, broken groups and overbooked hosts."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from scheduler.engine import breaches
from scheduler.engine.fleet import Mask
from scheduler.engine.group import Member
from scheduler.engine.hosts import Hosts
from scheduler.planning.clearing import relocate
from scheduler.planning.draft import Draft

CHAINS = (0, 2)  # Bystanders are moved only when nobody can go without.
HOMES_TRIED = 3


class Repair:
    def __init__(self, draft: Draft, max_moves: int) -> None:
        self.draft = draft
        self.max_moves = max_moves
        self.cut_short = False  # Whether some repair was dropped for taking too many moves.

    def run(self) -> None:
        """Overbooking comes last, as the other repairs may cure it on the way."""
        draft = self.draft
        for number, breach in list(self._misplaced()):
            if self._is_open() and draft.claims[number] is draft.residents[number].claim:
                self._any_of([[number]], breach.detail)
        for key in sorted(draft.fleet.groups):
            if draft.fleet.groups[key].policy == "affinity":
                self._gather(key)
            else:
                for domain in sorted(draft.fleet.groups[key].domains):
                    self._part(key, domain)
        for service in draft.fleet:
            while (excess := next(breaches.over_capacity(service), None)) and self._is_open():
                options = [[number] for number in self._offenders(service.row)]
                if not self._any_of(options, f"{service.name} {excess.detail}"):
                    break

    def remaining(self) -> list[str]:
        fleet = self.draft.fleet
        found = [breach for _, breach in self._misplaced()]
        found += [
            *breaches.broken_groups(fleet),
            *(one for service in fleet for one in breaches.over_capacity(service)),
        ]
        return [f"{breach.subject}: {breach.detail}" for breach in found]

    def _is_open(self) -> bool:
        self.cut_short |= len(self.draft.steps) >= self.max_moves
        return len(self.draft.steps) < self.max_moves and not self.draft.budget.spent

    def _misplaced(self) -> Iterator[tuple[int, breaches.Breach]]:
        draft = self.draft
        for number, (resident, row) in enumerate(zip(draft.residents, draft.rows.tolist(), strict=True)):
            draft.budget.note(5)
            if breach := next(breaches.misplaced(draft.fleet[row], resident.request.spec, draft.claims[number]), None):
                yield number, breach

    def _any_of(self, options: list[list[int]], reason: str, homes: list[Mask] | None = None) -> bool:
        """Move all the residents of the first option that allows it, each to its option's home if there are homes."""
        draft, mark = self.draft, len(self.draft.steps)
        for chain in CHAINS:
            for position, numbers in enumerate(options):
                within = homes[position] if homes else None
                if self._is_open() and all(
                    draft.movable[number] and relocate(draft, number, reason, chain, within) for number in numbers
                ):
                    if len(draft.steps) <= self.max_moves:
                        return True
                    self.cut_short = True
                draft.undo_to(mark)
        return False

    def _numbers(self, options: list[list[Member]]) -> list[list[int]]:
        return [[self.draft.number[member] for member in members] for members in options]

    def _gather(self, key: tuple[str, str]) -> None:
        group = self.draft.fleet.groups[key]
        domains = sorted(group.domains, key=lambda domain: (-len(group.domains[domain]), domain))[:HOMES_TRIED]
        strays = [sorted(group.rows.keys() - group.domains[domain].keys()) for domain in domains]
        if all(strays):
            homes = [Hosts(self.draft.fleet).in_domains(group.scope, [domain]) for domain in domains]
            self._any_of(self._numbers(strays), f"rejoins group {key[1]}", homes)

    def _part(self, key: tuple[str, str], domain: int) -> None:
        draft, reason = self.draft, f"breaks group {key[1]} where it is"
        while (present := draft.fleet.groups[key].domains.get(domain, {})) and len(present) > 1:
            policy, sides = draft.fleet.groups[key].policy, Counter(terms.partition for terms in present.values())
            if policy == "partition" and len(sides) > 1:
                keepers = sorted(sides, key=lambda side: (-sides[side], side))
                options = self._numbers(
                    [sorted(m for m in present if present[m].partition != side) for side in keepers]
                )
            elif policy == "anti-affinity" and len(present) > min(terms.max_per_domain for terms in present.values()):
                strictest = {draft.number[member]: terms.max_per_domain for member, terms in present.items()}
                options = [[number] for number in sorted(strictest, key=lambda n: (strictest[n], -self._relief(n), n))]
            else:
                return
            if not self._any_of(options, reason):
                return

    def _relief(self, number: int) -> float:
        """The shares of its host's overbooking that would go with it, summed."""
        service = self.draft.fleet[self.draft.rows.item(number)]
        amounts = self.draft.claims[number].amounts().items()
        return sum(min(amount / -service.free(key), 1) for key, amount in amounts if service.free(key) < 0)

    def _offenders(self, row: int) -> list[int]:
        """Those whose going would help most first, and of those the smallest."""
        draft = self.draft
        capacity = draft.fleet[row].capacity
        draft.budget.charge(20 * len(draft.on_row[row]))

        def rank(number: int) -> tuple[float, bool, float, int]:
            sizes = [amount / max(capacity.get(name, 0), 1) for name, amount in draft.claims[number].resources.items()]
            return -self._relief(number), number in draft.followed, float(np.sum(sizes)), number

        distinct: dict[object, int] = {}
        for number in sorted(draft.on_row[row], key=rank):
            if draft.movable[number] and self._relief(number):
                distinct.setdefault(draft.likeness(number), number)
        return list(distinct.values())
