"""A Nova compute node as a row of our fleet."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, cast

from nova import objects
from nova.scheduler.host_manager import HostState as NovaHostState

from scheduler.engine.host_state import HostState
from scheduler.model import Host


@dataclass(eq=False)
class AssumedInstance:
    """An instance that we sent to a node, counted there until the node next reports its own usage."""

    spec: objects.RequestSpec
    limits: dict[str, Any]
    returned: bool = False  # Whether the request has been answered.


class LazyHostState(NovaHostState):
    """Nova's view of a host, as its filters and weighers expect it. Its instances are read only if one of them asks."""

    read_instances: Callable[[], dict[str, objects.Instance]] = dict

    def __init__(self, compute: objects.ComputeNode, cell: str) -> None:
        super().__init__(compute.host, compute.hypervisor_hostname, cell)
        del self.instances

    @functools.cached_property
    def instances(self) -> dict[str, objects.Instance]:
        return self.read_instances()

    def after(self, assumption: AssumedInstance) -> LazyHostState:
        state = copy.copy(self)
        if assumption.spec.pci_requests and assumption.spec.pci_requests.requests:
            state.pci_stats = copy.deepcopy(self.pci_stats)
        state.limits = assumption.limits
        state.consume_from_request(copy.copy(assumption.spec))  # Nova writes the NUMA fit into the spec.
        state.limits = {}
        return state


class NovaNode(Host, frozen=True, kw_only=True, gc=True):
    """`host` is the node's UUID, since one Nova host can have many nodes. Never changed, so safe outside the lock."""

    compute: objects.ComputeNode
    state: LazyHostState
    verdicts: dict[Hashable, bool]  # What Nova's filters said of this `state`.
    assumed: tuple[AssumedInstance, ...] = ()
    traits: frozenset[str] = frozenset()
    has_service: bool = True


def node_of(host_state: HostState) -> NovaNode:
    return cast(NovaNode, host_state.host)
