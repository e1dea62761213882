"""The contract's rules in plain Python, on plain JSON, and brute force over them. It shares no code with the engine."""

import itertools
import random
from collections import Counter, deque

from tests.base import host

NUMA = ("vcpus", "memory_mb")


def domain(place, scope):
    return {"host": place["host"], "rack": (place["zone"], place["rack"]), "zone": place["zone"]}[scope]


def has_room(place, tenants):
    """`tenants` holds pairs of a spec and its NUMA nodes."""
    used = Counter()
    for spec, nodes in tenants:
        used.update(spec["resources"])
        for node, name in itertools.product(nodes, NUMA):
            used[node, name] += spec["resources"][name] // len(nodes)
    numa = {(node, name): sizes[name] for node, sizes in enumerate(place.get("numa", ())) for name in NUMA}
    return all(amount <= {**place["resources"], **numa}[key] for key, amount in used.items())


def admits(hosts, specs, where, id_, name):
    """Whether the rules other than room let `id_` onto the host, with the others as in `where`."""
    spec, place = specs[id_], hosts[name]
    if spec.get("availability_zone", place["zone"]) != place["zone"] or spec.get("forbid", {}).get("host") == name:
        return False
    near = spec.get("near")
    if near and domain(hosts[where[near["instance"]]], near["within"]) != domain(place, near["within"]):
        return False
    for terms in spec.get("groups", ()):
        mates = [
            (theirs, domain(hosts[where[other]], terms["scope"]) == domain(place, terms["scope"]))
            for other in where
            for theirs in specs[other].get("groups", ())
            if other != id_ and theirs["name"] == terms["name"]
        ]
        beside = [theirs for theirs, is_beside in mates if is_beside]
        if terms["policy"] == "affinity" and len(beside) < len(mates):
            return False
        if terms["policy"] == "partition" and any(theirs["partition"] != terms["partition"] for theirs in beside):
            return False
        if terms["policy"] == "anti-affinity" and any(len(beside) >= one["max_per_domain"] for one in (terms, *beside)):
            return False
    return True


def can_lay_out(place, specs):
    nodes = range(len(place.get("numa", ())))
    choices = [itertools.combinations(nodes, spec.get("numa_nodes", 0)) for spec in specs]
    return any(has_room(place, zip(specs, layout, strict=True)) for layout in itertools.product(*choices))


def is_valid(hosts, specs, where):
    return all(admits(hosts, specs, where, id_, name) for id_, name in where.items()) and all(
        can_lay_out(place, [specs[id_] for id_ in where if where[id_] == name]) for name, place in hosts.items()
    )


def can_place(hosts, specs, standing):
    new = [id_ for id_ in specs if id_ not in standing]
    every = itertools.product(hosts, repeat=len(new))
    return any(is_valid(hosts, specs, standing | dict(zip(new, names, strict=True))) for names in every)


def can_take(hosts, specs, where, id_, name):
    tenants = [(specs[other], ()) for other in where if where[other] == name and other != id_]
    return has_room(hosts[name], [*tenants, (specs[id_], ())]) and admits(hosts, specs, where, id_, name)


def reachable(hosts, specs, start, closed=()):
    """Every arrangement that moves can lead to, with the fewest that do."""
    seen, queue = {tuple(start.values())}, deque([(start, 0)])
    while queue:
        where, moves = queue.popleft()
        yield where, moves
        for id_, name in itertools.product(where, hosts):
            after = where | {id_: name}
            if name not in closed and tuple(after.values()) not in seen and can_take(hosts, specs, where, id_, name):
                seen.add(tuple(after.values()))
                queue.append((after, moves + 1))


def best_evacuation(hosts, specs, start, closed):
    """The fewest left behind, and the fewest moves that leave so few."""
    outcomes = reachable(hosts, specs, start, closed)
    return min((sum(name in closed for name in where.values()), moves) for where, moves in outcomes)


def random_hosts(rng: random.Random, count, numa=False):
    hosts = {}
    for number in range(count):
        vcpus, memory = rng.choice([8, 10, 12]), rng.choice([8, 10, 12])
        nodes = [{"socket": node, "vcpus": vcpus // 2, "memory_mb": memory // 2} for node in range(2 * numa)]
        place = {"zone": rng.choice(["a", "a", "a", "b"]), "rack": rng.choice(["r1", "r2"]), "numa": nodes}
        hosts[f"h{number}"] = host(f"h{number}", vcpus, memory, **place)
    return hosts


def random_specs(rng: random.Random, count, hosts, numa=False, largest=7, rules=0.25):
    policies = ["affinity", "anti-affinity", "anti-affinity", "partition"]
    groups = [
        {"name": name, "policy": rng.choice(policies), "scope": rng.choice(["host", "host", "rack"])} for name in "gk"
    ]
    specs = {}
    for number in range(count):
        spec = specs[f"i{number}"] = {"resources": {name: rng.randint(1, largest) for name in NUMA}, "groups": []}
        for terms in groups:
            if rng.random() < rules:
                own = {
                    "anti-affinity": {"max_per_domain": rng.choice([1, 1, 2])},
                    "partition": {"partition": rng.choice("xy")},
                }
                spec["groups"].append(terms | own.get(terms["policy"], {}))
        if rng.random() < rules / 2 and count > 1:
            target = rng.choice([other for other in range(count) if other != number])
            spec["near"] = {"instance": f"i{target}", "within": rng.choice(["host", "rack", "zone"])}
        if rng.random() < rules / 3:
            spec["availability_zone"] = "a"
        if rng.random() < rules / 2:
            spec["forbid"] = {"host": rng.choice(list(hosts))}
        if numa and rng.random() < 0.8:
            nodes = spec["numa_nodes"] = rng.choice([1, 1, 2])
            spec["resources"] = {name: nodes * rng.randint(1, 5 - nodes) for name in NUMA}
    return specs


def scatter(rng: random.Random, hosts, specs):
    """Put as many as fit on random hosts. Returns where they are, and drops the rest from `specs`."""
    where = {}
    for id_, spec in list(specs.items()):
        if "near" in spec and spec["near"]["instance"] not in where:
            del spec["near"]
        if names := [name for name in hosts if can_take(hosts, specs, where, id_, name)]:
            where[id_] = rng.choice(names)
        else:
            del specs[id_]
    return where
