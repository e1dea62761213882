"""Does many tasks together, so that an early choice does not strand a later instance.

The order given comes first, since it spreads load best and nearly always does. Then come other orders, and layouts
from the planner. Each attempt is played through the `Placer`, and the one that leaves out fewest is kept.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from scheduler.frontends.ganeti.cluster import Homes
from scheduler.frontends.ganeti.guest import MEMORY, Guest
from scheduler.frontends.ganeti.placer import Placer
from scheduler.frontends.ganeti.task import Step, Task

_REORDERINGS = 24

Attempt = tuple[Sequence[Task], Mapping[Guest, Homes]]  # An order, and proposed nodes.


class Outcome(Struct, frozen=True):
    steps: list[Step]  # In the order in which they were checked.
    failures: list[tuple[Task, str]]
    timed_out: bool = False


class JointSearch:
    """It leaves the cluster as it found it. The clock starts at the first instance that finds no place."""

    def __init__(self, placer: Placer, tasks: Sequence[Task], seconds: float, all_or_none: bool) -> None:
        self._placer = placer
        self._tasks = tasks
        self._seconds = seconds
        self._all_or_none = all_or_none
        self._deadline = math.inf
        # An answer to a move must account for every instance, however long that takes.
        self._latest = self._play(tasks, {}, finish=not all_or_none)

    def run(self) -> Outcome:
        best = self._latest
        if not best.failures or len(self._tasks) == 1 or (self._all_or_none and self._exceeds_all_memory()):
            return best
        hopeless = [failure for task, _ in best.failures for failure in self._play([task], {}).failures]
        if hopeless and self._all_or_none:
            return Outcome(best.steps, hopeless)
        attempts = self._attempts()
        while len(best.steps) + len(hopeless) < len(self._tasks) and (attempt := next(attempts, None)):
            self._latest = self._play(*attempt)
            if self._latest.timed_out:
                return Outcome(best.steps, best.failures, timed_out=True)
            best = max(best, self._latest, key=lambda outcome: len(outcome.steps))
        return best

    def _exceeds_all_memory(self) -> bool:
        wanted = sum(task.guest.as_primary.get(MEMORY, 0) for task in self._tasks)
        return wanted > int(self._placer.cluster.fleet.free(MEMORY).clip(0).sum())

    def _attempts(self) -> Iterator[Attempt]:
        import random  # These load only when they are needed.

        from scheduler.frontends.ganeti.layouts import Planner

        largest_first = sorted(self._tasks, key=lambda task: -task.guest.spec.memory)
        yield largest_first, {}
        if not self._all_or_none:
            yield largest_first[::-1], {}
        for layout in Planner(self._placer, self._tasks, self._deadline).layouts():
            yield sorted(largest_first, key=lambda task: -len(layout.get(task.guest, ()))), layout
        rng = random.Random(0)
        for _ in range(_REORDERINGS):
            stranded = [task for task, _ in self._latest.failures]
            others = [step.task for step in self._latest.steps]
            rng.shuffle(others)
            yield stranded + others if rng.random() < 0.5 else rng.sample(self._tasks, len(self._tasks)), {}

    def _play(self, order: Sequence[Task], proposals: Mapping[Guest, Homes], finish: bool = False) -> Outcome:
        steps, failures = [], []
        for task in order:
            if not finish and time.monotonic() >= self._deadline:
                break
            result = self._placer.place(task, proposals.get(task.guest, ()))
            if isinstance(result, str):
                failures.append((task, result))
                self._deadline = min(self._deadline, time.monotonic() + self._seconds)
            else:
                steps.append(result)
        for step in reversed(steps):
            self._placer.undo(step)
        return Outcome(steps, failures, timed_out=len(steps) + len(failures) < len(order))
