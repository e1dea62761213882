"""Planning the moves that empty some hosts."""

from typing import Annotated, TypedDict

from msgspec import field

from scheduler.engine.fleet import Fleet
from scheduler.exception import NotFound
from scheduler.model import MAIN_RESOURCE
from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import PlannedMove
from scheduler.operations.plans.base import PlanningOperation, host_states_named, move_of
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves.evacuation import evacuate
from scheduler.planning.moves.plan import Plan
from scheduler.schema.types import HostNames, Kind, one_of


class StuckPlacement(TypedDict):
    kind: Kind
    id: str
    host: str
    reason: str


class EvacuationPlan(TypedDict):
    moves: list[PlannedMove]
    stuck: list[StuckPlacement]
    optimal: bool


class PlanEvacuation(PlanningOperation):
    """Plan the moves that would empty some hosts."""

    method = "plan_evacuation"

    hosts: HostNames
    topic: Annotated[str, one_of((*MAIN_RESOURCE, "all"))] | None = None
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")

    def run(self, runtime: Runtime) -> EvacuationPlan:
        """Most drains move nothing off other hosts, so the first try reads only these hosts' placements."""
        for rows_wanted, share in ((self._rows, 0), (None, 1)):
            engine, allocations = take_snapshot(runtime.store, rows_wanted)
            rows = self._rows(engine.fleet)
            topics = {engine.fleet[row].host.topic for row in rows}
            allocations = [allocation for allocation in allocations if allocation.claim.topic in topics]
            plan = Plan(engine, allocations, search_budget(runtime.conf).part(share), self.cross_cell)
            evacuation = evacuate(plan, rows)
            if evacuation.optimal:
                break
        stuck = [(allocations[number].claim, reason) for number, reason in evacuation.stuck.items()]
        closed = set(rows)
        stuck += [
            (claim, f"it is moving here from {allocation.claim.host}; confirm or revert that move first")
            for allocation in allocations
            if (claim := allocation.moving_to)
            and plan.row_of(claim) in closed
            and plan.row_of(allocation.claim) not in closed
        ]
        return {
            "moves": [move_of(step) for step in evacuation.steps],
            "stuck": [{"kind": claim.kind, "id": claim.id, "host": claim.host, "reason": why} for claim, why in stuck],
            "optimal": evacuation.optimal,
        }

    def _rows(self, fleet: Fleet) -> list[int]:
        rows = []
        for name in dict.fromkeys(self.hosts):
            services = host_states_named(fleet, name)
            wanted = [host_state for host_state in services if host_state.host.topic == (self.topic or "compute")]
            if self.topic == "all" or not (wanted or self.topic):
                wanted = services
            if not wanted:
                raise NotFound(f"host {name!r} is not registered on topic {self.topic}")
            rows += [host_state.row for host_state in wanted]
        return rows
