"""What is free of a host's PCI devices.

Only the devices in use are listed, so the size of a pool costs nothing.
"""

import itertools
from collections.abc import Container, Iterable, Mapping

from scheduler.model import WHOLE_DEVICE, Devices, Key


class DevicePool:
    __slots__ = ("free", "numbers", "unnumbered", "used")

    def __init__(self, numbers: range) -> None:
        self.numbers = numbers
        self.used: dict[int, int] = {}  # Thousandths, by device.
        self.unnumbered = 0  # Whole devices that are held by count alone.
        self.free = 0  # Whole devices. It is negative where the pool is overbooked.

    @property
    def rooms(self) -> dict[int, int]:
        """The thousandths left on each device that is shared and not full."""
        return {number: WHOLE_DEVICE - used for number, used in self.used.items() if used < WHOLE_DEVICE}

    @property
    def free_thousandths(self) -> int:
        return max(self.free, 0) * WHOLE_DEVICE + sum(self.rooms.values())

    def first_free(self, count: int, besides: Container[int] = ()) -> tuple[int, ...]:
        """Whoever holds devices by count alone is taken to have the lowest, as far as listing those is quick."""
        unused = (number for number in self.numbers if number not in self.used and number not in besides)
        skipped = max(self.unnumbered, 0) if self.unnumbered < len(self.numbers) <= 2**16 else 0
        return tuple(itertools.islice(unused, skipped, skipped + count))


class DevicePools:
    """A host's pools as they stand."""

    __slots__ = ("_by_kind", "_used", "nodes_with_free")

    def __init__(self, pci: Iterable[Devices], used: Mapping[Key, int]) -> None:
        self._used = used
        self._by_kind: dict[str, dict[int | None, DevicePool]] = {}
        self.nodes_with_free: dict[str, list[int | None]] = {}  # For each kind of which anything is free.
        for listed in pci:
            pools = self._by_kind.setdefault(listed.kind, {})
            first = next(reversed(pools.values())).numbers.stop if pools else 0
            pools[listed.numa_node] = DevicePool(range(first, first + listed.count))
        for key, amount in used.items():
            if isinstance(key, tuple) and key[0] == "device" and key[2] is not None:
                for pool in self.of(key[1]).values():
                    if key[2] in pool.numbers:
                        pool.used[key[2]] = amount
        for kind, pools in self._by_kind.items():
            for node, pool in pools.items():
                whole = used.get(("pci", kind, node), 0)
                pool.unnumbered = whole - used.get(("numbered", kind, node), 0)
                # A device that is booked twice counts twice, and one whose number has left its pool still counts.
                busy = sum([-(-amount // WHOLE_DEVICE) for amount in pool.used.values()])
                pool.free = len(pool.numbers) - max(pool.unnumbered + busy, whole)
                if pool.free > 0 or pool.rooms:
                    self.nodes_with_free.setdefault(kind, []).append(node)

    def of(self, kind: str) -> Mapping[int | None, DevicePool]:
        """By NUMA node."""
        return self._by_kind.get(kind, {})

    def free(self, key: tuple[str, str, int | None]) -> int:
        """Besides those of `Key`, ("room", kind, node) is the most that is left on one shared device of a pool."""
        family, kind, place = key
        pools = self.of(kind)
        if family == "device":
            exists = any(place in pool.numbers for pool in pools.values())
            return exists * WHOLE_DEVICE - self._used.get(key, 0)
        if place not in pools:
            return -self._used.get(key, 0)
        return max(pools[place].rooms.values(), default=0) if family == "room" else pools[place].free
