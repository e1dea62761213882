"""Seeded fleets and clusters for the planning benchmark and its tests."""

import itertools
import random
from collections.abc import Iterator

from scheduler.model import Json

RACK = 40
# vCPUs, gigabytes of memory, and how often each is asked for.
FLAVORS = [
    (1, 2, 10),
    (2, 4, 22),
    (2, 8, 14),
    (4, 8, 16),
    (4, 16, 14),
    (8, 16, 8),
    (8, 32, 9),
    (16, 64, 5),
    (32, 128, 2),
]
HOST_SIZE = {"vcpus": 96, "memory_mb": 320 * 1024}


def compute_hosts(count: int, numa: bool = False) -> Iterator[Json]:
    nodes = [{"socket": node, **{name: size // 2 for name, size in HOST_SIZE.items()}} for node in range(2 * numa)]
    for number in range(count):
        yield {"host": f"h{number}", "rack": f"r{number // RACK}", "resources": HOST_SIZE, "numa": nodes}


def volume_hosts(count: int) -> Iterator[Json]:
    for number in range(count):
        yield {"host": f"h{number}", "topic": "volume", "resources": {"gigabytes": 8000}}


def data_nodes(count: int) -> Iterator[Json]:
    """No two nodes on one host, and each on the host of its volume."""
    for number in range(count):
        spec = {
            "resources": {"vcpus": 8, "memory_mb": 32768},
            "groups": [{"name": "data", "policy": "anti-affinity"}],
            "near": {"volume": f"disk{number}", "within": "host"},
        }
        yield {"kind": "instance", "id": f"node{number}", "request_spec": spec}
        yield {"kind": "volume", "id": f"disk{number}", "request_spec": {"resources": {"gigabytes": 2000}}}


def tenants(seed: int, numa: bool) -> Iterator[Json]:
    """Request specs without end. One in five is in a host anti-affinity group of about four."""
    rng = random.Random(seed)
    for number in itertools.count():
        [(vcpus, memory, _)] = rng.choices(FLAVORS, [weight for *_, weight in FLAVORS])
        spec: Json = {"resources": {"vcpus": vcpus, "memory_mb": memory * 1024}}
        if numa:
            spec["numa_nodes"] = 2 if vcpus > 16 else 1
        if rng.random() < 0.2:
            spec["groups"] = [{"name": f"g{number // 20}", "policy": "anti-affinity"}]
        yield spec


def standing(hosts: int, share: float) -> Iterator[Json]:
    """Tenants for `import_placements`, dealt round the hosts until most hosts are that full in some resource."""
    room = {number: {name: share * size for name, size in HOST_SIZE.items()} for number in range(hosts)}
    specs, ids = tenants(1, numa=False), itertools.count()
    while len(room) > hosts // 10:
        for number, spec in zip(list(room), specs, strict=False):
            left = room[number]
            if all(amount <= left[name] + (1 - share) * HOST_SIZE[name] for name, amount in spec["resources"].items()):
                room[number] = {name: left[name] - amount for name, amount in spec["resources"].items()}
                yield {"id": f"i{next(ids)}", "host": f"h{number}", "request_spec": spec}
            if min(room[number].values()) <= 0:
                del room[number]


def planted(seed: int, fill: float = 0.97) -> tuple[list[Json], list[Json]]:
    """Hosts, and 20 to 60 members that need at least `fill` of both resources, shuffled out of a known arrangement.

    Even seeds cut equal hosts into members at random points; odd seeds draw members, and size each host to its own.
    """
    rng = random.Random(seed)
    count = rng.randint(20, 60)
    host_count = round(count / rng.choice([2, 2.5, 3, 4, 6]))
    hosts, sizes = [], []
    for number in range(host_count):
        share = len(range(number, count, host_count))
        if seed % 2:
            parts = [[rng.randint(2, 32) for _ in range(share)], [512 * rng.randint(4, 128) for _ in range(share)]]
            room = [int(sum(amounts) / fill) for amounts in parts]
        else:
            room = [100, 200_000]
            ends = [round(size * fill) for size in room]
            cuts = [[0, *sorted(rng.sample(range(1, end), share - 1)), end] for end in ends]
            parts = [[after - before for before, after in itertools.pairwise(points)] for points in cuts]
        hosts.append({"host": f"h{number}", "resources": dict(zip(HOST_SIZE, room, strict=True))})
        sizes += zip(*parts, strict=True)
    rng.shuffle(sizes)
    specs = [{"resources": dict(zip(HOST_SIZE, size, strict=True))} for size in sizes]
    return hosts, [{"kind": "instance", "id": f"m{number}", "request_spec": spec} for number, spec in enumerate(specs)]


def first_fit_decreasing(hosts: list[Json], members: list[Json]) -> bool:
    """Whether all fit, taken by their summed share of all room, each onto the first host that has enough."""
    free = [dict(host["resources"]) for host in hosts]
    totals = {name: sum(room[name] for room in free) for name in HOST_SIZE}
    sizes = [member["request_spec"]["resources"] for member in members]
    for size in sorted(sizes, key=lambda size: -sum(size[name] / totals[name] for name in size)):
        room = next((room for room in free if all(room[name] >= size[name] for name in size)), None)
        if room is None:
            return False
        for name in size:
            room[name] -= size[name]
    return True
