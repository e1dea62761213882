"""Ganeti's hard rules, as values of the engine."""

from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import NOT_ASKED_FOR_GAP, Reads, Rule
from scheduler.engine.evaluation import OTHER_TOPIC
from scheduler.engine.fleet import Ints, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.frontends.ganeti.guest import DISK, MEMORY, RESERVE, mirrored_from, tagged
from scheduler.frontends.ganeti.node import GanetiNode, node_column, node_mask, node_of


class NodeRule(Rule, frozen=True):
    """A rule that reads only a node's settings, and not its usage."""

    reads: ClassVar[Reads] = Reads.HOST
    cause_name: ClassVar[str]

    @property
    def cause(self) -> str:
        return self.cause_name

    def objection(self, node: GanetiNode) -> str | None:
        raise NotImplementedError

    def admits(self, hosts: Hosts) -> Mask:
        return node_mask(hosts, self, lambda node: self.objection(node) is None)

    def why_not(self, host_state: HostState) -> str:
        return self.objection(node_of(host_state)) or ""

    def gap(self, hosts: Hosts) -> Scores:
        return ~self.admits(hosts) * 10.0  # A node that only lacks room is nearer than one of the wrong kind.


class OnlyNode(Rule, frozen=True):
    """Admits one node. The request allows no other, so the others are not counted as refused."""

    row: int
    cause: ClassVar[str] = OTHER_TOPIC

    def admits(self, hosts: Hosts) -> Mask:
        return np.equal(np.arange(hosts.fleet.size)[hosts.rows], self.row)


class ExceptNode(OnlyNode, frozen=True):
    def admits(self, hosts: Hosts) -> Mask:
        return ~super().admits(hosts)


class InGroups(NodeRule, frozen=True):
    uuids: frozenset[str]
    cause_name = OTHER_TOPIC

    def objection(self, node: GanetiNode) -> str | None:
        return None if node.cell in self.uuids else "is in another group"


class InService(NodeRule, frozen=True):
    cause_name = "out of service"

    def objection(self, node: GanetiNode) -> str | None:
        return None if node.state == "online" else f"is {node.state}"


class Allocable(NodeRule, frozen=True):
    policies: tuple[str, ...]
    cause_name = "allocation policy"

    def objection(self, node: GanetiNode) -> str | None:
        group = node.group
        return None if group.alloc_policy in self.policies else f"is in the {group.alloc_policy} group {group.name}"


class RestrictedTo(NodeRule, frozen=True):
    names: frozenset[str]
    cause_name = "restriction"

    def objection(self, node: GanetiNode) -> str | None:
        return None if node.host in self.names else "is not among the nodes that allocation is restricted to"

    def gap(self, hosts: Hosts) -> Scores:
        return ~self.admits(hosts) * NOT_ASKED_FOR_GAP


class NotEvacuated(NodeRule, frozen=True):
    names: frozenset[str]
    cause_name = "being evacuated"

    def objection(self, node: GanetiNode) -> str | None:
        return "is being evacuated" if node.host in self.names else None


class Connected(NodeRule, frozen=True):
    networks: frozenset[str]
    cause_name = "network"

    def objection(self, node: GanetiNode) -> str | None:
        missing = self.networks - node.group.networks
        return f"is in group {node.group.name}, which lacks network {', '.join(sorted(missing))}" if missing else None


class AcceptsMigration(NodeRule, frozen=True):
    needs: frozenset[str]
    cause_name = "migration tag"

    def objection(self, node: GanetiNode) -> str | None:
        missing = self.needs - node.migration_offers
        return f"takes no migration from {', '.join(sorted(missing))}" if missing else None


class SharesSpindles(NodeRule, frozen=True):
    """Refuses nodes with exclusive storage, for an instance whose disks state no spindle count."""

    cause_name = "spindles"

    def objection(self, node: GanetiNode) -> str | None:
        return "has exclusive storage, and a disk states no spindles" if node.exclusive else None


class WithinPolicy(NodeRule, frozen=True):
    templates: tuple[str, ...]
    memory: int
    vcpus: int
    disk_sizes: tuple[int, ...]
    spindle_use: int
    spindles: int | None
    cause_name = "instance policy"

    def admits(self, hosts: Hosts) -> Mask:
        # Nodes that agree on these two agree on the verdict, and a cluster has far more shapes of instance than groups.
        exclusive = node_mask(hosts, "exclusive", lambda node: node.exclusive)
        _, first, kinds = np.unique(2 * hosts.domain("cell") + exclusive, return_index=True, return_inverse=True)
        rows = np.arange(hosts.fleet.size)[hosts.rows][first].tolist()
        return np.array([self.objection(node_of(hosts.fleet[row])) is None for row in rows], bool)[kinds]

    def objection(self, node: GanetiNode) -> str | None:
        policy, whose = node.group.ipolicy, f"the policy of group {node.group.name}"
        for template in self.templates:
            if template not in policy.disk_templates:
                return f"{whose} forbids the disk template {template}"
        spindles = self.spindles if node.exclusive else self.spindle_use
        if spindles is None:
            return SharesSpindles().objection(node)
        figures = [("memory_size", self.memory), ("cpu_count", self.vcpus), ("spindle_use", spindles)]
        figures += [("disk_size", size) for size in dict.fromkeys(self.disk_sizes)]
        if self.templates != ("diskless",):
            figures.append(("disk_count", len(self.disk_sizes)))
        objections = [
            [
                f"{key.replace('_', '-')} {getattr(bounds.min, key)} to {getattr(bounds.max, key)}, not {value}"
                for key, value in figures
                if not getattr(bounds.min, key) <= value <= getattr(bounds.max, key)
            ]
            for bounds in policy.minmax
        ]
        nearest = min(objections, key=len, default=None)
        return f"{whose} allows {' and '.join(nearest)}" if nearest else None


class Fits(Rule, frozen=True):
    """The node has `amount` free. An overdrawn node refuses even an amount of 0.

    It declares no `reads`, as a single comparison is quicker than a cache.
    """

    resource: str
    amount: int

    @property
    def cause(self) -> str:
        return self.resource

    def room(self, hosts: Hosts) -> Ints:
        return hosts.free(self.resource)

    def admits(self, hosts: Hosts) -> Mask:
        return self.room(hosts) >= self.amount

    def why_not(self, host_state: HostState) -> str:
        unit = "MB of " if self.resource.endswith((MEMORY, DISK)) else ""
        return f"needs {self.amount} {unit}{self.resource}, is {self.amount - host_state.free(self.resource)} short"

    def gap(self, hosts: Hosts) -> Scores:
        return np.where(self.admits(hosts), 0, (self.amount - self.room(hosts)) / max(self.amount, 1))


class KeepsReserve(Fits, frozen=True):
    """After `amount` more memory is used, the node can still take over from any one of its DRBD peers.

    As in hail, a node that is short of its reserve already is not refused for it. `N1Healthy` ranks it last.
    """

    @property
    def cause(self) -> str:
        return RESERVE

    def room(self, hosts: Hosts) -> Ints:
        return hosts.free(MEMORY) - np.where(short_of_reserve(hosts), 0, hosts.used(RESERVE))

    def why_not(self, host_state: HostState) -> str:
        reserve = host_state.used.get(RESERVE, 0)
        short = self.amount + reserve - host_state.free(MEMORY)
        return f"needs {self.amount} MB of memory beside its N+1 reserve of {reserve}, is {short} short"


class CanTakeOver(KeepsReserve, frozen=True):
    """The secondary could start `amount` more, along with all else that it mirrors for `primary`."""

    primary: int

    def room(self, hosts: Hosts) -> Ints:
        free = hosts.free(MEMORY)
        unreserved = free - hosts.used(RESERVE)
        beside_peer = np.where(unreserved < 0, unreserved, free - hosts.used(mirrored_from(self.primary)))
        return np.where(short_of_reserve(hosts), free, beside_peer)

    def why_not(self, host_state: HostState) -> str:
        mirrored = host_state.used.get(mirrored_from(self.primary), 0) + self.amount
        reserve = max(mirrored, host_state.used.get(RESERVE, 0))
        return f"needs an N+1 reserve of {reserve} MB, is {reserve - host_state.free(MEMORY)} short"


class Excludes(Fits, frozen=True):
    """No other primary on the node has the exclusion tag that `resource` names."""

    @property
    def cause(self) -> str:
        return "exclusion tag"

    def room(self, hosts: Hosts) -> Ints:
        return 1 - hosts.used(tagged(self.resource))

    def why_not(self, host_state: HostState) -> str:
        return f"already runs an instance tagged {self.resource}"


def short_of_reserve(hosts: Hosts) -> Mask:
    """Whether a node has less memory free than it should keep."""
    discrepancy = node_column(hosts, "memory discrepancy", lambda node: node.memory_discrepancy)
    short: Mask = hosts.free(MEMORY) + discrepancy < hosts.used(RESERVE)
    return short
