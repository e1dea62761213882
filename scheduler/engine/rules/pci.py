"""Enough PCI devices, close enough to the NUMA nodes."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from msgspec.structs import astuple, replace

from scheduler.engine import device_fit, numa_fit
from scheduler.engine.criteria import Breach, Change, RoomRule, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.numa import fitting_nodes
from scheduler.engine.rules.room import shortfall
from scheduler.model import WHOLE_DEVICE, Claim, DeviceSpec, HeldDevices, Request, RequestSpec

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
        {"pci": [{"kind": "gpu", "share": 600}]},
        {"pci": [{"kind": "gpu", "share": 300, "numa_policy": "required"}]},
    ],
}
MISPLACED_GAP = 0.25  # Of a host that has the devices, but not beside NUMA nodes with room.


class HasDevices(RoomRule, frozen=True):
    wanted: tuple[DeviceSpec, ...]
    nodes: int
    share: tuple[int, int]
    cause: ClassVar[str] = "pci"

    def admits(self, hosts: Hosts) -> Mask:
        [first, *others] = self.wanted
        if others or first.share:
            return self._searched(hosts, hosts.column("has_pci", lambda host_state: bool(host_state.host.pci), bool))
        has_enough = hosts.free_devices(first.kind) >= first.count
        if first.numa_policy == "preferred":
            return has_enough
        plain = self._has_all_on_one_node(hosts, first)
        doubtful = has_enough & ~plain
        return plain | self._searched(hosts, doubtful) if doubtful.any() else plain

    def _has_all_on_one_node(self, hosts: Hosts, wanted: DeviceSpec) -> Mask:
        """The usual way to fit, which satisfies every policy, and which columns can tell."""
        found, nodes_with_room = hosts.constant(False), np.zeros(len(hosts), np.int8)
        for node, fits in enumerate(fitting_nodes(hosts, *self.share) if self.nodes else ()):
            nodes_with_room += fits.view(np.int8)
            if node in hosts.fleet.device_nodes.get(wanted.kind, ()):
                found |= fits & (hosts.free(("pci", wanted.kind, node)) >= wanted.count)
        return found & (nodes_with_room >= self.nodes)

    def _searched(self, hosts: Hosts, candidates: Mask) -> Mask:
        fleet = hosts.fleet
        pools = [pool for one in self.wanted for pool in fleet.device_pools(one.kind)]
        alike: list[Scores] = [hosts.free(pool) for pool in pools]
        shares = [one for one in self.wanted if one.share]
        for one in shares:
            alike += [
                hosts.free(("room", one.kind, node)) >= one.share for node in fleet.device_nodes.get(one.kind, ())
            ]
        if self.nodes:
            sockets = fleet.coded(
                ("numa", "sockets"), lambda host_state: tuple(one.socket for one in host_state.host.numa)
            )
            alike += [sockets[hosts.rows], *fitting_nodes(hosts, *self.share)]
        is_told_by_columns = len(shares) == len({one.kind for one in shares})
        return hosts.narrow(candidates & bool(pools), self._fits, alike if is_told_by_columns else ())

    def why_not(self, host_state: HostState) -> str:
        if short := device_fit.shortage(host_state, self.wanted):
            kind, needed, free = short
            return f"needs {needed} {kind}, has {free} free ({needed - free} short)"
        for asked, room in self._shares_that_fit(host_state):
            if room < asked.share:
                return f"needs {asked.share} thousandths of one {asked.kind}, has {room} ({asked.share - room} short)"
        return "has the devices, but not beside NUMA nodes with room"

    def gap(self, hosts: Hosts) -> Scores:
        gaps: Scores = np.zeros(len(hosts))
        for kind, needed in device_fit.needs(self.wanted).items():
            gaps += shortfall(needed, hosts.free_devices(kind), hosts.installed_devices(kind))
        for one in self.wanted:
            if one.share:
                room = (hosts.free_devices(one.kind) > 0) * WHOLE_DEVICE
                for node in hosts.fleet.device_nodes.get(one.kind, ()):
                    room = np.maximum(room, hosts.free(("room", one.kind, node)))
                gaps += shortfall(one.share, room, hosts.installed_devices(one.kind))
        return np.where(gaps > 0, gaps, ~self.admits(hosts) * MISPLACED_GAP)

    def check_claim(self, host_state: HostState, claim: Claim) -> Iterator[Breach]:
        for detail in device_fit.misplaced_devices(host_state, self.wanted, claim):
            yield Breach("pci", f"{claim.kind} {claim.id}", detail)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        short = device_fit.shortage(host_state, self.wanted)
        if short is None and (fitting := self._shares_that_fit(host_state)):
            return _smaller_shares(spec, fitting)
        if short is None:
            loose = tuple(replace(devices, numa_policy="preferred") for devices in spec.pci)
            return Change("set the devices' numa_policy to preferred", replace(spec, pci=loose))
        kind, needed, free = short
        kept, left = [], free
        for devices in spec.pci:
            if devices.kind != kind or devices.share:
                kept.append(devices)
            elif count := min(left, devices.count):
                kept.append(replace(devices, count=count))
                left -= count
        summary = f"ask for {free} {kind}, which is {needed - free} fewer" if free else f"ask for no {kind}"
        return Change(summary, replace(spec, pci=tuple(kept)), last_resort=not free)

    def _fits(self, host_state: HostState) -> bool:
        if all(devices.numa_policy == "preferred" for devices in self.wanted):
            return next(device_fit.seatings(host_state, self.wanted, device_fit.steps_of_one_fit()), None) is not None
        nodes = numa_fit.nodes_with_room(host_state, *self.share)
        return numa_fit.nodes_and_seating(host_state, nodes, self.nodes, self.wanted) is not None

    def _shares_that_fit(self, host_state: HostState) -> list[tuple[DeviceSpec, int]]:
        """Each share, with the most of it that would fit beside the larger ones. Empty if all fit, but for NUMA."""
        loose = [replace(devices, numa_policy="preferred") for devices in self.wanted]
        if next(device_fit.seatings(host_state, loose, device_fit.steps_of_one_fit()), None) is not None:
            return []
        whole, found = device_fit.needs(loose), []
        seating: device_fit.Seating = ()
        for one in sorted((devices for devices in self.wanted if devices.share), key=lambda devices: -devices.share):
            offers = device_fit.rooms(host_state, one.kind, seating, whole.get(one.kind, 0))
            room, node, number = max(offers, key=lambda offer: offer[0], default=(0, None, 0))
            found.append((one, min(room, one.share)))
            if room:
                seating += ((one, HeldDevices(one.kind, 1, node, (number,), min(room, one.share))),)
        return found


def _smaller_shares(spec: RequestSpec, fitting: list[tuple[DeviceSpec, int]]) -> Change:
    kept = [devices for devices in spec.pci if not devices.share]
    kept += [replace(asked, share=room) for asked, room in fitting if room]
    phrases = [
        f"a share of {room} in a {asked.kind}, not {asked.share}"
        if room
        else f"no share of {asked.share} in a {asked.kind}"
        for asked, room in fitting
        if room < asked.share
    ]
    smaller = replace(spec, pci=tuple(sorted(kept, key=astuple)))
    return Change(f"ask for {' and '.join(phrases)}", smaller, last_resort=not all(room for _, room in fitting))


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    spec = request.spec
    if not spec.pci:
        return []
    return [HasDevices(spec.pci, spec.numa_nodes, spec.numa_share() if spec.numa_nodes else (0, 0))]
