"""A seeded running cloud on shared storage, for us and for Ganeti's htools."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass

from scheduler.model import Json

GB = 1024
CORES = (32, 48, 64)
GB_A_CORE = 8
CPU_RATIO = 4
HOSTS_A_RACK = 12
# By vCPUs and GB, the percentage of requests.
FLAVORS = {(1, 2): 10, (2, 4): 18, (2, 8): 22, (4, 16): 24, (8, 32): 16, (16, 64): 8, (32, 128): 2}
GROUP_CHANCE = 0.1
GROUP_SIZE = 3
_AMPLE = 999999  # Of disk, which no guest takes from its host.


@dataclass
class _Room:
    host: str
    vcpus: int
    memory_mb: int


def cloud(host_count: int, fill: float, seed: int) -> tuple[list[Json], list[Json]]:
    """Hosts, and guests that land at random until `fill` of the memory is used. A quarter of those are anti-affine."""
    rng = random.Random(seed)
    cores = [rng.choice(CORES) for _ in range(host_count)]
    rooms = [_Room(f"h{number}", size * CPU_RATIO, size * GB_A_CORE * GB) for number, size in enumerate(cores)]
    wanted, used, placements = fill * sum(room.memory_mb for room in rooms), 0, list[Json]()
    while used < wanted:
        vcpus, gigabytes = rng.choices(list(FLAVORS), list(FLAVORS.values()))[0]
        spec: Json = {"resources": {"vcpus": vcpus, "memory_mb": gigabytes * GB}}
        if rng.random() < GROUP_CHANCE:
            spec["groups"] = [{"name": f"g{len(placements)}", "policy": "anti-affinity"}]
        members = GROUP_SIZE if "groups" in spec else 1
        # No host is filled to the last megabyte, which htools would take for overbooked.
        candidates = [room for room in rooms if room.vcpus > vcpus and room.memory_mb > gigabytes * GB]
        for room in rng.sample(candidates, members) if len(candidates) >= members else ():
            placements.append({"id": f"vm{len(placements)}", "host": room.host, "request_spec": spec})
            room.vcpus -= vcpus
            room.memory_mb -= gigabytes * GB
            used += gigabytes * GB
    return [_host(number, size) for number, size in enumerate(cores)], placements


def as_htools_text(hosts: list[Json], placements: list[Json]) -> str:
    """As `hscan` writes it: node groups, nodes, instances, cluster tags and policies. The first host is the master."""
    used = Counter[str]()
    for placement in placements:
        used[placement["host"]] += _memory(placement)
    limits = f"1,1,1,1,0,0;{_AMPLE},99,{_AMPLE},16,8,12"
    sections = (
        [_line("default", "g", "preferred", "", "")],
        [_node_line(host, used[host["host"]], host is hosts[0]) for host in hosts],
        [_instance_line(placement) for placement in placements],
        ["htools:iextags:apart"],
        [_line(owner, "1,1,1,1,1,0", limits, "rbd", float(CPU_RATIO), 32.0) for owner in ("", "default")],
    )
    return "\n".join(map("".join, ([f"{line}\n" for line in lines] for lines in sections)))


def fewest_hosts(hosts: list[Json], placements: list[Json]) -> int:
    """A bound: even the largest hosts hold the guests' memory in no fewer."""
    needed = sum(map(_memory, placements))
    sizes = sorted((host["resources"]["memory_mb"] for host in hosts), reverse=True)
    return next(count for count, room in enumerate(itertools.accumulate(sizes, initial=0)) if room >= needed)


def _host(number: int, cores: int) -> Json:
    resources = {"vcpus": {"total": cores, "ratio": CPU_RATIO}, "memory_mb": cores * GB_A_CORE * GB}
    return {"host": f"h{number}", "rack": f"r{number // HOSTS_A_RACK}", "monitored": False, "resources": resources}


def _memory(placement: Json) -> int:
    return placement["request_spec"]["resources"]["memory_mb"]


def _node_line(host: Json, used: int, is_master: bool) -> str:
    memory, cores = host["resources"]["memory_mb"], host["resources"]["vcpus"]["total"]
    sizes = memory, 0, memory - used, _AMPLE, _AMPLE, cores
    return _line(host["host"], *sizes, "M" if is_master else "N", "g", 1, "", "N", 1, 0, 1.0)


def _instance_line(placement: Json) -> str:
    spec = placement["request_spec"]
    sizes = _memory(placement), 1, spec["resources"]["vcpus"]
    tags = ",".join("apart:" + group["name"] for group in spec.get("groups", ()))
    return _line(placement["id"], *sizes, "running", "Y", placement["host"], "", "rbd", tags, 0, "-", "N")


def _line(*fields: object) -> str:
    return "|".join(map(str, fields))
