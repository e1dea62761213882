"""Finishing a host, and pausing, resuming or cancelling a run. Each can be repeated without harm."""

from scheduler.datastore.run import CANCELLED, RUNNING, Run
from scheduler.exception import InvalidRequest
from scheduler.operations.base import OnMirror, Runtime
from scheduler.operations.runs.base import OnRun
from scheduler.operations.runs.lifecycle import Lifecycle, changing
from scheduler.schema.types import Name, Reason


class _Control(OnRun, kw_only=True):
    reason: Reason | None = None
    dry_run: bool = False

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> None:
        run = self.stored_run(runtime.store)
        if self.is_needed(run) and not self.dry_run:
            with changing(runtime, run) as lifecycle:
                self.apply(lifecycle)

    def is_needed(self, run: Run) -> bool:
        """False if it has been done already. Raises if it cannot be done."""
        if not run.is_active:
            raise InvalidRequest(f"{run} has ended, in the state {run.state}")
        return True

    def apply(self, lifecycle: Lifecycle) -> None:
        raise NotImplementedError


class FinishHost(_Control, kw_only=True):
    """Say that a ready host has been maintained. The run enables it again."""

    method = "finish_host"
    on_mirror = OnMirror.ACTS

    host: Name

    def is_needed(self, run: Run) -> bool:
        if self.host in run.finished:
            return False
        if super().is_needed(run) and self.host not in run.ready:
            state = "is not ready in" if self.host in run.hosts else "is not a host of"
            raise InvalidRequest(f"host {self.host!r} {state} {run}; finish only the hosts that it lists as ready")
        return True

    def apply(self, lifecycle: Lifecycle) -> None:
        lifecycle.finish(self.host)


class PauseRun(_Control):
    """Let a run begin no more moves and hand over no more hosts. The moves under way go on."""

    method = "pause_run"
    on_mirror = OnMirror.LOCAL

    def is_needed(self, run: Run) -> bool:
        return super().is_needed(run) and run.state == RUNNING

    def apply(self, lifecycle: Lifecycle) -> None:
        lifecycle.pause(self.reason or f"paused by {self.caller.actor or 'an operator'}")


class ResumeRun(_Control):
    """Let a paused run go on, or a running one stop waiting for maintained hosts to come back up."""

    method = "resume_run"
    on_mirror = OnMirror.ACTS

    def apply(self, lifecycle: Lifecycle) -> None:
        lifecycle.resume()


class CancelRun(_Control):
    """End a run, and enable the hosts that it disabled. The moves under way go on to their end."""

    method = "cancel_run"
    on_mirror = OnMirror.ACTS

    def is_needed(self, run: Run) -> bool:
        return run.state != CANCELLED and super().is_needed(run)

    def apply(self, lifecycle: Lifecycle) -> None:
        lifecycle.cancel()
