"""Enough PCI devices, close enough to the NUMA nodes."""

from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine import numa_fit
from scheduler.engine.criteria import Change, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.numa import fitting_nodes
from scheduler.model import DeviceSpec, Request, RequestSpec


class HasDevices(Rule, frozen=True):
    wanted: tuple[DeviceSpec, ...]
    nodes: int
    share: tuple[int, int]
    cacheable: ClassVar[bool] = True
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
        summary = f"ask for {needed - free} fewer {kind} ({free})" if free else f"ask for no {kind}"
        return Change(summary, replace(spec, pci=tuple(kept)))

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
