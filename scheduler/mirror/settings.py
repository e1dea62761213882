"""What Nova's APIs do not show, as the configuration states it or as it is assumed."""

import fnmatch
from collections.abc import Iterator, Mapping
from typing import TypeVar

from oslo_config import cfg

from scheduler.datastore.mirrored import Cloud
from scheduler.mirror import allocations
from scheduler.wording import abridged

Value = TypeVar("Value")

TENANT_FILTER = "AggregateMultiTenancyIsolation"
EXTRA_SPECS_FILTER = "AggregateInstanceExtraSpecsFilter"
FLAVOR_FILTER = "AggregateTypeAffinityFilter"
COUNT_FILTER, AGGREGATE_COUNT_FILTER = "NumInstancesFilter", "AggregateNumInstancesFilter"
_MIRRORED_FILTERS = {
    *(TENANT_FILTER, EXTRA_SPECS_FILTER, FLAVOR_FILTER, COUNT_FILTER, AGGREGATE_COUNT_FILTER),
    *("ComputeFilter", "AvailabilityZoneFilter", "AllHostsFilter"),
    *("ServerGroupAntiAffinityFilter", "ServerGroupAffinityFilter"),
}


def may_be_enabled(options: cfg.ConfigOpts, filter_name: str) -> bool:
    """True unless `enabled_filters` leaves it out: metadata on an aggregate suggests that its filter is on."""
    return options.enabled_filters is None or filter_name in options.enabled_filters


def is_stated(options: cfg.ConfigOpts, filter_name: str) -> bool:
    return filter_name in (options.enabled_filters or ())


def for_host(by_pattern: Mapping[str, Value], host: str) -> Value | None:
    return next((value for pattern, value in by_pattern.items() if fnmatch.fnmatchcase(host, pattern)), None)


def unknowns(options: cfg.ConfigOpts, cloud: Cloud) -> Iterator[str]:
    """Each is what is unknown, a colon, and what follows from that."""
    keys = {key for aggregate in cloud.aggregates.values() for key in aggregate.metadata}
    trees = allocations.providers_by_host(cloud)
    if down := sorted(service.id for service in cloud.services.values() if service.in_down_cell):
        yield f"the servers of {abridged(down)}: their cell does not answer, so they stay as they were last seen"
    if options.enabled_filters is None:
        yield "the enabled filters: those for which aggregates have metadata are assumed; set enabled_filters"
    elif others := sorted({*options.enabled_filters} - _MIRRORED_FILTERS):
        yield f"the verdicts of {', '.join(others)}: only Nova asks them"
    if options.enable_isolated_aggregate_filtering is None and any(key.startswith("trait:") for key in keys):
        yield "whether aggregates with traits are isolated: assumed; set enable_isolated_aggregate_filtering"
    if options.limit_tenants_to_placement_aggregate is None and any(key.startswith("filter_tenant_id") for key in keys):
        yield "whether projects must stay in their aggregates: assumed not; set limit_tenants_to_placement_aggregate"
    if not options.cells:
        yield "cells: all hosts are taken to share one; set cells"
    if not options.numa_nodes:
        yield "NUMA nodes and pinning: pinned CPUs are counted for the whole host; set numa_nodes"
    yield "what images, ports and scheduler hints require: Nova checks that for each move"
    if shared := allocations.shared_resources(cloud):
        yield f"{', '.join(sorted(shared))}: shared providers have it, and it is not counted"
    if limited := sorted(host for host, tree in trees.items() if any(provider.has_unit_limits for provider in tree)):
        yield f"the min_unit, max_unit or step_size of {abridged(limited)}: not applied"
    if left_out := sorted(cloud.services.keys() - trees.keys() - set(down)):
        yield f"{abridged(left_out)}: left out, being bare metal, several nodes, or not yet in Placement and a cell"
