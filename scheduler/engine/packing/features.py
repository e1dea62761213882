"""Describes a host's free capacity as a vector of numbers."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Fleet, Ints
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.mix import Dimension, Shape
from scheduler.model import NUMA_RESOURCES, Key

Floats: TypeAlias = NDArray[np.float64]
FeatureVector: TypeAlias = tuple[float, ...]


class Features(Struct, frozen=True):
    """Feature vectors, split into their parts. The last index of each array picks the vector."""

    free: Floats  # By dimension.
    static_features: Floats  # The largest request in each dimension, then 1 for each constraint that the host meets.
    nodes: Floats  # Free vCPUs and memory, by NUMA node.


class FeatureSchema(Struct, frozen=True):
    """What a feature vector holds: everything about a host that matters to a given set of shapes."""

    dimensions: tuple[Dimension, ...]
    constraints: tuple[Rule, ...]
    nodes: int
    node_keys: tuple[Key, ...]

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
        return cls(tuple(sorted(dimensions, key=repr)), tuple(sorted(constraints, key=repr)), nodes, node_keys)

    def covers(self, other: "FeatureSchema") -> bool:
        return self.nodes >= other.nodes and {*self.dimensions, *self.constraints} >= {
            *other.dimensions,
            *other.constraints,
        }

    @property
    def width(self) -> int:
        return 2 * len(self.dimensions) + len(self.constraints) + len(self.node_keys)

    def amounts(self, shape: Shape) -> list[int]:
        amounts = dict(shape.amounts)
        return [amounts.get(dim, 0) for dim in self.dimensions]

    def footprints(self, shapes: Iterable[Shape]) -> Features:
        """For each shape, the features of a host that it would fill exactly."""
        vectors = []
        for shape in shapes:
            amounts = self.amounts(shape)
            met = [constraint in shape.constraints for constraint in self.constraints]
            nodes = [share * (node < shape.numa_nodes) for share in shape.numa_share for node in range(self.nodes)]
            vectors.append([*amounts, *amounts, *met, *nodes])
        return self.unpack(np.array(vectors, float).T)

    def read(self, fleet: Fleet) -> Floats:
        """The feature vector of every host, each as a column."""
        hosts, dimensions = Hosts(fleet), self.dimensions
        free = [hosts.free(dim) if isinstance(dim, str) else _free_device_column(fleet, dim[1]) for dim in dimensions]
        most = [_ceiling(fleet, dim) for dim in dimensions]
        met = [constraint.admits(hosts) for constraint in self.constraints]
        return np.array([*free, *most, *met, *map(hosts.free, self.node_keys)], float).clip(min=0)

    def reread_usage(self, host_state: HostState, earlier: FeatureVector) -> FeatureVector:
        """One column of `read`, many times faster, for a host whose usage alone has changed since `earlier`."""
        free = [
            host_state.free(dim) if isinstance(dim, str) else _free_devices(host_state, dim[1])
            for dim in self.dimensions
        ]
        vector = (*free, *self.static_features(earlier), *map(host_state.free, self.node_keys))
        return vector if min(vector) >= 0 else tuple(max(amount, 0) for amount in vector)

    def static_features(self, vector: FeatureVector) -> FeatureVector:
        return vector[len(self.dimensions) : 2 * len(self.dimensions) + len(self.constraints)]

    def unpack(self, vectors: Floats) -> Features:
        static_at, nodes_at = len(self.dimensions), 2 * len(self.dimensions) + len(self.constraints)
        return Features(
            vectors[:static_at],
            vectors[static_at:nodes_at],
            vectors[nodes_at:].reshape(2, self.nodes, vectors.shape[1]),
        )


def total_column(fleet: Fleet, dim: Dimension) -> Ints:
    """How much of a dimension each host has, free or not."""
    if isinstance(dim, str):
        return fleet.total(dim)
    return fleet.column(dim, lambda host_state: sum(pool.count for pool in host_state.host.pci if pool.kind == dim[1]))


def _ceiling(fleet: Fleet, dim: Dimension) -> Floats:
    """The most that one placement may take: the host's total, however overcommitted it is."""
    if not isinstance(dim, str):
        return np.full(fleet.size, np.inf)
    return np.where(fleet.capacity(dim) > fleet.total(dim), fleet.total(dim), np.inf)


def _free_devices(host_state: HostState, kind: str) -> int:
    if not host_state.host.pci:
        return 0
    return sum(host_state.free(("pci", kind, pool.numa_node)) for pool in host_state.host.pci if pool.kind == kind)


def _free_device_column(fleet: Fleet, kind: str) -> Ints:
    pools = (fleet.free(("pci", kind, node)) for node in fleet.device_nodes.get(kind, ()))
    return sum(pools, np.zeros(fleet.size, np.int64))
