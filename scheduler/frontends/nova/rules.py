"""The rules that Nova's requests need beyond the engine's own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from nova import objects

from scheduler.engine.criteria import Reads, Rule
from scheduler.engine.fleet import Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.frontends.nova.node import node_of


class LabelIn(Rule, frozen=True):
    """A node's `label` is one of `values`, or, if they are not `wanted`, none of them."""

    reason: str
    label: str  # "host" for the node's UUID, "cell", "service", "service_lower" or "node".
    values: frozenset[str]
    wanted: bool = True

    @property
    def cause(self) -> str:
        return self.reason

    def admits(self, hosts: Hosts) -> Mask:
        found = hosts.matches(self.label, self.values)
        return found if self.wanted else ~found

    def why_not(self, host_state: HostState) -> str:
        return WHY_NOT.get(self.reason, f"fails {self.reason}")


WHY_NOT = {
    "cell": "is in a cell that is disabled, or that this move may not enter",
    "cell_down": "is in a cell that did not answer",
    "destination": "is not the requested host",
    "ignored": "is the source of this move, or was tried before",
    "zone": "is in another availability zone",
    "aggregate": "is outside a required aggregate, or inside a forbidden one",
    "group": "would break the server group's policy",
    "placement": "is not among Placement's allocation candidates",
    "claim": "could not be claimed in Placement",
}


class HasService(Rule, frozen=True):
    reads: ClassVar[Reads] = Reads.HOST
    cause: ClassVar[str] = "down"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column(self, lambda host_state: node_of(host_state).has_service, bool)

    def why_not(self, host_state: HostState) -> str:
        return "has no nova-compute service"


class HasTrait(Rule, frozen=True):
    trait: str
    wanted: bool
    reads: ClassVar[Reads] = Reads.HOST

    @property
    def cause(self) -> str:
        return f"trait:{self.trait}"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column(self, lambda host_state: (self.trait in node_of(host_state).traits) == self.wanted, bool)

    def why_not(self, host_state: HostState) -> str:
        return f"lacks the trait {self.trait}" if self.wanted else f"has the forbidden trait {self.trait}"


class UnlessOffered(Rule, frozen=True):
    """Applies `rule` only to hosts that Placement did not offer, so the cache just names the cause for those."""

    rule: Rule
    offered: frozenset[str]

    @property
    def cause(self) -> str:
        return self.rule.cause

    def admits(self, hosts: Hosts) -> Mask:
        return self.rule.admits(hosts) | hosts.matches("host", self.offered)

    def gap(self, hosts: Hosts) -> Scores:
        return self.rule.gap(hosts) * ~hosts.matches("host", self.offered)

    def why_not(self, host_state: HostState) -> str:
        return self.rule.why_not(host_state)


def destination_rules(spec: objects.RequestSpec) -> Iterator[Rule]:
    """Requested, ignored and forced hosts. Nova compares the last two without regard to case."""
    destination = spec.requested_destination
    if destination is not None and "host" in destination:
        yield LabelIn("destination", "service", frozenset([destination.host]))
        if "node" in destination and destination.node:
            yield LabelIn("destination", "node", frozenset([destination.node]))
    if spec.force_hosts:
        yield LabelIn("destination", "service_lower", frozenset(map(str.lower, spec.force_hosts)))
    if spec.force_nodes:
        yield LabelIn("destination", "node", frozenset(spec.force_nodes))
    if spec.ignore_hosts:
        yield LabelIn("ignored", "service_lower", frozenset(map(str.lower, spec.ignore_hosts)), wanted=False)
