"""Showing each host's measured load."""

from collections import Counter
from typing import Annotated

from scheduler.operations.base import Runtime
from scheduler.operations.loads.coverage import LoadCoverage, read_coverage
from scheduler.operations.plans.base import PlanningOperation
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves.gauge import Gauge, loads
from scheduler.planning.moves.plan import Plan
from scheduler.schema.types import Topic, doc


class HostLoad(LoadCoverage):
    host: str
    allocated: Annotated[float, doc("The share allocated of its fullest resource.")]
    load: Annotated[float | None, doc("The share used of its busiest resource. Null while nothing is measured.")]


class FleetLoad(LoadCoverage):
    hosts: list[HostLoad]
    notes: list[str]


class ShowLoad(PlanningOperation):
    """Show each host's measured load, the busiest first, and whose measurements are stale or missing."""

    method = "show_load"

    topic: Topic = "compute"

    def run(self, runtime: Runtime) -> FleetLoad:
        plan = Plan(*take_snapshot(runtime.store), search_budget(runtime.conf))
        coverage = read_coverage(runtime, plan, [self.topic])
        allocated, measured = (loads(Gauge(plan, self.topic, known).read()) for known in (None, coverage.fresh))
        fresh, stale, missing = (Counter(plan.rows[list(numbers)].tolist()) for numbers in coverage)
        rows = [state.row for state in plan.fleet if state.host.topic == self.topic]
        hosts: list[HostLoad] = [
            {
                "host": plan.fleet[row].name,
                "load": round(measured.item(row), 4) if coverage.fresh else None,
                "allocated": round(allocated.item(row), 4),
                "measured": fresh[row],
                "stale": stale[row],
                "missing": missing[row],
            }
            for row in sorted(rows, key=lambda row: -measured[row])
        ]
        return {"hosts": hosts, **coverage.counts(), "notes": coverage.notes(plan, runtime.conf.planning.load_max_age)}
