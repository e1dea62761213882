"""Counts slots: room for one more unit of a shape. To be safe, slots are undercounted and damage is overcounted."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from scheduler.engine.fleet import Fleet, Scores
from scheduler.engine.headroom.units import UnitShape
from scheduler.engine.host_state import HostState
from scheduler.model import Amounts, Key

Free: TypeAlias = Callable[[Key], Scores]  # What each host has free, and never less than 0.


class Sizes:
    """The sizes of some shapes, as columns. Its answers are by shape and host, whatever the shapes' rules say."""

    def __init__(self, fleet: Fleet, shapes: Sequence[UnitShape]) -> None:
        self.fleet, self.shapes = fleet, shapes
        self._amounts = _columns([shape.amounts for shape in shapes])
        self._devices = _columns([shape.devices for shape in shapes])
        self._whole_devices = _columns([shape.whole_devices for shape in shapes])
        alike = defaultdict(list)
        for number, shape in enumerate(shapes):
            if shape.nodes:
                alike[shape.nodes, *shape.close_devices.items()].append(number)
        self._pinned = [(numbers, _columns([shapes[n].share for n in numbers])) for numbers in alike.values()]

    def slots_at_best(self, free: Free, hosts: int) -> Scores:
        """As if NUMA nodes and shares of devices always fitted."""
        return self._slots_on_host(free, hosts, self._whole_devices)

    def _slots_on_host(self, free: Free, hosts: int, devices: Mapping[str, Scores]) -> Scores:
        slots = np.full((len(self.shapes), hosts), np.inf)
        for name, amounts in self._amounts.items():
            _limit(slots, free(name), amounts)
        for kind, needed in devices.items():
            _limit(slots, np.sum([free(key) for key in _pools(self.fleet, kind)], axis=0), needed)
        np.floor(slots, slots)
        return slots

    def slots(self, free: Free, hosts: int) -> Scores:
        slots = self._slots_on_host(free, hosts, self._devices)
        for numbers, shares in self._pinned:
            slots[numbers] = np.minimum(slots[numbers], self._slots_on_nodes(numbers, shares, free, hosts))
        return slots

    def damage(self) -> Scores:
        """At [a, b], the most slots of shape a that one unit of shape b can destroy, wherever it goes."""
        shapes = self.shapes
        damage = np.zeros((len(shapes), len(shapes)))
        if self._pinned:
            nodes = np.array([shape.nodes for shape in shapes])
            teams_hit = np.minimum(nodes, self.fleet.numa_width // nodes.clip(1)[:, None])
            damage += teams_hit * _times_larger(_columns([shape.share for shape in shapes]), len(shapes))
            for kind, needed in self._devices.items():
                damage += np.outer([kind in shape.close_devices for shape in shapes], needed)
        for columns in (self._amounts, self._devices):
            np.maximum(damage, _times_larger(columns, len(shapes)), out=damage)
        # A rule that is not modelled promises one slot on a host, which any change to that host may take away.
        damage[[bool(shape.unmodelled) for shape in shapes]] = 1
        np.fill_diagonal(damage, 1)
        return damage

    def _slots_on_nodes(self, numbers: list[int], shares: Mapping[str, Scores], free: Free, hosts: int) -> Scores:
        """A host's nodes form teams of as many as the shapes take, the roomiest together, and each team is counted."""
        shape, width = self.shapes[numbers[0]], self.fleet.numa_width
        teams = width // shape.nodes
        if not teams:
            return np.zeros((len(numbers), hosts))
        by_node = np.full((width, len(numbers), hosts), np.inf)
        for node in range(width):
            for name, share in shares.items():
                _limit(by_node[node], free(("numa", name, node)), share)
        order = np.argsort(-by_node, axis=0, kind="stable")[: teams * shape.nodes]

        def in_teams(values: Scores) -> Scores:
            return np.take_along_axis(values, order, axis=0).reshape(teams, shape.nodes, len(numbers), hosts)

        slots = np.floor(in_teams(by_node).min(axis=1))
        for kind, needed in shape.close_devices.items():
            devices = np.array([free(("pci", kind, node)) for node in range(width)])[:, None]
            slots = np.minimum(slots, in_teams(devices).sum(axis=1) // needed)
        total: Scores = slots.sum(axis=0)
        return total


def most_taken(fleet: Fleet, shape: UnitShape) -> Amounts:
    """Its amounts on every NUMA node and in every pool of devices, as the policy has yet to choose among them."""
    taken: Amounts = dict(shape.amounts.items())
    for node in range(fleet.numa_width if shape.nodes else 0):
        taken.update({("numa", name, node): share for name, share in shape.share.items()})
    for kind, needed in shape.devices.items():
        taken.update(dict.fromkeys(_pools(fleet, kind), needed))
    return taken


def most_taken_of_shared_devices(host_state: HostState, shape: UnitShape) -> Amounts:
    """Likewise, its shares on every device that could take them."""
    taken: Amounts = {}
    for wanted in shape.shares:
        for pool in host_state.devices.of(wanted.kind).values():
            for number, room in pool.rooms.items():
                if room >= wanted.share:
                    key = ("device", wanted.kind, number)
                    taken[key] = min(taken.get(key, 0) + wanted.share, room)
    return taken


def _pools(fleet: Fleet, kind: str) -> list[Key]:
    return fleet.device_pools(kind) or [("pci", kind, None)]


def _columns(sizes: Sequence[Mapping[str, int]]) -> dict[str, Scores]:
    names = {name for size in sizes for name, amount in size.items() if amount}
    return {name: np.array([size.get(name, 0) for size in sizes], float) for name in names}


def _limit(slots: Scores, free: Scores, amounts: Scores) -> None:
    takers = slice(None) if amounts.all() else amounts > 0
    slots[takers] = np.minimum(slots[takers], free / amounts[takers, None])


def _times_larger(columns: Mapping[str, Scores], count: int) -> Scores:
    """At [a, b], how many of a it takes to match b in each amount that a has."""
    times = np.zeros((count, count))
    for amounts in columns.values():
        np.maximum(times, np.ceil(amounts / np.where(amounts, amounts, np.inf)[:, None]), out=times)
    return times
