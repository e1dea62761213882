"""Time one decision of the engine, beside a plain Python filter-and-sort that must choose the same hosts."""

import argparse
import random
import statistics
import time
from collections.abc import Callable

from scheduler.engine.criteria import SCALE
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.model import Json, Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec

FLAVORS = [(1, 2048), (2, 4096), (4, 16384), (8, 32768), (16, 65536)]


def make_hosts(count: int, rng: random.Random) -> list[Json]:
    """Hosts of three sizes, already filled to anything from nothing to the brim."""
    hosts = []
    for index in range(count):
        vcpus = rng.choice([32, 64, 128])
        size = {"vcpus": vcpus, "memory_mb": vcpus * 4096}
        hosts.append(
            {
                "host": f"host-{index}",
                "zone": f"zone-{index % 3}",
                "enabled": rng.random() < 0.98,
                "labels": {"ssd": rng.choice(["true", "false"])},
                "resources": size,
                "used": {name: rng.randint(0, total) for name, total in size.items()},
            }
        )
    return hosts


def make_spec(rng: random.Random) -> Json:
    vcpus, memory_mb = rng.choice(FLAVORS)
    spec: Json = {"resources": {"vcpus": vcpus, "memory_mb": memory_mb}}
    if rng.random() < 0.3:
        spec["availability_zone"] = f"zone-{rng.randrange(3)}"
    if rng.random() < 0.3:
        spec["require"] = {"ssd": "true"}
    return spec


def engine_chooser(hosts: list[Json]) -> Callable[[Json], str]:
    fleet = Fleet(parse_host({name: value for name, value in host.items() if name != "used"}) for host in hosts)
    for row, host in enumerate(hosts):
        fleet.add_used(row, host["used"])
    engine = Engine(fleet)

    def choose(spec: Json) -> str:
        claim = engine.choose(Request("instance", "vm", parse_spec(spec))).claim
        assert claim
        fleet.take(claim)
        return claim.host

    return choose


def plain_chooser(hosts: list[Json]) -> Callable[[Json], str]:
    def choose(spec: Json) -> str:
        valid = [host for host in hosts if host["enabled"]]
        if zone := spec.get("availability_zone"):
            valid = [host for host in valid if host["zone"] == zone]
        for label, value in spec.get("require", {}).items():
            valid = [host for host in valid if host["labels"].get(label) == value]
        for name, amount in spec["resources"].items():
            valid = [host for host in valid if host["used"][name] + amount <= host["resources"][name]]
        amounts = spec["resources"].items()
        valid.sort(
            key=lambda host: round(
                SCALE * max((host["used"][name] + n) / host["resources"][name] for name, n in amounts)
            )
        )
        for name, amount in spec["resources"].items():
            valid[0]["used"][name] += amount
        return str(valid[0]["host"])

    return choose


def measure(choose: Callable[[Json], str], specs: list[Json]) -> tuple[list[str], list[float]]:
    chosen, milliseconds = [], []
    for spec in specs:
        start = time.perf_counter()
        chosen.append(choose(spec))
        milliseconds.append((time.perf_counter() - start) * 1000)
    return chosen, milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--requests", type=int, default=1000)
    options = parser.parse_args()
    rng = random.Random(0)
    hosts = make_hosts(options.hosts, rng)
    specs = [make_spec(rng) for _ in range(options.requests)]
    ours, our_times = measure(engine_chooser(hosts), specs)
    theirs, their_times = measure(plain_chooser(hosts), specs)
    if ours != theirs:
        raise SystemExit("the engine and the plain loop chose different hosts")
    print(f"{options.requests} decisions on {options.hosts} hosts; both chose the same hosts")
    for name, times in (("engine", our_times), ("filter and sort", their_times)):
        slow = statistics.quantiles(times, n=100)[98]
        print(f"{name:>16}: median {statistics.median(times):.3f} ms, 99th percentile {slow:.3f} ms")
    print(f"{'ratio':>16}: {statistics.median(their_times) / statistics.median(our_times):.0f}")


if __name__ == "__main__":
    main()
