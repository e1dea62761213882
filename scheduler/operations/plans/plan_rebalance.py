"""Planning the moves that repair and even out the fleet, or make room for a request."""

from scheduler.exception import InvalidRequest
from scheduler.model import MAIN_RESOURCE, Json
from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import MAX_MOVES
from scheduler.operations.plans.base import PlanningOperation, move_of
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves import rebalance
from scheduler.planning.moves.plan import Plan
from scheduler.schema import fields

MAX_LISTED = 100


class PlanRebalance(PlanningOperation):
    name = "plan_rebalance"
    arguments = ("max_moves", "fit", "kind", "topic", "repair_only")

    def read(self, args: Json) -> None:
        self.max_moves = min(fields.amount(args.get("max_moves"), "max_moves"), MAX_MOVES)
        self.fit = self.read_request(args, "fit") if "fit" in args else None
        self.topics = [fields.choice(args["topic"], "topic", MAIN_RESOURCE)] if "topic" in args else list(MAIN_RESOURCE)
        self.repair_only = fields.flag(args.get("repair_only", False), "repair_only")
        if self.fit and self.repair_only:
            raise InvalidRequest("fit and repair_only ask for different plans; give one of them")

    def run(self, runtime: Runtime) -> Json:
        newcomers = [self.pointed(runtime.store, self.fit)] if self.fit else []
        plan = Plan(*take_snapshot(runtime.store, newcomers=newcomers), search_budget(runtime.conf))
        if newcomers:
            steps, complete, row = rebalance.fit(plan, newcomers[0], self.max_moves)
            found: Json = {"fits": row is not None, "host": None if row is None else plan.fleet[row].name}
        else:
            steps, complete, unrepaired, before, after = rebalance.rebalance(
                plan, self.max_moves, self.topics, self.repair_only
            )
            if len(unrepaired) > MAX_LISTED:
                unrepaired[MAX_LISTED:] = [f"and {len(unrepaired) - MAX_LISTED} more, which the audit lists"]
            found = {"unrepaired": unrepaired, "peak_load": {"before": round(before, 4), "after": round(after, 4)}}
        return {"moves": [move_of(step) | {"reason": step.reason} for step in steps], "complete": complete, **found}
