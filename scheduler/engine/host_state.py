"""One row of the fleet."""

import functools
from collections.abc import Container, Mapping

from scheduler.engine.device_pools import DevicePools
from scheduler.model import MAIN_RESOURCE, NUMA_RESOURCES, Amounts, Devices, Host, Inventory, Json, Key, NumaNode


class HostState:
    """A host on one topic, and what is used of it. Change it only through its `Fleet`."""

    __slots__ = ("_devices", "capacity", "host", "name", "row", "total", "used")

    def __init__(self, row: int, host: Host, used: Amounts, defaults: Mapping[str, int]) -> None:
        self.row = row
        self.host = host
        self.name = host.host
        self.used = used
        self._devices: DevicePools | None = None
        resources = host.resources
        main = MAIN_RESOURCE[host.topic]
        if main in defaults and main not in resources:
            resources = {main: Inventory(defaults[main]), **resources}
        self.capacity, self.total = _sizes(tuple(resources.items()), host.numa, host.pci)

    @property
    def devices(self) -> DevicePools:
        if self._devices is None:
            self._devices = DevicePools(self.host.pci, self.used)
        return self._devices

    def recount_devices(self) -> None:
        self._devices = None

    def free(self, key: Key) -> int:
        if isinstance(key, str) or key[0] == "numa":
            return self.capacity.get(key, 0) - self.used.get(key, 0)
        return self.devices.free(key)

    def keys_with_use(self) -> list[Key]:
        """Those of `used`, and every pool of devices, which shares use without its key showing it."""
        pools: list[Key] = [("pci", pool.kind, pool.numa_node) for pool in self.host.pci]
        return list(dict.fromkeys([*self.used, *pools]))

    def nodes_with_other_devices(self, kinds: Container[str]) -> set[int | None]:
        """The NUMA nodes, or None, that have a free device of some other kind."""
        if not self.host.pci:
            return set()
        return {node for kind, nodes in self.devices.nodes_with_free.items() if kind not in kinds for node in nodes}

    def room(self, resource: str) -> int:
        """The most that one more placement may take."""
        return max(0, min(self.free(resource), self.total.get(resource, 0)))

    def copy(self) -> "HostState":
        twin = HostState.__new__(HostState)  # `copy.copy` takes ten times as long, and whole fleets are copied.
        twin.row, twin.host, twin.capacity, twin.total = self.row, self.host, self.capacity, self.total
        twin.name, twin.used, twin._devices = self.name, self.used.copy(), None
        return twin

    def describe(self, up: bool) -> Json:
        """The host object as drivers and listings see it, with usage in place of sizes."""
        host = self.host
        names = dict.fromkeys(key for key in (*self.total, *self.used) if isinstance(key, str))
        return {
            **{name: getattr(host, name) for name in ("host", "topic", "zone", "cell", "rack", "enabled", "monitored")},
            "up": up,
            "fenced": host.fenced,
            "run": str(host.held_by) if host.held_by else None,
            "pool": host.pool,
            "cpu_level": host.cpu_level,
            "labels": dict(host.labels),
            "resources": {name: self._usage(name) for name in names},
            "numa": [
                {"socket": node.socket, **{name: self._usage(("numa", name, index)) for name in NUMA_RESOURCES}}
                for index, node in enumerate(host.numa)
            ],
            "pci": [self._pool_usage(pool) for pool in host.pci],
        }

    def _pool_usage(self, listed: Devices) -> Json:
        pool = self.devices.of(listed.kind)[listed.numa_node]
        usage: Json = {"kind": listed.kind, "numa_node": listed.numa_node, "capacity": listed.count}
        shared = [{"device": number, "used": pool.used[number]} for number in sorted(pool.rooms)]
        return usage | {"used": listed.count - pool.free} | ({"shared": shared} if shared else {})

    def _usage(self, key: Key) -> Json:
        return {"capacity": self.capacity.get(key, 0), "used": self.used.get(key, 0)}


@functools.lru_cache(maxsize=4096)  # Hosts of one model share these, which keeps a large fleet small.
def _sizes(
    resources: tuple[tuple[str, Inventory], ...], numa: tuple[NumaNode, ...], pci: tuple[Devices, ...]
) -> tuple[Mapping[Key, int], Mapping[Key, int]]:
    capacity: Amounts = {name: inventory.capacity for name, inventory in resources}
    for index, node in enumerate(numa):
        capacity["numa", "vcpus", index] = node.vcpus
        capacity["numa", "memory_mb", index] = node.memory_mb
    for pool in pci:
        key = ("pci", pool.kind, pool.numa_node)
        capacity[key] = capacity.get(key, 0) + pool.count
    return capacity, {name: inventory.total for name, inventory in resources}
