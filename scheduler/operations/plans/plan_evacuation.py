"""Planning the moves that empty some hosts."""

from scheduler.engine.fleet import Fleet
from scheduler.exception import NotFound
from scheduler.model import MAIN_RESOURCE, Json
from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import read_cross_cell
from scheduler.operations.plans.base import PlanningOperation, host_states_named, move_of, read_names
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves.evacuation import evacuate
from scheduler.planning.moves.plan import Plan
from scheduler.schema import fields


class PlanEvacuation(PlanningOperation):
    name = "plan_evacuation"
    arguments = ("hosts", "topic", "allow_cross_cell_move")

    def read(self, args: Json) -> None:
        self.hosts = read_names(args.get("hosts"), "hosts")
        self.topic = fields.choice(args["topic"], "topic", (*MAIN_RESOURCE, "all")) if "topic" in args else None
        self.cross_cell = read_cross_cell(args)

    def run(self, runtime: Runtime) -> Json:
        """Most drains need no bystander, and so no census of the whole fleet."""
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
        for name in self.hosts:
            services = host_states_named(fleet, name)
            wanted = [host_state for host_state in services if host_state.host.topic == (self.topic or "compute")]
            if self.topic == "all" or not (wanted or self.topic):
                wanted = services
            if not wanted:
                raise NotFound(f"host {name!r} is not registered on topic {self.topic}")
            rows += [host_state.row for host_state in wanted]
        return rows
