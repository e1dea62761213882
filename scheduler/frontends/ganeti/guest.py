"""What a Ganeti instance takes from its nodes."""

from scheduler.frontends.ganeti.protocol import Instance
from scheduler.frontends.ganeti.tags import TagScheme
from scheduler.model import Amounts

# The resources of a node. A promised one also counts stopped and forthcoming instances.
MEMORY = "memory"
PROMISED_MEMORY = "promised memory"
DISK = "disk"
PROMISED_DISK = "promised disk"
SPINDLES = "spindles"  # With exclusive storage.
PROMISED_SPINDLES = "promised spindles"
SPINDLE_USE = "spindle use"  # Without it.
VCPUS = "vcpus"
RESERVE = "N+1 reserve"  # The most memory that the failure of one other node would send here.

# These are physical, so they bind even when soft errors are ignored.
HARD_RESOURCES = (MEMORY, DISK, SPINDLES)

_LOCAL = ("drbd", "plain")  # Ganeti reports free space only for these.
_NODE_BOUND = ("plain", "file")


def mirrored_from(primary: int) -> str:
    """The key that counts the memory of instances with that primary, on their secondary."""
    return f"mirrored from {primary}"


def tagged(tag: str) -> str:
    """The key that counts a node's primaries with an exclusion tag."""
    return f"tagged {tag}"


class Guest:
    """An instance, with the amounts that it uses on its primary and on its secondary."""

    __slots__ = ("as_primary", "as_secondary", "exclusions", "failover_memory", "name", "real", "spec", "spindles")

    def __init__(self, name: str, spec: Instance, scheme: TagScheme) -> None:
        self.name = name
        self.spec = spec
        self.real = not spec.forthcoming  # A forthcoming instance is only a reservation.
        self.exclusions = scheme.exclusions(spec.tags)
        counts = [disk.spindles for disk in spec.disks if disk.spindles is not None]
        self.spindles = sum(counts) if len(counts) == len(spec.disks) else None
        may_start = spec.admin_state != "offline"
        self.failover_memory = spec.memory * may_start

        storage: Amounts = {}
        if self.local:
            if self.real:
                storage = {DISK: spec.disk_space_total, SPINDLES: sum(counts)}
            storage |= {
                PROMISED_DISK: spec.disk_space_total,
                PROMISED_SPINDLES: sum(counts),
                SPINDLE_USE: spec.spindle_use,
            }
        self.as_secondary = storage
        self.as_primary: Amounts = {MEMORY: spec.memory * (spec.admin_state == "up")} if self.real else {}
        self.as_primary |= {PROMISED_MEMORY: spec.memory, **storage, VCPUS: spec.vcpus * may_start}
        for tag in self.exclusions:
            self.as_primary[tagged(tag)] = 1

    @property
    def mirrored(self) -> bool:
        return self.spec.disk_template == "drbd"

    @property
    def local(self) -> bool:
        return self.spec.disk_template in _LOCAL

    @property
    def movable(self) -> bool:
        return self.spec.disk_template not in _NODE_BOUND

    def on_secondary_of(self, primary: int) -> Amounts:
        return {**self.as_secondary, mirrored_from(primary): self.failover_memory * self.real}
