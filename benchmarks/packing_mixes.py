"""The packing policies against first and best fit, on made-up mixes: `python -m benchmarks.packing_mixes`."""

import argparse
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from random import Random
from statistics import mean
from typing import TypeAlias

from benchmarks.packing_rivals import CONTENDERS, place, placed_before_refusal
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.pool_policies import Policies
from scheduler.model import Claim, Host, Json, Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec

# From a random generator and a number of hosts: their definitions, and request specs without end.
Family: TypeAlias = Callable[[Random, int], tuple[list[Json], Iterator[Json]]]


def sized(vcpus: int, gigabytes_each: int, **more: int) -> Json:
    return {"resources": {"vcpus": vcpus, "memory_mb": 1024 * vcpus * gigabytes_each, **more}}


def flavors(rng: Random, ratios: Sequence[int] = (1, 2, 4, 8)) -> list[Json]:
    return [sized(rng.choice([1, 2, 2, 4, 4, 6, 8, 12, 16, 32]), rng.choice(ratios)) for _ in range(10)]


def drawn(rng: Random, specs: Sequence[Json]) -> Iterator[Json]:
    """Each has its own popularity, and small ones tend to have more."""
    weights = [rng.expovariate(1) / math.sqrt(spec["resources"]["vcpus"]) for spec in specs]
    while True:
        yield from rng.choices(specs, weights, k=100)


def alike(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    return [sized(64, 4)] * count, drawn(rng, flavors(rng))


def cpu_or_memory(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    return rng.choices([sized(96, 2), sized(48, 8)], k=count), drawn(rng, flavors(rng))


def overcommitted(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    def model(cores: int, ratio: int, gigabytes: int) -> Json:
        memory = {"total": 1024 * gigabytes, "reserved": 4096}
        return {"resources": {"vcpus": {"total": cores, "ratio": ratio}, "memory_mb": memory}}

    models = [model(16, 4, 192), model(32, 2, 384), model(48, 3, 384)]
    return rng.choices(models, k=count), drawn(rng, flavors(rng))


def with_disks(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    models = [sized(64, 4, disk_gb=1000), sized(32, 8, disk_gb=4000), sized(96, 2, disk_gb=2000)]
    specs = [{"resources": {**one["resources"], "disk_gb": rng.choice([20, 80, 400])}} for one in flavors(rng)]
    return rng.choices(models, k=count), drawn(rng, specs)


def numa(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    def model(nodes: int, vcpus: int, ratio: int) -> Json:
        node = sized(vcpus, ratio)["resources"]
        return {**sized(nodes * vcpus, ratio), "numa": [{"socket": index, **node} for index in range(nodes)]}

    specs = [{**one, "numa_nodes": 1 + (one["resources"]["vcpus"] >= 16)} for one in flavors(rng, (2, 4, 8))]
    models = [model(2, 32, 4), model(4, 16, 8), model(2, 24, 2), sized(64, 4)]
    return rng.choices(models, [3, 3, 3, 1], k=count), drawn(rng, [*specs, sized(2, 4), sized(8, 2)])


def gpus(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    hosts = [sized(64, 4, gpu=4) if index % 4 == 0 else sized(64, 4) for index in range(count)]
    return hosts, drawn(rng, [*flavors(rng, (2, 4)), sized(8, 4, gpu=1), sized(16, 4, gpu=2)])


def labelled(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    hosts = [{**sized(64, 4), "labels": {"disk": "hdd" if index % 3 else "ssd"}} for index in range(count)]
    specs = flavors(rng, (2, 4))
    return hosts, drawn(rng, [*specs, *({**spec, "require": {"disk": "ssd"}} for spec in specs[:3])])


def drifting(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    phases = (itertools.islice(drawn(rng, flavors(rng)), 3 * count) for _ in itertools.count())
    return rng.choices([sized(96, 2), sized(48, 8), sized(64, 4)], k=count), itertools.chain.from_iterable(phases)


def no_flavors(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    specs = (
        {"resources": {"vcpus": rng.randint(1, 16), "memory_mb": rng.randint(512, 65536)}} for _ in itertools.count()
    )
    return rng.choices([sized(96, 2), sized(48, 8), sized(64, 4)], k=count), specs


def volumes(rng: Random, count: int) -> tuple[list[Json], Iterator[Json]]:
    hosts = [{"topic": "volume", "resources": {"gigabytes": rng.choice([2000, 4000])}} for _ in range(count)]
    return hosts, ({"resources": {"gigabytes": round(10 ** rng.uniform(1, 3.2))}} for _ in itertools.count())


FAMILIES: dict[str, Family] = {
    family.__name__: family
    for family in (
        alike, cpu_or_memory, overcommitted, with_disks, numa, gpus, labelled, drifting, no_flavors, volumes,
    )
}  # fmt: skip


def workload(family: str, count: int, seed: int) -> tuple[list[Host], Iterator[Request]]:
    given, specs = FAMILIES[family](Random(seed), count)
    hosts = [parse_host({"host": f"host-{index}", **host}) for index, host in enumerate(given)]
    kind = "volume" if hosts[0].topic == "volume" else "instance"
    return hosts, (Request(kind, str(index), parse_spec(spec, kind)) for index, spec in enumerate(specs))


def placed(contender: str, family: str, count: int, seed: int) -> int:
    return placed_before_refusal(CONTENDERS[contender](), *workload(family, count, seed))


def busy_hosts(contender: str, family: str, count: int, seed: int, held: int) -> float:
    """The mean while placements leave at random, and others come to keep their number at `held`."""
    hosts, requests = workload(family, count, seed)
    engine, rng = Engine(Fleet(hosts), Policies(CONTENDERS[contender]())), Random(seed)
    claims, busy = list[Claim](), list[int]()
    for request in itertools.islice(requests, 3 * held):
        if claim := place(engine, request):
            claims.append(claim)
        if len(claims) > held:
            engine.fleet.give_back(claims.pop(rng.randrange(len(claims))))
            busy.append(sum(bool(host_state.used) for host_state in engine.fleet))
    return mean(busy or [0])


def compare_consolidation(family: str, count: int, seeds: range) -> None:
    fills = {name: [placed(name, family, count, seed) for seed in seeds] for name in ("best fit", "consolidate")}
    busy = {
        name: sum(busy_hosts(name, family, count, seed, most // 2) for seed, most in enumerate(fills["best fit"]))
        for name in fills
    }
    fill, hosts = sum(fills["consolidate"]) / sum(fills["best fit"]), busy["consolidate"] / busy["best fit"]
    print(f"{family:<14}{count:>6}  against best fit: {fill - 1:+.1%} placed, {hosts - 1:+.1%} busy hosts", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[5, 20, 100])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--family", choices=FAMILIES, action="append")
    parser.add_argument("--consolidate", action="store_true", help="its fill, and its busy hosts in a half-full fleet")
    options = parser.parse_args()
    cases = itertools.product(options.family or FAMILIES, options.hosts)
    if options.consolidate:
        for family, count in cases:
            compare_consolidation(family, count, range(options.seeds))
        return
    print("Mean placed before the first refusal, and the seeds on which pack beat, tied with and trailed best fit")
    print(f"{'family':<14}{'hosts':>6}{'first fit':>11}{'best fit':>11}{'pack':>11}{'gain':>8}")
    for family, count in cases:
        first, best, pack = (
            [placed(contender, family, count, seed) for seed in range(options.seeds)]
            for contender in ("first fit", "best fit", "pack")
        )
        gain = mean(pack) / max(mean(first), mean(best)) - 1
        signs = [(ours > theirs) - (ours < theirs) for ours, theirs in zip(pack, best, strict=True)]
        print(
            f"{family:<14}{count:>6}{mean(first):>11.1f}{mean(best):>11.1f}{mean(pack):>11.1f}{gain:>+8.1%}",
            f" {signs.count(1)}/{signs.count(0)}/{signs.count(-1)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
