"""One row of the fleet."""

import functools
from collections.abc import Mapping

from scheduler.model import MAIN_RESOURCE, Amounts, Devices, Host, Inventory, Key, NumaNode


class Service:
    """A host on one topic, and what is used of it. Change it only through its `Fleet`."""

    __slots__ = ("capacity", "host", "row", "total", "used")

    def __init__(self, row: int, host: Host, used: Amounts, defaults: Mapping[str, int]) -> None:
        self.row = row
        self.host = host
        self.used = used
        resources = host.resources
        main = MAIN_RESOURCE[host.topic]
        if main in defaults and main not in resources:
            resources = {main: Inventory(defaults[main]), **resources}
        self.capacity, self.total = _sizes(tuple(resources.items()), host.numa, host.pci)

    @property
    def name(self) -> str:
        return self.host.host

    def free(self, key: Key) -> int:
        return self.capacity.get(key, 0) - self.used.get(key, 0)

    def room(self, resource: str) -> int:
        """The most that one more placement may take."""
        return max(0, min(self.free(resource), self.total.get(resource, 0)))


@functools.lru_cache(maxsize=4096)  # Hosts of one model share these, which keeps a large fleet small.
def _sizes(
    resources: tuple[tuple[str, Inventory], ...], numa: tuple[NumaNode, ...], pci: tuple[Devices, ...]
) -> tuple[Mapping[Key, int], Mapping[str, int]]:
    capacity: Amounts = {name: inventory.capacity for name, inventory in resources}
    for index, node in enumerate(numa):
        capacity["numa", "vcpus", index] = node.vcpus
        capacity["numa", "memory_mb", index] = node.memory_mb
    for pool in pci:
        key = ("pci", pool.kind, pool.numa_node)
        capacity[key] = capacity.get(key, 0) + pool.count
    return capacity, {name: inventory.total for name, inventory in resources}
