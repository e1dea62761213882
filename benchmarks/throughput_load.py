"""The fleets and requests that the service's benchmarks use."""

import random
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

Fields = dict[str, Any]
MIXES = ("plain", "rich")
_FLAVORS = [(2, 2048), (2, 4096), (2, 8192), (4, 8192), (4, 16384), (8, 16384)]
PROJECTS = [f"{number:032}" for number in range(50)]
POOLS = ("default", "default", "default", "default", "reserved")
_ZONES = 4
_GROUP_SIZE = 5
_GROUP_RULES = [
    {"policy": "anti-affinity"},
    {"policy": "anti-affinity", "scope": "rack"},
    {"policy": "soft-anti-affinity"},
    {"policy": "affinity", "scope": "rack"},
]


def hosts(count: int, mix: str) -> Iterator[Fields]:
    """`plain` hosts are the nodes that kube-scheduler is given."""
    for index in range(count):
        if mix == "plain":
            yield {"host": f"host-{index}", "resources": {"vcpus": 64, "memory_mb": 262144}}
            continue
        rack = index // 20
        yield {
            "host": f"host-{index}",
            "zone": f"zone-{rack % _ZONES}",
            "rack": f"rack-{rack}",
            "resources": {"vcpus": 128, "memory_mb": 524288, "disk_gb": 4000},
            "labels": {"ssd": str(index % 2 == 0).lower(), "generation": str(4 + index % 3)},
            "numa": [{"socket": node, "vcpus": 64, "memory_mb": 262144} for node in (0, 1)],
            "pci": [{"kind": "gpu", "count": 4, "numa_node": node} for node in (0, 1) if index % 4 == 0],
        }


def with_pools(fleet: Iterable[Fields]) -> Iterator[Fields]:
    """Every fifth rack is reserved."""
    return (host | {"pool": POOLS[index // 20 % len(POOLS)]} for index, host in enumerate(fleet))


def project_of(args: Fields) -> str:
    """One of `PROJECTS`, and the same for all members of a group."""
    groups = args["request_spec"].get("groups")
    return PROJECTS[zlib.crc32((groups[0]["name"] if groups else args["instance_id"]).encode()) % len(PROJECTS)]


def requests(count: int, mix: str, prefix: str = "vm") -> Iterator[Fields]:
    """The arguments of `schedule_run_instance`. `plain` ones are the pods that kube-scheduler is given."""
    rng = random.Random(1)
    grouped = 0
    for index in range(count):
        spec: Fields = {"resources": {"vcpus": 1, "memory_mb": 2048}}
        if mix == "rich":
            spec = _rich_spec(rng)
            if rng.random() < 0.2:
                group, grouped = grouped // _GROUP_SIZE, grouped + 1
                spec["groups"] = [{"name": f"{prefix}-group-{group}", **_GROUP_RULES[group % len(_GROUP_RULES)]}]
                spec.pop("availability_zone", None)
        yield {"instance_id": f"{prefix}-{index}", "request_spec": spec}


def _rich_spec(rng: random.Random) -> Fields:
    vcpus, memory = rng.choice(_FLAVORS)
    extras = [
        (0.25, "availability_zone", f"zone-{rng.randrange(_ZONES)}"),
        (0.25, "require", {"ssd": "true"}),
        (0.1, "prefer", {"generation": "6"}),
        (0.3, "numa_nodes", rng.choice([1, 2])),
        (0.03, "pci", [{"kind": "gpu", "count": 1, "numa_policy": "socket"}]),
    ]
    spec = {name: value for share, name, value in extras if rng.random() < share}
    return {"resources": {"vcpus": vcpus, "memory_mb": memory, "disk_gb": 20}, **spec}
