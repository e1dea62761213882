"""Seeded fleets and requests that use every rule. Sizes are few and even, so that scores tie often."""

from tests.core.oracle import SCOPES

GROUP_POLICIES = ("affinity", "anti-affinity", "partition", "soft-affinity", "soft-anti-affinity")


def sometimes(rng, chance, **fields):
    return fields if rng.random() < chance else {}


def random_hosts(rng, count):
    hosts = []
    for index in range(count):
        place = {
            "host": f"h{index}",
            **sometimes(rng, 0.7, zone=rng.choice(["a", "b"])),
            **sometimes(rng, 0.4, cell=rng.choice(["c1", "c2"])),
            **sometimes(rng, 0.8, rack=rng.choice(["r1", "r2"])),
        }
        nodes = rng.choice([0, 1, 2, 2, 4])
        vcpus = rng.choice([8, 16, {"total": 4, "ratio": 4.0}, {"total": 10, "reserved": 2, "ratio": 2.0}, 0])
        pools = [
            {"kind": rng.choice("xy"), "count": rng.randint(0, 3), "numa_node": rng.choice([None, *range(nodes)])}
            for _ in range(rng.choice([0, 0, 2, 4]))
        ]
        hosts.append(
            {
                **place,
                **sometimes(rng, 0.1, enabled=False),
                **sometimes(rng, 0.1, up=False),
                "resources": {"vcpus": vcpus, "memory_mb": rng.choice([16, 32]), **sometimes(rng, 0.5, fpga=2)},
                "labels": {**sometimes(rng, 0.6, ssd="true"), **sometimes(rng, 0.7, gen=rng.choice("456"))},
                "numa": [
                    {"socket": node // 2, "vcpus": rng.choice([0, 4, 8]), "memory_mb": rng.choice([8, 16])}
                    for node in range(nodes)
                ],
                "pci": pools,
            }
        )
        if rng.random() < 0.4:
            hosts.append({**place, "topic": "volume", "resources": {"gigabytes": {"total": 8, "ratio": 2}}})
    return hosts


def random_groups(rng):
    return [
        {"name": f"g{index}", "policy": rng.choice(GROUP_POLICIES), "scope": rng.choice(SCOPES)} for index in range(5)
    ]


def random_spec(rng, kind, groups, targets):
    def match():
        return rng.choice([{"ssd": "true"}, {"gen": ["4", "5"]}, {"rack": "r1"}, {"host": ["h0", "h1"]}, {"zone": "a"}])

    def membership(group):
        if group["policy"] == "partition":
            return {**group, "partition": rng.choice("pq")}
        return {**group, **sometimes(rng, 0.5 * (group["policy"] == "anti-affinity"), max_per_domain=rng.randint(2, 3))}

    spec = {
        **sometimes(rng, 0.2, availability_zone=rng.choice(["a", "b", "nova"])),
        **sometimes(rng, 0.2, require=match()),
        **sometimes(rng, 0.2, forbid=match()),
        **sometimes(rng, 0.4, prefer={**match(), **match()}),
        **sometimes(rng, 0.5, groups=[membership(group) for group in rng.sample(groups, rng.randint(1, 2))]),
        **sometimes(rng, 0.2, near={**rng.choice(targets), **sometimes(rng, 0.5, within=rng.choice(SCOPES))}),
    }
    if kind == "volume":
        return {"resources": {"gigabytes": rng.choice([2, 4, 10])}, **spec}
    amounts = [{"count": 1}, {"count": 2}, *({"share": share} for share in (300, 500, 700))]
    devices = [
        {"kind": rng.choice("xy"), **rng.choice(amounts), "numa_policy": policy}
        for policy in rng.choices(["preferred", "socket", "required"], k=rng.randint(1, 2))
    ]
    return {
        "resources": {
            "vcpus": rng.choice([2, 2, 4, 6]),
            "memory_mb": rng.choice([2, 8]),
            **sometimes(rng, 0.1, fpga=1),
        },
        **spec,
        **sometimes(rng, 0.3, numa_nodes=rng.randint(1, 2)),
        **sometimes(rng, 0.25, pci=devices),
    }


def host_with_devices(rng, name):
    return {
        "host": name,
        "resources": {"vcpus": 64},
        "numa": [{"socket": node // 2, "vcpus": rng.choice([2, 16]), "memory_mb": 0} for node in range(3)],
        "pci": [
            {"kind": "gpu", "count": rng.randint(1, 2), "numa_node": node} for node in rng.sample([None, 0, 1, 2], 3)
        ],
    }


def spec_with_devices(rng):
    amounts = [{"count": 1}, {"count": 3}, *({"share": share} for share in (1, 250, 400, 500, 600, 999, 1000))]
    policies = rng.choices(["preferred", "socket", "required"], [2, 1, 1], k=rng.choice([1, 1, 2, 3]))
    pci = [{"kind": "gpu", **rng.choice(amounts), "numa_policy": policy} for policy in policies]
    return {"resources": {"vcpus": 2}, "pci": pci, **sometimes(rng, 0.3, numa_nodes=rng.randint(1, 2))}
