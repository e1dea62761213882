"""The first try: each member goes where the engine itself would send it."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from scheduler.engine.criteria import Rule
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet, Mask
from scheduler.model import SCOPES, Claim
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.members import InDomains, Members, Tie

TRIES = 4


def cost_of_choosing(fleet: Fleet) -> float:
    """The work of judging a fleet for one request."""
    return 80 + fleet.size / 50


class Greedy:
    """As a context, it holds its claims on the engine's fleet, and gives them back at the end."""

    def __init__(self, engine: Engine, members: Members) -> None:
        self.engine = engine
        self.members = members
        self.claims: dict[int, Claim] = {}
        self._ties: dict[int, list[Tie]] = {}
        for tie in members.ties:
            for member in tie.members:
                self._ties.setdefault(member, []).append(tie)

    def __enter__(self) -> "Greedy":
        return self

    def __exit__(self, *_: object) -> None:
        for claim in self.claims.values():
            self.engine.fleet.give_back(claim)

    def place_all(self, budget: Budget, placed: Mapping[int, Claim] = {}) -> None:
        """One pass is always made, and leaves out the units that found no place. Only second tries are budgeted.

        `placed` holds whole units that have their claims already.
        """
        for member, claim in placed.items():
            self._take(member, claim)
        for unit in self.members.units:
            if unit[0] in placed:
                continue
            budget.note(len(unit) * self._usual_cost())
            if not self._place(unit, ()) and unit[0] in self._ties:
                self._try_elsewhere(unit, budget)

    def improve(self, claims: dict[int, Claim]) -> None:
        """Start from a whole arrangement, and let each member with preferences move to a host that it likes better."""
        for member, claim in claims.items():
            self._take(member, claim)
        for member in self.members.order:
            _, preferences = self.engine.criteria(self.members.request(member, self.claims))
            if preferences:
                claim = self._give_back(member)
                self._take(member, self._choose(member, ()) or claim)

    def _usual_cost(self) -> float:
        return cost_of_choosing(self.engine.fleet)

    def _place(self, unit: list[int], first_rules: Sequence[Rule]) -> bool:
        for done, member in enumerate(unit):
            claim = self._choose(member, () if done else first_rules)
            if claim is None:
                for placed in unit[:done]:
                    self._give_back(placed)
                return False
            self._take(member, claim)
        return True

    def _try_elsewhere(self, unit: list[int], budget: Budget) -> None:
        """The unit's first member binds the rest, so steer it to where they too have a chance."""
        fleet, first = self.engine.fleet, unit[0]
        scope = min((tie.scope for tie in self._ties[first]), key=SCOPES.index)
        tied = {member for tie in self._ties[first] if tie.scope == scope for member in tie.members}
        domains: list[int] = [] if budget.spent else np.flatnonzero(self._could_hold(sorted(tied), scope)).tolist()
        for _ in range(TRIES):
            budget.charge(cost_of_choosing(fleet) * (len(unit) + 2))
            rule = InDomains(scope, domains)
            claim = None if budget.spent else self._choose(first, [rule])
            if claim is None or self._place(unit, [rule]):
                return
            domains.remove(self._domain_of(claim, scope))

    def _could_hold(self, tied: list[int], scope: str) -> Mask:
        """The domains with a host for each of the members, and enough room in all."""
        fleet, requests = self.engine.fleet, self.members.requests
        domain, count = fleet.domain(scope), fleet.domain_count(scope)
        alike: dict[Hashable, int] = {self.members.likeness(member): member for member in tied}
        needs: Counter[str] = Counter()
        for member in tied:
            needs.update(requests[member].spec.resources)
        possible, useful = np.ones(count, bool), np.zeros(fleet.size, bool)
        for member in alike.values():
            eligible = self.engine.filter(requests[member]).eligible
            possible &= np.bincount(domain[eligible], minlength=count) > 0
            useful |= eligible
        for resource, amount in needs.items():
            possible &= np.bincount(domain[useful], fleet.free(resource)[useful].clip(0), count) >= amount
        return possible

    def _choose(self, member: int, extra: Sequence[Rule]) -> Claim | None:
        engine, members = self.engine, self.members
        request = members.request(member, self.claims)
        rules = list(extra)
        for follower in members.followers.get(member, ()):
            near = members.requests[follower].spec.near
            if near and near.within and follower in self.claims:
                rules.append(InDomains(near.within, [self._domain_of(self.claims[follower], near.within)]))
        rows = engine.evaluate(request, rules).best()
        return engine.claim_on(request, rows[0]) if rows else None

    def _domain_of(self, claim: Claim, scope: str) -> int:
        fleet = self.engine.fleet
        return int(fleet.domain(scope)[fleet.named(claim.host)[0].row])

    def _take(self, member: int, claim: Claim) -> None:
        self.engine.fleet.take(claim)
        self.claims[member] = claim

    def _give_back(self, member: int) -> Claim:
        claim = self.claims.pop(member)
        self.engine.fleet.give_back(claim)
        return claim
