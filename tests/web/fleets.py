"""Made-up fleets, for the console."""

import random
from contextlib import suppress

from scheduler.exception import NoValidHost

SHAPES = [(2, 4096, 40), (4, 16384, 80), (8, 32768, 160), (16, 65536, 320)]
REFUSED_ID = "analytics-db"
REFUSED_SPEC = {
    "resources": {"vcpus": 24, "memory_mb": 245760},
    "availability_zone": "east",
    "require": {"ssd": "true"},
}


def guest(id_, on, vcpus=1, project=None, **spec):
    return {"id": id_, "host": on, "project": project, "request_spec": {"resources": {"vcpus": vcpus}, **spec}}


def populate(call, name="node-{:02}"):
    """Twelve hosts, three to a rack. The second is disabled and empty, the third down. `REFUSED_ID` fits none."""
    generator, hosts, placements = random.Random(7), [], []
    for number in range(12):
        rack = number // 3
        hosts.append(
            {
                "host": name.format(number + 1),
                "zone": ("east", "west")[rack // 2],
                "rack": f"r{rack + 1}",
                "resources": {"vcpus": 64, "memory_mb": 262144, "disk_gb": 2000},
                "labels": {"ssd": "false" if number % 6 == 4 else "true", "generation": str(4 + rack % 2)},
                "enabled": number != 1,
                "up": number != 2,
            }
        )
        room = 0 if number == 1 else generator.randrange(16, 44)
        while fitting := [shape for shape in SHAPES if shape[0] <= room]:
            shape = generator.choice(fitting)
            room -= shape[0]
            project = generator.choice(["shop", "search", "billing"])
            resources = dict(zip(("vcpus", "memory_mb", "disk_gb"), shape, strict=True))
            placements.append(guest(f"{project}-{len(placements)}", hosts[-1]["host"], 0, project, resources=resources))
    hosts[0]["numa"] = [{"socket": socket, "vcpus": 32, "memory_mb": 131072} for socket in (0, 1)]
    hosts[0]["pci"] = [{"kind": "a100", "count": 4, "numa_node": 0}]
    call("import_hosts", hosts=hosts, static=True)
    call("import_placements", placements=placements)
    with suppress(NoValidHost):
        call("run_instance", instance_id=REFUSED_ID, request_spec=REFUSED_SPEC)
