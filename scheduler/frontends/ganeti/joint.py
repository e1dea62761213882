"""Does many tasks together, so that an early choice does not strand a later instance.

The order given comes first, since it spreads load best and nearly always does. Then come other orders, and layouts
from the planner. Each attempt is played through the `Placer`, and the one that leaves out fewest is kept.
"""

import random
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
    """It leaves the cluster as it found it."""

    def __init__(self, placer: Placer, tasks: Sequence[Task], seconds: float, all_or_none: bool) -> None:
        self._placer = placer
        self._tasks = tasks
        self._all_or_none = all_or_none
        self._best = self._latest = self._play(tasks, {}, float("inf"))
        self._deadline = time.monotonic() + seconds

    def run(self) -> Outcome:
        hopeless = self._hopeless()
        if hopeless and self._all_or_none:
            return Outcome(self._best.steps, hopeless)
        if self._all_or_none and self._exceeds_all_memory():
            return self._best
        attempts = self._attempts()
        while len(self._best.failures) > len(hopeless) and (attempt := next(attempts, None)):
            outcome = self._play(*attempt, self._deadline)
            if outcome.timed_out:
                return Outcome(self._best.steps, self._best.failures, timed_out=True)
            self._latest = outcome
            self._best = min(self._best, outcome, key=lambda each: len(each.failures))
        return self._best

    def _hopeless(self) -> list[tuple[Task, str]]:
        """The failures that no other task is to blame for."""
        if len(self._tasks) == 1:
            return self._best.failures
        alone = (self._play([task], {}, float("inf")) for task, _ in self._best.failures)
        return [failure for outcome in alone for failure in outcome.failures]

    def _exceeds_all_memory(self) -> bool:
        wanted = sum(task.guest.as_primary.get(MEMORY, 0) for task in self._tasks)
        return wanted > int(self._placer.cluster.fleet.free(MEMORY).clip(0).sum())

    def _attempts(self) -> Iterator[Attempt]:
        from scheduler.frontends.ganeti.layouts import Planner  # The planner loads only when it is needed.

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

    def _play(self, order: Sequence[Task], proposals: Mapping[Guest, Homes], deadline: float) -> Outcome:
        steps, failures = [], []
        for task in order:
            if time.monotonic() > deadline:
                break
            result = self._placer.place(task, proposals.get(task.guest, ()))
            if isinstance(result, str):
                failures.append((task, result))
            else:
                steps.append(result)
        for step in reversed(steps):
            self._placer.undo(step)
        return Outcome(steps, failures, timed_out=len(steps) + len(failures) < len(order))
