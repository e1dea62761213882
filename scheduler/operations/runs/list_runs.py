"""Listing runs."""

from typing import Annotated, TypedDict

from scheduler.datastore.run import PAUSED, RUNNING, STATES, decode_run
from scheduler.db import runs
from scheduler.operations.base import Runtime
from scheduler.operations.paging import Listing, Marker, Next
from scheduler.operations.runs.base import RunSummary, summary_of
from scheduler.schema.types import doc


class RunPage(TypedDict):
    runs: list[RunSummary]
    next: Next


class ListRuns(Listing):
    """List the runs, oldest first."""

    method = "list_runs"
    get_route = "/v1/runs"

    marker: Marker = 0
    active: Annotated[bool, doc("Only those that are running or paused.")] = False

    def run(self, runtime: Runtime) -> RunPage:
        with runtime.store.database.reading() as connection:
            bodies = runs.page(connection, self.marker, self.limit + 1, (RUNNING, PAUSED) if self.active else STATES)
        found = [summary_of(decode_run(body)) for body in bodies[: self.limit]]
        return {"runs": found, "next": int(found[-1]["id"]) if len(bodies) > self.limit else None}
