"""Showing one run."""

from typing import Annotated

from scheduler.datastore.run import Run
from scheduler.operations.base import Runtime
from scheduler.operations.plans.plan_evacuation import StuckPlacement
from scheduler.operations.runs.base import OnRun, RunSummary, summary_of
from scheduler.operations.runs.holding import awaited_hosts, occupied
from scheduler.schema.types import doc


class RunObject(RunSummary):
    hosts: Annotated[list[str], doc("All that it is to empty.")]
    emptying: Annotated[list[str], doc("The hosts that it holds disabled, and that are not ready.")]
    ready: Annotated[list[str], doc("The hosts that are empty and await their maintenance.")]
    finished: Annotated[list[str], doc("The hosts that have been maintained.")]
    awaited: Annotated[list[str], doc("The finished hosts that are down and hold up the next wave.")]
    stuck: list[StuckPlacement]
    max_hosts: int | None
    max_moves: int | None
    max_parallel: int | None


class ShowRun(OnRun):
    """Show how far a run is, which hosts await their maintenance, and what is stuck."""

    method = "show_run"
    rule = "see_fleet"
    is_read_only = True

    def run(self, runtime: Runtime) -> RunObject:
        run = self.stored_run(runtime.store)
        ready = set(run.ready) - occupied(runtime.store, run.ready)  # An import can say that something runs there.
        return {
            **summary_of(run),
            "hosts": run.hosts,
            "emptying": [name for name in run.held if name not in ready],
            "ready": [name for name in run.ready if name in ready],
            "finished": run.finished,
            "awaited": awaited_hosts(runtime.store, run),
            "stuck": _stuck(run),
            "max_hosts": run.max_hosts,
            "max_moves": run.max_moves,
            "max_parallel": run.max_parallel,
        }


def _stuck(run: Run) -> list[StuckPlacement]:
    stuck = {(one.kind, one.id): (one.host, one.reason) for one in run.stuck}
    for setback in run.setbacks:
        key = setback.kind, setback.id
        if setback.is_final:
            stuck[key] = setback.host, setback.reason
        if setback.may_be_on and (key in stuck or not run.is_active):
            doubt = f"an overdue move may have taken it to {' or '.join(setback.may_be_on)}; see where it runs"
            stuck[key] = setback.host, f"{stuck[key][1]}; {doubt}" if key in stuck else doubt
    return [{"kind": kind, "id": id_, "host": host, "reason": why} for (kind, id_), (host, why) in stuck.items()]
