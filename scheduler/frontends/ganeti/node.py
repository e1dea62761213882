"""A Ganeti node as a host of the engine's fleet."""

import math
from collections.abc import Callable, Hashable
from typing import Any, cast

from numpy.typing import NDArray

from scheduler.engine.fleet import Mask
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.frontends.ganeti import guest
from scheduler.frontends.ganeti.protocol import ChangeGroup, InputMessage, NodeEvacuate, NodeGroup, NodeReport, Relocate
from scheduler.frontends.ganeti.tags import TagScheme
from scheduler.model import Amounts, Host, Inventory

UNLIMITED = 2**60
# hail refuses an exact fit of memory or disk. Holding one MB back lets every rule compare in the usual way.
HELD_BACK = 1

_NO_REPORT = NodeReport(0, 0, 0, 0, 0, 0, 0, 0)


class GanetiNode(Host, frozen=True, kw_only=True, gc=False):
    """A node. Its `cell` is the UUID of its node group."""

    group: NodeGroup
    state: str  # "online", "drained", "offline" or "not VM-capable"
    exclusive: bool
    memory_discrepancy: int  # Reported as free beyond the records. It counts only in `short_of_reserve`.
    locations: frozenset[str]
    migration_needs: frozenset[str]
    migration_offers: frozenset[str]

    @property
    def alive(self) -> bool:
        return self.state in ("online", "drained")


def node_of(host_state: HostState) -> GanetiNode:
    return cast(GanetiNode, host_state.host)


def node_column(hosts: Hosts, key: Hashable, function: Callable[[GanetiNode], Any], dtype: type = int) -> NDArray[Any]:
    return hosts.column(key, lambda host_state: function(node_of(host_state)), dtype)


def node_mask(hosts: Hosts, key: Hashable, test: Callable[[GanetiNode], bool]) -> Mask:
    return node_column(hosts, key, test, bool)


def build_node(
    message: InputMessage, name: str, scheme: TagScheme, held: Amounts, own_memory: int
) -> tuple[GanetiNode, Amounts]:
    """The node, and what is used of it, given what its instances hold. `own_memory`, if positive, is for its OS."""
    settings, report = message.nodes[name], message.reports.get(name, _NO_REPORT)
    group, exclusive = message.groups[settings.group], settings.ndparams.exclusive_storage
    total_memory = int(report.total_memory)
    recorded = total_memory - (own_memory if own_memory > 0 else report.reserved_memory) - held.get(guest.MEMORY, 0)

    def promised(free: int, taken: str, promise: str) -> int:
        return free + held.get(taken, 0) - held.get(promise, 0)

    memory, disk = report.free_memory - HELD_BACK, report.free_disk - HELD_BACK
    spindles = report.free_spindles if exclusive else UNLIMITED
    vcpus = _vcpu_limit(report.total_cpus, group.ipolicy.vcpu_ratio)
    spindle_use = UNLIMITED if exclusive else int(group.ipolicy.spindle_ratio * (settings.ndparams.spindle_count or 0))
    totals_and_free = {
        guest.MEMORY: (total_memory, min(memory, recorded - HELD_BACK)),
        guest.PROMISED_MEMORY: (total_memory, promised(memory, guest.MEMORY, guest.PROMISED_MEMORY)),
        guest.DISK: (int(report.total_disk), disk),
        guest.PROMISED_DISK: (int(report.total_disk), promised(disk, guest.DISK, guest.PROMISED_DISK)),
        guest.SPINDLES: (UNLIMITED, spindles),
        guest.PROMISED_SPINDLES: (UNLIMITED, promised(spindles, guest.SPINDLES, guest.PROMISED_SPINDLES)),
        guest.SPINDLE_USE: (spindle_use, spindle_use - held.get(guest.SPINDLE_USE, 0)),
        guest.VCPUS: (vcpus, vcpus - report.reserved_cpus - held.get(guest.VCPUS, 0)),
    }
    if settings.alive:
        state = "drained" if settings.drained else "online"
    else:
        state = "offline" if settings.offline else "not VM-capable"
    moving = isinstance(message.request, Relocate | NodeEvacuate | ChangeGroup)
    node = GanetiNode(
        host=name,
        cell=settings.group,
        resources={resource: Inventory(total) for resource, (total, _) in totals_and_free.items()},
        group=group,
        state=state,
        exclusive=exclusive,
        # In that check hail trusts the node's report, until an instance moves; then it goes by the records.
        memory_discrepancy=0 if moving else max(0, report.free_memory - recorded) + HELD_BACK,
        locations=scheme.locations(settings.tags),
        migration_needs=scheme.migration_needs(settings.tags),
        migration_offers=scheme.migration_offers(settings.tags),
    )
    return node, held | {resource: total - free for resource, (total, free) in totals_and_free.items()}


def _vcpu_limit(cpus: float, ratio: float) -> int:
    """The most vCPUs for which `vcpus / cpus <= ratio`; the product alone can round the wrong way."""
    if ratio < 0:
        return UNLIMITED
    above = math.floor(cpus * ratio) + 1
    return next((vcpus for vcpus in (above, above - 1) if cpus and vcpus / cpus <= ratio), max(0, above - 2))
