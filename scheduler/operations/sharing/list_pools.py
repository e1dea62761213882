"""Listing the pools."""

from collections import Counter, defaultdict
from typing import TypedDict

from scheduler.model import Pool
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts.base import UsageObject
from scheduler.operations.sharing.set_pool import PoolSettings, settings_of
from scheduler.schema.types import Count


class ListedPool(PoolSettings):
    hosts: Count
    resources: dict[str, UsageObject]


class PoolList(TypedDict):
    pools: list[ListedPool]


class ListPools(Operation):
    """List the pools that have hosts or settings, with their capacity and usage."""

    method = "list_pools"
    rule = "see_fleet"
    get_route = "/v1/pools"
    is_read_only = True

    def run(self, runtime: Runtime) -> PoolList:
        fleet = runtime.store.fleet
        hosts: Counter[str] = Counter()
        resources: defaultdict[str, dict[str, UsageObject]] = defaultdict(dict)
        for host_state in fleet:
            hosts[host_state.host.pool] += 1
            for name in host_state.total:
                usage = resources[host_state.host.pool].setdefault(str(name), {"capacity": 0, "used": 0})
                usage["capacity"] += host_state.capacity[name]
                usage["used"] += host_state.used.get(name, 0)
        return {
            "pools": [
                {**settings_of(name, fleet.pools.get(name, Pool())), "hosts": hosts[name], "resources": resources[name]}
                for name in sorted({*hosts, *fleet.pools})
            ]
        }
