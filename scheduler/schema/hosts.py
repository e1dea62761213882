"""The host object that callers send, and how it becomes a `Host`."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from scheduler import limits
from scheduler.exception import InvalidRequest
from scheduler.model import DEFAULT_POOL, DEFAULT_ZONE, SCOPES, Devices, Host, Inventory, NumaNode
from scheduler.schema import fields
from scheduler.schema.reader import CHECKED_LATER, Input, read_object
from scheduler.schema.types import Amount, Id, Labels, Name, NodeNumber, Topic, doc


class InventoryObject(Input):
    """Capacity is floor((total - reserved) * ratio)."""

    total: Amount
    ratio: Annotated[float, Meta(gt=0, le=limits.RATIO)] = 1.0
    reserved: Annotated[Amount, CHECKED_LATER, doc("At most `total`.")] = 0

    def check(self, field: str) -> None:
        self.reserved = fields.amount(self.reserved, f"{field}.reserved", most=self.total)


class NumaNodeObject(Input):
    socket: Amount = 0
    vcpus: Amount = 0
    memory_mb: Amount = 0


class PciPoolObject(Input):
    """A host's PCI devices of one kind at one place."""

    kind: Name
    count: Amount = 1
    numa_node: Annotated[NodeNumber | None, CHECKED_LATER, doc("A position in the host's `numa`.")] = None


class HostObject(Input):
    """One host on one topic."""

    host: Name
    topic: Topic = "compute"
    enabled: Annotated[bool | None, doc("A new host is enabled, and a known one stays as it is.")] = None
    monitored: Annotated[bool, doc("If false, it sends no heartbeats and is always up.")] = True
    resources: Annotated[dict[str, Amount | InventoryObject], Meta(max_length=limits.RESOURCES)] = {}
    labels: Labels = {}
    numa: Annotated[list[NumaNodeObject], Meta(max_length=limits.NUMA_NODES)] = []
    pci: Annotated[list[PciPoolObject], Meta(max_length=limits.PCI_POOLS)] = []
    rack: Id | None = None
    cell: Id | None = None
    zone: Annotated[Id | None, doc(f"By default that of the host's other topics, or else {DEFAULT_ZONE}.")] = None
    pool: Annotated[Id | None, doc(f"A new host is in the pool {DEFAULT_POOL}, and a known one stays in its own.")] = (
        None
    )
    cpu_level: Annotated[Amount | None, doc("A higher level has every CPU feature of a lower one.")] = None

    def check(self, field: str) -> None:
        for scope in SCOPES:
            if scope in self.labels:
                raise InvalidRequest(
                    f"{field}.labels.{scope} would hide the host's own {scope}; give the label another name"
                )
        last_node = (len(self.numa) or limits.NUMA_NODES) - 1
        for index, pool in enumerate(self.pci):
            if pool.numa_node is not None:
                pool.numa_node = fields.amount(pool.numa_node, f"{field}.pci[{index}].numa_node", most=last_node)

    def to_host(self) -> Host:
        """Fields that need no conversion carry over by name."""
        stated = {name: value for name in HostObject.__struct_fields__ if (value := getattr(self, name)) is not None}
        stated["resources"] = {name: _inventory(given) for name, given in self.resources.items()}
        stated["numa"] = tuple([NumaNode(node.socket, node.vcpus, node.memory_mb) for node in self.numa])
        stated["pci"] = _merged_pools(self.pci)
        return Host(**stated)


def parse_host(value: object, field: str = "host") -> Host:
    return read_object(HostObject, value, field).to_host()


def _merged_pools(pools: Iterable[PciPoolObject]) -> tuple[Devices, ...]:
    """One entry for each kind and NUMA node."""
    counts: dict[tuple[str, int | None], int] = {}
    for pool in pools:
        key = pool.kind, pool.numa_node
        counts[key] = counts.get(key, 0) + pool.count
    return tuple([Devices(kind, count, node) for (kind, node), count in counts.items()])


def _inventory(given: int | InventoryObject) -> Inventory:
    return Inventory(given) if isinstance(given, int) else Inventory(given.total, given.reserved, given.ratio)
