"""The contract's rules in plain Python, on plain JSON, and brute force over them. It shares no code with the engine."""

import heapq
import itertools
import random
from collections import Counter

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


def may_leave(hosts, specs, id_, source, dest):
    """What binds a move. One off a fenced host is a restart."""
    old, new = hosts[source], hosts[dest]
    if new.get("fenced") or source == dest:
        return False
    if old.get("fenced"):
        return old["zone"] == new["zone"] or all(
            one.get("fenced") for one in hosts.values() if one["zone"] == old["zone"]
        )
    keeps_level = None in (old.get("cpu_level"), new.get("cpu_level")) or new["cpu_level"] >= old["cpu_level"]
    return specs[id_].get("movable", True) and keeps_level and old["zone"] == new["zone"]


def can_begin(hosts, specs, where, begun, moving=None):
    """Whether these moves, each an id with its dest, may begin at once while others hold both of their ends."""
    moving, after = (moving or {}) | begun, where | begun
    for id_, dest in begun.items():
        spec = specs[id_]
        tenants = [(specs[other], ()) for other in where if dest in (where[other], moving.get(other))]
        if not (may_leave(hosts, specs, id_, where[id_], dest) and has_room(hosts[dest], tenants)):
            return False
        if not admits(hosts, specs | {id_: spec | {"groups": []}}, after, id_, dest):
            return False
        for terms in spec.get("groups", ()):
            is_affinity, home = terms["policy"] == "affinity", domain(hosts[dest], terms["scope"])
            # Of a mate's ends, the one in this domain is the one that counts.
            ends = {
                other: [after[other] if is_affinity else where[other], moving.get(other, where[other])]
                for other in where
            }
            seats = {
                other: max(names, key=lambda name: domain(hosts[name], terms["scope"]) == home)
                for other, names in ends.items()
            }
            if not admits(hosts, specs | {id_: {"groups": [terms]}}, seats, id_, dest):
                return False
    return True


def check_each_beginning(hosts, specs, start):
    """For `try_every_order`."""

    def check(done, moving, begun):
        done, moving, begun = ({move["id"]: move["dest"] for move in moves} for moves in (done, moving, begun))
        assert can_begin(hosts, specs, start | done, begun, moving), "it breaks a rule"

    return check


def affinity_sets(specs, ids):
    """Every set of two or more that affinity groups join."""
    names = {id_: {one["name"] for one in specs[id_].get("groups", ()) if one["policy"] == "affinity"} for id_ in ids}
    bound = [id_ for id_ in ids if names[id_]]
    for size in range(2, len(bound) + 1):
        for chosen in itertools.combinations(bound, size):
            reached = set(names[chosen[0]])
            for _, id_ in itertools.product(chosen, chosen):
                reached |= names[id_] if reached & names[id_] else set()
            if all(reached & names[id_] for id_ in chosen):
                yield chosen


def reachable(hosts, specs, start, closed=(), move_groups=False):
    """Every arrangement that moves can lead to, with the fewest that do."""
    sets = [*((id_,) for id_ in start), *(affinity_sets(specs, start) if move_groups else ())]
    names = [name for name in hosts if name not in closed]
    seen, queue = set(), [(0, tuple(start.values()))]
    while queue:
        moves, state = heapq.heappop(queue)
        if state in seen:
            continue
        seen.add(state)
        where = dict(zip(start, state, strict=True))
        yield where, moves
        for ids in sets:
            for dests in itertools.product(names, repeat=len(ids)):
                begun = dict(zip(ids, dests, strict=True))
                after = tuple((where | begun).values())
                if after not in seen and can_begin(hosts, specs, where, begun):
                    heapq.heappush(queue, (moves + len(ids), after))


def best_evacuation(hosts, specs, start, closed, move_groups=False):
    """The fewest left behind, and the fewest moves that leave so few."""
    best = (len(start) + 1, 0)
    for where, moves in reachable(hosts, specs, start, closed, move_groups):
        best = min(best, (sum(name in closed for name in where.values()), moves))
        if not best[0]:
            break
    return best


def can_restart(hosts, specs, where):
    """Whether all that is on fenced hosts has a place elsewhere, with the rest left where it is."""
    lost = [id_ for id_, name in where.items() if hosts[name].get("fenced")]
    choices = [[name for name in hosts if may_leave(hosts, specs, id_, where[id_], name)] for id_ in lost]
    outcomes = (where | dict(zip(lost, names, strict=True)) for names in itertools.product(*choices))
    return any(all(can_take(hosts, specs, after, id_, after[id_]) for id_ in lost) for after in outcomes)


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
