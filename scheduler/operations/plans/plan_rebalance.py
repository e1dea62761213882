"""Planning the moves that repair and even out the fleet, or make room for a request."""

from collections.abc import Collection
from typing import Annotated, TypedDict

from msgspec import field

from scheduler.exception import InvalidRequest
from scheduler.model import MAIN_RESOURCE, Json, Request
from scheduler.operations.base import Runtime
from scheduler.operations.loads.coverage import LoadCoverage, read_coverage
from scheduler.operations.moves.base import MAX_MOVES, PlannedMove
from scheduler.operations.plans.base import MoveGroups, PlanningOperation, SpecKind, moves_of
from scheduler.operations.plans.host_loads import WantsHostLoads, WithHostLoads, host_loads
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves import rebalance
from scheduler.planning.moves.plan import Plan
from scheduler.schema.specs import SpecJson
from scheduler.schema.types import Amount, Topic, doc, one_of

MAX_LISTED = 100


class PeakLoad(TypedDict):
    before: float
    after: float


class RebalancingResult(TypedDict, total=False):
    fits: Annotated[bool, doc("With `fit`: whether the moves make room for it.")]
    host: Annotated[str | None, doc("With `fit`: where it would then go.")]
    unrepaired: Annotated[list[str], doc("Without `fit`: the breaches that remain.")]
    peak_load: PeakLoad
    notes: Annotated[list[str], doc("Without `fit`: what held the plan back, such as load that is stale or missing.")]
    load: Annotated[LoadCoverage, doc("By load: how many placements had a recent measurement.")]


class RebalancingPlan(RebalancingResult, WithHostLoads):
    moves: list[PlannedMove]
    complete: bool


class PlanRebalance(PlanningOperation):
    """Plan the moves that would repair and even out the fleet, or make room for `fit`."""

    method = "plan_rebalance"

    max_moves: Amount
    kind: SpecKind = None
    fit_spec: SpecJson | None = field(default=None, name="fit")
    topic: Topic | None = None
    repair_only: bool = False
    by: Annotated[str, one_of(("allocation", "load")), doc("What to even out.")] = "allocation"
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")
    move_groups: MoveGroups = False
    host_loads: WantsHostLoads = False

    def check(self, args: Json) -> None:
        self.max_moves = min(self.max_moves, MAX_MOVES)
        self.fit = None if self.fit_spec is None else self.read_request(self.kind, self.fit_spec, "fit")
        self.topics = [self.topic] if self.topic else list(MAIN_RESOURCE)
        if self.fit and self.repair_only:
            raise InvalidRequest("fit and repair_only ask for different plans; give one of them")
        if self.by == "load" and (self.fit or self.repair_only):
            raise InvalidRequest(
                f"by load does not go with {'fit' if self.fit else 'repair_only'}, which evens nothing out"
            )

    def run(self, runtime: Runtime) -> RebalancingPlan:
        newcomers = [self.pointed(runtime.store, self.fit)] if self.fit else []
        snapshot = take_snapshot(runtime.store, newcomers=newcomers)
        plan = Plan(*snapshot, search_budget(runtime.conf), self.cross_cell, self.move_groups)
        if newcomers:
            found = self._make_room(plan, newcomers[0])
        else:
            found = plan_rebalance(runtime, plan, self.max_moves, self.topics, self.repair_only, self.by)
        if self.host_loads:
            found["host_loads"] = host_loads(plan)
        return found

    def _make_room(self, plan: Plan, newcomer: Request) -> RebalancingPlan:
        _, complete, row = rebalance.fit(plan, newcomer, self.max_moves)
        host = None if row is None else plan.fleet[row].name
        return {"moves": moves_of(plan, reasons=True), "complete": complete, "fits": row is not None, "host": host}


def plan_rebalance(
    runtime: Runtime,
    plan: Plan,
    max_moves: int,
    topics: Collection[str] = tuple(MAIN_RESOURCE),
    repair_only: bool = False,
    by: str = "allocation",
) -> RebalancingPlan:
    """`plan` holds the whole fleet, and has no steps yet."""
    coverage = read_coverage(runtime, plan, topics) if by == "load" else None
    found = rebalance.rebalance(plan, max_moves, topics, repair_only, coverage.fresh if coverage else None)
    result: RebalancingPlan = {
        "moves": moves_of(plan, reasons=True),
        "complete": found.complete,
        "unrepaired": _cut(found.unrepaired, "more, which the audit lists"),
        "peak_load": {"before": round(found.peak_before, 4), "after": round(found.peak_after, 4)},
        "notes": _cut(found.notes, "more such groups"),
    }
    if coverage:
        result["load"] = coverage.counts()
        result["notes"] += coverage.notes(plan, runtime.conf.planning.load_max_age)
    return result


def _cut(lines: list[str], rest: str) -> list[str]:
    return lines if len(lines) <= MAX_LISTED else [*lines[:MAX_LISTED], f"and {len(lines) - MAX_LISTED} {rest}"]
