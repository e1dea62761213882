"""A cache of the cell databases and Placement, as one fleet that is kept current."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace
from nova import objects, servicegroup
from nova.context import RequestContext
from nova.scheduler.host_manager import HostManager

from scheduler.engine.fleet import Fleet
from scheduler.engine.pipeline import FilterPipeline
from scheduler.frontends.nova.cells import CellChanges, CellReader, ServiceRow
from scheduler.frontends.nova.node import AssumedInstance, LazyHostState, NovaNode, node_of
from scheduler.frontends.nova.placement import SHARES, PlacementClient, Summaries
from scheduler.frontends.nova.query import resource_name
from scheduler.model import Amounts, Inventory

LOG = logging.getLogger(__name__)

MAX_SINGLE_READS = 20  # Past this, one read of all providers is cheaper.


class Cloud:
    """Thread-safe. Hold `lock` to read the fleet; it is never held across a call to a database or to Placement."""

    def __init__(self, host_manager: HostManager) -> None:
        self.host_manager = host_manager
        self.lock = threading.RLock()
        self.fleet = Fleet()
        self.pipeline = FilterPipeline(self.fleet)
        self.services: dict[tuple[str | None, str], ServiceRow | None] = {}  # By cell and host.
        self.non_root_classes: frozenset[str] = frozenset()  # Resource classes of child and sharing providers.
        self.stale: set[str] = set()  # Nodes that changed since we last read their provider.
        self.is_capped = False  # Whether Placement leaves hosts out of its candidates.
        self._refreshed_at = float("-inf")
        self._members: dict[str, frozenset[str]] = {}
        self._health: dict[tuple[str | None, str], tuple[bool, bool, bool]] = {}  # Present, enabled, up.
        self._liveness = servicegroup.API()
        plug_ins = (*host_manager.enabled_filters, *host_manager.weighers)
        # An operator's own class may read any heartbeat.
        self._reader = CellReader(every_service=any(not it.__module__.startswith("nova.scheduler.") for it in plug_ins))
        self._reading = threading.Lock()
        self._refreshing = threading.Lock()

    @property
    def cache_age(self) -> float:
        return time.monotonic() - self._refreshed_at

    def node(self, uuid: str) -> NovaNode | None:
        with self.lock:
            host_state = self.fleet.find(uuid)
            return node_of(host_state) if host_state else None

    # The cell databases

    def read_cells(
        self, context: RequestContext, cells: Sequence[objects.CellMapping], *, whole: bool = False
    ) -> list[str]:
        """Catch up with these cells, and return those that answered. Callers that arrive together share one read."""
        arrived = time.monotonic()
        with self._reading:
            for cell, changes in self._reader.read(context, cells, arrived, whole=whole).items():
                with self.lock:
                    self._apply(cell, changes)
            return [cell.uuid for cell in cells if self._reader.cells[cell.uuid].reachable]

    def resume_cells(self, context: RequestContext, cells: Sequence[objects.CellMapping]) -> None:
        """End the pause of those that answer again. Other requests do not wait for this."""
        self._reader.resume(context, cells)

    def _apply(self, cell: str, changes: CellChanges) -> None:
        changed = {host for host, row in changes.services.items() if self._note_service(cell, host, row)}
        for uuid in changes.gone:
            if (host_state := self.fleet.find(uuid)) and host_state.host.cell == cell:
                self.fleet.remove(host_state.row)
        for compute in sorted(changes.computes, key=lambda it: it.id):  # The order of rows breaks ties.
            if compute.free_disk_gb is None:  # Created, but yet to report.
                continue
            old = self.node(compute.uuid)
            if old is None or (old.cell, old.compute.host) != (cell, compute.host):
                changed.add(compute.host)
            if old is None or _usage(old.compute) != _usage(compute):
                self.stale.add(compute.uuid)
            self._rebuild(old, compute, cell, _in_flight(old))
        if changed:
            up = self.fleet.up.copy()
            for host_state in list(self.fleet):
                node = node_of(host_state)
                if node.cell == cell and node.compute.host in changed:
                    present, enabled, up[host_state.row] = self._health[cell, node.compute.host]
                    self.fleet.put(replace(node, has_service=present, enabled=enabled))
                    self.stale.add(node.host)  # Disabling a service also sets a trait.
            self.fleet.set_up(up)

    def _note_service(self, cell: str, host: str, row: ServiceRow | None) -> bool:
        """Record a service's row. Returns whether its health changed."""
        health = (True, not row["disabled"], bool(self._liveness.service_is_up(row))) if row else (False, True, False)
        unhealthy = self._reader.cells[cell].unhealthy
        (unhealthy.discard if all(health) else unhealthy.add)(host)
        before = self._health.get((cell, host))
        self.services[cell, host], self._health[cell, host] = row, health
        return health != before

    def _rebuild(
        self, old: NovaNode | None, compute: objects.ComputeNode, cell: str, assumed: tuple[AssumedInstance, ...]
    ) -> None:
        manager = self.host_manager
        aggregates = [manager.aggs_by_id.get(it) for it in list(manager.host_aggregates_map.get(compute.host, ()))]
        state = LazyHostState(compute, cell)
        state.update(compute, self.services.get((cell, compute.host)) or {}, [it for it in aggregates if it])
        for assumption in assumed:
            state = state.after(assumption)
        labels = {"service": state.host, "service_lower": state.host.lower(), "node": state.nodename}
        fields = {
            "cell": cell,
            "labels": labels,
            "compute": compute,
            "state": state,
            "verdicts": {},
            "assumed": assumed,
        }
        self.fleet.put(replace(old, **fields) if old else NovaNode(compute.uuid, **fields))

    def aggregates_changed(self, hosts: Collection[str]) -> None:
        with self.lock:
            self._members = {}
            for node in map(node_of, list(self.fleet)):
                if node.compute.host in hosts:
                    self._rebuild(node, node.compute, node.state.cell_uuid, node.assumed)

    # Placement

    def refresh_all_providers(self, placement: PlacementClient, older_than: float) -> None:
        """Read every provider, unless that was begun within `older_than` seconds."""
        deadline = time.monotonic() - older_than
        if self._refreshed_at > deadline:
            return
        with self._refreshing:
            if self._refreshed_at > deadline:
                return
            started = time.monotonic()
            with self.lock:
                uuids = [host_state.name for host_state in self.fleet]
                self.stale.clear()
            shared, summaries = placement.shared_classes(), self._all_summaries(placement, uuids)
            with self.lock:
                self.non_root_classes = frozenset(shared)
                self.apply_summaries(summaries, uuids)
                self.drop_assumptions()
                self._refreshed_at = started

    def _all_summaries(self, placement: PlacementClient, uuids: Collection[str]) -> Summaries:
        summaries = dict(placement.summaries())
        absent = {uuid for uuid in uuids if uuid not in summaries}
        left_out = absent and absent & placement.with_memory_free()
        for uuid in left_out:
            summaries |= placement.summaries(in_tree=uuid)
        if left_out and not self.is_capped:
            LOG.warning("Placement left %d hosts out of its candidates; raise max_allocation_candidates", len(left_out))
        self.is_capped = bool(left_out)
        return summaries

    def read_providers(self, placement: PlacementClient, uuids: Collection[str]) -> None:
        if len(uuids) > MAX_SINGLE_READS:
            self.refresh_all_providers(placement, 0)
            return
        for uuid in uuids:
            self.apply_summaries(placement.summaries(in_tree=uuid), [uuid])

    def apply_summaries(self, summaries: Summaries, asked_about: Iterable[str] = ()) -> None:
        """Cache these summaries. A provider in `asked_about` that is not among them has no memory free."""
        with self.lock:
            for uuid, summary in summaries.items():
                if summary["parent_provider_uuid"] or SHARES in summary["traits"]:
                    self.non_root_classes = self.non_root_classes.union(summary["resources"])
                if node := self.node(uuid):
                    self._apply_summary(node, summary)
            for uuid in asked_about:
                if uuid not in summaries and (host_state := self.fleet.find(uuid)):
                    self.fleet.add_used(host_state.row, {"memory_mb": host_state.free("memory_mb")})
                    self.stale.discard(uuid)

    def _apply_summary(self, node: NovaNode, summary: Mapping[str, Any]) -> None:
        # A summary omits max_unit. Nova sets it to the host's size, which `total` stands for in our engine.
        sizes = {"VCPU": node.compute.vcpus, "MEMORY_MB": node.compute.memory_mb, "DISK_GB": node.compute.local_gb}
        resources = {}
        used: Amounts = {}
        for name, figures in summary["resources"].items():
            size = sizes.get(name) or figures["capacity"]
            resources[resource_name(name)] = Inventory(size, reserved=size - figures["capacity"])
            if figures["used"]:
                used[resource_name(name)] = figures["used"]
        traits = frozenset(summary["traits"])
        if (resources, traits) != (node.resources, node.traits):
            self.fleet.put(replace(node, resources=resources, traits=traits))
        self.fleet.set_used(self.fleet.named(node.host)[0].row, used)
        self.stale.discard(node.host)

    def members(self, placement: PlacementClient, aggregate: str) -> frozenset[str]:
        """The providers in a Placement aggregate."""
        known = self._members
        if aggregate not in known:
            known[aggregate] = frozenset(it["uuid"] for it in placement.providers(member_of=aggregate))
        return known[aggregate]

    def forget_members(self) -> None:
        self._members = {}

    def drop_assumptions(self) -> None:
        """Forget cached aggregate members, and the assumed instances of requests that have been answered."""
        with self.lock:
            self.forget_members()
            for node in map(node_of, list(self.fleet)):
                if node.assumed and node.assumed != (assumed := _in_flight(node)):
                    self._rebuild(node, node.compute, node.state.cell_uuid, assumed)

    # Instances assumed to be on the hosts that we chose

    def assume(self, uuid: str, assumption: AssumedInstance, amounts: Amounts) -> None:
        with self.lock:
            if node := self.node(uuid):
                changed = replace(
                    node, state=node.state.after(assumption), verdicts={}, assumed=(*node.assumed, assumption)
                )
                self.fleet.add_used(self.fleet.put(changed).row, amounts)

    def forget(self, uuid: str, assumption: AssumedInstance, amounts: Amounts) -> None:
        with self.lock:
            if node := self.node(uuid):
                self._rebuild(
                    node, node.compute, node.state.cell_uuid, tuple(it for it in node.assumed if it is not assumption)
                )
                self.fleet.add_used(self.fleet.named(uuid)[0].row, amounts, -1)


def _in_flight(node: NovaNode | None) -> tuple[AssumedInstance, ...]:
    return tuple(assumption for assumption in node.assumed if not assumption.returned) if node else ()


def _usage(compute: objects.ComputeNode) -> tuple[int, ...]:
    return compute.free_ram_mb, compute.free_disk_gb, compute.vcpus_used, compute.vcpus
