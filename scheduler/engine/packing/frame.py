"""A host's room as a record of numbers."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Fleet, Ints
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.mix import Axis, Shape
from scheduler.model import NUMA_RESOURCES, Key

Floats: TypeAlias = NDArray[np.float64]
Record: TypeAlias = tuple[float, ...]


class Room(Struct, frozen=True):
    """Records, taken apart. The last index of each array is the record."""

    free: Floats  # By axis.
    gates: Floats  # What usage cannot change: a ceiling on each axis, then 1 for each confine that the host meets.
    nodes: Floats  # Free vCPUs and memory, by NUMA node.


class Frame(Struct, frozen=True):
    """What is measured of a host. Nothing else about it matters to the shapes in hand."""

    axes: tuple[Axis, ...]
    constraints: tuple[Rule, ...]
    nodes: int
    node_keys: tuple[Key, ...]

    @classmethod
    def around(cls, shapes: Iterable[Shape], numa_width: int) -> "Frame":
        axes: set[Axis] = set()
        constraints: set[Rule] = set()
        nodes = 0
        for shape in shapes:
            axes.update(axis for axis, _ in shape.amounts)
            constraints.update(shape.constraints)
            if shape.numa_nodes:
                nodes = max(numa_width, 1)
        node_keys = tuple(("numa", name, node) for name in NUMA_RESOURCES for node in range(nodes))
        return cls(tuple(sorted(axes, key=repr)), tuple(sorted(constraints, key=repr)), nodes, node_keys)

    def covers(self, other: "Frame") -> bool:
        return self.nodes >= other.nodes and {*self.axes, *self.constraints} >= {*other.axes, *other.constraints}

    @property
    def width(self) -> int:
        return 2 * len(self.axes) + len(self.constraints) + len(self.node_keys)

    def amounts(self, shape: Shape) -> list[int]:
        amounts = dict(shape.amounts)
        return [amounts.get(axis, 0) for axis in self.axes]

    def footprints(self, shapes: Iterable[Shape]) -> Room:
        """For each shape, a host with exactly the room that it takes."""
        records = []
        for shape in shapes:
            amounts = self.amounts(shape)
            met = [constraint in shape.constraints for constraint in self.constraints]
            nodes = [share * (node < shape.numa_nodes) for share in shape.numa_share for node in range(self.nodes)]
            records.append([*amounts, *amounts, *met, *nodes])
        return self.unpack(np.array(records, float).T)

    def read(self, fleet: Fleet) -> Floats:
        """The record of every row, each as a column."""
        hosts, axes = Hosts(fleet), self.axes
        free = [hosts.free(axis) if isinstance(axis, str) else _free_device_column(fleet, axis[1]) for axis in axes]
        most = [_ceiling(fleet, axis) for axis in axes]
        met = [constraint.admits(hosts) for constraint in self.constraints]
        return np.array([*free, *most, *met, *map(hosts.free, self.node_keys)], float).clip(min=0)

    def read_again(self, host_state: HostState, earlier: Record) -> Record:
        """One column of `read`, many times faster, for a service whose definition is as it was `earlier`."""
        free = [
            host_state.free(axis) if isinstance(axis, str) else _free_devices(host_state, axis[1]) for axis in self.axes
        ]
        record = (*free, *self.gates(earlier), *map(host_state.free, self.node_keys))
        return record if min(record) >= 0 else tuple(max(amount, 0) for amount in record)

    def gates(self, record: Record) -> Record:
        return record[len(self.axes) : 2 * len(self.axes) + len(self.constraints)]

    def unpack(self, records: Floats) -> Room:
        gates, nodes = len(self.axes), 2 * len(self.axes) + len(self.constraints)
        return Room(records[:gates], records[gates:nodes], records[nodes:].reshape(2, self.nodes, records.shape[1]))


def total_column(fleet: Fleet, axis: Axis) -> Ints:
    """How much of an axis each host has, free or not."""
    if isinstance(axis, str):
        return fleet.total(axis)
    return fleet.column(
        axis, lambda host_state: sum(pool.count for pool in host_state.host.pci if pool.kind == axis[1])
    )


def _ceiling(fleet: Fleet, axis: Axis) -> Floats:
    """However overcommitted a host, one placement takes no more than its total."""
    if not isinstance(axis, str):
        return np.full(fleet.size, np.inf)
    return np.where(fleet.capacity(axis) > fleet.total(axis), fleet.total(axis), np.inf)


def _free_devices(host_state: HostState, kind: str) -> int:
    if not host_state.host.pci:
        return 0
    return sum(host_state.free(("pci", kind, pool.numa_node)) for pool in host_state.host.pci if pool.kind == kind)


def _free_device_column(fleet: Fleet, kind: str) -> Ints:
    pools = (fleet.free(("pci", kind, node)) for node in fleet.device_nodes.get(kind, ()))
    return sum(pools, np.zeros(fleet.size, np.int64))
