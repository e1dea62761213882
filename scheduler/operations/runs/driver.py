"""Takes the steps of all open runs, and does the tasks that they lease to this worker."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias

from scheduler.datastore import run_store
from scheduler.datastore.run import RUNNING
from scheduler.exception import Unavailable
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.runs import planner, watch
from scheduler.operations.runs.lifecycle import changing
from scheduler.operations.runs.planner import PlanTask
from scheduler.operations.runs.show_run import ShowRun
from scheduler.operations.runs.step import FenceTask, RunStep, Task
from scheduler.operations.snapshots import in_transaction

LOG = logging.getLogger(__name__)

# The methods after which a run may be able to go on at once. Whatever else it waits for, a timer notices.
_PROMPTS = frozenset(
    {
        *("confirm_move", "revert_move", "release", "release_cluster", "fence_host", "unfence_host"),
        *("start_run", "finish_host", "resume_run", "cancel_run"),
    }
)

Fence: TypeAlias = Callable[[str], str | None]  # Turns a host off, or says why it could not.
Job: TypeAlias = Callable[[], None]


class RunDriver:
    """Under `serve`, a loop calls `jobs` and sets `wake`. With no loop, whoever calls the manager does the work."""

    def __init__(self, writing: Runtime, reading: Runtime) -> None:
        self.wake: Callable[[], None] | None = None
        self._writing = writing
        self._reading = reading
        self._busy: set[int] = set()  # The runs for which this worker is doing a task.

    @property
    def has_runs(self) -> bool:
        """As of this worker's last transaction, so it costs no query."""
        return bool(self._writing.store.cache.metadata.open_runs or self._reading.store.cache.metadata.open_runs)

    def before(self, operations: Iterable[object]) -> None:
        """With no loop, showing a run first brings it up to date."""
        if not self.wake and ShowRun in map(type, operations):
            self._run_here()

    def after(self, operations: Iterable[object]) -> None:
        if self.has_runs and any(map(_prompts, operations)):
            (self.wake or self._run_here)()

    def _run_here(self) -> None:
        try:
            while jobs := self.jobs():
                for job in jobs:
                    job()
        except Unavailable as error:  # The caller's own request has been committed, and must get its answer.
            LOG.warning("Runs will go on later: %s", error)

    def jobs(self, fence: Fence | None = None) -> list[Job]:
        """Take a step of each open run. The jobs may take long; call this again after each."""
        store = self._reading.store
        with store.transaction():
            ids = store.metadata.open_runs
        tasks = [self._step(id_, fence is not None) for id_ in ids]
        self._busy.update(task.run.id for task in tasks if task)
        return [partial(self._do, task, fence) for task in tasks if task]

    def watch_hosts(self) -> None:
        """Start the recovery of hosts that have been silent for long."""
        with self._reading.store.transaction():
            has_work = bool(watch.unattended(self._reading))
        if has_work:
            in_transaction(self._writing.store, partial(watch.start_recovery, self._writing))

    def _step(self, id_: int, can_fence: bool) -> Task | None:
        def step() -> Task | None:
            run = run_store.get(self._writing.store, id_)
            if run is None or not run.is_open:
                return None
            with changing(self._writing, run) as lifecycle:
                is_free = id_ not in self._busy
                return RunStep(self._writing, lifecycle).advance(is_free, is_free and can_fence)

        try:
            return in_transaction(self._writing.store, step)
        except Unavailable:
            raise
        except Exception as error:
            self._pause_after(id_, error)
            return None

    def _do(self, task: Task, fence: Fence | None) -> None:
        try:
            if isinstance(task, PlanTask):
                self._plan(task)
            elif fence:
                self._fence(task, fence)
        except Unavailable:
            raise
        except Exception as error:
            self._pause_after(task.run.id, error)
        finally:
            self._busy.discard(task.run.id)

    def _plan(self, task: PlanTask) -> None:
        proposal = planner.plan(self._reading, task)

        def adopt() -> None:
            run = run_store.get(self._writing.store, task.run.id)
            if run and run.task == task.run.task and run.lease_until is not None:
                with changing(self._writing, run) as lifecycle:
                    RunStep(self._writing, lifecycle).adopt(task, proposal)

        in_transaction(self._writing.store, adopt)

    def _fence(self, task: FenceTask, fence: Fence) -> None:
        failure = fence(task.host)

        def note() -> None:
            if run := run_store.get(self._writing.store, task.run.id):
                with changing(self._writing, run) as lifecycle:
                    RunStep(self._writing, lifecycle).fenced(task, failure)

        in_transaction(self._writing.store, note)

    def _pause_after(self, id_: int, error: Exception) -> None:
        """A plug-in's fault must cost only its own run, and must be seen."""

        def pause() -> None:
            run = run_store.get(self._writing.store, id_)
            if run and run.state == RUNNING:
                LOG.error("Unexpected error in %s", run, exc_info=error)
                run.lease_until = run.lease_until and 0.0
                with changing(self._writing, run) as lifecycle:
                    lifecycle.act_as_run()
                    lifecycle.pause(f"it met an unexpected {type(error).__name__}: {error}")

        in_transaction(self._writing.store, pause)


def _prompts(operation: object) -> bool:
    return isinstance(operation, Operation) and operation.method in _PROMPTS and not operation.changes_nothing()
