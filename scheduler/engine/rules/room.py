"""Room in every resource."""

from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import Change, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.labels import without
from scheduler.engine.rules.numa import without_numa
from scheduler.model import NUMA_RESOURCES, Request, RequestSpec


class HasRoom(Rule, frozen=True):
    """The host has `amount` of `resource` free."""

    resource: str
    amount: int
    static: ClassVar[bool] = True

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
        room = hosts.room(self.resource)
        # Doing without a resource altogether is a greater change than any other.
        return np.where(room > 0, np.maximum(1 - room / self.amount, 0), 3)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change | None:
        room = host_state.room(self.resource)
        if room and spec.numa_nodes and self.resource in NUMA_RESOURCES:
            if room < spec.numa_nodes:
                return without_numa(spec)
            room -= room % spec.numa_nodes
        if room:
            summary = f"ask for {self.amount - room} less {self.resource} ({room})"
            return Change(summary, replace(spec, resources={**spec.resources, self.resource: room}))
        if len(spec.resources) == 1 or (host_state.host.topic, self.resource) == ("network", "networks"):
            return None
        return Change(f"ask for no {self.resource}", replace(spec, resources=without(spec.resources, self.resource)))


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    return [HasRoom(resource, amount) for resource, amount in request.spec.resources.items()]
