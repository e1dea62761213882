"""What `spare_hosts` wastes and what it costs, through the manager and an SQLite database, with no bus."""

import argparse
import contextlib
import itertools
import random
import tempfile
import time
from collections.abc import Iterator
from typing import NamedTuple

from scheduler import conf as configuration
from scheduler.exception import NoValidHost
from scheduler.manager import Message, SchedulerManager
from scheduler.model import Json

ADMIN = {"is_admin": True, "project_id": "operators"}
HOST_GB = (128, 256, 384, 512)  # With one vCPU for each 2 GB.
FLAVORS = [(1, 2), (2, 4), (2, 8), (4, 8), (4, 16), (8, 16), (8, 32), (16, 64)]  # vCPUs and GB.
GROUPED = 0.1  # The share of requests that are in an anti-affinity group, of three members on average.
BATCH = 100


class Filled(NamedTuple):
    """The shares are of the pool's memory, less that of its largest hosts."""

    at_first_refusal: float
    at_the_end: float  # Once each flavor has been refused.
    survives: bool


def make_hosts(count: int, rng: random.Random) -> list[Json]:
    sizes = [rng.choice(HOST_GB) for _ in range(count)]
    return [
        {"host": f"h{number}", "rack": f"r{number // 20}", "resources": {"vcpus": size // 2, "memory_mb": size * 1024}}
        for number, size in enumerate(sizes)
    ]


def make_request(number: int, flavor: tuple[int, int], rng: random.Random) -> Json:
    spec: Json = {"resources": {"vcpus": flavor[0], "memory_mb": flavor[1] * 1024}}
    if rng.random() < GROUPED:
        spec["groups"] = [{"name": f"g{int(number * GROUPED / 3)}", "policy": "anti-affinity"}]
    return {"instance_id": f"i{number}", "request_spec": spec}


@contextlib.contextmanager
def open_pool(hosts: list[Json], policy: str, spares: int, workers: int = 1) -> Iterator[list[SchedulerManager]]:
    with contextlib.ExitStack() as stack:
        conf = configuration.defaults()
        conf.set_override(
            "connection", f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/db", "database"
        )
        conf.set_override("sqlite_synchronous", False, "database")
        opened = (SchedulerManager.from_config(conf, sync_schema=True) for _ in range(workers))
        managers = [stack.enter_context(contextlib.closing(manager)) for manager in opened]
        managers[0].call("import_hosts", {"hosts": hosts, "static": True}, ADMIN)
        managers[0].call("set_pool", {"pool": "default", "policy": policy, "spare_hosts": spares}, ADMIN)
        yield managers


def fill(host_count: int, policy: str, seed: int, spares: int = 1) -> Filled:
    """Ask for flavors at random, and for each until it is refused."""
    rng = random.Random(seed)
    hosts, flavors, held, at_first_refusal = make_hosts(host_count, rng), list(FLAVORS), 0, 0
    with open_pool(hosts, policy, spares) as [manager]:
        for number in itertools.count():
            flavor = rng.choice(flavors)
            try:
                manager.call("run_instance", make_request(number, flavor, rng), ADMIN)
                held += flavor[1] * 1024
            except NoValidHost:
                flavors.remove(flavor)
                at_first_refusal = at_first_refusal or held
                if not flavors:
                    break
        survives = manager.call("check_survival", {"scope": "host"}, ADMIN)["survives"]
    most = sum(sorted((host["resources"]["memory_mb"] for host in hosts), reverse=True)[spares:])
    return Filled(at_first_refusal / most, held / most, survives)


def speed(host_count: int, policy: str, spares: int, workers: int) -> float:
    """Placements in a second of processor time, in a pool that starts about half full."""
    rng = random.Random(0)
    hosts, numbers, standing = make_hosts(host_count, rng), itertools.count(), []
    for host in hosts:
        room = host["resources"]["memory_mb"] // 1024 * rng.uniform(0.2, 0.9)
        while (room := room - (flavor := rng.choice(FLAVORS))[1]) > 0:
            spec = {"resources": {"vcpus": flavor[0], "memory_mb": flavor[1] * 1024}}
            standing.append({"id": f"i{next(numbers)}", "host": host["host"], "request_spec": spec})
    count = min(4 * host_count, 3000)
    requests = [make_request(next(numbers), rng.choice(FLAVORS), rng) for _ in range(count + workers * BATCH)]
    with open_pool(hosts, policy, spares, workers) as managers:
        managers[0].call("import_placements", {"placements": standing}, ADMIN)
        started = 0.0
        for turn, first in enumerate(range(0, len(requests), BATCH)):
            if turn == workers:  # Each has now read the pool.
                started = time.process_time()
            batch = [Message("run_instance", args, ADMIN) for args in requests[first : first + BATCH]]
            if any(outcome.error for outcome in managers[turn % workers].handle(batch).outcomes):
                raise SystemExit("a request was refused, so the two pools would not be doing the same work")
        return count / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["waste", "speed"])
    parser.add_argument("--hosts", type=int, nargs="+", help="default: 5 20 100 for waste, 100 1000 10000 for speed")
    parser.add_argument("--policies", nargs="+", default=["spread", "pack"])
    parser.add_argument("--spares", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--workers", type=int, default=1, help="they take batches in turn")
    options = parser.parse_args()
    sizes = options.hosts or ([5, 20, 100] if options.what == "waste" else [100, 1000, 10_000])
    for hosts, policy in itertools.product(sizes, options.policies):
        if options.what == "waste":
            runs = [fill(hosts, policy, seed, options.spares) for seed in range(options.seeds)]
            first, end, survives = zip(*runs, strict=True)
            result = f"{min(first):.1%} to {max(first):.1%} at the first refusal, {min(end):.1%} to {max(end):.1%} "
            result += f"at the end; {sum(survives)} of {options.seeds} survive the loss of any host"
        else:
            plain, spared = (speed(hosts, policy, spares, options.workers) for spares in (0, options.spares))
            result = f"{plain:,.0f} a second without, {spared:,.0f} with: {plain / spared:.1f} times as long"
        print(f"{hosts:>6} hosts  {policy:<7} {result}", flush=True)


if __name__ == "__main__":
    main()
