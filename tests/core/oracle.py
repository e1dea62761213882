"""The contract, read literally and checked by brute force. It shares no code with the engine."""

import itertools
import math
from fractions import Fraction

SCOPES = ("host", "rack", "cell", "zone")
TOPIC = {"instance": "compute", "volume": "volume"}
WHOLE = 1000


def domain(host, scope):
    zone, cell = host.get("zone", "nova"), host.get("cell")
    rack = ("rack", host["rack"]) if "rack" in host else ("own", host["host"])
    return {"zone": (zone,), "cell": (zone, cell), "rack": (zone, cell, rack), "host": host["host"]}[scope]


def matches(host, label, wanted):
    value = {"zone": "nova", **host}.get(label) if label in SCOPES else host.get("labels", {}).get(label)
    return value in (wanted if isinstance(wanted, list) else [wanted])


def inventory(host, resource):
    stated = host["resources"].get(resource, 0)
    stated = stated if isinstance(stated, dict) else {"total": stated}
    usable = stated["total"] - stated.get("reserved", 0)
    return stated["total"], math.floor(usable * Fraction(str(stated.get("ratio", 1))))


def node_count(spec):
    return spec.get("numa_nodes", int(any(one["numa_policy"] != "preferred" for one in spec.get("pci", []))))


def reaches(host, nodes, policy, pool_node):
    if policy == "preferred":
        return True
    if pool_node is None:
        return False
    sockets = [node["socket"] for node in host["numa"]]
    return pool_node in nodes if policy == "required" else sockets[pool_node] in {sockets[node] for node in nodes}


def pieces(entries):
    """Each device or share of some `pci` entries, as its entry and its thousandths."""
    return [(one, one.get("share") or WHOLE) for one in entries for _ in range(one.get("count", 1))]


def can_serve(host, nodes, wanted, rooms):
    """Whether the wanted entries fit devices that are each a (kind, node, thousandths free). Tries every deal."""

    def deal(units, rooms):
        if not units:
            return True
        (one, size), *rest = units
        return any(
            deal(rest, [*without(rooms, (kind, node, room)), (kind, node, room - size)])
            for kind, node, room in set(rooms)
            if kind == one["kind"] and room >= size and reaches(host, nodes, one["numa_policy"], node)
        )

    return deal(pieces(wanted), list(rooms))


def is_what_was_asked(host, nodes, wanted, held):
    """Whether each wanted device or share has one of its own among those held, within its reach."""
    asked = pieces(wanted)
    return len(asked) == len(pieces(held)) and any(
        all(
            (one["kind"], size) == (own["kind"], own_size)
            and reaches(host, nodes, one["numa_policy"], own["numa_node"])
            for (one, size), (own, own_size) in zip(asked, order, strict=True)
        )
        for order in itertools.permutations(pieces(held))
    )


def without(items, item):
    index = items.index(item)
    return items[:index] + items[index + 1 :]


def numbered_devices(host):
    """The node of each device, by kind and number. Pools of one kind and node are one pool."""
    places = [(pool["kind"], pool.get("numa_node")) for pool in host.get("pci", [])]
    found = {}
    for place, pool in sorted(zip(places, host.get("pci", []), strict=True), key=lambda pair: places.index(pair[0])):
        for _ in range(pool["count"]):
            found[place[0], sum(kind == place[0] for kind, _ in found)] = place[1]
    return found


def rooms_left(host, held):
    """The thousandths free on each device, by kind and number, beside these entries of placements."""
    rooms = dict.fromkeys(numbered_devices(host), WHOLE)
    for one in held:
        for number in one["devices"]:
            rooms[one["kind"], number] = rooms.get((one["kind"], number), 0) - (one.get("share") or WHOLE)
    return rooms


class Cloud:
    def __init__(self, hosts):
        self.hosts = hosts
        self.placed = {}  # (kind, id) -> (host, project, spec, placement)

    def on(self, host):
        return [(spec, placement) for where, _, spec, placement in self.placed.values() if where is host]

    def used(self, host, resource):
        return sum(spec["resources"].get(resource, 0) for spec, _ in self.on(host))

    def members(self, project, name):
        return [
            (host, terms)
            for host, owner, spec, _ in self.placed.values()
            for terms in spec.get("groups", [])
            if owner == project and terms["name"] == name
        ]

    def near_host(self, spec):
        near = spec["near"]
        if "host" in near:
            return next(host for host in self.hosts if host["host"] == near["host"])
        kind = "volume" if "volume" in near else "instance"
        return self.placed[kind, near[kind]][0]

    def cause(self, host, project, spec):
        """The first reason for which the host cannot take the request, or None."""
        if spec.get("availability_zone", host.get("zone", "nova")) != host.get("zone", "nova"):
            return "zone"
        if not host.get("enabled", True):
            return "disabled"
        if not host.get("up", True):
            return "down"
        if not all(matches(host, *entry) for entry in spec.get("require", {}).items()):
            return "require"
        if any(matches(host, *entry) for entry in spec.get("forbid", {}).items()):
            return "forbid"
        within = spec.get("near", {}).get("within")
        if within and domain(host, within) != domain(self.near_host(spec), within):
            return "near"
        if not all(self.group_allows(host, project, terms) for terms in spec.get("groups", [])):
            return "group"
        for resource, amount in spec["resources"].items():
            total, capacity = inventory(host, resource)
            if amount > total or self.used(host, resource) + amount > capacity:
                return resource
        choices = self.node_choices(host, spec)
        if not choices:
            return "numa"
        if not any(can_serve(host, nodes, spec.get("pci", []), self.free_devices(host)) for nodes in choices):
            return "pci"
        return None

    def group_allows(self, host, project, terms):
        scope, members = terms["scope"], self.members(project, terms["name"])
        here = [other for where, other in members if domain(where, scope) == domain(host, scope)]
        if terms["policy"] == "affinity":
            return len(here) == len(members)
        if terms["policy"] == "anti-affinity":
            return all(len(here) < one.get("max_per_domain", 1) for one in [terms, *here])
        if terms["policy"] == "partition":
            return all(other["partition"] == terms["partition"] for other in here)
        return True

    def node_choices(self, host, spec):
        count = node_count(spec)

        def has_room(node, resource):
            held = sum(
                other["resources"].get(resource, 0) // len(placement["numa_nodes"])
                for other, placement in self.on(host)
                if node in placement["numa_nodes"]
            )
            return held + spec["resources"].get(resource, 0) // count <= host["numa"][node][resource]

        return [
            nodes
            for nodes in itertools.combinations(range(len(host.get("numa", []))), count)
            if all(has_room(node, resource) for node in nodes for resource in ("vcpus", "memory_mb"))
        ]

    def held(self, host):
        return [one for _, placement in self.on(host) for one in placement["pci"]]

    def free_devices(self, host):
        nodes, rooms = numbered_devices(host), rooms_left(host, self.held(host))
        return [(kind, nodes[kind, number], room) for (kind, number), room in rooms.items() if room]

    def layout_is_valid(self, host, spec, placement):
        nodes, taken, node_of = tuple(placement["numa_nodes"]), placement["pci"], numbered_devices(host)
        return (
            nodes in self.node_choices(host, spec)
            and all(
                [node_of[one["kind"], n] for n in one["devices"]] == [one["numa_node"]] * one["count"] for one in taken
            )
            and min(rooms_left(host, self.held(host) + taken).values(), default=0) >= 0
            and is_what_was_asked(host, nodes, spec.get("pci", []), taken)
        )

    def ranking(self, valid, project, spec):
        """Valid hosts by minimax regret under `spread` and the documented weights, in exact fractions."""
        columns = list(zip(*(self.scores(host, project, spec) for host in valid), strict=True))
        regrets = [[max(column) - column[index] for column in columns] for index in range(len(valid))]
        order = sorted(range(len(valid)), key=lambda index: (max(regrets[index]), sum(regrets[index])))
        return [valid[index]["host"] for index in order]

    def scores(self, host, project, spec):
        amounts = spec["resources"].items()
        yield 1 - max(Fraction(self.used(host, name) + amount, inventory(host, name)[1]) for name, amount in amounts)
        for entry in spec.get("prefer", {}).items():
            yield 2 * matches(host, *entry)
        if "near" in spec:
            yield Fraction(3, 2) * sum(domain(host, scope) == domain(self.near_host(spec), scope) for scope in SCOPES)
        asked = {one["kind"] for one in spec.get("pci", [])}
        yield int(all(kind in asked for kind, *_ in self.free_devices(host)))
        for terms in spec.get("groups", []):
            domains = [domain(where, terms["scope"]) for where, _ in self.members(project, terms["name"])]
            here = domains.count(domain(host, terms["scope"]))
            if terms["policy"] == "soft-anti-affinity":
                yield -2 * here
            elif terms["policy"] == "soft-affinity":
                yield here and 1 + Fraction(here, max(map(domains.count, domains)))
