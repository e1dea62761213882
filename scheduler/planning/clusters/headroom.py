"""Arranging a cluster in a pool that keeps spare hosts, which no search models."""

from scheduler.engine.engine import Engine
from scheduler.exception import NoValidHost, Undecided
from scheduler.model import Claim
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.members import Members
from scheduler.planning.clusters.search import arrange

MAX_EFFORT = 0.2  # For ruling out, one by one, arrangements that would use the room.


def arrange_keeping_headroom(engine: Engine, members: Members, budget: Budget) -> list[Claim]:
    """As `arrange`. The room must be proven, so the cluster is refused if only arrangements that use it are found."""
    fleet = engine.fleet
    if not fleet.instances:
        return arrange(engine, members, budget)
    try:
        return arrange(engine, members, budget.part(0.5, most=MAX_EFFORT))
    except Undecided:
        unbound = engine.on(fleet.copy(), engine.policies)
        unbound.fleet.instances = None
        claims = arrange(unbound, Members(unbound, members.requests), budget)
    if members.replay(engine, dict(enumerate(claims))):
        raise NoValidHost("its members fit, but no arrangement was found that keeps the headroom of spare_hosts")
    return claims
