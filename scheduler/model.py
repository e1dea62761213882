"""The plain values that every layer shares. Hosts, specs and claims are stored as JSON: rename none of their fields."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias

from msgspec import Struct

TOPIC_OF = {"instance": "compute", "volume": "volume", "network": "network"}
KIND_OF = {topic: kind for kind, topic in TOPIC_OF.items()}
MAIN_RESOURCE = {"compute": "vcpus", "volume": "gigabytes", "network": "networks"}
SCOPES = ("host", "rack", "cell", "zone")
NUMA_RESOURCES = ("vcpus", "memory_mb")
WHOLE_DEVICE = 1000  # Shares are thousandths.
DEFAULT_ZONE = "nova"
DEFAULT_POOL = "default"
WHY_UNMOVABLE = "nova:why_unmovable"  # The hint in which a mirror says why Nova would not move a server.
UNLISTED_USE = "unlisted-use"  # The cluster of the stand-ins for use that an import stated and no placement explains.

Json: TypeAlias = dict[str, Any]
# Anything countable on a host: a resource name, ("numa", resource, node), or one of these.
#   ("pci", kind, node): whole devices of a pool. ("numbered", kind, node): those of them whose numbers are known.
#   ("device", kind, number): thousandths of one device.
Key: TypeAlias = str | tuple[str, str, int | None]
Amounts: TypeAlias = dict[Key, int]


class Inventory(Struct, frozen=True, omit_defaults=True, gc=False):
    total: int
    reserved: int = 0
    ratio: float = 1.0

    @property
    def capacity(self) -> int:
        # In binary floats, 100 * 1.15 falls short of 115.
        return int((self.total - self.reserved) * Fraction(str(self.ratio)))


class NumaNode(Struct, frozen=True, gc=False):
    socket: int
    vcpus: int
    memory_mb: int


class Devices(Struct, frozen=True, gc=False):
    """PCI devices of one kind at one place: a host's pool."""

    kind: str
    count: int
    numa_node: int | None = None


class HeldDevices(Devices, frozen=True, omit_defaults=True, gc=False):
    """What a placement has of one pool: whole devices, or a share of one."""

    devices: tuple[int, ...] = ()  # Their numbers on the host. Whole devices may be held by count alone.
    share: int = 0


class Host(Struct, frozen=True, omit_defaults=True, gc=False):
    """One host on one topic, as it was registered."""

    host: str
    topic: str = "compute"
    zone: str = DEFAULT_ZONE
    cell: str | None = None
    rack: str | None = None
    enabled: bool = True
    monitored: bool = True
    resources: dict[str, Inventory] = {}
    labels: dict[str, str] = {}
    numa: tuple[NumaNode, ...] = ()
    pci: tuple[Devices, ...] = ()
    pool: str = DEFAULT_POOL
    cpu_level: int | None = None
    fenced: bool = False  # Known to be off. No registration sets or clears it.
    held_by: int | None = None  # The run that keeps it disabled. Only that run sets or clears it.

    def label(self, name: str) -> str | None:
        """The value that `require`, `forbid` and `prefer` compare."""
        value: str | None = getattr(self, name) if name in SCOPES else self.labels.get(name)
        return value

    def domain(self, scope: str) -> tuple[str | None, ...]:
        """Equal for two hosts exactly when they share their `scope`."""
        if scope == "zone":
            return (self.zone,)
        if scope == "cell":
            return (self.zone, self.cell)
        if scope == "rack" and self.rack is not None:
            return (self.zone, self.cell, self.rack)
        return (self.host,)


class Pool(Struct, frozen=True, omit_defaults=True, gc=False):
    """A pool's settings. A pool needs none: it exists as soon as a host names it."""

    projects: frozenset[str] | None = None  # Those that may ask for it. None lets any.
    policy: str | None = None
    spare_hosts: int = 0


class GroupSpec(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    policy: str
    scope: str = "host"
    max_per_domain: int = 1
    partition: str | None = None


class Near(Struct, frozen=True, gc=False):
    kind: str  # "volume", "instance" or "host"
    id: str
    within: str | None = None


class DeviceSpec(Struct, frozen=True, omit_defaults=True, gc=False):
    kind: str
    count: int = 1
    numa_policy: str = "preferred"
    share: int = 0  # Of one device. 0 asks for whole ones.


class RequestSpec(Struct, frozen=True, omit_defaults=True, gc=False):
    """A checked request spec. Two specs that mean the same are equal."""

    resources: dict[str, int] = {}
    zone: str | None = None
    forced_host: str | None = None
    require: dict[str, tuple[str, ...]] = {}
    forbid: dict[str, tuple[str, ...]] = {}
    prefer: dict[str, tuple[str, ...]] = {}
    groups: tuple[GroupSpec, ...] = ()
    near: Near | None = None
    numa_nodes: int = 0
    pci: tuple[DeviceSpec, ...] = ()
    hints: dict[str, str] = {}
    pool: str | None = None
    movable: bool = True

    def numa_share(self) -> tuple[int, int]:
        """The vCPUs and memory that each of its NUMA nodes gives."""
        nodes = self.numa_nodes
        return self.resources.get("vcpus", 0) // nodes, self.resources.get("memory_mb", 0) // nodes


class Request(Struct, frozen=True, gc=False):
    """One thing to place."""

    kind: str
    id: str
    spec: RequestSpec
    project: str = ""
    near_host: str | None = None  # Where `spec.near` points. Without it, `near` is not applied.
    avoid: frozenset[str] = frozenset()  # Hosts already tried, or being left.
    stay_in_cell_of: str | None = None
    moving: bool = False
    dest: str | None = None  # The only host that a move may go to.
    tolerant: bool = False  # A source of rules that cannot read it refuses every host, and raises nothing.
    pool: str = DEFAULT_POOL  # The spec's, or else the one that it was given when first asked for.
    source: str | None = None  # The host that a move leaves.
    restart: bool = False  # That host is off, so the move is no migration.

    @property
    def topic(self) -> str:
        return TOPIC_OF[self.kind]


class Claim(Struct, frozen=True, omit_defaults=True, gc=False):
    """What one request holds on one host."""

    kind: str
    id: str
    host: str
    resources: dict[str, int]
    project: str = ""
    numa_nodes: tuple[int, ...] = ()
    pci: tuple[HeldDevices, ...] = ()
    groups: tuple[GroupSpec, ...] = ()

    @property
    def topic(self) -> str:
        return TOPIC_OF[self.kind]

    def amounts(self) -> Amounts:
        amounts: Amounts = dict(self.resources.items())
        for node in self.numa_nodes:
            for resource in NUMA_RESOURCES:
                if resource in self.resources:
                    amounts["numa", resource, node] = self.resources[resource] // len(self.numa_nodes)
        return amounts | device_amounts(self.pci) if self.pci else amounts


def device_amounts(pci: Iterable[HeldDevices]) -> Amounts:
    amounts: Amounts = {}
    for held in pci:
        parts: Amounts = {("device", held.kind, number): held.share or WHOLE_DEVICE for number in held.devices}
        if not held.share:
            parts["pci", held.kind, held.numa_node] = held.count
            if held.devices:
                parts["numbered", held.kind, held.numa_node] = held.count
        for key, amount in parts.items():
            amounts[key] = amounts.get(key, 0) + amount
    return amounts


def held_by_host(claims: Iterable[Claim]) -> dict[str, Amounts]:
    """What the claims of one owner hold. Both ends of a resize in place hold only the larger size."""
    held: dict[str, Amounts] = {}
    for claim in claims:
        amounts = claim.amounts()
        if claim.host in held:
            for key, other in held[claim.host].items():
                amounts[key] = max(other, amounts.get(key, 0))
        held[claim.host] = amounts
    return held


def describe(key: Key) -> str:
    if isinstance(key, str):
        return key
    family, name, node = key
    if family == "device":
        return f"thousandths of {name} {node}"
    return f"{name} on no NUMA node" if node is None else f"{name} on NUMA node {node}"
