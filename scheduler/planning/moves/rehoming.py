"""Finds hosts for all who leave some hosts at once, and an order in which they can go there.

A survival check and a recovery both come through here, so a recovery does what the check promised.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from scheduler.engine.engine import Engine
from scheduler.engine.relations import Together
from scheduler.exception import NoValidHost, Undecided
from scheduler.model import SCOPES, Claim, Request
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.first_fit import FirstFit
from scheduler.planning.clusters.greedy import Greedy
from scheduler.planning.clusters.members import Members, connected
from scheduler.planning.clusters.search import search
from scheduler.planning.moves.destination import Migrant, RefusedMove, claims_together

Batch: TypeAlias = dict[int, Migrant]  # Moves that begin at once, by member.


class Homes(NamedTuple):
    claims: dict[int, Claim]  # By member. Those that found no host are left out.
    verdict: bool | None  # Whether all can leave. None when undecided.
    reason: str | None = None


class Rehoming:
    """The fleet must not hold the members' old claims, and ends as it began. Their old hosts must be down."""

    def __init__(
        self, engine: Engine, requests: Sequence[Request], sources: Sequence[Claim], move_groups: bool = True
    ) -> None:
        """`requests` are those of the members' moves."""
        keys = {(claim.kind, claim.id) for claim in sources}
        self.engine = engine
        self.requests = requests
        self.sources = sources
        self.move_groups = move_groups
        self.members = Members(engine, [_unsettled(request, keys) for request in requests])

    def find(self, budget: Budget, quickly: bool = False) -> Homes:
        """Find a host for each. `quickly` tries first fit before the engine's choice; the verdict is the same."""
        members, tries = self.members, {}
        for way in (FirstFit, Greedy) if quickly else (Greedy, FirstFit):
            with way(self.engine, members) as greedy:
                greedy.place_all(budget.part(0.2))
            tries[way] = greedy.claims
            if len(greedy.claims) == len(members) and self._can_be_reached(greedy.claims, budget):
                return Homes(greedy.claims, True)
        start = tries[Greedy]
        try:
            claims = search(self.engine, members, start, budget)
        except NoValidHost as proof:
            return Homes(start, False, str(proof))
        except Undecided:
            missing = members.names(set(range(len(members))) - start.keys())
            return Homes(start, None, f"the search ended without finding hosts for {missing}")
        if self._can_be_reached(claims, budget):
            return Homes(claims, True)
        return Homes(claims, None, "there are hosts for all, but no order was found in which the rules admit each move")

    def route(self, claims: Mapping[int, Claim], budget: Budget) -> list[Batch]:
        """As many of the moves to these claims as the rules admit, in order. Nodes are named only if that helps."""
        route = self._route(claims, budget, pin=False)
        if sum(map(len, route)) < len(claims) and any(claim.numa_nodes for claim in claims.values()):
            return max(route, self._route(claims, budget, pin=True), key=lambda batches: sum(map(len, batches)))
        return route

    def _can_be_reached(self, claims: Mapping[int, Claim], budget: Budget) -> bool:
        """A move takes its own pick of devices, and a plug-in's rule may count what has yet to leave."""
        if self.members.are_modelled and not any(claim.pci for claim in claims.values()):
            return True
        return sum(map(len, self.route(claims, budget))) == len(claims)

    def _route(self, claims: Mapping[int, Claim], budget: Budget, pin: bool) -> list[Batch]:
        fleet, held, route = self.engine.fleet, list(self.sources), []
        waiting = set(claims)

        def migrant(member: int) -> Migrant:
            request, claim = self.requests[member], claims[member]
            if member in self.members.target:
                request = replace(request, near_host=held[self.members.target[member]].host)
            return Migrant(request, held[member], fleet.state_of(claim).row, claim.numa_nodes if pin else ())

        for claim in held:
            fleet.take(claim)
        try:
            count = None
            while waiting and count != len(waiting):
                count = len(waiting)
                for members in self._batches(waiting):
                    budget.note(200 * len(members))
                    batch = {member: migrant(member) for member in members}
                    arrived = claims_together(self.engine, list(batch.values()))
                    if not isinstance(arrived, RefusedMove):
                        route.append(batch)
                        waiting -= batch.keys()
                        for member, claim in zip(members, arrived, strict=True):
                            fleet.give_back(held[member])
                            fleet.take(claim)
                            held[member] = claim
        finally:
            for claim in held:
                fleet.give_back(claim)
        return route

    def _batches(self, waiting: set[int]) -> Iterator[list[int]]:
        """What to try next: each alone, then with its affinity groups, then with all that are near it."""
        members = self.members
        groups = [
            (SCOPES.index(rule.terms.scope), list(group))
            for group in members.relations.values()
            if isinstance(rule := next(iter(group.values())), Together)
        ]
        for unit in members.units:
            yield from ([member] for member in unit if member in waiting)
            if not self.move_groups or len(waiting.intersection(unit)) < 2:
                continue
            own = [(width, group) for width, group in groups if group[0] in unit]
            ties = [
                [group for width, group in own if width <= widest] for widest in sorted({width for width, _ in own})
            ]
            for joins in [*ties, [unit]]:
                for joined in connected(unit, joins):
                    if len(batch := [member for member in joined if member in waiting]) > 1:
                        yield batch


def _unsettled(request: Request, migrants: set[tuple[str, str]]) -> Request:
    """The request without `avoid`, as its old host is down anyway, and without a `near_host` that is also moving."""
    near = request.spec.near
    near_host = None if near and (near.kind, near.id) in migrants else request.near_host
    return replace(request, avoid=frozenset(), near_host=near_host)
