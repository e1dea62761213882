"""Planning the waves in which some hosts are emptied in turn."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from msgspec import field

from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import PlannedMove
from scheduler.operations.plans.base import PlanningOperation, host_states_named, moves_of
from scheduler.operations.plans.host_loads import WantsHostLoads, WithHostLoads, host_loads_by_stage
from scheduler.operations.plans.plan_evacuation import StuckPlacement
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves.maintenance import plan_waves
from scheduler.planning.moves.plan import Plan
from scheduler.schema.types import HostNames, Positive, doc


class MaintenanceWave(WithHostLoads):
    hosts: list[str]
    moves: list[PlannedMove]


class MaintenancePlan(TypedDict):
    waves: list[MaintenanceWave]
    stuck: list[StuckPlacement]
    left_out: Annotated[list[str], doc("The hosts that cannot be emptied, and so are in no wave.")]
    complete: Annotated[bool, doc("False if the effort ran out before it was proven that they cannot.")]


class PlanMaintenance(PlanningOperation):
    """Plan the waves in which each of some hosts would be emptied once."""

    method = "plan_maintenance"

    hosts: HostNames
    max_hosts: Annotated[Positive | None, doc("The most hosts in one wave.")] = None
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")
    host_loads: WantsHostLoads = False

    def run(self, runtime: Runtime) -> MaintenancePlan:
        plan = Plan(*take_snapshot(runtime.store), search_budget(runtime.conf), self.cross_cell, move_groups=True)
        found = plan_maintenance(plan, self.hosts, self.max_hosts)
        if self.host_loads:
            stages = host_loads_by_stage(plan, [len(wave["moves"]) for wave in found["waves"]])
            for wave, loads in zip(found["waves"], stages, strict=True):
                wave["host_loads"] = loads
        return found


def plan_maintenance(
    plan: Plan, hosts: Sequence[str], max_hosts: int | None = None, max_waves: int | None = None
) -> MaintenancePlan:
    """`plan` holds the whole fleet, and has no steps yet. Every host that is not listed counts as done.

    `max_waves=1` plans only the next wave, which is cheaper. A host that cannot be emptied may then not yet be in
    `left_out`, but all are once there is no wave.
    """
    rows = {name: [state.row for state in host_states_named(plan.fleet, name)] for name in hosts}
    found = plan_waves(plan, rows, max_hosts, max_waves)
    waves: list[MaintenanceWave] = []
    for wave in found.waves:
        mark = len(plan.steps)
        plan.redo(wave.steps)
        waves.append({"hosts": wave.hosts, "moves": moves_of(plan, mark, keep_nodes=True)})
    stuck: list[StuckPlacement] = [
        {"kind": plan.claims[number].kind, "id": plan.claims[number].id, "host": host, "reason": reason}
        for number, host, reason in found.stuck
    ]
    return {"waves": waves, "stuck": stuck, "left_out": found.pinned + found.given_up, "complete": found.complete}
