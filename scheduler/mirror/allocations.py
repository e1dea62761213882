"""Who holds what on which host, according to Placement."""

from collections import Counter, defaultdict
from typing import TypeAlias

from scheduler.datastore.mirrored import Cloud, Provider

Holdings: TypeAlias = dict[str, dict[str, int]]  # One consumer's, by host and resource.

_RESOURCE_NAMES = {"VCPU": "vcpus", "PCPU": "pcpus"}
_SHARES = "MISC_SHARES_VIA_AGGREGATE"


def resource_name(resource_class: str) -> str:
    return _RESOURCE_NAMES.get(resource_class) or resource_class.lower()


def providers_by_host(cloud: Cloud) -> dict[str, list[Provider]]:
    """Each host's tree of providers. Bare metal is left out, and so is any other service that has several nodes."""
    nodes = Counter(one.host for one in cloud.hypervisors.values() if one.id in cloud.providers)
    trees = defaultdict(list)
    for provider in cloud.providers.values():
        node = cloud.hypervisors.get(provider.root)
        if node and not node.is_bare_metal and nodes[node.host] == 1 and node.host in cloud.services:
            trees[node.host].append(provider)
    return dict(trees)


def shared_resources(cloud: Cloud) -> set[str]:
    """Those that providers outside the hosts share among them, and that no host has itself."""
    shared = {name for one in cloud.providers.values() if _SHARES in one.traits for name in one.inventories}
    own = {name for tree in providers_by_host(cloud).values() for one in tree for name in one.inventories}
    return set(map(resource_name, shared - own))


def holdings_by_consumer(cloud: Cloud) -> dict[str, Holdings]:
    found: dict[str, Holdings] = {}
    for host, tree in providers_by_host(cloud).items():
        for provider in tree:
            for consumer, amounts in provider.allocations.items():
                held = found.setdefault(consumer, {}).setdefault(host, {})
                for resource_class, amount in amounts.items():
                    name = resource_name(resource_class)
                    held[name] = held.get(name, 0) + amount
    return found


def unsettled(cloud: Cloud) -> set[tuple[str, str]]:
    """The provider and consumer of each allocation, other than those of idle servers on their own hosts."""
    return {
        (provider.id, consumer)
        for host, tree in providers_by_host(cloud).items()
        for provider in tree
        for consumer in provider.allocations
        if not (server := cloud.servers.get(consumer)) or server.host != host or server.is_busy
    }
