"""How nodes that pass every rule are ranked. Safety outweighs location, and location outweighs balance."""

from collections import defaultdict

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, Reads
from scheduler.engine.fleet import Ints, Scores
from scheduler.engine.hosts import Hosts
from scheduler.frontends.ganeti.cluster import Cluster
from scheduler.frontends.ganeti.guest import (
    MEMORY,
    PROMISED_DISK,
    PROMISED_MEMORY,
    RESERVE,
    VCPUS,
    Guest,
    mirrored_from,
    tagged,
)
from scheduler.frontends.ganeti.node import GanetiNode, node_column, node_mask
from scheduler.frontends.ganeti.protocol import ISpec

_LOCATION_WEIGHT = 16.0


def _share(hosts: Hosts, resource: str, amounts: Ints) -> Scores:
    return np.minimum(np.maximum(amounts / np.maximum(hosts.capacity(resource), 1), 0), 1) * SCALE


def _fewer(counts: Ints) -> Scores:
    return np.divide(SCALE, 1 + counts)


class N1Healthy(Preference, frozen=True):
    """A node that has its N+1 reserve free."""

    name = "N+1 health"
    weight = 32.0
    reads = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        return np.multiply(hosts.free(MEMORY) >= hosts.used(RESERVE), SCALE)


class MostFreeMemory(Preference, frozen=True):
    """The most free memory, in MB."""

    name = "free memory"
    reads = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        return hosts.free(MEMORY)


class FreeMemoryShare(Preference, frozen=True):
    """The share of memory that would be neither promised nor reserved."""

    amount: int
    name = "memory"
    reads = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        free = np.minimum(hosts.free(MEMORY), hosts.free(PROMISED_MEMORY))
        return _share(hosts, MEMORY, free - hosts.used(RESERVE) - self.amount)


class FreeShare(Preference, frozen=True):
    """The share of disk or vCPUs that would be free."""

    resource: str
    amount: int
    name = "balance"
    weight = 0.5
    reads = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        return _share(hosts, self.resource, hosts.free(self.resource) - self.amount)


class SmallReserve(Preference, frozen=True):
    """A secondary that would keep only a small share of its memory in reserve."""

    primary: int
    amount: int
    name = "small reserve"

    def score(self, hosts: Hosts) -> Scores:
        reserve = hosts.used(RESERVE) + np.maximum(_reserve_growth(hosts, self.primary, self.amount), 0)
        return SCALE - _share(hosts, MEMORY, reserve)


class BestFitReserve(Preference, frozen=True):
    """A secondary whose reserve already covers the instance, and so need not grow. Of those, the tightest fit."""

    primary: int
    amount: int
    name = "snug reserve"

    def score(self, hosts: Hosts) -> Scores:
        growth = _reserve_growth(hosts, self.primary, self.amount) / max(self.amount, 1)
        return np.where(growth > 0, 1 - growth, 1 + 1 / (1 + np.abs(growth))) * (SCALE / 2)


class KeepsRoomForLargest(Preference, frozen=True):
    """The node could still take as many of the cluster's largest instance. Spreading alone leaves room for none."""

    largest: int
    amount: int
    primary: int | None = None  # Given for a secondary, which loses only what its reserve grows by.
    name = "large places"
    weight = 0.5

    def score(self, hosts: Hosts) -> Scores:
        taken = self.amount if self.primary is None else _reserve_growth(hosts, self.primary, self.amount)
        leftover = (hosts.free(MEMORY) - hosts.used(RESERVE)) % max(self.largest, 1)
        return np.multiply(taken <= leftover, SCALE)


def _reserve_growth(hosts: Hosts, primary: int, amount: int) -> Ints:
    """Negative where the reserve has that much to spare."""
    return hosts.used(mirrored_from(primary)) + amount - hosts.used(RESERVE)


class InLocations(Preference, frozen=True):
    desired: frozenset[str]
    name = "desired location"
    weight = _LOCATION_WEIGHT
    reads = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        return _fewer(node_column(hosts, self, lambda node: len(self.desired - node.locations)))


class ApartFrom(Preference, frozen=True):
    """A secondary that shares few failure domains with its primary."""

    locations: frozenset[str]
    name = "location"
    weight = _LOCATION_WEIGHT
    reads = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        return _fewer(node_column(hosts, self, lambda node: len(self.locations & node.locations)))


class HasDistantSecondary(Preference, frozen=True):
    """A primary that has a secondary in other locations. `node_locations` has each group's locations."""

    node_locations: frozenset[tuple[str | None, frozenset[str]]]
    name = "location"
    weight = _LOCATION_WEIGHT
    reads = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        def least_shared(node: GanetiNode) -> int:
            return min(
                (len(node.locations & other) for cell, other in self.node_locations if cell == node.cell), default=0
            )

        return _fewer(node_column(hosts, self, least_shared))


class SpreadsExclusionTags(Preference, frozen=True):
    """Few instances with one of these exclusion tags run on the node, or in its locations."""

    tags: frozenset[str]
    name = "siblings"
    weight = _LOCATION_WEIGHT

    def score(self, hosts: Hosts) -> Scores:
        siblings = sum((hosts.used(tagged(tag)) for tag in self.tags), np.zeros(len(hosts), np.int64))
        locations = node_column(hosts, "locations", lambda node: node.locations, object)
        near: defaultdict[str, int] = defaultdict(int)
        for row in np.flatnonzero(siblings).tolist():
            for location in locations[row]:
                near[location] += siblings.item(row)
        counts = siblings.copy()
        for location, count in near.items():
            counts += count * _located(hosts, location)
        return _fewer(counts - counts.min(initial=2**40))


def _located(hosts: Hosts, location: str) -> Scores:
    return node_mask(hosts, ("located", location), lambda node: location in node.locations)


class FewLostAllocations(Preference, frozen=True):
    """For exclusive storage: lose the fewest places for the policy's sizes, largest first, then leave least disk."""

    sizes: tuple[ISpec, ...]
    memory: int
    disk: int
    vcpus: int
    name = "lost allocations"

    def score(self, hosts: Hosts) -> Scores:
        memory = np.minimum(hosts.free(MEMORY) - hosts.used(RESERVE), hosts.free(PROMISED_MEMORY))
        before = np.array([memory, hosts.free(PROMISED_DISK), hosts.free(VCPUS)])
        after = before - np.array([[self.memory], [self.disk], [self.vcpus]])
        keys = [after[1]]
        for size in self.sizes:
            unit = np.maximum([[size.memory_size], [size.disk_size], [size.cpu_count]], 1)
            keys.append(np.maximum(before // unit, 0).min(axis=0) - np.maximum(after // unit, 0).min(axis=0))
        return (1 - np.lexsort(keys).argsort() / max(len(hosts), 1)) * SCALE


class RolePreferences:
    """Gives the preferences for each role."""

    def __init__(self, cluster: Cluster, dedicated: bool) -> None:
        self._cluster = cluster
        self._node_locations = frozenset(
            (node.cell, node.locations) for node in cluster.nodes if node.state == "online"
        )
        self._has_locations = any(locations for _, locations in self._node_locations)
        sizes = dict.fromkeys(bounds.min for group in cluster.groups.values() for bounds in group.ipolicy.minmax)
        self._sizes = tuple(sorted(sizes, key=lambda size: size.disk_size)) if dedicated else None

    def for_primary(self, guest: Guest) -> list[Preference]:
        spec = guest.spec
        found: list[Preference] = [N1Healthy()]
        if self._sizes is None:
            found += [FreeMemoryShare(spec.memory), FreeShare(VCPUS, spec.vcpus)]
            found.append(KeepsRoomForLargest(self._cluster.largest_memory, spec.memory))
            found += [FreeShare(PROMISED_DISK, guest.disk)] * (PROMISED_DISK in guest.as_primary)
        else:
            found.append(FewLostAllocations(self._sizes, spec.memory, guest.disk, spec.vcpus))
        if desired := self._cluster.scheme.desired_locations(spec.tags):
            found.append(InLocations(desired))
        if guest.exclusions:
            found.append(SpreadsExclusionTags(guest.exclusions))
        if guest.mirrored and self._has_locations:
            found.append(HasDistantSecondary(self._node_locations))
        return found

    def for_secondary(self, guest: Guest, primary: int) -> list[Preference]:
        disk, memory = guest.disk, guest.failover_memory
        found: list[Preference] = [N1Healthy()]
        if self._sizes is None:
            found += [FreeShare(PROMISED_DISK, disk), SmallReserve(primary, memory), BestFitReserve(primary, memory)]
            found.append(KeepsRoomForLargest(self._cluster.largest_memory, memory, primary))
        else:
            found.append(FewLostAllocations(self._sizes, 0, disk, 0))
        if locations := self._cluster.nodes[primary].locations:
            found.append(ApartFrom(locations))
        return found
