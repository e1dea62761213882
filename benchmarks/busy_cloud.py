"""A seeded running cloud on shared storage, for us and for Ganeti's htools."""

import itertools
import random

from scheduler.model import Json

HOST_SIZES = [(32, 262144), (48, 393216), (64, 524288)]  # CPUs, MB
CPU_RATIO = 4
FLAVORS = [(1, 2048), (2, 4096), (2, 8192), (4, 16384), (8, 32768), (16, 65536), (32, 131072)]
SHARES = [10, 18, 22, 24, 16, 8, 2]
GROUP_SIZE = 3


def cloud(host_count: int, fill: float, seed: int) -> tuple[list[Json], list[Json]]:
    """Guests land at random until `fill` of the memory is used. A quarter are in anti-affinity groups."""
    rng = random.Random(seed)
    hosts = []
    for index in range(host_count):
        cpus, memory = rng.choice(HOST_SIZES)
        hosts.append(
            {
                "host": f"h{index}",
                "rack": f"r{index // 12}",
                "monitored": False,
                "resources": {"vcpus": {"total": cpus, "ratio": CPU_RATIO}, "memory_mb": memory},
            }
        )
    free = {
        host["host"]: [host["resources"]["vcpus"]["total"] * CPU_RATIO, host["resources"]["memory_mb"]]
        for host in hosts
    }
    left = fill * sum(memory for _, memory in free.values())
    placements: list[Json] = []
    while left > 0:
        [(vcpus, memory)] = rng.choices(FLAVORS, SHARES)
        # Strictly less, since htools refuses an exact fit.
        roomy = [name for name, room in free.items() if vcpus < room[0] and memory < room[1]]
        count = GROUP_SIZE if rng.random() < 0.1 else 1
        if len(roomy) < count:
            continue
        spec: Json = {"resources": {"vcpus": vcpus, "memory_mb": memory}}
        if count > 1:
            spec["groups"] = [{"name": f"g{len(placements)}", "policy": "anti-affinity"}]
        for name in rng.sample(roomy, count):
            free[name][0] -= vcpus
            free[name][1] -= memory
            left -= memory
            placements.append({"id": f"vm{len(placements)}", "host": name, "request_spec": spec})
    return hosts, placements


def as_htools_text(hosts: list[Json], placements: list[Json]) -> str:
    """The format of `hscan`, which every htool reads with `-t`."""
    used = dict.fromkeys((host["host"] for host in hosts), 0)
    guests = []
    for each in placements:
        spec = each["request_spec"]
        vcpus, memory = spec["resources"]["vcpus"], spec["resources"]["memory_mb"]
        used[each["host"]] += memory
        tags = ",".join(f"apart:{group['name']}" for group in spec.get("groups", ()))
        guests.append(f"{each['id']}|{memory}|1|{vcpus}|running|Y|{each['host']}||rbd|{tags}|0|-|N")
    nodes = []
    for index, host in enumerate(hosts):
        name, memory, cpus = host["host"], host["resources"]["memory_mb"], host["resources"]["vcpus"]["total"]
        role = "N" if index else "M"
        nodes.append(f"{name}|{memory}|0|{memory - used[name]}|999999|999999|{cpus}|{role}|g|1||N|1|0|1.0")
    policy = f"1,1,1,1,1,0|1,1,1,1,0,0;999999,99,999999,16,8,12|rbd|{CPU_RATIO}.0|32.0"
    sections = [["default|g|preferred||"], nodes, guests, ["htools:iextags:apart"], [f"|{policy}", f"default|{policy}"]]
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def fewest_hosts(hosts: list[Json], placements: list[Json]) -> int:
    """A bound: even the largest hosts hold the guests' memory in no fewer."""
    needed = sum(one["request_spec"]["resources"]["memory_mb"] for one in placements)
    sizes = sorted((host["resources"]["memory_mb"] for host in hosts), reverse=True)
    return next(count for count, room in enumerate(itertools.accumulate(sizes, initial=0)) if room >= needed)
