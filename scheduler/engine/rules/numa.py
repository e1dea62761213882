"""Room on enough NUMA nodes."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import Breach, Change, RoomRule, Rule
from scheduler.engine.fleet import Fleet, Ints, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.numa_fit import nodes_with_room
from scheduler.model import Claim, Request, RequestSpec

EXAMPLES = {
    "hosts": [{"numa": [{"socket": node, "vcpus": size, "memory_mb": size} for node in (0, 1)]} for size in (4, 5, 6)],
    "request_specs": [{"numa_nodes": 1}, {"numa_nodes": 2, "resources": {"vcpus": 4, "memory_mb": 2}}],
}


class FitsNuma(RoomRule, frozen=True):
    """`nodes` distinct NUMA nodes each have `vcpus` and `memory_mb` free."""

    nodes: int
    vcpus: int
    memory_mb: int
    cause: ClassVar[str] = "numa"
    room_indexed: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        fitting = np.zeros(len(hosts), np.int8)
        for fits in fitting_nodes(hosts, self.vcpus, self.memory_mb):
            fitting += fits.view(np.int8)
        return fitting >= self.nodes

    def why_not(self, host_state: HostState) -> str:
        if not host_state.host.numa:
            return "lists no NUMA nodes"
        fitting = len(nodes_with_room(host_state, self.vcpus, self.memory_mb))
        share = f"{self.vcpus} vcpus and {self.memory_mb} memory_mb"
        return f"needs {self.nodes} NUMA node{'s' * (self.nodes > 1)} with {share} free, has {fitting}"

    def gap(self, hosts: Hosts) -> Scores:
        """The share of the request that the best nodes lack. A host with too few nodes lacks all of theirs."""
        lacking = [np.ones(len(hosts))] * self.nodes
        for node in range(hosts.fleet.numa_width):
            exists = _node_counts(hosts) > node
            shares = (("vcpus", self.vcpus), ("memory_mb", self.memory_mb))
            short = [1 - hosts.free(("numa", name, node)) / share for name, share in shares if share]
            lacking.append(np.where(exists, np.max([np.zeros(len(hosts)), *short], axis=0).clip(max=1), 1))
        gaps: Scores = np.sort(lacking, axis=0)[: self.nodes].mean(axis=0)
        return gaps

    def check_claim(self, host_state: HostState, claim: Claim) -> Iterator[Breach]:
        held = len({node for node in claim.numa_nodes if node < len(host_state.host.numa)})
        if held != self.nodes:
            detail = f"asked for {self.nodes} NUMA nodes, but has {held} on {claim.host}"
            yield Breach("numa", f"{claim.kind} {claim.id}", detail)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return without_numa(spec)


def fitting_nodes(hosts: Hosts, vcpus: int, memory_mb: int) -> Iterator[Mask]:
    """For each node number, the hosts whose node of that number has the room."""
    has_room = hosts.fleet.has_room
    for node in range(hosts.fleet.numa_width):
        fits = has_room(("numa", "vcpus", node), vcpus)[hosts.rows] if vcpus else _node_counts(hosts) > node
        yield fits & has_room(("numa", "memory_mb", node), memory_mb)[hosts.rows] if memory_mb else fits


def _node_counts(hosts: Hosts) -> Ints:
    return hosts.column("numa_nodes", lambda host_state: len(host_state.host.numa))


def without_numa(spec: RequestSpec) -> Change:
    """The devices' policies go too, since they would imply a NUMA node again."""
    loose = tuple(replace(devices, numa_policy="preferred") for devices in spec.pci)
    summary = "drop numa_nodes" if loose == spec.pci else "drop numa_nodes and the devices' numa_policy"
    return Change(summary, replace(spec, numa_nodes=0, pci=loose))


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    spec = request.spec
    return [FitsNuma(spec.numa_nodes, *spec.numa_share())] if spec.numa_nodes else []
