"""What a Ganeti instance takes from its nodes."""

from scheduler.frontends.ganeti.protocol import Instance
from scheduler.frontends.ganeti.storage import DRBD_METADATA_MB, LVM, SHARED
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


def mirrored_from(primary: int) -> str:
    """The key that counts the memory of instances with that primary, on their secondary."""
    return f"mirrored from {primary}"


def tagged(tag: str) -> str:
    """The key that counts a node's primaries with an exclusion tag."""
    return f"tagged {tag}"


class Guest:
    """An instance, with the amounts that it uses on its primary and on its secondary."""

    __slots__ = ("as_primary", "as_secondary", "exclusions", "failover_memory", "name", "real", "spec", "spindles")

    def __init__(self, name: str, spec: Instance, scheme: TagScheme, reported: frozenset[str]) -> None:
        """`reported` holds the disk templates whose space the nodes report."""
        self.name = name
        self.spec = spec
        self.real = not spec.forthcoming  # A forthcoming instance is only a reservation.
        self.exclusions = scheme.exclusions(spec.tags)
        counts = [disk.spindles for disk in spec.disks if disk.spindles is not None]
        self.spindles = sum(counts) if len(counts) == len(spec.disks) else None
        may_start = spec.admin_state != "offline"
        self.failover_memory = spec.memory * may_start

        needs: Amounts = {}
        if not reported.isdisjoint(spec.templates):
            size = _space_taken(spec, reported)
            needs = {DISK: size, PROMISED_DISK: size}
            if reported == LVM:
                needs |= {SPINDLES: sum(counts), PROMISED_SPINDLES: sum(counts)}
        if self.local:
            needs[SPINDLE_USE] = spec.spindle_use
        storage = needs if self.real else {key: amount for key, amount in needs.items() if key not in HARD_RESOURCES}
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
        return not LVM.isdisjoint(self.spec.templates)

    @property
    def movable(self) -> bool:
        return self.migrates or self.spec.disk_template in ("drbd", "blockdev")

    @property
    def migrates(self) -> bool:
        """Whether any node of its group can reach its disks."""
        return SHARED.issuperset(self.spec.templates)

    @property
    def disk(self) -> int:
        """What it takes of the space that the nodes report."""
        return self.as_secondary.get(PROMISED_DISK, 0)

    def on_secondary_of(self, primary: int) -> Amounts:
        return {**self.as_secondary, mirrored_from(primary): self.failover_memory * self.real}


def _space_taken(spec: Instance, reported: frozenset[str]) -> int:
    if spec.disk_template != "mixed":
        return spec.disk_space_total
    counted = [disk for disk in spec.disks if disk.dev_type in reported]
    return sum(disk.size + DRBD_METADATA_MB * (disk.dev_type == "drbd") for disk in counted)
