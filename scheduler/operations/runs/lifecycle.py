"""A run's changes of state, from its start to its end, and the hosts that it holds meanwhile."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore import run_store
from scheduler.datastore.record import to_text
from scheduler.datastore.run import CANCELLED, CONSOLIDATE, DONE, DRAIN, FAILED, PAUSED, RUNNING, Run
from scheduler.operations.base import Runtime
from scheduler.operations.runs import holding
from scheduler.operations.runs.mover import Mover
from scheduler.operations.runs.obstacles import Obstacles
from scheduler.wording import abridged


@contextlib.contextmanager
def changing(runtime: Runtime, run: Run) -> Iterator["Lifecycle"]:
    """Work on a run that was read in this transaction, and save it if it has changed."""
    before = to_text(run)
    with runtime.store.records.all_or_nothing():
        yield Lifecycle(runtime, run)
    if to_text(run) != before:
        run_store.save(runtime.store, run)


def start(runtime: Runtime, run: Run, paused_because: str = "") -> None:
    """Give a new run its id, and store it."""
    store = runtime.store
    run.id = run_store.next_id(store)
    lifecycle = Lifecycle(runtime, run)
    store.events.origin = run.origin
    settings = {name: getattr(run, name) for name in ("goal", "max_hosts", "max_moves", "max_parallel")}
    store.events.record("started", "run", str(run.id), new=settings)
    lifecycle.act_as_run()
    if run.goal == DRAIN:
        lifecycle.hold(run.hosts)
    if paused_because:
        lifecycle.pause(paused_because)
    run_store.save(store, run)


class Lifecycle:
    """Each change is recorded in the history."""

    def __init__(self, runtime: Runtime, run: Run) -> None:
        self.run = run
        self.mover = Mover(runtime.store, run)
        self.obstacles = Obstacles(runtime, run)
        self._store = runtime.store

    def act_as_run(self) -> None:
        """From here on, the history gives the run as the reason for changes, and whoever started it as the actor."""
        origin = self.run.origin
        reason = f"{self.run}: {origin.reason}" if origin.reason else str(self.run)
        self._store.events.origin = replace(origin, reason=reason, sees_fleet=True)

    def hold(self, names: list[str]) -> None:
        self.run.held += names
        holding.hold(self._store, self.mover, self.run)

    def release(self, names: list[str], enable: bool = True) -> None:
        holding.release(self._store, self.mover, self.run, names, enable)

    def finish(self, name: str) -> None:
        with self._store.events.because(str(self.run)):
            self.record("finished", name)
            self.release([name])
        self.run.finished.append(name)

    def pause(self, reason: str) -> None:
        self.run.state, self.run.reason = PAUSED, reason[: limits.REASON_LENGTH]
        self.record(PAUSED, note="" if reason == self._store.events.origin.reason else reason)

    def resume(self) -> None:
        run = self.run
        if run.state == RUNNING:
            if not holding.awaited_hosts(self._store, run):
                return
            run.returning = []
        run.state, run.reason, run.planned_for = RUNNING, "", ""
        self.record("resumed")

    def cancel(self) -> None:
        """Moves under way go on: to revert one would free the room of a guest that may be about to arrive."""
        run = self.run
        run.pending = [move for move in run.pending if move.rejoins]
        run.state, run.reason, run.stuck = CANCELLED, "", []
        self.record(CANCELLED)
        with self._store.events.because(f"{run} was cancelled"):
            self.release(run.held)

    def conclude(self, left: list[str]) -> None:
        if left:
            self.give_up(f"{abridged(left)} could not be emptied")
        elif final := [setback.id for setback in self.run.setbacks if setback.is_final]:
            self.give_up(f"{abridged(final)} could not be moved")
        elif not self.run.under_way:
            self.end(DONE)

    def give_up(self, reason: str) -> None:
        if not self.run.under_way:
            self.run.pending = []
            self._store.count("failed_runs")
            self.end(FAILED, reason)

    def end(self, state: str, reason: str = "") -> None:
        """Drained hosts stay disabled, and so do those that a consolidation has emptied."""
        run = self.run
        run.state, run.reason = state, reason
        if state == DONE:
            run.stuck = []
        self.record(state, note=reason)
        if run.goal != DRAIN:
            self.release(self.obstacles.not_clear(run.held) if run.goal == CONSOLIDATE else run.held)
        self.release(run.held, enable=False)

    def record(self, action: str, host: str | None = None, note: str = "") -> None:
        with self._store.events.because(note):
            self._store.events.record(action, "run", str(self.run.id), host=host)
