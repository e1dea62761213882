"""`scheduler nova check`: what would happen to each part of this cloud's configuration. It changes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

import nova.conf
from nova import context as nova_context
from nova import objects
from nova.scheduler.filters import HostFilterHandler
from nova.scheduler.weights import HostWeightHandler

from scheduler.exception import Unavailable
from scheduler.frontends.nova import filters, releases, weighers
from scheduler.frontends.nova.cells import compute_cells, read_computes
from scheduler.frontends.nova.options import options_of
from scheduler.frontends.nova.placement import PlacementClient

CONF = nova.conf.CONF

OK, FAILED, UNREACHABLE = "ok", "failed", "unreachable"
HANDLINGS = {
    "native": "decided by our engine",
    "cached": "a column of our engine, filled by Nova's class when a host changes",
    "replaced": "is not used, as [constraint_scheduler] policy packs",
    "idle": "has no effect as configured",
}
SLOW = "Nova's class is called for every eligible host on every request, which is slow on a large cloud"


class Finding(NamedTuple):
    subject: str
    result: str
    detail: str


def findings() -> Iterator[Finding]:
    yield Finding("Nova", OK, releases.installed())
    for subject, look in (("filters", _filters), ("weighers", _weighers)):
        try:
            yield from look()
        except Exception as error:  # An operator's module can fail to import in any way.
            yield Finding(subject, FAILED, f"cannot be loaded: {error}")
    yield _records()
    context = nova_context.get_admin_context()
    for subject, reach in (("Placement", _placement), ("API database", _cells)):
        try:
            yield from reach(context)
        except Unavailable as error:
            yield Finding(subject, UNREACHABLE, str(error))


def _filters() -> Iterator[Finding]:
    available = HostFilterHandler().get_matching_classes(CONF.filter_scheduler.available_filters)
    classes = {cls.__name__: cls for cls in available}
    for name in CONF.filter_scheduler.enabled_filters:
        if cls := classes.get(name):
            handled = filters.handling(cls)
            delegated = SLOW if filters.sees_every_host(cls) else "Nova's class is called, best host first"
            yield Finding(name, handled, HANDLINGS.get(handled, delegated))
        else:
            yield Finding(name, FAILED, "is in enabled_filters, but not among available_filters")


def _weighers() -> Iterator[Finding]:
    classes = HostWeightHandler().get_matching_classes(CONF.filter_scheduler.weight_classes)
    for cls in sorted(classes, key=lambda cls: cls.__name__):
        handled = weighers.handling(cls, packs=options_of(CONF).policy != "nova")
        yield Finding(cls.__name__, handled, HANDLINGS.get(handled, SLOW))


def _records() -> Finding:
    path = options_of(CONF).records_file
    if os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK)):
        return Finding("records", OK, str(path))
    return Finding("records", "warning", f"this user cannot write {path}, so `scheduler explain` would find nothing")


def _placement(context: nova_context.RequestContext) -> Iterator[Finding]:
    placement = PlacementClient(context)
    providers = placement.providers()
    children = sum(bool(provider["parent_provider_uuid"]) for provider in providers)
    yield Finding("Placement", OK, f"{len(providers)} providers, {children} of them nested")
    if left_out := placement.with_memory_free() - placement.summaries().keys():
        detail = f"{len(left_out)} hosts are not among its candidates, which is slow; raise max_allocation_candidates"
        yield Finding("Placement", "warning", detail)
    if shared := placement.shared_classes():
        yield Finding("sharing providers", "delegated", f"requests for {', '.join(sorted(shared))} ask for candidates")


def _cells(context: nova_context.RequestContext) -> Iterator[Finding]:
    cells: list[objects.CellMapping] = compute_cells(context)
    yield Finding("API database", OK, f"{len(cells)} cells with hosts") if cells else Finding("cells", FAILED, "none")
    for cell in cells:
        try:
            count = len(read_computes(context, cell)[0])
            yield Finding(f"cell {cell.name}", OK, f"{count} compute nodes{', disabled' if cell.disabled else ''}")
        except Unavailable as error:
            yield Finding(f"cell {cell.name}", UNREACHABLE, str(error))
