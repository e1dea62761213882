"""One at a time, the first member of a soft-affinity group may settle where the others have no room."""

from collections import Counter

from msgspec.structs import replace

from scheduler.engine.engine import Engine
from scheduler.model import Claim, Request
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.greedy import Greedy
from scheduler.planning.clusters.members import Members


def with_soft_affinity_met(engine: Engine, members: Members, budget: Budget) -> dict[int, Claim]:
    """Claims for the members that find a place when their new soft-affinity groups are taken to be hard ones."""
    sizes = Counter(
        (request.project, terms.name)
        for request in members.requests
        for terms in request.spec.groups
        if terms.policy == "soft-affinity"
    )
    new = {key for key, size in sizes.items() if size > 1 and key not in engine.fleet.groups}
    if not new:
        return {}

    def hardened(request: Request) -> Request:
        groups = [
            replace(terms, policy="affinity") if (request.project, terms.name) in new else terms
            for terms in request.spec.groups
        ]
        return replace(request, spec=replace(request.spec, groups=tuple(groups)))

    with Greedy(engine, Members(engine, [hardened(request) for request in members.requests])) as greedy:
        greedy.place_all(budget)
    return {
        member: replace(claim, groups=members.requests[member].spec.groups) for member, claim in greedy.claims.items()
    }
