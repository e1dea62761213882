"""Simulated hosts. They do what `scheduler agent` and the command of `scheduler maintain` do on real ones."""

import queue
import random
import time
from collections.abc import Iterator

from scheduler.frontends.demo import cloud
from scheduler.manager import Message, SchedulerManager
from scheduler.model import Json

MOVE_SECONDS = (1.0, 2.5)  # The least and the most.
MAINTENANCE_SECONDS = (3.0, 5.0)
_CONTEXT: Json = {"is_admin": True, "user_id": "simulated-host"}


class SimulatedHosts:
    """Only `receive` may be called from another thread.

    Errors in answers are ignored, as whoever tries the console may remove a host or cancel a run at any time.
    """

    def __init__(self, manager: SchedulerManager) -> None:
        self.names = [host["host"] for host in cloud.hosts()]
        self.down: set[str] = set()
        self._manager = manager
        self._random = random.Random(0)
        self._move_casts: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._reports: list[tuple[float, Message]] = []  # Each with the time at which its work ends.
        self._in_maintenance: set[tuple[str, str]] = set()  # Runs' ids, and hosts.

    def receive(self, method: str, args: Json) -> None:
        """Take a cast. A build always succeeds, and so needs no report."""
        if method == "move":
            self._move_casts.put(args)

    def send_heartbeats(self) -> None:
        messages = [Message("heartbeat", {"host": name}, _CONTEXT) for name in self.names if name not in self.down]
        self._manager.handle(messages, from_bus=True)  # Silence counts only while a scheduler is known to listen.

    def work(self) -> None:
        """Begin the moves and maintenances that have been asked for, and report those that have ended."""
        while not self._move_casts.empty():
            cast = self._move_casts.get()
            move = {"kind": cast["kind"], "id": cast["id"], "generation": cast["placement"]["generation"]}
            self._report_after(MOVE_SECONDS, "confirm_move", move)
        for run in self._active_runs():
            self._follow(run)
        now = time.monotonic()
        if due := [message for ends_at, message in self._reports if ends_at <= now]:
            self._reports = [report for report in self._reports if report[0] > now]
            self._manager.handle(due)

    def _active_runs(self) -> Iterator[Json]:
        if self._manager.runs.has_runs:
            for run in self._manager.call("list_runs", {"active": True})["runs"]:
                yield self._manager.call("show_run", {"id": run["id"]})

    def _follow(self, run: Json) -> None:
        if run["goal"] in ("maintenance", "drain"):  # These would wait for ever for a host that stayed down.
            self.down.difference_update(run["hosts"])
        for name in run["ready"]:
            if (run["id"], name) not in self._in_maintenance:
                self._in_maintenance.add((run["id"], name))
                self._report_after(MAINTENANCE_SECONDS, "finish_host", {"id": run["id"], "host": name})

    def _report_after(self, seconds: tuple[float, float], method: str, args: Json) -> None:
        self._reports.append((time.monotonic() + self._random.uniform(*seconds), Message(method, args, _CONTEXT)))
