"""Enough PCI devices, close enough to the NUMA nodes."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from scheduler.engine import numa_fit
from scheduler.engine.criteria import Breach, Change, RoomRule, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.numa import fitting_nodes
from scheduler.engine.rules.room import shortfall
from scheduler.model import Claim, DeviceSpec, Request, RequestSpec

_NODES = [{"socket": node, "vcpus": 6, "memory_mb": 6} for node in (0, 1)]
EXAMPLES = {
    "hosts": [
        {"pci": [{"kind": "gpu", "count": 2}]},
        {"pci": [{"kind": "gpu", "count": 1, "numa_node": node} for node in (0, 1)], "numa": _NODES},
        {"pci": [{"kind": "gpu", "count": 3, "numa_node": 1}], "numa": _NODES},
    ],
    "request_specs": [
        {"pci": [{"kind": "gpu", "count": 1}]},
        {"pci": [{"kind": "gpu", "count": 2}]},
        {"pci": [{"kind": "gpu", "count": 1, "numa_policy": "required"}]},
    ],
}
MISPLACED_GAP = 0.25  # Of a host that has the devices, but not beside NUMA nodes with room.


class HasDevices(RoomRule, frozen=True):
    wanted: tuple[DeviceSpec, ...]
    nodes: int
    share: tuple[int, int]
    cause: ClassVar[str] = "pci"

    def admits(self, hosts: Hosts) -> Mask:
        fleet = hosts.fleet
        pools = [("pci", one.kind, node) for one in self.wanted for node in fleet.device_nodes.get(one.kind, ())]
        alike: list[Scores] = [hosts.free(pool) for pool in pools]
        if self.nodes:
            sockets = fleet.coded(
                ("numa", "sockets"), lambda host_state: tuple(one.socket for one in host_state.host.numa)
            )
            alike += [sockets[hosts.rows], *fitting_nodes(hosts, *self.share)]
        equipped = hosts.column("has_pci", lambda host_state: bool(host_state.host.pci), bool)
        return hosts.narrow(equipped & bool(pools), self._fits, alike)

    def why_not(self, host_state: HostState) -> str:
        if short := numa_fit.shortage(host_state, self.wanted):
            kind, needed, free = short
            return f"needs {needed} {kind}, has {free} free ({needed - free} short)"
        return "has the devices, but not beside NUMA nodes with room"

    def gap(self, hosts: Hosts) -> Scores:
        gaps: Scores = np.zeros(len(hosts))
        for kind, needed in numa_fit.needs(self.wanted).items():
            pools = [("pci", kind, node) for node in hosts.fleet.device_nodes.get(kind, ())]
            free = sum((hosts.free(pool).clip(0) for pool in pools), np.zeros(len(hosts)))
            installed = sum((hosts.capacity(pool) for pool in pools), np.zeros(len(hosts)))
            gaps += shortfall(needed, free, installed)
        return np.where(gaps > 0, gaps, ~self.admits(hosts) * MISPLACED_GAP)

    def check_claim(self, host_state: HostState, claim: Claim) -> Iterator[Breach]:
        for kind, policy, held, needed in numa_fit.misplaced_devices(host_state, self.wanted, claim):
            detail = f"has {held} of {needed} {kind} where numa_policy {policy} allows"
            yield Breach("pci", f"{claim.kind} {claim.id}", detail)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        short = numa_fit.shortage(host_state, self.wanted)
        if short is None:
            loose = tuple(replace(devices, numa_policy="preferred") for devices in spec.pci)
            return Change("set the devices' numa_policy to preferred", replace(spec, pci=loose))
        kind, needed, free = short
        kept, left = [], free
        for devices in spec.pci:
            if devices.kind != kind:
                kept.append(devices)
            elif count := min(left, devices.count):
                kept.append(replace(devices, count=count))
                left -= count
        summary = f"ask for {free} {kind}, which is {needed - free} fewer" if free else f"ask for no {kind}"
        return Change(summary, replace(spec, pci=tuple(kept)), last_resort=not free)

    def _fits(self, host_state: HostState) -> bool:
        if numa_fit.shortage(host_state, self.wanted):
            return False
        if all(devices.numa_policy == "preferred" for devices in self.wanted):
            return True
        nodes = numa_fit.nodes_with_room(host_state, *self.share)
        return numa_fit.pick_nodes(host_state, nodes, self.nodes, self.wanted) is not None


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    spec = request.spec
    if not spec.pci:
        return []
    return [HasDevices(spec.pci, spec.numa_nodes, spec.numa_share() if spec.numa_nodes else (0, 0))]
