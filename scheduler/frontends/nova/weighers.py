"""Nova's ranking: each weigher's values scaled from 0 to 1 over the eligible hosts, times its multiplier, summed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import nova.conf
import numpy as np
from nova import objects
from nova.scheduler.weights import BaseHostWeigher, WeighedHost

from scheduler.engine.fleet import Scores
from scheduler.engine.hosts import Hosts
from scheduler.frontends.nova.filters import is_unmodified
from scheduler.frontends.nova.node import LazyHostState, node_of

CONF = nova.conf.CONF

# These read the host alone, so each is a column.
CACHED = {
    "BuildFailureWeigher",
    "CPUWeigher",
    "DiskWeigher",
    "HypervisorVersionWeigher",
    "IoOpsWeigher",
    "NumInstancesWeigher",
    "PCIWeigher",
    "RAMWeigher",
}
REPLACED_BY_PACKING = CACHED - {"BuildFailureWeigher"}
SOFT_POLICIES = {
    "ServerGroupSoftAffinityWeigher": ("soft-affinity", 1),
    "ServerGroupSoftAntiAffinityWeigher": ("soft-anti-affinity", -1),
}


def handling(cls: type, packs: bool = False) -> str:
    name = cls.__name__
    if is_unmodified(cls, "_weigh_object"):
        if name in CACHED:
            return "replaced" if packs and name in REPLACED_BY_PACKING else "cached"
        if name in SOFT_POLICIES or name == "CrossCellWeigher":
            return "native"
        if name == "MetricsWeigher" and not CONF.metrics.weight_setting:
            return "idle"
        if name == "ImagePropertiesWeigher" and not CONF.filter_scheduler.image_props_weight_multiplier:
            return "idle"
    return "delegated"


class Weighers:
    """The weighers of one request."""

    def __init__(self, enabled: Sequence[BaseHostWeigher], spec: objects.RequestSpec, packs: bool) -> None:
        self._spec = spec
        handlings = [(each, handling(type(each), packs)) for each in enabled]
        self._as_columns = [each for each, handled in handlings if handled in ("cached", "native")]
        self.delegated = [each for each, handled in handlings if handled == "delegated"]

    def column_scores(self, hosts: Hosts, members: Mapping[str, int]) -> dict[str, Scores]:
        """Each weigher's part of the total. `members` counts the request's server group on each host."""
        parts = {}
        for weigher in self._as_columns:
            values = self._values(weigher, hosts, members)
            if values is not None:
                parts[type(weigher).__name__] = _scaled(weigher, values) * _multipliers(weigher, hosts)
        return parts

    def delegated_scores(self, states: Sequence[LazyHostState]) -> dict[str, Scores]:
        weighed = [WeighedHost(state, 0.0) for state in states]
        return {
            type(weigher).__name__: _scaled(weigher, np.array(list(weigher.weigh_objects(weighed, self._spec)), float))
            * np.array([weigher.weight_multiplier(state) for state in states])
            for weigher in self.delegated
        }

    def _values(self, weigher: BaseHostWeigher, hosts: Hosts, members: Mapping[str, int]) -> Scores | None:
        name, spec = type(weigher).__name__, self._spec
        if name in CACHED:
            return hosts.column(
                (weigher, "value"),
                lambda it: weigher.weigh_objects([WeighedHost(node_of(it).state, 0)], None)[0],
                float,
            )
        if name in SOFT_POLICIES:
            policy, sign = SOFT_POLICIES[name]
            if not spec.instance_group or spec.instance_group.policy != policy:
                return None
            counts = np.zeros(len(hosts))
            for host, count in members.items():
                counts[hosts.matches("service", (host,))] = sign * count
            return counts
        destination = spec.requested_destination
        if destination and "cell" in destination and destination.cell and destination.allow_cross_cell_move:
            return np.where(hosts.matches("cell", (destination.cell.uuid,)), 1.0, -1.0)
        return None


def _multipliers(weigher: BaseHostWeigher, hosts: Hosts) -> Scores:
    """An aggregate's metadata can override a multiplier for its hosts."""
    return hosts.column((weigher, "multiplier"), lambda it: weigher.weight_multiplier(node_of(it).state), float)


def _scaled(weigher: BaseHostWeigher, values: Scores) -> Any:
    least = values.min() if weigher.minval is None else weigher.minval
    most = values.max() if weigher.maxval is None else weigher.maxval
    return (values - least) / (most - least) if most != least else np.zeros(len(values))
