"""How long a placement takes beside a long import, and in a large group. Run it from a checkout."""

import argparse
import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from statistics import median
from typing import Any

from benchmarks import throughput_load as load
from benchmarks.store import SERVERS
from scheduler import conf as configuration
from scheduler.manager import SchedulerManager

HOSTS = 10_000
GROUP = {"name": "large", "policy": "soft-anti-affinity"}
_ids = itertools.count()


def _manager(url: str) -> SchedulerManager:
    conf = configuration.defaults()
    conf.set_override("connection", url, "database")
    return SchedulerManager.from_config(conf, sync_schema=True)


def _import(manager: SchedulerManager, prefix: str, count: int, **spec: Any) -> None:
    request_spec = {"resources": {"vcpus": 1}, **spec}
    running = [{"id": f"{prefix}{n}", "host": f"host-{n % HOSTS}", "request_spec": request_spec} for n in range(count)]
    manager.call("import_placements", {"placements": running})


def _import_as_another_worker(url: str, count: int) -> None:
    with closing(_manager(url)) as manager:
        _import(manager, "other", count)


def _seconds_to_place(manager: SchedulerManager, **spec: Any) -> float:
    started = time.perf_counter()
    manager.call("run_instance", {"instance_id": next(_ids), "request_spec": {"resources": {"vcpus": 1}, **spec}})
    return time.perf_counter() - started


def _beside(manager: SchedulerManager, is_done: Callable[[], bool]) -> str:
    started, waits = time.perf_counter(), []
    while not is_done():
        waits.append(_seconds_to_place(manager))
        time.sleep(0.05)
    seconds = time.perf_counter() - started
    return f"median {1000 * median(waits):.0f} ms, longest {1000 * max(waits):.0f} ms; the import took {seconds:.0f} s"


def measure(url: str, options: argparse.Namespace) -> None:
    with closing(_manager(url)) as first, closing(_manager(url)) as second:
        first.call("import_hosts", {"hosts": list(load.hosts(HOSTS, "plain")), "static": True})
        _seconds_to_place(first)
        with ThreadPoolExecutor(1) as threads:
            running = threads.submit(_import, first, "same", options.imported)
            print(f"  beside an import in the same worker: {_beside(first, running.done)}", flush=True)
            running.result()
        with ProcessPoolExecutor(1, get_context("spawn")) as processes:
            running = processes.submit(_import_as_another_worker, url, options.imported)
            print(f"  beside an import in another worker: {_beside(first, running.done)}", flush=True)
            running.result()
        _import(first, "member", options.members, groups=[GROUP])
        for name, workers in (("one worker", [first] * 22), ("two workers in turn", [first, second] * 11)):
            times = [_seconds_to_place(worker, groups=[GROUP]) for worker in workers]
            print(f"  into a group of {options.members:,}, {name}: median {1000 * median(times[2:]):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", choices=SERVERS, nargs="+", default=list(SERVERS))
    parser.add_argument("--imported", type=int, default=200_000)
    parser.add_argument("--members", type=int, default=50_000)
    options = parser.parse_args()
    sys.setswitchinterval(0.0001)  # As `scheduler serve` sets it.
    for database in options.databases:
        print(database)
        with tempfile.TemporaryDirectory() as folder:
            server = SERVERS[database]
            measure(server.shared().fresh_url() if server else f"sqlite:///{folder}/db", options)


if __name__ == "__main__":
    main()
