"""Starting a run."""

from typing import Annotated, TypedDict

from msgspec import field

from scheduler.datastore import run_store
from scheduler.datastore.run import CONSOLIDATE, DRAIN, MAINTENANCE, PAUSED, REBALANCE, RECOVER, Run
from scheduler.datastore.state_store import StateStore
from scheduler.exception import InvalidRequest
from scheduler.model import Json
from scheduler.operations.base import OnMirror, Operation, Runtime
from scheduler.operations.plans.base import host_states_named
from scheduler.operations.runs.base import Goal
from scheduler.operations.runs.holding import is_fenced
from scheduler.operations.runs.lifecycle import start
from scheduler.schema.types import Amount, HostNames, Positive, Reason, doc, one_of
from scheduler.wording import abridged

_ON_EVERY_HOST = (REBALANCE, CONSOLIDATE)


class RunStarted(TypedDict):
    id: str


class StartRun(Operation):
    """Start a run, which plans and makes the moves that its goal takes."""

    method = "start_run"
    on_mirror = OnMirror.ACTS
    rule = "manage_runs"

    goal: Goal
    hosts: Annotated[HostNames | None, doc("By default all for maintenance, and the fenced ones for recover.")] = None
    max_hosts: Annotated[Positive | None, doc("The most hosts that it empties at once.")] = None
    max_moves: Annotated[Amount | None, doc("The most moves that it makes in all.")] = None
    max_parallel: Annotated[Positive | None, doc("The most moves under way at once.")] = None
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")
    by: Annotated[str, one_of(("allocation", "load")), doc("What a rebalance evens out.")] = "allocation"
    reason: Reason | None = None
    dry_run: Annotated[bool, doc("Only check that it could start.")] = False

    def changes_nothing(self) -> bool:
        return self.dry_run

    def check(self, args: Json) -> None:
        if self.by == "load" and self.goal != REBALANCE:
            raise InvalidRequest("by goes only with the goal rebalance")
        if self.goal in _ON_EVERY_HOST:
            if self.hosts:
                raise InvalidRequest(f"the goal {self.goal} chooses its own hosts; leave hosts out")
        elif self.hosts == [] or (self.goal == DRAIN and not self.hosts):
            raise InvalidRequest(f"hosts names no host; the goal {self.goal} needs at least one")

    def run(self, runtime: Runtime) -> RunStarted:
        store = runtime.store
        others = run_store.active(store)
        run = Run(0, self.goal, self.origin(), store.now, hosts=self._hosts(store, others))
        run.max_hosts, run.max_moves, run.max_parallel = self.max_hosts, self.max_moves, self.max_parallel
        run.cross_cell, run.by = self.cross_cell, self.by
        for other in others:
            if _is_repeat(run, other):
                return {"id": str(other.id)}
        for other in others:
            _check_apart(run, other)
        if self.dry_run:
            return {"id": str(store.metadata.last_run + 1)}
        start(runtime, run)
        return {"id": str(run.id)}

    def _hosts(self, store: StateStore, others: list[Run]) -> list[str]:
        if self.hosts:
            names = list(dict.fromkeys(self.hosts))
            for name in names:
                host_states_named(store.fleet, name)
                if self.goal == RECOVER and not is_fenced(store, name):
                    raise InvalidRequest(f"host {name!r} is not fenced; make sure that it is off, and then fence it")
            return names
        if self.goal == RECOVER:
            taken = {name for other in others if other.goal == RECOVER for name in other.hosts}
            return sorted({host_state.name for host_state in store.fleet if host_state.host.fenced} - taken)
        return sorted({host_state.name for host_state in store.fleet}) if self.goal == MAINTENANCE else []


def _is_repeat(run: Run, other: Run) -> bool:
    """A broker delivers a request again if its worker dies before answering."""
    same_hosts = run.goal in _ON_EVERY_HOST or run.hosts == other.hosts
    return bool(run.origin.request_id) and (run.origin, run.goal) == (other.origin, other.goal) and same_hosts


def _check_apart(run: Run, other: Run) -> None:
    """A recovery never waits for a run of another goal, which in turn leaves its hosts to it."""
    if (run.goal == RECOVER) != (other.goal == RECOVER):
        return
    cure = "resume it, wait for it or cancel it" if other.state == PAUSED else "wait for it or cancel it"
    if run.goal in _ON_EVERY_HOST or other.goal in _ON_EVERY_HOST:
        goal = run.goal if run.goal in _ON_EVERY_HOST else other.goal
        raise InvalidRequest(f"{other} is {other.state}, and the goal {goal} concerns every host; {cure}")
    if shared := sorted({*run.hosts}.intersection(other.unfinished)):
        raise InvalidRequest(f"{other} is {other.state}, and has {abridged(shared)}; {cure}")
