"""Planning the moves that empty hosts, so that they can be switched off."""

from typing import Annotated

from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import MAX_MOVES, PlannedMove
from scheduler.operations.plans.base import PlanningOperation, moves_of
from scheduler.operations.plans.host_loads import WantsHostLoads, WithHostLoads, host_loads
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves.consolidation import consolidate
from scheduler.planning.moves.plan import Plan
from scheduler.schema.types import Amount, doc


class ConsolidationPlan(WithHostLoads):
    moves: list[PlannedMove]
    emptied: Annotated[list[str], doc("Every host that is empty after the moves.")]
    keep_on: Annotated[list[str], doc("Those of them that a pool needs for its spare_hosts. Do not switch them off.")]
    complete: Annotated[bool, doc("False if max_moves kept a host from being emptied.")]


class PlanConsolidation(PlanningOperation):
    """Plan the moves that would empty as many hosts as can be."""

    method = "plan_consolidation"

    max_moves: Amount | None = None
    host_loads: WantsHostLoads = False

    def run(self, runtime: Runtime) -> ConsolidationPlan:
        plan = Plan(*take_snapshot(runtime.store), search_budget(runtime.conf), move_groups=True)
        found = plan_consolidation(plan, self.max_moves)
        if self.host_loads:
            found["host_loads"] = host_loads(plan)
        return found


def plan_consolidation(plan: Plan, max_moves: int | None = None) -> ConsolidationPlan:
    """`plan` holds the whole fleet, and has no steps yet."""
    emptied, keep_on, complete = consolidate(plan, MAX_MOVES if max_moves is None else min(max_moves, MAX_MOVES))
    return {"moves": moves_of(plan), "emptied": emptied, "keep_on": keep_on, "complete": complete}
