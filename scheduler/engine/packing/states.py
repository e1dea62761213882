"""The fleet reduced to its distinct states, so that hosts with the same room are judged once."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Fleet, Ints
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.mix import Axis, Shape
from scheduler.engine.service import Service
from scheduler.model import NUMA_RESOURCES, Key

Floats: TypeAlias = NDArray[np.float64]


class Room(Struct, frozen=True):
    """The room in several states. The last index of each array is the state."""

    free: Floats  # By axis.
    gates: Floats  # The most that one placement may take of each axis, then 1 for each confine that the host meets.
    nodes: Floats  # Free vCPUs and memory, by NUMA node.

    def select(self, states: NDArray[np.bool_] | slice) -> "Room":
        return Room(self.free[:, states], self.gates[:, states], self.nodes[:, :, states])


class Frame(Struct, frozen=True):
    """What is measured of a host. Nothing else about it matters to the shapes in hand."""

    axes: tuple[Axis, ...]
    confines: tuple[Rule, ...]
    nodes: int

    @classmethod
    def around(cls, shapes: Iterable[Shape], numa_width: int) -> "Frame":
        axes: set[Axis] = set()
        confines: set[Rule] = set()
        nodes = 0
        for shape in shapes:
            axes.update(axis for axis, _ in shape.amounts)
            confines.update(shape.confines)
            nodes = max(nodes, shape.numa_nodes and numa_width)
        return cls(tuple(sorted(axes, key=repr)), tuple(sorted(confines, key=repr)), nodes)

    def amounts(self, shape: Shape) -> list[int]:
        amounts = dict(shape.amounts)
        return [amounts.get(axis, 0) for axis in self.axes]

    def footprints(self, shapes: Iterable[Shape]) -> Room:
        """For each shape, the state of a host with exactly the room that it takes."""
        records = []
        for shape in shapes:
            amounts = self.amounts(shape)
            met = [confine in shape.confines for confine in self.confines]
            nodes = [share * (node < shape.numa_nodes) for share in shape.numa_share for node in range(self.nodes)]
            records.append([*amounts, *amounts, *met, *nodes])
        return self.unpack(np.array(records, float))

    def node_keys(self) -> list[Key]:
        return [("numa", name, node) for name in NUMA_RESOURCES for node in range(self.nodes)]

    def read(self, fleet: Fleet) -> Floats:
        """A record for each row, to `unpack`."""
        hosts, axes = Hosts(fleet), self.axes
        free = [hosts.free(axis) if isinstance(axis, str) else _free_device_column(fleet, axis[1]) for axis in axes]
        most = [hosts.room(axis) if isinstance(axis, str) else left for axis, left in zip(axes, free, strict=True)]
        met = [confine.admits(hosts) for confine in self.confines]
        return np.array([*free, *most, *met, *map(hosts.free, self.node_keys())], float).T

    def unpack(self, records: Floats) -> Room:
        columns = np.ascontiguousarray(np.maximum(records.T, 0))
        gates, nodes = len(self.axes), 2 * len(self.axes) + len(self.confines)
        return Room(columns[:gates], columns[gates:nodes], columns[nodes:].reshape(2, self.nodes, len(records)))


class States:
    """Gives each distinct state a number, and each row the number of its state."""

    def __init__(self, fleet: Fleet, frame: Frame) -> None:
        self.fleet = fleet
        self.frame = frame
        self.generation = 0  # Rises when the numbers are dealt afresh.
        self._node_keys = frame.node_keys()
        self._start_afresh()

    @property
    def limit(self) -> int:
        """Above every number in use."""
        return len(self._records)

    def by_row(self) -> Ints:
        fleet = self.fleet
        if fleet.size != len(self._by_row) or len(self._numbers) > 4096 + 2 * fleet.size:
            self._start_afresh()
        elif self._version != fleet.version:
            changed = fleet.changed_since(self._version)
            if changed is None:
                self._read_fleet()
            else:
                for row in set(changed):
                    self._by_row[row] = self._number(self._read_row(row))
            self._version = fleet.version
        return self._by_row

    def room(self, numbers: Ints) -> Room:
        return self.frame.unpack(self._records[numbers])

    def _start_afresh(self) -> None:
        width = 2 * len(self.frame.axes) + len(self.frame.confines) + len(self._node_keys)
        self.generation += 1
        self._version = self.fleet.version
        self._numbers: dict[tuple[float, ...], int] = {}
        self._records: Floats = np.zeros((64, width))
        self._by_row: Ints = np.full(self.fleet.size, self._number((0,) * width))
        self._read_fleet()

    def _number(self, record: tuple[float, ...]) -> int:
        number = self._numbers.get(record)
        if number is None:
            number = self._numbers[record] = len(self._numbers)
            if number == self.limit:
                self._records = np.concatenate([self._records, np.zeros_like(self._records)])
            self._records[number] = record
        return number

    def _read_row(self, row: int) -> tuple[float, ...]:
        service = self.fleet.services[row]
        if service is None:
            return (0,) * self._records.shape[1]
        free, most = [], []
        for axis in self.frame.axes:
            amount = service.free(axis) if isinstance(axis, str) else free_devices(service, axis[1])
            free.append(amount)
            most.append(min(amount, service.total.get(axis, 0)) if isinstance(axis, str) else amount)
        met = [confine.admits(Hosts(self.fleet, slice(row, row + 1))).item() for confine in self.frame.confines]
        return (*free, *most, *met, *map(service.free, self._node_keys))

    def _read_fleet(self) -> None:
        records = self.frame.read(self.fleet)
        changed = np.flatnonzero((records != self._records[self._by_row]).any(axis=1))
        self._by_row[changed] = [self._number(tuple(record)) for record in records[changed].tolist()]


def free_devices(service: Service, kind: str) -> int:
    return sum(service.free(("pci", kind, pool.numa_node)) for pool in service.host.pci if pool.kind == kind)


def device_column(fleet: Fleet, kind: str) -> Ints:
    """How many devices of a kind each host has, free or not."""
    return fleet.column(("devices", kind), lambda service: sum(p.count for p in service.host.pci if p.kind == kind))


def _free_device_column(fleet: Fleet, kind: str) -> Ints:
    free = np.zeros(fleet.size, np.int64)
    rows = np.flatnonzero(device_column(fleet, kind))
    free[rows] = [free_devices(fleet[row], kind) for row in rows.tolist()]
    return free
