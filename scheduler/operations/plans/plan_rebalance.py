"""Planning the moves that repair and even out the fleet, or make room for a request."""

from typing import Annotated, TypedDict

from msgspec import field

from scheduler.exception import InvalidRequest
from scheduler.model import MAIN_RESOURCE, Json
from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import MAX_MOVES, PlannedMove
from scheduler.operations.plans.base import PlanningOperation, SpecKind, moves_of
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves import rebalance
from scheduler.planning.moves.plan import Plan
from scheduler.schema.specs import SpecJson
from scheduler.schema.types import Amount, Topic, doc

MAX_LISTED = 100


class PeakLoad(TypedDict):
    before: float
    after: float


class RebalancingResult(TypedDict, total=False):
    fits: Annotated[bool, doc("With `fit`: whether the moves make room for it.")]
    host: Annotated[str | None, doc("With `fit`: where it would then go.")]
    unrepaired: Annotated[list[str], doc("Without `fit`: the breaches that remain.")]
    peak_load: PeakLoad


class RebalancingPlan(RebalancingResult):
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

    def check(self, args: Json) -> None:
        self.max_moves = min(self.max_moves, MAX_MOVES)
        self.fit = None if self.fit_spec is None else self.read_request(self.kind, self.fit_spec, "fit")
        self.topics = [self.topic] if self.topic else list(MAIN_RESOURCE)
        if self.fit and self.repair_only:
            raise InvalidRequest("fit and repair_only ask for different plans; give one of them")

    def run(self, runtime: Runtime) -> RebalancingPlan:
        newcomers = [self.pointed(runtime.store, self.fit)] if self.fit else []
        plan = Plan(*take_snapshot(runtime.store, newcomers=newcomers), search_budget(runtime.conf))
        if newcomers:
            _, complete, row = rebalance.fit(plan, newcomers[0], self.max_moves)
            found: RebalancingResult = {"fits": row is not None, "host": None if row is None else plan.fleet[row].name}
        else:
            _, complete, unrepaired, before, after = rebalance.rebalance(
                plan, self.max_moves, self.topics, self.repair_only
            )
            if len(unrepaired) > MAX_LISTED:
                unrepaired[MAX_LISTED:] = [f"and {len(unrepaired) - MAX_LISTED} more, which the audit lists"]
            found = {"unrepaired": unrepaired, "peak_load": {"before": round(before, 4), "after": round(after, 4)}}
        return {"moves": moves_of(plan, reasons=True), "complete": complete, **found}
