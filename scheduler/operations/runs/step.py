"""One step of a run: what is due now, and what to plan next.

A step is one short transaction under the fleet's lock. It reads the run, compares it with the fleet, does all that is
due and saves the run, so two workers cannot do the same thing twice, and a worker's death leaves nothing half done.
What takes long, a plan or a fence command, is a task. A step leases it to its worker, which does it outside any
transaction and hands the result to a later step.
"""

from collections import Counter
from typing import TypeAlias

from msgspec import Struct

from scheduler.datastore.record import to_text
from scheduler.datastore.run import CONSOLIDATE, DONE, MAINTENANCE, REBALANCE, RECOVER, RUNNING, Run, RunMove
from scheduler.operations.base import Runtime
from scheduler.operations.runs.holding import awaited_hosts, is_fenced, is_silent, occupied
from scheduler.operations.runs.lifecycle import Lifecycle
from scheduler.operations.runs.moves import RunMoves
from scheduler.operations.runs.planner import PlanTask, Proposal
from scheduler.wording import abridged

# After this, another worker may plan too. That wastes only work, as the first result is the one that counts.
PLAN_LEASE_SECONDS = 15
FENCE_MARGIN_SECONDS = 15


class FenceTask(Struct, frozen=True):
    run: Run
    host: str


Task: TypeAlias = PlanTask | FenceTask


class RunStep:
    def __init__(self, runtime: Runtime, lifecycle: Lifecycle) -> None:
        self.run = lifecycle.run
        self._lifecycle = lifecycle
        self._obstacles = lifecycle.obstacles
        self._conf = runtime.conf
        self._store = runtime.store

    def advance(self, can_plan: bool, can_fence: bool) -> Task | None:
        """Do all that is due, and return the task that this worker must now do, if any."""
        run = self.run
        self._lifecycle.act_as_run()
        moves = RunMoves(self._conf, self._store, self._lifecycle.mover, run)
        moves.follow()
        if run.is_active:
            self._review_hosts(moves)
        moves.begin()
        if not run.is_active:
            return None
        if run.goal == RECOVER and not (run.hosts or run.under_way or run.pending):
            self._lifecycle.end(DONE, "none of its hosts is down")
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

    # The results of tasks

    def adopt(self, task: PlanTask, proposal: Proposal) -> None:
        """Take a plan. Each of its moves is checked again when it begins."""
        run = self.run
        self._lifecycle.act_as_run()
        if run.state != RUNNING:  # The fleet will have changed by the time that it goes on.
            run.lease_until = 0.0
            return
        run.lease_until, run.stuck = None, proposal.stuck
        hosts = [name for name in proposal.hosts if self._store.fleet.named(name)]
        self._lifecycle.hold(hosts)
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
        self._lifecycle.act_as_run()
        run.lease_until = None
        if failure is None and self._store.fleet.named(task.host):
            self._lifecycle.mover.mark_fenced(task.host)
        elif failure and run.is_active:
            self._lifecycle.pause(f"the fence command failed for {task.host}: {failure}")

    # Hosts

    def _review_hosts(self, moves: RunMoves) -> None:
        """Hosts can be removed, registered anew, fenced and unfenced at any time."""
        run, store = self.run, self._store
        self._lifecycle.release([name for name in run.held if not store.fleet.named(name)])
        self._lifecycle.hold([])  # A held host may have registered another topic.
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
        not_clear = set(self._obstacles.not_clear(candidates))
        for name in candidates:
            if name not in not_clear:
                run.ready.append(name)
                self._lifecycle.record("ready", name)

    # What comes next

    def _what_to_plan(self) -> list[str] | None:
        """The hosts that the next plan must empty, or None if the run is busy, must wait or has ended."""
        run = self.run
        wants_plan = run.must_plan or run.lease_until is not None
        if run.pending and not (run.under_way or run.ready):
            self._lifecycle.give_up(f"it has made its max_moves of {run.max_moves}")
        if run.pending or not run.is_active or (run.under_way and not wants_plan):
            return None
        if run.goal == REBALANCE or (run.goal == CONSOLIDATE and not run.hosts):
            if wants_plan:
                return self._unless_planned([], "")
            self._lifecycle.conclude([])
            return None
        if run.goal == MAINTENANCE and not run.held:
            return self._next_wave()
        left = self._obstacles.not_clear(run.hosts if run.goal == RECOVER else run.held)
        if not left:
            if run.goal == MAINTENANCE:
                run.reason = f"waiting for the maintenance of {abridged(run.held)}"
            elif not run.under_way:
                self._lifecycle.end(DONE)
            return None
        # A wave that holds hosts does not wait for room or for silent hosts, as other runs may be waiting for its own.
        in_wave = run.goal == MAINTENANCE
        obstacle = self._obstacles.pending_change(left) or ("" if in_wave else self._obstacles.passing_obstacle(left))
        reachable = [name for name in left if not self._obstacles.has_silent_load(name)]
        if (hosts := self._unless_planned(reachable, obstacle)) is not None:
            return hosts
        if run.under_way or obstacle:
            run.reason = run.reason or obstacle
        elif in_wave:
            return self._postpone(left)
        else:
            self._lifecycle.conclude(left)
        return None

    def _next_wave(self) -> list[str] | None:
        run, store = self.run, self._store
        left = run.unfinished
        if run.under_way:
            return None
        if not left:
            self._lifecycle.end(DONE)
            return None
        if away := awaited_hosts(store, run):
            run.reason = f"waiting for {abridged(away)} to come back up; resume the run to go on without"
            return None
        if recoveries := [one for one in self._obstacles.other_runs() if one.goal == RECOVER and one.state == RUNNING]:
            run.reason = f"waiting for {recoveries[0]}, which needs the room first"
            return None
        postponed = Counter(run.postponed)
        fenced = [name for name in left if is_fenced(store, name) and name not in postponed]
        if dead := self._obstacles.not_clear(fenced):  # What was on them does not run, so they are a wave of their own.
            self._lifecycle.hold(dead[: run.max_hosts])
            return self._what_to_plan()
        hopeless = self._obstacles.doubted() | {setback.host for setback in run.setbacks if setback.is_final}
        hopeless |= occupied(store, [name for name in postponed if postponed[name] >= self._conf.runs.max_attempts])
        hosts = [name for name in left if name not in hopeless and not self._obstacles.has_silent_load(name)]
        obstacle = self._obstacles.pending_change(left) or self._obstacles.passing_obstacle(left)
        if self._unless_planned(hosts, obstacle) is not None:
            return hosts
        if obstacle:
            run.reason = obstacle
        else:
            self._lifecycle.conclude(left)
        return None

    def _postpone(self, left: list[str]) -> list[str] | None:
        """Go on without the hosts of this wave that cannot be emptied now. One that was handed over must stay held."""
        run = self.run
        ready = set(run.ready)
        names = [name for name in left if name not in ready]
        for name in names:
            self._lifecycle.record("postponed", name)
        run.postponed += [name for name in names if not self._obstacles.has_silent_load(name)]
        self._lifecycle.release(names)
        if not run.held:
            return self._next_wave()
        run.reason = f"waiting for the maintenance of {abridged(run.held)}"
        return None

    def _unless_planned(self, hosts: list[str], obstacle: str) -> list[str] | None:
        """Ask for a plan and return the hosts, or return None if nothing has changed since the last plan."""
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
