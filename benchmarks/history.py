"""How quickly a project's usage and an instance's history answer when many placements stand. Run it from a checkout.

The database is filled through `import_placements`, and a tenth as many again are imported and released.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing

from benchmarks import throughput_load as load
from benchmarks.store import SERVERS
from scheduler import conf as configuration
from scheduler.manager import ADMIN_CONTEXT, Message, SchedulerManager

BATCH = 1000
PER_HOST = 200
RELEASED_EVERY = 11
TARGET_MS = 100
SPEC = {"resources": {"vcpus": 1, "memory_mb": 1024}}


def owner(number: int) -> str:
    """The first project has half of all placements."""
    return load.PROJECTS[0 if number % 2 else number // 2 % len(load.PROJECTS)]


def fill(manager: SchedulerManager, count: int) -> None:
    size = {"vcpus": PER_HOST, "memory_mb": 1024 * PER_HOST}
    hosts = [{"host": f"host-{index}", "resources": size} for index in range(count // PER_HOST + 1)]
    manager.call("import_hosts", {"hosts": hosts, "static": True})
    for start in range(0, count, BATCH):
        numbers = range(start, min(start + BATCH, count))
        placements = [
            {"id": f"vm-{number}", "host": f"host-{number // PER_HOST}", "project": owner(number), "request_spec": SPEC}
            for number in numbers
        ]
        manager.call("import_placements", {"placements": placements})
        released = [{"kind": "instance", "id": f"vm-{number}"} for number in numbers if number % RELEASED_EVERY == 0]
        manager.handle([Message("release", args, ADMIN_CONTEXT) for args in released])


def measure(manager: SchedulerManager, count: int, calls: int) -> dict[str, list[float]]:
    """Milliseconds for each call, the first included. A wrong answer is an error."""
    rng, held = random.Random(1), dict.fromkeys(load.PROJECTS, 0)
    for number in range(count):
        held[owner(number)] += number % RELEASED_EVERY != 0

    def usage(number: int) -> bool:
        [project] = manager.call("show_usage", {"project": owner(number)})["projects"]
        return project["used"]["instances"] == held[owner(number)]

    def history(number: int, as_member: bool = False) -> bool:
        context = {"project_id": owner(number), "roles": ["member"]} if as_member else ADMIN_CONTEXT
        events = manager.call("list_events", {"kind": "instance", "id": f"vm-{number}"}, context)["events"]
        return [one["action"] for one in events] == ["imported", "released"][: 1 + (number % RELEASED_EVERY == 0)]

    def timed(ask: Callable[[int], bool]) -> float:
        number, started = rng.randrange(count), time.perf_counter()
        if not ask(number):
            raise AssertionError(f"the answer about vm-{number} is wrong")
        return 1000 * (time.perf_counter() - started)

    questions = {"usage": usage, "history": history, "history, as a member": lambda number: history(number, True)}
    return {name: [timed(ask) for _ in range(calls)] for name, ask in questions.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", choices=SERVERS, nargs="+", default=list(SERVERS))
    parser.add_argument("--placements", type=int, default=1_000_000)
    parser.add_argument("--calls", type=int, default=200)
    options = parser.parse_args()
    count, slowest = options.placements * RELEASED_EVERY // (RELEASED_EVERY - 1), 0.0
    for database in options.databases:
        with tempfile.TemporaryDirectory() as folder:
            conf, server = configuration.defaults(), SERVERS[database]
            url = server.shared().fresh_url() if server else f"sqlite:///{folder}/db"
            conf.set_override("connection", url, "database")
            with closing(SchedulerManager.from_config(conf, sync_schema=True)) as manager:
                fill(manager, count)
            with closing(SchedulerManager.from_config(conf)) as manager:
                for name, times in measure(manager, count, options.calls).items():
                    figures = f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms"
                    print(f"{database:<12}{name:<22}{figures}", flush=True)
                    slowest = max(slowest, *times)
    if slowest > TARGET_MS:
        raise SystemExit(f"an answer took longer than {TARGET_MS} ms")


if __name__ == "__main__":
    main()
