"""A cloud's compute services, as hosts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from oslo_config import cfg

from scheduler.datastore.mirrored import Aggregate, Cloud, Provider
from scheduler.engine.rules import isolation
from scheduler.mirror import allocations, settings
from scheduler.model import DEFAULT_ZONE, Host, Inventory

METADATA_PREFIX = "metadata:"
NUMA_SHAPE = "nova:numa"  # Its nodes, and the pcpus and memory_mb of each, with commas.
SERVERS = "servers"  # The resource by which a filter's limit on a host's instances is counted.
_TENANT_KEY = "filter_tenant_id"
_DISABLED_TRAIT = "COMPUTE_STATUS_DISABLED"  # It only repeats the service's status.


def hosts_of(options: cfg.ConfigOpts, cloud: Cloud) -> dict[str, Host]:
    """A host that Nova calls up is not monitored, and one that is down is: it is never heard here."""
    aggregates = defaultdict(list)
    for aggregate in cloud.aggregates.values():
        for name in aggregate.hosts:
            aggregates[name].append(aggregate)
    hosts = {}
    for name, tree in sorted(allocations.providers_by_host(cloud).items()):
        service = cloud.services[name]
        resources = _inventories(tree) | _limit_on_servers(options, aggregates[name])
        traits = sorted({trait for provider in tree for trait in provider.traits} - {_DISABLED_TRAIT})
        labels = {isolation.TRAIT_PREFIX + trait: "true" for trait in traits}
        labels |= {label: value for label, value in _aggregate_labels(options, aggregates[name]) if value}
        if nodes := settings.for_host(options.numa_nodes, name):
            sizes = (resources[part].total // nodes if part in resources else 0 for part in ("pcpus", "memory_mb"))
            labels[NUMA_SHAPE] = ",".join(map(str, (nodes, *sizes)))
        hosts[name] = Host(
            name,
            zone=service.zone or DEFAULT_ZONE,
            cell=settings.for_host(options.cells, name),
            rack=settings.for_host(options.racks, name),
            cpu_level=settings.for_host(options.cpu_levels, name),
            enabled=not service.disabled,
            monitored=service.in_down_cell or service.silent_since is not None,
            fenced=service.forced_down,
            resources={"vcpus": Inventory(0), **resources},  # Or a host with only pinned CPUs would get max_cores.
            labels=labels,
        )
    return hosts


def counts_servers(options: cfg.ConfigOpts) -> bool:
    return any(settings.is_stated(options, name) for name in (settings.COUNT_FILTER, settings.AGGREGATE_COUNT_FILTER))


def _inventories(tree: list[Provider]) -> dict[str, Inventory]:
    """What several providers of a host offer, such as its GPUs, is summed."""
    offers = defaultdict(list)
    for provider in tree:
        for resource_class, inventory in provider.inventories.items():
            offers[allocations.resource_name(resource_class)].append(inventory)
    return {
        name: found[0] if len(found) == 1 else Inventory(sum(one.capacity for one in found))
        for name, found in sorted(offers.items())
    }


def _limit_on_servers(options: cfg.ConfigOpts, aggregates: list[Aggregate]) -> dict[str, Inventory]:
    limits = [options.max_instances_per_host] if settings.is_stated(options, settings.COUNT_FILTER) else []
    if settings.is_stated(options, settings.AGGREGATE_COUNT_FILTER):
        stated = [
            one.metadata["max_instances_per_host"] for one in aggregates if "max_instances_per_host" in one.metadata
        ]
        are_numbers = stated and all(text.strip().isdecimal() for text in stated)
        limits += map(int, stated) if are_numbers else [options.max_instances_per_host]
    return {SERVERS: Inventory(min(limits))} if limits else {}


def _aggregate_labels(options: cfg.ConfigOpts, aggregates: list[Aggregate]) -> Iterator[tuple[str, str]]:
    """As Nova's filters do, this takes a value with commas for a list. Its request filters take it whole."""
    pairs = sorted(pair for aggregate in aggregates for pair in aggregate.metadata.items())
    values: defaultdict[str, list[str]] = defaultdict(list)
    for key, value in pairs:
        values[key] += map(str.strip, value.split(","))
    yield from ((f"aggregate:{name}", "true") for name in sorted(one.name for one in aggregates))
    yield from ((METADATA_PREFIX + key, _joined(values[key])) for key in values if key != "availability_zone")
    if settings.may_be_enabled(options, settings.TENANT_FILTER):
        yield (
            isolation.ONLY_PROJECTS,
            _joined(one for key in values if key.startswith(_TENANT_KEY) for one in values[key]),
        )
    if settings.may_be_enabled(options, settings.FLAVOR_FILTER):
        yield isolation.ONLY_FLAVORS, _joined(values.get("instance_type", ()))
    if options.enable_isolated_aggregate_filtering is not False:
        required = (key for key, value in pairs if key.startswith(isolation.TRAIT_PREFIX) and value == "required")
        yield isolation.ONLY_WITH_TRAITS, _joined(key.removeprefix(isolation.TRAIT_PREFIX) for key in required)
    if options.limit_tenants_to_placement_aggregate:
        yield (
            isolation.HOME_OF,
            _joined(value for key, value in pairs if key.startswith(_TENANT_KEY) and "," not in value),
        )
        yield isolation.NEEDS_HOME, "true" if options.placement_aggregate_required_for_tenants else ""


def _joined(values: Iterable[str]) -> str:
    return ",".join(sorted(set(values)))
