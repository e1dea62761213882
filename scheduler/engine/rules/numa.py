"""Room on enough NUMA nodes."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import Change, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.numa_fit import nodes_with_room
from scheduler.model import Request, RequestSpec


class FitsNuma(Rule, frozen=True):
    """`nodes` distinct NUMA nodes each have `vcpus` and `memory_mb` free."""

    nodes: int
    vcpus: int
    memory_mb: int
    cacheable: ClassVar[bool] = True
    cause: ClassVar[str] = "numa"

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
        return ~self.admits(hosts) * 0.5

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return without_numa(spec)


def fitting_nodes(hosts: Hosts, vcpus: int, memory_mb: int) -> Iterator[Mask]:
    """For each node number, the hosts whose node of that number has the room."""
    for node in range(hosts.fleet.numa_width):
        if vcpus:
            fits = hosts.free(("numa", "vcpus", node)) >= vcpus
        else:
            fits = hosts.column("numa_nodes", lambda host_state: len(host_state.host.numa)) > node
        if memory_mb:
            fits &= hosts.free(("numa", "memory_mb", node)) >= memory_mb
        yield fits


def without_numa(spec: RequestSpec) -> Change:
    """The devices' policies go too, since they would imply a NUMA node again."""
    loose = tuple(replace(devices, numa_policy="preferred") for devices in spec.pci)
    summary = "drop numa_nodes" if loose == spec.pci else "drop numa_nodes and the devices' numa_policy"
    return Change(summary, replace(spec, numa_nodes=0, pci=loose))


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    spec = request.spec
    return [FitsNuma(spec.numa_nodes, *spec.numa_share())] if spec.numa_nodes else []
