"""Room in every resource."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import Breach, Change, RoomRule, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.labels import without
from scheduler.engine.rules.numa import without_numa
from scheduler.model import NUMA_RESOURCES, Claim, Request, RequestSpec

EXAMPLES = {
    "hosts": [{"resources": {"vcpus": {"total": 4, "ratio": 2.0}}}, {"resources": {"fpga": 2}}],
    "request_specs": [{"resources": {"vcpus": 5}}, {"resources": {"fpga": 1}}],
}
ABSENT_GAP = 3.0  # A host that has none of something at all is further from passing than one that is full.
# What a placement on each topic is of no use without, so that no fix drops it.
ESSENTIAL = {"compute": ("vcpus", "memory_mb"), "volume": ("gigabytes",), "network": ("networks",)}


class HasRoom(RoomRule, frozen=True):
    """The host has `amount` of `resource` free."""

    resource: str
    amount: int
    room_indexed: ClassVar[bool] = True

    @property
    def cause(self) -> str:
        return self.resource

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.fleet.has_room(self.resource, self.amount)[hosts.rows]

    def why_not(self, host_state: HostState) -> str:
        room = host_state.room(self.resource)
        has = f"has only {room} in all" if room < host_state.free(self.resource) else f"has {room} free"
        return f"needs {self.amount} {self.resource}, {has} ({self.amount - room} short)"

    def gap(self, hosts: Hosts) -> Scores:
        return shortfall(self.amount, hosts.room(self.resource), hosts.fleet.total(self.resource)[hosts.rows])

    def check_claim(self, host_state: HostState, claim: Claim) -> Iterator[Breach]:
        if self.amount > host_state.total.get(self.resource, 0):
            detail = f"takes {self.amount} {self.resource}, more than the total of {claim.host}"
            yield Breach("capacity", f"{claim.kind} {claim.id}", detail)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change | None:
        room = host_state.room(self.resource)
        if room and spec.numa_nodes and self.resource in NUMA_RESOURCES:
            if room < spec.numa_nodes:
                return without_numa(spec)
            room -= room % spec.numa_nodes
        if room:
            summary = f"ask for {self.amount - room} less {self.resource} ({room})"
            return Change(summary, replace(spec, resources={**spec.resources, self.resource: room}))
        if len(spec.resources) == 1 or self.resource in ESSENTIAL[host_state.host.topic]:
            return None
        others = without(spec.resources, self.resource)
        return Change(f"ask for no {self.resource}", replace(spec, resources=others), last_resort=True)


def shortfall(needed: int, free: Scores, installed: Scores) -> Scores:
    """The gap of each host: the share of `needed` that it lacks."""
    return np.where(installed > 0, ((needed - free) / needed).clip(0, 1), ABSENT_GAP)


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    return [HasRoom(resource, amount) for resource, amount in request.spec.resources.items()]
