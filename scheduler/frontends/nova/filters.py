"""How each of `enabled_filters` is honoured: as a rule of our engine, or by calling Nova's class."""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

import numpy as np
from nova import objects
from nova.filters import BaseFilter
from nova.scheduler import utils as nova_utils

from scheduler.engine.criteria import Reads, Rule
from scheduler.engine.fleet import Mask
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.availability import IsEnabled, IsUp
from scheduler.frontends.nova.node import node_of

LOG = logging.getLogger(__name__)

MAX_VERDICTS = 512  # For one node.
IMAGE_PROPERTIES = ("hw_architecture", "img_hv_type", "hw_vm_mode", "img_hv_requested_version", "hw_maxphysaddr_bits")


def _nothing(spec: objects.RequestSpec) -> Hashable:
    return ()


def _extra_specs(spec: objects.RequestSpec) -> Hashable:
    return frozenset(spec.flavor.extra_specs.items()) if "extra_specs" in spec.flavor else ()


# These filters read one small part of a request. Their verdict on a host stands until that part or the host changes.
CACHED: dict[str, Callable[[objects.RequestSpec], Hashable]] = {
    "AggregateImagePropertiesIsolation": lambda spec: spec.image and repr(spec.image.properties.to_dict()),
    "AggregateInstanceExtraSpecsFilter": _extra_specs,
    "AggregateIoOpsFilter": _nothing,
    "AggregateMultiTenancyIsolation": lambda spec: spec.project_id,
    "AggregateNumInstancesFilter": _nothing,
    "AggregateTypeAffinityFilter": lambda spec: spec.flavor.name,
    "AllHostsFilter": _nothing,
    "ComputeCapabilitiesFilter": _extra_specs,
    "ImagePropertiesFilter": lambda spec: spec.image and tuple(map(spec.image.properties.get, IMAGE_PROPERTIES)),
    "IoOpsFilter": _nothing,
    "IsolatedHostsFilter": lambda spec: spec.image.id if spec.image and "id" in spec.image else None,
    "MetricsFilter": _nothing,
    "NumInstancesFilter": _nothing,
    "SimpleCIDRAffinityFilter": lambda spec: tuple(
        str(spec.get_scheduler_hint(hint)) for hint in ("cidr", "build_near_host_ip")
    ),
}
GROUP_POLICIES = {"ServerGroupAffinityFilter": "affinity", "ServerGroupAntiAffinityFilter": "anti-affinity"}
HINTS = {"SameHostFilter": "same_host", "DifferentHostFilter": "different_host"}
NATIVE = {"ComputeFilter", *GROUP_POLICIES, *HINTS}


def is_unmodified(cls: type, method: str) -> bool:
    """A subclass or a site's patch may do anything, so only Nova's own code is replaced or cached."""
    modules = (cls.__module__, getattr(getattr(cls, method), "__module__", ""))
    return all(module.startswith("nova.scheduler.") for module in modules)


def sees_every_host(cls: type[BaseFilter]) -> bool:
    """A filter with its own `filter_all` may compare hosts with each other."""
    return cls.filter_all is not BaseFilter.filter_all


def handling(cls: type) -> str:
    if is_unmodified(cls, "host_passes"):
        if cls.__name__ in NATIVE:
            return "native"
        if cls.__name__ in CACHED:
            return "cached"
    return "delegated"


class FilterCall:
    """A filter applied to a request. Two are equal when they are sure to give the same verdict on every host."""

    def __init__(self, host_filter: BaseFilter, spec: objects.RequestSpec) -> None:
        self.filter, self.spec = host_filter, spec
        self.key = (type(host_filter).__name__, CACHED[type(host_filter).__name__](spec))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FilterCall) and self.key == other.key

    def answer(self, host_state: HostState) -> bool:
        node = node_of(host_state)
        verdict = node.verdicts.get(self.key)
        if verdict is None:
            if len(node.verdicts) >= MAX_VERDICTS:
                node.verdicts.clear()
            try:
                verdict = bool(self.filter.host_passes(node.state, self.spec))
            except Exception as error:  # We ask about every host, so one odd host must not fail every request.
                LOG.warning("%s failed on host %s, which is refused: %r", self.key[0], node.state.host, error)
                verdict = False
            node.verdicts[self.key] = verdict
        return verdict


class PassesFilter(Rule, frozen=True):
    call: FilterCall
    reads: ClassVar[Reads] = Reads.USAGE

    @property
    def cause(self) -> str:
        return self.call.key[0]

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.narrow(np.asarray(hosts.column("present", bool, bool)), self.call.answer)


class Filters:
    """The filters that apply to one request, sorted by how they are honoured."""

    def __init__(self, enabled: Sequence[BaseFilter], spec: objects.RequestSpec) -> None:
        self.health: list[Rule] = []
        self.cached: list[Rule] = []
        self.policies: set[str] = set()
        self.hints: dict[str, Any] = {}
        self.delegated: list[BaseFilter] = []
        checked = "scheduler_hints" in spec and spec.scheduler_hints.get("_nova_check_type")
        if (spec.force_hosts or spec.force_nodes) and not checked:
            return  # As in Nova, a forced host skips the filters.
        rebuild = nova_utils.request_is_rebuild(spec)
        for each in enabled:
            name, handled = type(each).__name__, handling(type(each))
            if handled == "delegated":
                self.delegated.append(each)
            elif rebuild and not each.RUN_ON_REBUILD:
                continue
            elif handled == "cached":
                self.cached.append(PassesFilter(FilterCall(each, spec)))
            elif name in GROUP_POLICIES:
                self.policies.add(GROUP_POLICIES[name])
            elif name in HINTS:
                if instances := spec.scheduler_hints.get(HINTS[name]) if "scheduler_hints" in spec else None:
                    self.hints[name] = instances
            else:
                self.health = [IsEnabled(), IsUp()]

    @property
    def need_every_host(self) -> bool:
        return any(sees_every_host(type(each)) for each in self.delegated)
