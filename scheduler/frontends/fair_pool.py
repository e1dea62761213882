"""A thread pool that one project cannot fill."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

LOG = logging.getLogger(__name__)
Task = TypeVar("Task")


class FairPool(Generic[Task]):
    """Runs each owner's tasks in order, on at most `share` threads. A free thread goes to the owner that has fewest.

    The threads are daemons, so a task that is stuck does not keep the process from exiting.
    """

    def __init__(self, name: str, run: Callable[[Task], object], *, threads: int, share: int) -> None:
        self._run = run
        self._share = share
        self._waiting: dict[Hashable, deque[Task]] = {}
        self._running: Counter[Hashable] = Counter()
        self._changed = threading.Condition()
        self._closed = False
        self._threads = [threading.Thread(target=self._work, name=name, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def submit(self, owner: Hashable, task: Task) -> None:
        with self._changed:
            self._waiting.setdefault(owner, deque()).append(task)
            self._changed.notify()

    def withdraw(self, is_unwanted: Callable[[Task], bool], *, keep: int = 0) -> list[Task]:
        """Remove and return the unwanted tasks that have not started, other than each owner's first `keep`."""
        withdrawn: list[Task] = []
        with self._changed:
            for owner, tasks in list(self._waiting.items()):
                kept: deque[Task] = deque()
                for position, task in enumerate(tasks):
                    (withdrawn if position >= keep and is_unwanted(task) else kept).append(task)
                self._waiting[owner] = kept
                if not kept:
                    del self._waiting[owner]
        return withdrawn

    def close(self, timeout: float = 0) -> None:
        """Start no more tasks, and wait up to `timeout` seconds for those that are running."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _work(self) -> None:
        while taken := self._take():
            owner, task = taken
            try:
                self._run(task)
            except Exception:
                LOG.exception("A task failed")
            del task, taken  # A request may be large, and the next may be long in coming.
            with self._changed:
                self._running -= Counter([owner])
                self._changed.notify()

    def _take(self) -> tuple[Hashable, Task] | None:
        with self._changed:
            while not self._closed:
                if owners := [owner for owner in self._waiting if self._running[owner] < self._share]:
                    owner = min(owners, key=self._running.__getitem__)
                    tasks = self._waiting.pop(owner)
                    task = tasks.popleft()
                    if tasks:
                        self._waiting[owner] = tasks  # At the back, so that ties go round.
                    self._running[owner] += 1
                    return owner, task
                self._changed.wait()
        return None
