"""States members on a fleet as a `Problem`.

A row of the problem is a host name, with the room of all its topics. An item is a bundle of members that must share a
host. Where a member may go comes from the engine's own rules. NUMA nodes and devices are only summed by host, so a
problem without an arrangement proves that there is none, while an arrangement may still fail to fit the nodes.
"""

import functools
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from scheduler import limits
from scheduler.engine.engine import Engine
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Apart, Limit, Relation
from scheduler.exception import Undecided
from scheduler.model import NUMA_RESOURCES, SCOPES, WHOLE_DEVICE, Claim, Key, Request
from scheduler.planning.clusters.members import Members, connected
from scheduler.planning.solvers.problem import (
    LEFT_OUT,
    DomainLimit,
    GroupConstraint,
    Ints,
    Mask,
    Problem,
    SameDomain,
    SeparateDomains,
)

MAX_CELLS = 32_000_000  # In the masks. An eighth as many in the amounts.
NUMA_SHAPES = 8
VAST = 2**62  # Sums are cut off here, to stay within 64 bits.

# The topic, what is counted, and its name for people.
Dimension = tuple[str, Hashable, str]


class Infeasible(Exception):
    """Proof that these members cannot all be placed."""

    def __init__(self, members: list[int], reason: str) -> None:
        super().__init__(members, reason)
        self.members = members
        self.reason = reason


class Formulation:
    def __init__(self, engine: Engine, members: Members) -> None:
        """Raises `Infeasible` if some member has no host even when alone."""
        self.engine = engine
        self.members = members
        self.bundles = connected(members.order, [tie.members for tie in members.ties if tie.scope == "host"])
        self.item_of = {member: item for item, bundle in enumerate(self.bundles) for member in bundle}
        fleet = engine.fleet
        self._rows: dict[str, Ints] = {}  # By topic, the fleet's row for each of ours, or -1.
        self._host_count = fleet.domain_count("host")
        self._any_row = np.zeros(self._host_count, np.int64)
        for host_state in fleet:
            host_number = fleet.domain("host").item(host_state.row)
            if host_state.host.topic not in self._rows:
                self._rows[host_state.host.topic] = np.full(self._host_count, -1)
            self._rows[host_state.host.topic][host_number] = self._any_row[host_number] = host_state.row
        self._domains = {scope: fleet.domain(scope)[self._any_row] for scope in SCOPES[1:]}
        self._domains["host"] = np.arange(self._host_count)
        masks, shape = self._masks()
        demands, capacity, dimensions = self._amounts()
        self.dimensions = [name for _, _, name in dimensions]
        self.host_dimensions = [dim for dim, (_, what, _) in enumerate(dimensions) if not _is_numa(what)]
        self.problem = Problem(demands, capacity, masks, shape, list(self._group_constraints()))

    def host_state(self, member: int, row: int) -> HostState:
        return self.engine.fleet[self._rows[self.members.requests[member].topic].item(row)]

    def free(self, topic: str, key: Key) -> Ints:
        return self._by_row(topic, self.engine.fleet.free(key).clip(0))

    def members_of(self, items: list[int]) -> list[int]:
        return [member for item in items for member in self.bundles[item]]

    def rows_of(self, claims: Mapping[int, Claim]) -> Ints:
        fleet, rows = self.engine.fleet, np.full(len(self.bundles), LEFT_OUT)
        for member, claim in claims.items():
            rows[self.item_of[member]] = fleet.domain("host")[fleet.named(claim.host)[0].row]
        return rows

    def _masks(self) -> tuple[Mask, Ints]:
        fleet, members = self.engine.fleet, self.members
        shapes: dict[bytes, int] = {}
        by_likeness: dict[Hashable, int] = {}
        shape = []
        for bundle in self.bundles:
            alike = {members.likeness(member): member for member in bundle}
            if (key := frozenset(alike)) not in by_likeness:
                mask = np.ones(self._host_count, bool)
                for member in alike.values():
                    eligible = self.engine.filter(members.requests[member]).eligible
                    if not eligible.any():
                        raise Infeasible([member], self.engine.choose(members.requests[member]).decision.summary())
                    mask &= np.bincount(fleet.domain("host")[eligible], minlength=self._host_count) > 0
                by_likeness[key] = shapes.setdefault(mask.tobytes(), len(shapes))
                _check_size(len(shapes) * self._host_count)
            shape.append(by_likeness[key])
        return np.frombuffer(b"".join(shapes), bool).reshape(len(shapes), self._host_count), np.array(shape)

    def _amounts(self) -> tuple[Ints, Ints, list[Dimension]]:
        requests = self.members.requests
        shares = sorted({request.spec.numa_share() for request in requests if request.spec.numa_nodes}, reverse=True)
        shares = [share for share in shares if any(share)][:NUMA_SHAPES]
        shared_kinds = {devices.kind for request in requests for devices in request.spec.pci if devices.share}
        needs: list[Counter[Dimension]] = [Counter() for _ in self.bundles]
        for member, request in enumerate(requests):
            needs[self.item_of[member]].update(_needs(request, shares, shared_kinds))
        dimensions = list(dict.fromkeys(dimension for need in needs for dimension in need))
        _check_size(8 * len(dimensions) * (self._host_count + len(needs)))
        demands = np.array([[min(need[dimension], VAST) for dimension in dimensions] for need in needs], np.int64)
        capacity = np.stack([self._room(topic, what) for topic, what, _ in dimensions], axis=1)
        return demands, capacity, dimensions

    def _room(self, topic: str, what: Hashable) -> Ints:
        fleet = self.engine.fleet
        nodes = range(fleet.numa_width)
        match what:
            case str():
                free = fleet.free(what).clip(0)
            case ("numa", str(resource)):
                free = functools.reduce(np.add, (fleet.free(("numa", resource, node)).clip(0) for node in nodes))
            case ("slots", tuple(share)):
                free = np.zeros(fleet.size, np.int64)
                for node in nodes:
                    rooms = [fleet.free(("numa", resource, node)).clip(0) for resource in NUMA_RESOURCES]
                    free += np.min([room // size for room, size in zip(rooms, share, strict=True) if size], axis=0)
            case ("pci", str(kind)):
                free = Hosts(fleet).free_devices(kind)
            case ("thousandths", str(kind)):
                free = np.zeros(fleet.size, np.int64)
                for state in fleet:
                    free[state.row] = min(sum(pool.free_thousandths for pool in state.devices.of(kind).values()), VAST)
        return self._by_row(topic, free)

    def _by_row(self, topic: str, column: Ints) -> Ints:
        rows = self._rows[topic]
        return np.where(rows >= 0, column[rows], 0)

    def _group_constraints(self) -> Iterator[GroupConstraint]:
        for scope in SCOPES[1:]:
            ties = [tie for tie in self.members.ties if tie.scope == scope]
            joins = [[self.item_of[member] for member in tie.members] for tie in ties]
            names: dict[int, list[str]] = {}
            for tie, items in zip(ties, joins, strict=True):
                names.setdefault(items[0], []).append(tie.name)
            for items in connected(range(len(self.bundles)), joins):
                if len(items) > 1:
                    name = " and ".join(dict.fromkeys(name for item in items for name in names.get(item, ())))
                    yield SameDomain(name, self._domains[scope], dict.fromkeys(items))
        count = 0
        for group in self.members.relations.values():
            relation = next(iter(group.values()))
            if len(group) > 1 and isinstance(relation, Apart | Limit):
                count += 1
                _check_size(16 * count * self._host_count)
                yield self._apart(relation, group) if isinstance(relation, Apart) else self._limit(relation, group)

    def _apart(self, relation: Apart, group: dict[int, Relation]) -> SeparateDomains:
        sides: dict[int, str | None] = {}
        for member, own in group.items():
            item = self.item_of[member]
            if sides.setdefault(item, own.terms.partition) != own.terms.partition:
                raise Infeasible(self.bundles[item], f"they must share a host, but {relation.title} parts them")
        return SeparateDomains(relation.title, self._domains[relation.terms.scope], sides)

    def _limit(self, relation: Limit, group: dict[int, Relation]) -> DomainLimit:
        by_item: dict[int, tuple[int, int]] = {}
        for member, own in group.items():
            seats, strictest = by_item.get(self.item_of[member], (0, limits.AMOUNT))
            by_item[self.item_of[member]] = (seats + 1, min(strictest, own.terms.max_per_domain))
        fleet, scope = self.engine.fleet, relation.terms.scope
        taken, allowed = (
            np.zeros(fleet.domain_count(scope), np.int64),
            np.full(fleet.domain_count(scope), limits.AMOUNT),
        )
        standing = fleet.groups.get(relation.key)
        for domain in standing.domains if standing else ():
            taken[domain], allowed[domain] = relation.occupancy(standing, domain)
        return DomainLimit(relation.title, self._domains[scope], by_item, taken, allowed)


def _needs(request: Request, shares: list[tuple[int, int]], shared_kinds: set[str]) -> Counter[Dimension]:
    spec, topic = request.spec, request.topic
    needs: Counter[Dimension] = Counter({(topic, name, name): amount for name, amount in spec.resources.items()})
    for devices in spec.pci:
        if not devices.share:
            needs[topic, ("pci", devices.kind), f"{devices.kind} devices"] += devices.count
        if devices.kind in shared_kinds:
            thousandths = devices.share or devices.count * WHOLE_DEVICE
            needs[topic, ("thousandths", devices.kind), f"thousandths of {devices.kind} devices"] += thousandths
    if spec.numa_nodes:
        for resource in NUMA_RESOURCES:
            needs[topic, ("numa", resource), f"{resource} on NUMA nodes"] = spec.resources.get(resource, 0)
        # Counting in whole slots of each size sees most of what a sum over the nodes misses.
        for share in shares:
            slots = min(own // size for own, size in zip(spec.numa_share(), share, strict=True) if size)
            name = f"NUMA shares of {share[0]} vcpus and {share[1]} memory_mb"
            needs[topic, ("slots", share), name] = slots * spec.numa_nodes
    return +needs


def _is_numa(what: Hashable) -> bool:
    return isinstance(what, tuple) and what[0] in ("numa", "slots")


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Undecided("the members differ too much to search a fleet this large; place them in smaller batches")
