"""Places a batch of instances together, so that an early choice does not leave a later instance without a node.

The order given is tried first, since it spreads load best and nearly always succeeds. Then come other orders, and
proposals from the bin-packing solver. Each attempt runs through the `Placer`, and the one that places most is kept.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from scheduler.frontends.ganeti.cluster import NodeRows
from scheduler.frontends.ganeti.guest import MEMORY, Guest
from scheduler.frontends.ganeti.placer import Placer
from scheduler.frontends.ganeti.task import Assignment, Task

_REORDERINGS = 24

Attempt = tuple[Sequence[Task], Mapping[Guest, NodeRows]]  # An order, and proposed nodes.


class BatchResult(Struct, frozen=True):
    assignments: list[Assignment]  # In the order in which they were checked.
    failures: list[tuple[Task, str]]
    timed_out: bool = False


class JointSearch:
    """Searches without changing the cluster. The time limit counts from the first instance that does not fit."""

    def __init__(self, placer: Placer, tasks: Sequence[Task], seconds: float, all_or_none: bool) -> None:
        self._placer = placer
        self._tasks = tasks
        self._seconds = seconds
        self._all_or_none = all_or_none
        self._deadline = math.inf
        # An answer to a move must account for every instance, however long that takes.
        self._latest = self._run_attempt(tasks, {}, finish=not all_or_none)

    def run(self) -> BatchResult:
        best = self._latest
        if not best.failures or len(self._tasks) == 1 or (self._all_or_none and self._exceeds_all_memory()):
            return best
        infeasible_alone = [failure for task, _ in best.failures for failure in self._run_attempt([task], {}).failures]
        if infeasible_alone and self._all_or_none:
            return BatchResult(best.assignments, infeasible_alone)
        attempts = self._attempts()
        while len(best.assignments) + len(infeasible_alone) < len(self._tasks) and (attempt := next(attempts, None)):
            self._latest = self._run_attempt(*attempt)
            if self._latest.timed_out:
                return BatchResult(best.assignments, best.failures, timed_out=True)
            best = max(best, self._latest, key=lambda batch: len(batch.assignments))
        return best

    def _exceeds_all_memory(self) -> bool:
        wanted = sum(task.guest.as_primary.get(MEMORY, 0) for task in self._tasks)
        return wanted > int(self._placer.cluster.fleet.free(MEMORY).clip(0).sum())

    def _attempts(self) -> Iterator[Attempt]:
        import random  # These load only when they are needed.

        from scheduler.frontends.ganeti.proposals import Proposer

        largest_first = sorted(self._tasks, key=lambda task: -task.guest.spec.memory)
        yield largest_first, {}
        if not self._all_or_none:
            yield largest_first[::-1], {}
        for proposal in Proposer(self._placer, self._tasks, self._deadline).proposals():
            yield sorted(largest_first, key=lambda task: -len(proposal.get(task.guest, ()))), proposal
        rng = random.Random(0)
        for _ in range(_REORDERINGS):
            stranded = [task for task, _ in self._latest.failures]
            others = [assignment.task for assignment in self._latest.assignments]
            rng.shuffle(others)
            yield stranded + others if rng.random() < 0.5 else rng.sample(self._tasks, len(self._tasks)), {}

    def _run_attempt(
        self, order: Sequence[Task], proposals: Mapping[Guest, NodeRows], finish: bool = False
    ) -> BatchResult:
        assignments, failures = [], []
        for task in order:
            if not finish and time.monotonic() >= self._deadline:
                break
            result = self._placer.place(task, proposals.get(task.guest, ()))
            if isinstance(result, str):
                failures.append((task, result))
                self._deadline = min(self._deadline, time.monotonic() + self._seconds)
            else:
                assignments.append(result)
        for assignment in reversed(assignments):
            self._placer.undo(assignment)
        return BatchResult(assignments, failures, timed_out=len(assignments) + len(failures) < len(order))
