"""Describes a host's free capacity as a vector of numbers."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Fleet, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.mix import Dimension, Shape
from scheduler.model import NUMA_RESOURCES, WHOLE_DEVICE, Key

Floats: TypeAlias = NDArray[np.float64]
FeatureVector: TypeAlias = tuple[float, ...]

MAX_ROOMS = 8  # A host is described by this many of its shared devices of a kind.


class Features(Struct, frozen=True):
    """Feature vectors, split into their parts. The last index of each array picks the vector."""

    free: Floats  # By dimension.
    static_features: Floats  # The largest request in each dimension, then 1 for each constraint that the host meets.
    nodes: Floats  # Free vCPUs and memory, by NUMA node.
    rooms: Floats  # By kind of device that is shared, what is left on each shared one, the most first.


class FeatureSchema(Struct, frozen=True):
    """What a feature vector holds: everything about a host that matters to a given set of shapes."""

    dimensions: tuple[Dimension, ...]
    constraints: tuple[Rule, ...]
    nodes: int
    node_keys: tuple[Key, ...]
    shared_kinds: tuple[str, ...]

    @classmethod
    def for_shapes(cls, shapes: Iterable[Shape], numa_width: int) -> "FeatureSchema":
        dimensions: set[Dimension] = set()
        constraints: set[Rule] = set()
        nodes = 0
        for shape in shapes:
            dimensions.update(dim for dim, _ in shape.amounts)
            constraints.update(shape.constraints)
            if shape.numa_nodes:
                nodes = max(numa_width, 1)
        node_keys = tuple(("numa", name, node) for name in NUMA_RESOURCES for node in range(nodes))
        shared = sorted(dim[1] for dim in dimensions if dim[:1] == ("share",))
        dimensions.update(("pci", kind) for kind in shared)
        return cls(
            tuple(sorted(dimensions, key=repr)), tuple(sorted(constraints, key=repr)), nodes, node_keys, tuple(shared)
        )

    def covers(self, other: "FeatureSchema") -> bool:
        return self.nodes >= other.nodes and {*self.dimensions, *self.constraints} >= {
            *other.dimensions,
            *other.constraints,
        }

    @property
    def width(self) -> int:
        return (
            2 * len(self.dimensions) + len(self.constraints) + len(self.node_keys) + MAX_ROOMS * len(self.shared_kinds)
        )

    def amounts(self, shape: Shape) -> list[int]:
        amounts = dict(shape.amounts)
        for kind in self.shared_kinds:
            amounts["share", kind] = amounts.get(("share", kind), 0) + WHOLE_DEVICE * amounts.get(("pci", kind), 0)
        return [amounts.get(dim, 0) for dim in self.dimensions]

    def shares(self, shape: Shape) -> list[int]:
        """By kind that is shared, the shape's share of one device."""
        return [dict(shape.amounts).get(("share", kind), 0) for kind in self.shared_kinds]

    def footprints(self, shapes: Iterable[Shape]) -> Features:
        """For each shape, the features of a host that it would fill exactly."""
        vectors = []
        for shape in shapes:
            amounts = self.amounts(shape)
            met = [constraint in shape.constraints for constraint in self.constraints]
            nodes = [share * (node < shape.numa_nodes) for share in shape.numa_share for node in range(self.nodes)]
            rooms = [share * (place == 0) for share in self.shares(shape) for place in range(MAX_ROOMS)]
            vectors.append([*amounts, *amounts, *met, *nodes, *rooms])
        return self.unpack(np.array(vectors, float).T)

    def read(self, fleet: Fleet) -> Floats:
        """The feature vector of every host, each as a column."""
        hosts, dimensions = Hosts(fleet), self.dimensions
        free = [hosts.free(dim) if isinstance(dim, str) else _free_device_column(fleet, dim) for dim in dimensions]
        most = [_ceiling(fleet, dim) for dim in dimensions]
        met = [constraint.admits(hosts) for constraint in self.constraints]
        rooms = np.zeros((MAX_ROOMS * len(self.shared_kinds), fleet.size))
        for host_state in fleet if self.shared_kinds else ():
            rooms[:, host_state.row] = self._rooms(host_state)
        return np.array([*free, *most, *met, *map(hosts.free, self.node_keys), *rooms], float).clip(min=0)

    def reread_usage(self, host_state: HostState, earlier: FeatureVector) -> FeatureVector:
        """One column of `read`, many times faster, for a host whose usage alone has changed since `earlier`."""
        free = [
            host_state.free(dim) if isinstance(dim, str) else _free_devices(host_state, dim) for dim in self.dimensions
        ]
        vector = (*free, *self.static_features(earlier), *map(host_state.free, self.node_keys))
        if self.shared_kinds:
            vector += self._rooms(host_state)
        return vector if min(vector) >= 0 else tuple(max(amount, 0) for amount in vector)

    def static_features(self, vector: FeatureVector) -> FeatureVector:
        return vector[len(self.dimensions) : 2 * len(self.dimensions) + len(self.constraints)]

    def unpack(self, vectors: Floats) -> Features:
        static_at, nodes_at = len(self.dimensions), 2 * len(self.dimensions) + len(self.constraints)
        rooms_at = nodes_at + len(self.node_keys)
        return Features(
            vectors[:static_at],
            vectors[static_at:nodes_at],
            vectors[nodes_at:rooms_at].reshape(2, self.nodes, vectors.shape[1]),
            vectors[rooms_at:].reshape(len(self.shared_kinds), MAX_ROOMS, vectors.shape[1]),
        )

    def _rooms(self, host_state: HostState) -> FeatureVector:
        found: list[int] = []
        for kind in self.shared_kinds:
            rooms = [room for pool in host_state.devices.of(kind).values() for room in pool.rooms.values()]
            found += sorted([*rooms, *[0] * MAX_ROOMS], reverse=True)[:MAX_ROOMS]
        return tuple(found)


def total_column(fleet: Fleet, dim: Dimension) -> Scores:
    """How much of a dimension each host has, free or not."""
    if isinstance(dim, str):
        return fleet.total(dim)
    family, kind = dim
    devices = Hosts(fleet).installed_devices(kind).astype(float)
    return devices * WHOLE_DEVICE if family == "share" else devices


def _ceiling(fleet: Fleet, dim: Dimension) -> Floats:
    """The most that one placement may take: the host's total, however overcommitted it is."""
    if not isinstance(dim, str):
        return np.full(fleet.size, np.inf)
    return np.where(fleet.capacity(dim) > fleet.total(dim), fleet.total(dim), np.inf)


def _free_devices(host_state: HostState, dim: tuple[str, str]) -> int:
    if not host_state.host.pci:
        return 0
    pools = host_state.devices.of(dim[1]).values()
    return sum([pool.free_thousandths if dim[0] == "share" else max(pool.free, 0) for pool in pools])


def _free_device_column(fleet: Fleet, dim: tuple[str, str]) -> Scores:
    if dim[0] == "share":
        return np.array([_free_devices(state, dim) if state else 0 for state in fleet.host_states], float)
    return Hosts(fleet).free_devices(dim[1])
