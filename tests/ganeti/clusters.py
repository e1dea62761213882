"""Seeded random allocator requests, small enough for brute force and tight enough that every rule decides some."""

import random

KINDS = [
    "allocate",
    "allocate",
    "allocate",
    "allocate",
    "multi-allocate",
    "multi-allocate",
    "allocate-secondary",
    "relocate",
    "primary-only",
    "secondary-only",
    "all",
    "change-group",
]
TEMPLATES = ["drbd", "plain", "file", "sharedfile", "rbd", "ext", "blockdev", "diskless", "gluster"]
CLUSTER_TAGS = [
    "htools:iextags:service",
    "htools:migration:hv",
    "htools:allowmigration:hv:old::hv:new",
    "htools:nlocation:power",
    "htools:desiredlocation:power",
]


def spec(memory, cpus, disk, disks, spindles):
    return {
        "memory-size": memory,
        "cpu-count": cpus,
        "disk-size": disk,
        "disk-count": disks,
        "nic-count": disks,
        "spindle-use": spindles,
    }


def policy(**changes):
    return {
        "std": spec(1024, 1, 1024, 1, 1),
        "minmax": [{"min": spec(128, 1, 128, 1, 0), "max": spec(65536, 16, 1048576, 8, 8)}],
        "disk-templates": TEMPLATES,
        "vcpu-ratio": 4.0,
        "spindle-ratio": 32.0,
    } | changes


def group(name, **changes):
    return {"name": name, "alloc_policy": "preferred", "ipolicy": policy(), "networks": [], "tags": []} | changes


def node(memory=16384, disk=102400, cpus=8, spindles=8, exclusive=False, **changes):
    """An empty node with `memory` MB free for instances."""
    return {
        "group": "uuid-0",
        "tags": [],
        "offline": False,
        "drained": False,
        "vm_capable": True,
        "ndparams": {"spindle_count": spindles, "exclusive_storage": exclusive},
        "total_memory": memory + 1024,
        "reserved_memory": 1024,
        "free_memory": memory,
        "total_disk": disk,
        "free_disk": disk,
        "total_cpus": cpus,
        "reserved_cpus": 1,
        "total_spindles": spindles,
        "free_spindles": spindles,
    } | changes


def instance(name, template="drbd", memory=1024, disk=1024, vcpus=1, **changes):
    return {
        "name": name,
        "disk_template": template,
        "required_nodes": 2 if template == "drbd" else 1,
        "memory": memory,
        "vcpus": vcpus,
        "disks": [] if template == "diskless" else [{"mode": "rw", "size": disk, "spindles": 1}],
        "disk_space_total": 0 if template == "diskless" else disk,
        "spindle_use": 1,
        "nics": [],
        "tags": [],
        "os": "debian",
    } | changes


def cluster(nodes, request=None, groups=None, tags=(), hypervisor="xen-pvm"):
    return {
        "version": 2,
        "cluster_name": "test",
        "cluster_tags": list(tags),
        "enabled_hypervisors": [hypervisor],
        "nodegroups": groups or {"uuid-0": group("default")},
        "nodes": nodes,
        "instances": {},
        "request": request,
    }


def install(message, guest, *node_names):
    """Add an existing instance, and lower what its nodes report as free."""
    message["instances"][guest["name"]] = {"admin_state": "up"} | guest | {"nodes": list(node_names)}
    if guest.get("forthcoming"):
        return
    if guest.get("admin_state", "up") == "up":
        message["nodes"][node_names[0]]["free_memory"] -= guest["memory"]
    if guest["disk_template"] in ("drbd", "plain"):
        for node_name in node_names:
            message["nodes"][node_name]["free_disk"] -= guest["disk_space_total"]
            message["nodes"][node_name]["free_spindles"] -= len(guest["disks"])


def random_group(rng, name):
    limits = policy(**{"vcpu-ratio": rng.choice([1.5, 4.0, 4.0]), "spindle-ratio": rng.choice([1.0, 32.0, 32.0])})
    if rng.random() < 0.15:
        limits["minmax"] = [
            {"min": spec(128, 1, 128, 1, 0), "max": spec(2048, 4, 20480, 2, 2)},
            {"min": spec(4096, 1, 128, 1, 0), "max": spec(4096, 4, 40960, 2, 2)},
        ]
    if rng.random() < 0.1:
        limits["disk-templates"] = rng.sample(TEMPLATES, 6)
    return group(
        name,
        alloc_policy=rng.choice(["preferred"] * 5 + ["last_resort", "last_resort", "unallocable"]),
        networks=[network for network in ("net-a", "net-b") if rng.random() < 0.8],
        ipolicy=limits,
    )


def random_node(rng, uuid, exclusive, versions):
    made = node(
        memory=rng.choice([8192, 12288, 16384, 32768]),
        disk=rng.choice([61440, 102400, 409600]),
        cpus=rng.choice([4, 8, 16]),
        spindles=rng.choice([4, 8, 12]),
        exclusive=exclusive,
        group=uuid,
        tags=[f"power:{rng.choice('abc')}", f"hv:{rng.choice(versions)}"],
    )
    made["free_memory"] -= rng.choice([0, 0, 0, 300, -300])
    return made


def random_instance(rng, name, templates):
    made = instance(
        name,
        rng.choice(templates),
        memory=rng.choice([1024, 2048, 2048, 4096, 4096, 8192]),
        disk=rng.choice([1024, 10240, 20480, 40960]),
        vcpus=rng.choice([1, 1, 2, 4]),
        spindle_use=rng.choice([1, 1, 2]),
        tags=[tag for tag in ("service:dns", "service:web", "power:a") if rng.random() < 0.15],
        forthcoming=rng.random() < 0.06,
    )
    if rng.random() < 0.2:
        made["nics"] = [{"mac": "aa:00:00:00:00:01", "network": rng.choice(["net-a", "net-b"])}]
    return made


def populate(rng, message, templates):
    nodes = message["nodes"]
    for number in range(int(len(nodes) * rng.choice([0.3, 0.7, 1, 1.5, 2.5]))):
        guest = random_instance(rng, f"old{number}", templates)
        guest["admin_state"] = rng.choice(["up"] * 8 + ["down", "offline"])
        uuid = nodes[rng.choice(list(nodes))]["group"]
        roomy = [
            name
            for name, each in nodes.items()
            if each["group"] == uuid
            and each["free_memory"] > guest["memory"] + 3072
            and each["free_disk"] > guest["disk_space_total"]
            and each["free_spindles"] > 0
        ]
        if len(roomy) >= guest["required_nodes"]:
            install(message, guest, *rng.sample(roomy, guest["required_nodes"]))


def take_out_of_service(rng, message):
    in_use = {node_name for guest in message["instances"].values() for node_name in guest["nodes"]}
    for name, each in message["nodes"].items():
        state = rng.choices(["up", "drained", "offline", "no-vm"], [30, 2, 1, 1])[0]
        if state == "drained":
            each["drained"] = True
        elif state == "offline" or (state == "no-vm" and name not in in_use):
            each.update(offline=state == "offline", vm_capable=state == "offline")
            for key in [key for key in each if key.startswith(("total_", "free_", "reserved_"))]:
                del each[key]


def random_request(rng, kind, message, templates):
    """A request of that kind, or None when the cluster holds no instance for it."""
    guests = message["instances"]
    if kind == "allocate":
        request = {"type": kind} | random_instance(rng, "new", templates)
        if rng.random() < 0.15:
            request["restrict-to-nodes"] = rng.sample(list(message["nodes"]), 3)
        if rng.random() < 0.15:
            request["group_name"] = rng.choice(list(message["nodegroups"].values()))["name"]
        return request
    if kind == "multi-allocate":
        count = rng.randint(2, len(message["nodes"]) + 2)
        return {"type": kind, "instances": [random_instance(rng, f"new{n}", templates) for n in range(count)]}
    fixed = kind == "allocate-secondary"
    names = [name for name, guest in guests.items() if (guest["disk_template"] == "plain") == fixed]
    if not names:
        return None
    name = rng.choice(names)
    node_names = guests[name]["nodes"]
    if kind == "allocate-secondary":
        return {"type": kind, "name": name}
    if kind == "relocate":
        return {
            "type": kind,
            "name": name,
            "required_nodes": 1,
            "disk_space_total": 0,
            "relocate_from": node_names[-1:],
        }
    side = -1 if kind == "secondary-only" else 0
    leaving = [other for other, guest in guests.items() if guest["nodes"][side] == node_names[side]]
    if kind == "change-group":
        targets = rng.choice([[], [], [rng.choice(list(message["nodegroups"]))]])
        return {"type": kind, "instances": leaving, "target_groups": targets}
    if rng.random() < 0.3:
        message["nodes"][node_names[side]][rng.choice(["drained", "offline"])] = True
    return {"type": "node-evacuate", "evac_mode": kind, "instances": leaving}


def random_case(seed):
    """An allocator message, and the flags to run it with."""
    rng = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    request = None
    while request is None:
        count = rng.choice([2, 3] if kind == "change-group" else [1, 1, 2, 3])
        groups = {f"uuid-{n}": random_group(rng, f"group{n}") for n in range(count)}
        versions = rng.choice([["new"], ["new"], ["new"], ["old", "new"]])
        nodes = {}
        for uuid in groups:
            exclusive = rng.random() < 0.2
            for _ in range(rng.randint(3, 6)):
                nodes[f"node{len(nodes)}"] = random_node(rng, uuid, exclusive, versions)
        tags = [tag for tag in CLUSTER_TAGS if rng.random() < 0.7]
        message = cluster(nodes, groups=groups, tags=tags, hypervisor=rng.choice(["kvm", "xen-pvm"]))
        templates = rng.choice([["drbd"], ["drbd", "plain"], ["drbd", "rbd"], ["drbd"] * 3 + TEMPLATES])
        populate(rng, message, templates)
        take_out_of_service(rng, message)
        request = random_request(rng, kind, message, templates)
    flags = [
        flag for flag, odds in [("--no-capacity-checks", 0.3), ("--ignore-soft-errors", 0.1)] if rng.random() < odds
    ]
    if rng.random() < 0.1:
        flags.append(f"--static-kvm-node-memory={rng.choice([0, 2048])}")
    if rng.random() < 0.07:
        flags.append("--restrict-allocation-to=" + ",".join(rng.sample(list(nodes), 3)))
    return message | {"request": request}, flags
