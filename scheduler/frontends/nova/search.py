"""One `select_destinations` request: choose, check and claim a host for each instance, or leave nothing claimed."""

from __future__ import annotations

import copy
import logging
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from nova import objects
from nova.context import RequestContext
from nova.scheduler import utils as nova_utils

from scheduler.engine.criteria import Rule
from scheduler.engine.rules.pools import OnTopic
from scheduler.frontends.nova.candidates import CandidateSource
from scheduler.frontends.nova.cells import find_instances
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.filters import Filters
from scheduler.frontends.nova.groups import ServerGroup
from scheduler.frontends.nova.node import AssumedInstance
from scheduler.frontends.nova.placement import VERSION, PlacementClient
from scheduler.frontends.nova.ranking import DelegatedFilters, FilteredHost, RankedHosts
from scheduler.frontends.nova.rules import HasService, LabelIn, destination_rules
from scheduler.frontends.nova.weighers import Weighers
from scheduler.model import Amounts

LOG = logging.getLogger(__name__)

MAX_MISSES = 3  # Hosts on which the cache may prove wrong before we stop trusting it for this request.
MAX_RACES = 8  # For one host, between members of a server group, before we give that host up.
MAX_PAUSE_SECONDS = 5.0


@dataclass
class PendingSelection:
    instance: str
    chosen: FilteredHost
    ranking: RankedHosts
    assumption: AssumedInstance
    amounts: Amounts
    held_before: dict[str, Any] | None = None  # Set once it is claimed.
    alternates: list[FilteredHost] = field(default_factory=list)


class Refused(Exception):
    def __init__(self, ranking: RankedHosts, placed: int) -> None:
        super().__init__()
        self.ranking, self.placed = ranking, placed


class DestinationSearch:
    def __init__(
        self, context: RequestContext, cloud: Cloud, spec: objects.RequestSpec, instances: Sequence[str] | None
    ) -> None:
        """Without `instances`, as from a very old conductor, nothing is claimed. Nor is it for a rebuild."""
        self._context, self._cloud, self._spec = context, cloud, spec
        self._instances = instances or [spec.instance_uuid] * spec.num_instances
        self._placement = PlacementClient(context)
        self._candidates = None if nova_utils.request_is_rebuild(spec) else CandidateSource(context, cloud, spec)
        self._claims = bool(instances and self._candidates)
        self._filters = Filters(cloud.host_manager.enabled_filters, spec)
        self._weighers = Weighers(cloud.host_manager.weighers, spec)
        self._delegated = DelegatedFilters(context, cloud, spec, self._filters, self._candidates)
        self._group: ServerGroup | None = None
        self._where: list[Rule] = []
        self._failed: dict[str, str] = {}  # The cause, by node.
        self._is_fresh = False
        self._races: Counter[str] = Counter()
        self.selected: list[PendingSelection] = []

    def run(self, alternates: int, max_cache_age: float) -> list[list[objects.Selection]]:
        try:
            self._read_cells(whole=False)
            if self._candidates:
                self._cloud.refresh_all_providers(self._placement, max_cache_age)
                self._candidates.prepare()
            if self._spec.instance_group:
                self._group = ServerGroup(
                    self._context, self._cloud, self._spec.instance_group, self._filters.policies, self._instances
                )
            for index, instance in enumerate(self._instances):
                self._spec.instance_uuid = instance  # Filters read it.
                self._spec.obj_reset_changes(["instance_uuid"])
                self._delegated.index = index
                self._delegated.forget_passes()
                self._place(instance)
            if alternates:
                self._find_alternates(alternates)
            selections = [
                [self._selection(it) for it in (pending.chosen, *pending.alternates)] for pending in self.selected
            ]
        except Exception:
            while self.selected:
                self._undo_last_selection()
            raise
        for pending in self.selected:
            pending.assumption.returned = True
        return selections

    def _read_cells(self, *, whole: bool) -> None:
        manager, destination = self._cloud.host_manager, self._spec.requested_destination
        cells = manager.enabled_cells
        if destination and "cell" in destination and destination.cell and not destination.allow_cross_cell_move:
            cells = [destination.cell]
        answered = self._cloud.read_cells(self._context, cells, whole=whole)
        self._where = [
            OnTopic("compute"),
            LabelIn("cell", "cell", frozenset(cell.uuid for cell in cells)),
            LabelIn("cell_down", "cell", frozenset(answered)),
            *destination_rules(self._spec),
            HasService(),
        ]
        for name, instances in self._filters.hints.items():
            found = find_instances(self._context, cells, instances)
            hosts = frozenset(where.host for where in found.values() if where.host)
            self._where.append(LabelIn(name, "service", hosts, wanted=name == "SameHostFilter"))

    def _rank(self, instance: str) -> RankedHosts:
        rules = [*self._where, *self._filters.health, *(self._candidates.rules() if self._candidates else ())]
        rules += [*self._filters.cached, *(self._group.rules(instance) if self._group else ())]
        for cause in sorted(set(self._failed.values())):
            nodes = frozenset(node for node, why in self._failed.items() if why == cause)
            rules.append(LabelIn(cause, "host", nodes, wanted=False))
        return RankedHosts(
            self._cloud, rules, self._delegated, self._weighers, self._group.counts() if self._group else {}
        )

    def _place(self, instance: str) -> None:
        while True:
            ranking = self._rank(instance)
            filtered = ranking.choose()
            if filtered and self._try(instance, filtered, ranking):
                return
            if not self._is_fresh and (filtered is None or len(self._failed) >= MAX_MISSES):
                self._refresh()
            elif filtered is None:
                raise Refused(ranking, len(self.selected))

    def _refresh(self) -> None:
        """Read everything again, so that no request is refused because of a stale cache."""
        self._is_fresh = True
        self._cloud.drop_assumptions()
        self._read_cells(whole=True)
        if self._candidates and self._candidates.is_cached:
            self._candidates.ask_placement()
            self._delegated.forget_passes()
            self._failed.clear()
        if self._group:
            self._group.refresh()

    def _try(self, instance: str, filtered: FilteredHost, ranking: RankedHosts) -> bool:
        spec, node, state = self._spec, filtered.node.host, filtered.state
        if self._candidates and spec.requested_resources:  # Counting PCI devices needs the providers that were chosen.
            for group in spec.requested_resources:
                group.provider_uuids = state.allocation_candidates[0]["mappings"][group.requester_id]
        assumption = AssumedInstance(spec.obj_clone() if spec.requested_resources else copy.copy(spec), state.limits)
        amounts = self._candidates.amounts if self._candidates and self._claims else {}
        pending = PendingSelection(instance, filtered, ranking, assumption, amounts)
        self._cloud.assume(node, assumption, pending.amounts)  # At once, so that other threads look elsewhere.
        self.selected.append(pending)
        started = time.monotonic()
        if cause := self._claim(pending):
            self._undo_last_selection()
            self._note_failure(node, cause, time.monotonic() - started)
            return False
        if self._group:
            self._group.record_member(instance, state.host)
            self._delegated.arrivals[node].append(instance)
            spec.instance_group.hosts.append(state.host)
            spec.instance_group.obj_reset_changes(["hosts"])
        return True

    def _claim(self, pending: PendingSelection) -> str | None:
        """Claim the host, or return the cause that it fails under."""
        state = pending.chosen.state
        if self._candidates and not self._candidates.still_suits(state.uuid):
            return "placement"
        if not self._claims:
            return None
        pending.held_before = self._placement.claim(self._spec, pending.instance, state.allocation_candidates[0])
        if pending.held_before is None:
            return "claim"
        return "group" if self._group and not self._group.confirms(pending.instance, state.host) else None

    def _note_failure(self, node: str, cause: str, seconds: float) -> None:
        if self._group and cause == "group" and self._races[node] < MAX_RACES:
            # Both may have deleted their claims. A pause on the scale of an attempt lets one of them go first.
            self._races[node] += 1
            time.sleep(random.uniform(0, min(seconds * 2 ** self._races[node], MAX_PAUSE_SECONDS)))
            self._group.refresh()
            return
        self._failed[node] = cause
        if cause == "claim":
            self._cloud.read_providers(self._placement, [node])

    def _undo_last_selection(self) -> None:
        pending = self.selected.pop()
        self._cloud.forget(pending.chosen.node.host, pending.assumption, pending.amounts)
        if pending.held_before is not None:
            try:
                self._placement.restore(pending.instance, pending.held_before)
            except Exception:  # The other instances must still be freed.
                LOG.exception(
                    "Could not take back the claim of %s; see `nova-manage placement audit`", pending.instance
                )

    def _find_alternates(self, count: int) -> None:
        """The cell's conductor retries a failed build on these, so they are in the chosen host's cell."""
        if len(self.selected) > 1:
            self._delegated.forget_passes()
        ranking = self.selected[0].ranking if len(self.selected) == 1 else self._rank(self._instances[-1])
        chosen = {pending.chosen.node.host for pending in self.selected}
        by_cell: dict[str | None, list[FilteredHost]] = {}
        for pending in self.selected:
            cell = pending.chosen.node.cell
            if cell not in by_cell:
                filtered_hosts = islice(ranking.filtered_hosts(cell, chosen), count + MAX_MISSES)
                by_cell[cell] = list(islice(filter(self._suits_as_alternate, filtered_hosts), count))
            pending.alternates = by_cell[cell]

    def _suits_as_alternate(self, filtered: FilteredHost) -> bool:
        return self._candidates is None or self._candidates.still_suits(filtered.node.host, alternate=True)

    def _selection(self, filtered: FilteredHost) -> objects.Selection:
        if not self._claims:
            return objects.Selection.from_host_state(filtered.state)
        return objects.Selection.from_host_state(filtered.state, filtered.state.allocation_candidates[0], VERSION)
