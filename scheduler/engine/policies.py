"""A policy is the part of a choice that no request states: where to go when nothing else matters."""

from collections.abc import Iterable
from typing import Protocol

from scheduler.engine.criteria import Preference
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.engine.preferences.load import LeastLoaded
from scheduler.model import Request


class Policy(Protocol):
    def observe(self, request: Request) -> None:
        """Learn from a new request, before it is decided. Dry runs, retries, moves and plans are not shown."""

    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]: ...

    def node_order(self, request: Request, host_state: HostState) -> Iterable[int]:
        """All of the chosen host's NUMA nodes, best first."""

    def fork(self) -> "Policy":
        """An independent policy that has learnt the same, for a search on another thread."""


class Spread:
    """The emptiest host, and its emptiest NUMA nodes but for those whose devices others may need."""

    def observe(self, request: Request) -> None:
        """A choice depends only on the fleet as it stands."""

    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]:
        return (LeastLoaded(tuple(request.spec.resources.items())),)

    def node_order(self, request: Request, host_state: HostState) -> Iterable[int]:
        spared = host_state.nodes_with_other_devices([devices.kind for devices in request.spec.pci])
        capacity, used, drawbacks = host_state.capacity, host_state.used, []
        for node in range(len(host_state.host.numa)):
            cpus, memory = ("numa", "vcpus", node), ("numa", "memory_mb", node)
            lack = used.get(cpus, 0) - capacity[cpus], used.get(memory, 0) - capacity[memory]
            drawbacks.append((node in spared, lack))
        return sorted(range(len(drawbacks)), key=drawbacks.__getitem__)

    def fork(self) -> "Spread":
        return self
