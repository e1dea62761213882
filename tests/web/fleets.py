"""Made-up fleets with a day's work on them, for the dashboard."""

import random

SHAPES = [(2, 4096, 40), (4, 16384, 80), (8, 32768, 160), (16, 65536, 320)]
REFUSED_ID = "analytics-db"
REFUSED_SPEC = {
    "resources": {"vcpus": 24, "memory_mb": 245760},
    "availability_zone": "east",
    "require": {"ssd": "true"},
}


def make_hosts(count, rack_size, generator):
    zones = ["east", "west"] if count < 100 else ["east", "north", "west"]
    hosts = []
    for number in range(count):
        rack = number // rack_size
        hosts.append(
            {
                "host": f"node-{number + 1:0{len(str(count))}}",
                "zone": zones[rack * len(zones) * rack_size // count],
                "rack": f"r{rack + 1}",
                "resources": {"vcpus": 64, "memory_mb": 262144, "disk_gb": 2000},
                "labels": {"ssd": "false" if number % 6 == 4 else "true", "generation": str(4 + rack % 2)},
                "enabled": number != 1 and (count < 100 or generator.random() > 0.005),
                "up": number != 2 and (count < 100 or generator.random() > 0.004),
            }
        )
    hosts[0]["numa"] = [{"socket": socket, "vcpus": 32, "memory_mb": 131072} for socket in (0, 1)]
    hosts[0]["pci"] = [{"kind": "a100", "count": 4, "numa_node": 0}]
    return hosts


def populate(call, count=12, rack_size=3):
    """Every host but node 2, which is disabled, holds something. Node 3 is down. `REFUSED_ID` fits none of them."""
    generator = random.Random(7)
    hosts = make_hosts(count, rack_size, generator)
    call("import_hosts", {"hosts": hosts, "static": True})
    placements = []
    for number, host in enumerate(hosts):
        if number % rack_size == 0:
            rack_load = generator.uniform(0.2, 0.85)
        room = 0 if number == 1 else min(64, max(16, int(64 * generator.gauss(rack_load, 0.2))))
        while fitting := [shape for shape in SHAPES[-2 if count > 100 else 0 :] if shape[0] <= room]:
            shape = generator.choice(fitting)
            room -= shape[0]
            spec = {"resources": dict(zip(("vcpus", "memory_mb", "disk_gb"), shape, strict=True))}
            project = generator.choice(["shop", "search", "billing"])
            placements.append(
                {"id": f"{project}-{len(placements)}", "host": host["host"], "project": project, "request_spec": spec}
            )
    call("import_placements", {"placements": placements})
    for number in range(4):
        spec = {"resources": {"vcpus": 2, "memory_mb": 4096}, "groups": [{"name": "web", "policy": "anti-affinity"}]}
        call("run_instance", {"instance_id": f"web-{number}", "request_spec": spec})
    call("release", {"kind": "instance", "id": "web-0"})
