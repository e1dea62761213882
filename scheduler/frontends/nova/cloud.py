"""The cached cloud: cell databases and Placement, folded into one fleet and kept current."""

from __future__ import annotations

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
from scheduler.frontends.nova.cells import CellReader, News, ServiceRow
from scheduler.frontends.nova.demand import our_name
from scheduler.frontends.nova.node import Hold, Node, State, node_of
from scheduler.frontends.nova.placement import SHARES, Placement, Summaries
from scheduler.model import Amounts, Inventory

MAX_SINGLE_READS = 20  # Past this, one read of all providers is cheaper.


class Cloud:
    """Thread-safe. Hold `lock` to read the fleet; it is never held across a call to a database or to Placement."""

    def __init__(self, host_manager: HostManager) -> None:
        self.host_manager = host_manager
        self.lock = threading.RLock()
        self.fleet = Fleet()
        self.pipeline = FilterPipeline(self.fleet)
        self.services: dict[tuple[str | None, str], ServiceRow | None] = {}  # By cell and host.
        self.elsewhere: frozenset[str] = frozenset()  # Resource classes of child and sharing providers.
        self.doubted: set[str] = set()  # Nodes that changed since we last read their provider.
        self._swept_at = float("-inf")
        self._members: dict[str, frozenset[str]] = {}
        self._health: dict[tuple[str | None, str], tuple[bool, bool, bool]] = {}  # Present, enabled, up.
        self._liveness = servicegroup.API()
        plug_ins = (*host_manager.enabled_filters, *host_manager.weighers)
        # An operator's own class may read any heartbeat.
        self._reader = CellReader(every_service=any(not it.__module__.startswith("nova.scheduler.") for it in plug_ins))
        self._reading = threading.Lock()
        self._sweeping = threading.Lock()

    @property
    def cache_age(self) -> float:
        return time.monotonic() - self._swept_at

    def node(self, uuid: str) -> Node | None:
        with self.lock:
            service = self.fleet.find(uuid)
            return node_of(service) if service else None

    # The cell databases

    def read_cells(
        self, context: RequestContext, cells: Sequence[objects.CellMapping], *, whole: bool = False
    ) -> list[str]:
        """Catch up with these cells, and return those that answered. Callers that arrive together share one read."""
        arrived = time.monotonic()
        with self._reading:
            for cell, news in self._reader.read(context, cells, arrived, whole=whole).items():
                with self.lock:
                    self._apply(cell, news)
            return [cell.uuid for cell in cells if self._reader.cells[cell.uuid].reachable]

    def _apply(self, cell: str, news: News) -> None:
        changed = {host for host, row in news.services.items() if self._note_service(cell, host, row)}
        for uuid in news.gone:
            if (service := self.fleet.find(uuid)) and service.host.cell == cell:
                self.fleet.remove(service.row)
        for compute in sorted(news.computes, key=lambda it: it.id):  # The order of rows breaks ties.
            if compute.free_disk_gb is None:  # Created, but yet to report.
                continue
            old = self.node(compute.uuid)
            if old is None or (old.cell, old.compute.host) != (cell, compute.host):
                changed.add(compute.host)
            if old is None or _usage(old.compute) != _usage(compute):
                self.doubted.add(compute.uuid)
            self._rebuild(old, compute, cell, _unanswered(old))
        if changed:
            up = self.fleet.up.copy()
            for service in list(self.fleet):
                node = node_of(service)
                if node.cell == cell and node.compute.host in changed:
                    present, enabled, up[service.row] = self._health[cell, node.compute.host]
                    self.fleet.put(replace(node, has_service=present, enabled=enabled))
                    self.doubted.add(node.host)  # Disabling a service also sets a trait.
            self.fleet.set_up(up)

    def _note_service(self, cell: str, host: str, row: ServiceRow | None) -> bool:
        """Whether its health changed."""
        health = (True, not row["disabled"], bool(self._liveness.service_is_up(row))) if row else (False, True, False)
        ailing = self._reader.cells[cell].ailing
        (ailing.discard if all(health) else ailing.add)(host)
        before = self._health.get((cell, host))
        self.services[cell, host], self._health[cell, host] = row, health
        return health != before

    def _rebuild(self, old: Node | None, compute: objects.ComputeNode, cell: str, holds: tuple[Hold, ...]) -> None:
        manager = self.host_manager
        aggregates = [manager.aggs_by_id.get(it) for it in list(manager.host_aggregates_map.get(compute.host, ()))]
        state = State(compute, cell)
        state.update(compute, self.services.get((cell, compute.host)) or {}, [it for it in aggregates if it])
        for hold in holds:
            state = state.after(hold)
        labels = {"service": state.host, "service_lower": state.host.lower(), "node": state.nodename}
        fields = {"cell": cell, "labels": labels, "compute": compute, "state": state, "verdicts": {}, "holds": holds}
        self.fleet.put(replace(old, **fields) if old else Node(compute.uuid, **fields))

    def aggregates_changed(self, hosts: Collection[str]) -> None:
        with self.lock:
            self._members = {}
            for node in map(node_of, list(self.fleet)):
                if node.compute.host in hosts:
                    self._rebuild(node, node.compute, node.state.cell_uuid, node.holds)

    # Placement

    def sweep(self, placement: Placement, older_than: float) -> None:
        """Read every provider, unless that was begun within `older_than` seconds."""
        deadline = time.monotonic() - older_than
        if self._swept_at > deadline:
            return
        with self._sweeping:
            if self._swept_at > deadline:
                return
            started = time.monotonic()
            with self.lock:
                uuids = [service.name for service in self.fleet]
                self.doubted.clear()
            shared, summaries = placement.shared_classes(), placement.summaries()
            with self.lock:
                self.elsewhere = frozenset(shared)
                self.absorb(summaries, uuids)
                self.forget_guesses()
                self._swept_at = started

    def read_providers(self, placement: Placement, uuids: Collection[str]) -> None:
        if len(uuids) > MAX_SINGLE_READS:
            self.sweep(placement, 0)
            return
        for uuid in uuids:
            self.absorb(placement.summaries(in_tree=uuid), [uuid])

    def absorb(self, summaries: Summaries, asked_about: Iterable[str] = ()) -> None:
        """A provider that was asked about, and is not among the summaries, has no memory free."""
        with self.lock:
            for uuid, summary in summaries.items():
                if summary["parent_provider_uuid"] or SHARES in summary["traits"]:
                    self.elsewhere = self.elsewhere.union(summary["resources"])
                if node := self.node(uuid):
                    self._absorb(node, summary)
            for uuid in asked_about:
                if uuid not in summaries and (service := self.fleet.find(uuid)):
                    self.fleet.add_used(service.row, {"memory_mb": service.free("memory_mb")})
                    self.doubted.discard(uuid)

    def _absorb(self, node: Node, summary: Mapping[str, Any]) -> None:
        # A summary omits max_unit. Nova sets it to the host's size, which `total` stands for in our engine.
        sizes = {"VCPU": node.compute.vcpus, "MEMORY_MB": node.compute.memory_mb, "DISK_GB": node.compute.local_gb}
        resources = {}
        used: Amounts = {}
        for name, figures in summary["resources"].items():
            size = sizes.get(name) or figures["capacity"]
            resources[our_name(name)] = Inventory(size, reserved=size - figures["capacity"])
            if figures["used"]:
                used[our_name(name)] = figures["used"]
        traits = frozenset(summary["traits"])
        if (resources, traits) != (node.resources, node.traits):
            self.fleet.put(replace(node, resources=resources, traits=traits))
        self.fleet.set_used(self.fleet.named(node.host)[0].row, used)
        self.doubted.discard(node.host)

    def members(self, placement: Placement, aggregate: str) -> frozenset[str]:
        """The providers in a Placement aggregate."""
        known = self._members
        if aggregate not in known:
            known[aggregate] = frozenset(it["uuid"] for it in placement.providers(member_of=aggregate))
        return known[aggregate]

    def forget_members(self) -> None:
        self._members = {}

    def forget_guesses(self) -> None:
        """Drop what only we believe: cached aggregate members, and instances that no node has reported."""
        with self.lock:
            self.forget_members()
            for node in map(node_of, list(self.fleet)):
                if node.holds and node.holds != (holds := _unanswered(node)):
                    self._rebuild(node, node.compute, node.state.cell_uuid, holds)

    # Our own choices

    def take(self, uuid: str, hold: Hold, amounts: Amounts) -> None:
        with self.lock:
            if node := self.node(uuid):
                changed = replace(node, state=node.state.after(hold), verdicts={}, holds=(*node.holds, hold))
                self.fleet.add_used(self.fleet.put(changed).row, amounts)

    def give_back(self, uuid: str, hold: Hold, amounts: Amounts) -> None:
        with self.lock:
            if node := self.node(uuid):
                self._rebuild(
                    node, node.compute, node.state.cell_uuid, tuple(it for it in node.holds if it is not hold)
                )
                self.fleet.add_used(self.fleet.named(uuid)[0].row, amounts, -1)


def _unanswered(node: Node | None) -> tuple[Hold, ...]:
    return tuple(hold for hold in node.holds if not hold.answered) if node else ()


def _usage(compute: objects.ComputeNode) -> tuple[int, ...]:
    return compute.free_ram_mb, compute.free_disk_gb, compute.vcpus_used, compute.vcpus
