"""The state machine of a run.

A step is one short transaction under the fleet's lock. It reads the run, compares it with the fleet, does all that is
due and saves the run, so two workers cannot do the same thing twice, and a worker's death leaves nothing half done.
What takes long, a plan or a fence command, is a task. A step leases it to its worker, which does it outside any
transaction and hands the result to a later step.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore import cloud_orders, run_store
from scheduler.datastore.record import decode_record, to_text
from scheduler.datastore.run import (
    CANCELLED,
    CONSOLIDATE,
    DONE,
    DRAIN,
    FAILED,
    MAINTENANCE,
    PAUSED,
    REBALANCE,
    RECOVER,
    RUNNING,
    Run,
    RunMove,
)
from scheduler.db import placements
from scheduler.operations.base import Runtime
from scheduler.operations.runs import holding
from scheduler.operations.runs.holding import is_fenced, is_silent, occupied
from scheduler.operations.runs.mover import Mover
from scheduler.operations.runs.moves import RunMoves
from scheduler.operations.runs.planner import PlanTask, Proposal

# After this, another worker may plan too. That wastes only work, as the first result is the one that counts.
PLAN_LEASE_SECONDS = 15
FENCE_MARGIN_SECONDS = 15
_MAX_NAMED = 5


class FenceTask(Struct, frozen=True):
    run: Run
    host: str


Task: TypeAlias = PlanTask | FenceTask


@contextlib.contextmanager
def changing(runtime: Runtime, run: Run) -> Iterator["RunStep"]:
    """Work on a run that was read in this transaction, and save it if it has changed."""
    before = to_text(run)
    with runtime.store.records.all_or_nothing():
        yield RunStep(runtime, run)
    if to_text(run) != before:
        run_store.save(runtime.store, run)


def start(runtime: Runtime, run: Run, paused_because: str = "") -> None:
    """Give a new run its id, and store it."""
    store = runtime.store
    run.id = run_store.next_id(store)
    step = RunStep(runtime, run)
    store.events.origin = run.origin
    settings = {name: getattr(run, name) for name in ("goal", "max_hosts", "max_moves", "max_parallel")}
    store.events.record("started", "run", str(run.id), new=settings)
    step.act_as_run()
    if run.goal == DRAIN:
        step.hold(run.hosts)
    if paused_because:
        step.pause(paused_because)
    run_store.save(store, run)


class RunStep:
    def __init__(self, runtime: Runtime, run: Run) -> None:
        self.run = run
        self._conf = runtime.conf
        self._store = runtime.store
        self._mover = Mover(runtime.store, run)

    def act_as_run(self) -> None:
        """From here on, the history gives the run as the reason for changes, and whoever started it as the actor."""
        origin = self.run.origin
        reason = f"{self.run}: {origin.reason}" if origin.reason else str(self.run)
        self._store.events.origin = replace(origin, reason=reason, sees_fleet=True)

    def advance(self, can_plan: bool, can_fence: bool) -> Task | None:
        """Do all that is due, and return the task that this worker must now do, if any."""
        run = self.run
        self.act_as_run()
        moves = RunMoves(self._conf, self._store, self._mover, run)
        moves.follow()
        if run.is_active:
            self._review_hosts(moves)
        moves.begin()
        if not run.is_active:
            return None
        if run.goal == RECOVER and not (run.hosts or run.under_way or run.pending):
            self._end(DONE, "none of its hosts is down")
        if run.state != RUNNING:
            return None
        run.reason = ""
        if run.goal == MAINTENANCE:
            self._hand_over()
        if run.to_fence:
            run.reason = f"fencing {run.to_fence[0]}"
            seconds = self._conf.recovery.fence_timeout + FENCE_MARGIN_SECONDS
            return FenceTask(run, run.to_fence[0]) if can_fence and self._lease(seconds) else None
        if late := moves.overdue_restarts:
            run.reason = (
                f"the restart of {late[0].kind} {late[0].id} on {late[0].dest} is overdue; see whether it runs there, "
                "and confirm or revert that move, or fence that host"
            )
        hosts = self._what_to_plan()
        if hosts is not None and can_plan and self._lease(PLAN_LEASE_SECONDS):
            return PlanTask(run, hosts, is_new_wave=run.goal == MAINTENANCE and not run.held)
        return None

    # What callers and tasks ask for

    def hold(self, names: list[str]) -> None:
        self.run.held += names
        holding.hold(self._store, self._mover, self.run)

    def adopt(self, task: PlanTask, proposal: Proposal) -> None:
        """Take a plan. Each of its moves is checked again when it begins."""
        run = self.run
        self.act_as_run()
        if run.state != RUNNING:  # The fleet will have changed by the time that it goes on.
            run.lease_until = 0.0
            return
        run.lease_until, run.stuck = None, proposal.stuck
        hosts = [name for name in proposal.hosts if self._store.fleet.named(name)]
        self.hold(hosts)
        if task.is_new_wave:
            run.returning = [name for name in hosts if not is_silent(self._store, name)]
        elif run.goal == CONSOLIDATE:
            run.hosts += hosts
        first, groups = run.planned, dict[int, int]()
        for number, move in enumerate(proposal.moves, first):
            together = groups.setdefault(move["together"], number) if "together" in move else None
            after = tuple(first + position for position in move["after"])
            ends = move["kind"], move["id"], move["source"], move["dest"]
            run.pending.append(
                RunMove(number, *ends, after, together, move.get("numa_nodes", []), move.get("reason", ""))
            )
        run.planned += len(proposal.moves)

    def fenced(self, task: FenceTask, failure: str | None) -> None:
        run = self.run
        self.act_as_run()
        run.lease_until = None
        if failure is None and self._store.fleet.named(task.host):
            self._mover.mark_fenced(task.host)
        elif failure and run.is_active:
            self.pause(f"the fence command failed for {task.host}: {failure}")

    def finish(self, name: str) -> None:
        with self._store.events.because(str(self.run)):
            self._record("finished", name)
            self._release([name])
        self.run.finished.append(name)

    def pause(self, reason: str) -> None:
        self.run.state, self.run.reason = PAUSED, reason[: limits.REASON_LENGTH]
        self._record(PAUSED, note="" if reason == self._store.events.origin.reason else reason)

    def resume(self) -> None:
        run = self.run
        if run.state == RUNNING:
            if run.held or not any(is_silent(self._store, name) for name in run.returning):
                return
            run.returning = []
        run.state, run.reason, run.planned_for = RUNNING, "", ""
        self._record("resumed")

    def cancel(self) -> None:
        """Moves under way go on: to revert one would free the room of a guest that may be about to arrive."""
        run = self.run
        run.pending = [move for move in run.pending if move.rejoins]
        run.state, run.reason, run.stuck = CANCELLED, "", []
        self._record(CANCELLED)
        with self._store.events.because(f"{run} was cancelled"):
            self._release(run.held)

    # Hosts

    def _release(self, names: list[str], enable: bool = True) -> None:
        holding.release(self._store, self._mover, self.run, names, enable)

    def _review_hosts(self, moves: RunMoves) -> None:
        """Hosts can be removed, registered anew, fenced and unfenced at any time."""
        run, store = self.run, self._store
        self._release([name for name in run.held if not store.fleet.named(name)])
        self.hold([])
        if run.goal == RECOVER:
            run.to_fence = [name for name in run.to_fence if is_silent(store, name) or self._is_being_fenced(name)]
            to_fence = set(run.to_fence)
            hosts = [name for name in run.hosts if name in to_fence or is_fenced(store, name)]
            if hosts != run.hosts:
                moves.drop_plan()
                run.hosts, run.task = hosts, run.task + 1  # A plan that is being made is out of date too.
        else:
            run.hosts = [name for name in run.hosts if store.fleet.named(name)]

    def _is_being_fenced(self, name: str) -> bool:
        """A heartbeat cannot stop a fence command that has started."""
        return name == self.run.to_fence[0] and self._store.now < (self.run.lease_until or 0)

    def _hand_over(self) -> None:
        run = self.run
        involved = {host for move in (*run.pending, *run.under_way) for host in (move.source, move.dest)}
        involved.update(run.ready)
        candidates = [name for name in run.held if name not in involved]
        not_clear = set(self._not_clear(candidates))
        for name in candidates:
            if name not in not_clear:
                run.ready.append(name)
                self._record("ready", name)

    def _not_clear(self, names: list[str]) -> list[str]:
        """Those that are not certainly empty. A recovery looks only at instances, as nothing else restarts."""
        found = occupied(self._store, names, "compute" if self.run.goal == RECOVER else None) | self._doubted()
        found |= cloud_orders.unconfirmed(self._store)
        return [name for name in names if name in found]

    def _doubted(self) -> set[str]:
        """The hosts where an overdue move may have left a guest, until that guest has been moved or released."""
        store = self._store
        return {name for setback in self.run.setbacks for name in setback.may_be_on if not is_fenced(store, name)}

    # What comes next

    def _what_to_plan(self) -> list[str] | None:
        """The hosts that the next plan must empty, or None if the run is busy, must wait or has ended."""
        run = self.run
        wants_plan = run.must_plan or run.lease_until is not None
        if run.pending and not (run.under_way or run.ready):
            self._give_up(f"it has made its max_moves of {run.max_moves}")
        if run.pending or not run.is_active or (run.under_way and not wants_plan):
            return None
        if run.goal == REBALANCE or (run.goal == CONSOLIDATE and not run.hosts):
            if wants_plan:
                return self._once([], "")
            self._conclude([])
            return None
        if run.goal == MAINTENANCE and not run.held:
            return self._next_wave()
        left = self._not_clear(run.hosts if run.goal == RECOVER else run.held)
        if not left:
            if run.goal == MAINTENANCE:
                run.reason = f"waiting for the maintenance of {named(run.held)}"
            elif not run.under_way:
                self._end(DONE)
            return None
        in_wave = run.goal == MAINTENANCE  # It waits for little while it holds hosts, as others may wait for those.
        obstacle = self._awaited(left) or ("" if in_wave else self._obstacle(left))
        if (hosts := self._once([name for name in left if not self._has_silent_load(name)], obstacle)) is not None:
            return hosts
        if run.under_way or obstacle:
            run.reason = run.reason or obstacle
        elif in_wave:
            return self._postpone(left)
        else:
            self._conclude(left)
        return None

    def _next_wave(self) -> list[str] | None:
        run, store = self.run, self._store
        left = run.unfinished
        if run.under_way:
            return None
        if not left:
            self._end(DONE)
            return None
        run.returning = sorted({*run.returning}.intersection(run.finished))
        if away := [name for name in run.returning if is_silent(store, name)]:
            run.reason = f"waiting for {named(away)} to come back up; resume the run to go on without"
            return None
        if recovery := next((one for one in self._others() if one.goal == RECOVER and one.state == RUNNING), None):
            run.reason = f"waiting for {recovery}, which needs the room first"
            return None
        postponed = Counter(run.postponed)
        if dead := self._not_clear([name for name in left if is_fenced(store, name) and name not in postponed]):
            self.hold(dead[: run.max_hosts])  # What was on them does not run, so they are a wave of their own.
            return self._what_to_plan()
        hopeless = self._doubted() | {setback.host for setback in run.setbacks if setback.is_final}
        hopeless |= occupied(store, [name for name in postponed if postponed[name] >= self._conf.runs.max_attempts])
        hosts = [name for name in left if name not in hopeless and not self._has_silent_load(name)]
        obstacle = self._awaited(left) or self._obstacle(left)
        if self._once(hosts, obstacle) is not None:
            return hosts
        if obstacle:
            run.reason = obstacle
        else:
            self._conclude(left)
        return None

    def _postpone(self, left: list[str]) -> list[str] | None:
        """Go on without the hosts of this wave that cannot be emptied now. One that was handed over must stay held."""
        run = self.run
        ready = set(run.ready)
        names = [name for name in left if name not in ready]
        for name in names:
            self._record("postponed", name)
        run.postponed += [name for name in names if not self._has_silent_load(name)]
        self._release(names)
        if not run.held:
            return self._next_wave()
        run.reason = f"waiting for the maintenance of {named(run.held)}"
        return None

    def _once(self, hosts: list[str], obstacle: str) -> list[str] | None:
        """The hosts, unless a plan has been made since anything changed: another would bring nothing new."""
        run = self.run
        situation = (run.confirmed, run.failed, run.dropped, len(run.finished), len(run.held), len(hosts), obstacle)
        if run.lease_until is None and to_text(situation) != run.planned_for:
            run.planned_for, run.must_plan = to_text(situation), False
            run.task, run.lease_until = run.task + 1, 0.0
        return None if run.lease_until is None else hosts

    def _lease(self, seconds: float) -> bool:
        run, now = self.run, self._store.now
        if now < (run.lease_until or 0) <= now + 2 * seconds:  # One that ends later was taken by a wrong clock.
            return False
        run.lease_until = now + seconds
        return True

    def _has_silent_load(self, name: str) -> bool:
        """Whether something is on a topic of the host that is down. Nothing moves off there until it is fenced."""
        fleet = self._store.fleet
        loaded = (one for one in fleet.named(name) if not fleet.up[one.row] and not one.host.fenced)
        return any(any(host_state.used.values()) for host_state in loaded)

    def _awaited(self, hosts: list[str]) -> str:
        """Words for what will soon change on these hosts: an order for Nova, or somebody else's move."""
        store, names, own = self._store, set(hosts), {move.key for move in self.run.under_way}
        if ordered := sorted(names & cloud_orders.unconfirmed(store)):
            return f"waiting for Nova to show the change to {named(ordered)}"
        store.records.write()
        for record in map(decode_record, placements.moving(store.connection)):
            assert record.move
            is_timely = store.now - record.move.began_at < self._conf.runs.move_timeout
            if is_timely and (record.kind, record.id) not in own and any(one.host in names for one in record.claims):
                return f"waiting for the move of {record.kind} {record.id} to {record.move.claim.host}"
        return ""

    def _obstacle(self, hosts: list[str]) -> str:
        """Words for what keeps these hosts from being emptied now, but may pass."""
        if silent := [name for name in hosts if self._has_silent_load(name)]:
            return f"waiting for {named(silent)} to come back up or be fenced"
        for other in self._others():
            if other.goal == MAINTENANCE and other.held:
                return f"waiting for room, which {other} gives back with {named(other.held)}"
        return ""

    def _others(self) -> list[Run]:
        if self._store.metadata.open_runs == (self.run.id,):
            return []
        return [run for run in run_store.active(self._store) if run.id != self.run.id]

    # Endings

    def _conclude(self, left: list[str]) -> None:
        if left:
            self._give_up(f"{named(left)} could not be emptied")
        elif final := [setback.id for setback in self.run.setbacks if setback.is_final]:
            self._give_up(f"{named(final)} could not be moved")
        elif not self.run.under_way:
            self._end(DONE)

    def _give_up(self, reason: str) -> None:
        if not self.run.under_way:
            self.run.pending = []
            self._store.count("failed_runs")
            self._end(FAILED, reason)

    def _end(self, state: str, reason: str = "") -> None:
        """Drained hosts stay disabled, and so do those that a consolidation has emptied."""
        run = self.run
        run.state, run.reason = state, reason
        if state == DONE:
            run.stuck = []
        self._record(state, note=reason)
        if run.goal != DRAIN:
            self._release(self._not_clear(run.held) if run.goal == CONSOLIDATE else run.held)
        self._release(run.held, enable=False)

    def _record(self, action: str, host: str | None = None, note: str = "") -> None:
        with self._store.events.because(note):
            self._store.events.record(action, "run", str(self.run.id), host=host)


def named(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
