"""What the methods on runs share."""

from typing import Annotated, TypeAlias, TypedDict

from scheduler.datastore import run_store
from scheduler.datastore.run import GOALS, STATES, Run
from scheduler.datastore.state_store import StateStore
from scheduler.exception import NotFound
from scheduler.operations.base import Operation
from scheduler.schema.types import Count, Id, Time, doc, one_of

Goal: TypeAlias = Annotated[str, one_of(GOALS)]
State: TypeAlias = Annotated[str, one_of(STATES)]

_MAX_DIGITS = 18


class MoveCounts(TypedDict):
    confirmed: Count
    failed: Annotated[Count, doc("Reverted, or given up as overdue.")]
    under_way: Count
    waiting: Annotated[Count, doc("Planned, and not yet begun. A maintenance plans one wave at a time.")]


class RunSummary(TypedDict):
    id: str
    goal: Goal
    state: State
    reason: Annotated[str, doc("Why it is paused, waits or has failed. Otherwise empty.")]
    actor: Annotated[str, doc("Who started it.")]
    started_at: Time
    changed_at: Time
    moves: MoveCounts


class OnRun(Operation):
    rule = "manage_runs"

    id: Id

    def stored_run(self, store: StateStore) -> Run:
        is_number = self.id.isascii() and self.id.isdecimal() and len(self.id) <= _MAX_DIGITS
        run = run_store.get(store, int(self.id)) if is_number else None
        if run is None:
            raise NotFound(f"run {self.id!r} is unknown")
        return run


def summary_of(run: Run) -> RunSummary:
    return {
        "id": str(run.id),
        "goal": run.goal,
        "state": run.state,
        "reason": run.reason,
        "actor": run.origin.actor,
        "started_at": run.started_at,
        "changed_at": run.changed_at,
        "moves": {
            "confirmed": run.confirmed,
            "failed": run.failed,
            "under_way": len(run.under_way),
            "waiting": len(run.pending),
        },
    }
