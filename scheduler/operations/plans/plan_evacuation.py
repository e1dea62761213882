"""Planning the moves that empty some hosts, or that recover from their failure."""

import functools
from collections.abc import Sequence
from typing import Annotated, TypedDict, cast

from msgspec import field

from scheduler.engine.fleet import Fleet
from scheduler.exception import NotFound
from scheduler.model import MAIN_RESOURCE
from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import PlannedMove
from scheduler.operations.plans.aftermath import Aftermath, aftermath
from scheduler.operations.plans.base import MoveGroups, PlanningOperation, host_states_named, moves_of
from scheduler.operations.plans.host_loads import WantsHostLoads, WithHostLoads, host_loads
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves.evacuation import evacuate, evacuate_if_easy
from scheduler.planning.moves.plan import Plan
from scheduler.schema.types import Count, HostNames, Kind, Topic, doc, one_of


class StuckPlacement(TypedDict):
    kind: Kind
    id: str
    host: str
    reason: str


class EvacuationPlan(TypedDict):
    moves: list[PlannedMove]
    stuck: list[StuckPlacement]
    optimal: bool


class Remainder(TypedDict):
    host: str
    topic: Topic
    used: dict[str, Count]


class DrainPlan(EvacuationPlan, WithHostLoads):
    topics: Annotated[list[Topic], doc("The topics that the plan covers.")]
    remaining: Annotated[list[Remainder], doc("What the hosts hold on other topics, which stays.")]
    afterwards: Aftermath


class PlanEvacuation(PlanningOperation):
    """Plan the moves that would empty some hosts."""

    method = "plan_evacuation"

    hosts: HostNames
    topic: Annotated[str, one_of((*MAIN_RESOURCE, "all"))] | None = None
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")
    move_groups: MoveGroups = False
    host_loads: WantsHostLoads = False

    def run(self, runtime: Runtime) -> DrainPlan:
        found, plan, closed = _plan(runtime, self.hosts, self.topic, self.cross_cell, self.move_groups)
        remaining: list[Remainder] = [
            {"host": name, "topic": host_state.host.topic, "used": used}
            for name in dict.fromkeys(self.hosts)
            for host_state in plan.fleet.named(name)
            if host_state.row not in closed
            if (used := {key: amount for key, amount in host_state.used.items() if isinstance(key, str)})
        ]
        topics = sorted({plan.fleet[row].host.topic for row in closed})
        afterwards = aftermath(runtime, plan, closed)
        drain = cast(DrainPlan, {**found, "topics": topics, "remaining": remaining, "afterwards": afterwards})
        if self.host_loads:
            drain["host_loads"] = host_loads(plan)
        return drain


def plan_evacuation(
    runtime: Runtime,
    hosts: Sequence[str],
    topic: str | None = None,
    cross_cell: bool = False,
    move_groups: bool = False,
) -> EvacuationPlan:
    """It opens its own transactions."""
    return _plan(runtime, hosts, topic, cross_cell, move_groups)[0]


def _plan(
    runtime: Runtime, hosts: Sequence[str], topic: str | None, cross_cell: bool, move_groups: bool
) -> tuple[EvacuationPlan, Plan, set[int]]:
    """Most drains move no bystander, so the first try reads only these hosts' placements."""
    rows_of_hosts = functools.partial(_rows, hosts, topic)
    for rows_wanted, share in ((rows_of_hosts, 0), (None, 1)):
        engine, allocations = take_snapshot(runtime.store, rows_wanted)
        rows = rows_of_hosts(engine.fleet)
        topics = {engine.fleet[row].host.topic for row in rows}
        allocations = [allocation for allocation in allocations if allocation.claim.topic in topics]
        plan = Plan(engine, allocations, search_budget(runtime.conf).part(share), cross_cell, move_groups)
        if evacuation := evacuate(plan, rows) if share else evacuate_if_easy(plan, rows):
            break
    assert evacuation
    stuck = [(allocations[number].claim, reason) for number, reason in evacuation.stuck.items()]
    closed = set(rows)
    stuck += [
        (claim, f"it is moving here from {allocation.claim.host}; confirm or revert that move first")
        for allocation in allocations
        if (claim := allocation.moving_to)
        and plan.row_of(claim) in closed
        and plan.row_of(allocation.claim) not in closed
    ]
    found: EvacuationPlan = {
        "moves": moves_of(plan),
        "stuck": [{"kind": claim.kind, "id": claim.id, "host": claim.host, "reason": why} for claim, why in stuck],
        "optimal": evacuation.optimal,
    }
    return found, plan, closed


def _rows(hosts: Sequence[str], topic: str | None, fleet: Fleet) -> list[int]:
    rows = []
    for name in dict.fromkeys(hosts):
        host_states = host_states_named(fleet, name)
        wanted = [host_state for host_state in host_states if host_state.host.topic == (topic or "compute")]
        if topic == "all" or not (wanted or topic):
            wanted = host_states
        if not wanted:
            raise NotFound(f"host {name!r} is not registered on topic {topic}")
        rows += [host_state.row for host_state in wanted]
    return rows
