"""One `select_destinations` request: choose, check and claim a host for each instance, or leave nothing claimed."""

from __future__ import annotations

import contextlib
import copy
import logging
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from nova import objects
from nova.context import RequestContext
from nova.scheduler import utils as nova_utils

from scheduler.engine.criteria import Preference, Rule
from scheduler.engine.rules.pools import OnTopic
from scheduler.exception import Unavailable
from scheduler.frontends.nova.candidates import CandidateSource
from scheduler.frontends.nova.cells import find_instances
from scheduler.frontends.nova.claims import Claimer, Held
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.filters import Filters
from scheduler.frontends.nova.groups import ServerGroup
from scheduler.frontends.nova.node import AssumedInstance
from scheduler.frontends.nova.packing import Packing
from scheduler.frontends.nova.placement import VERSION, PlacementClient
from scheduler.frontends.nova.ranking import DelegatedFilters, FilteredHost, RankedHosts
from scheduler.frontends.nova.reasons import Reasons
from scheduler.frontends.nova.rules import HasService, LabelIn, destination_rules
from scheduler.frontends.nova.weighers import Weighers
from scheduler.model import Amounts

LOG = logging.getLogger(__name__)

MAX_MISSES = 3  # Hosts on which the cache may prove wrong before we stop trusting it for this request.
MAX_RACES = 8  # For one host, between members of a server group, before we give that host up.
MAX_PAUSE_SECONDS = 5.0


@dataclass(eq=False)
class PendingSelection:
    index: int  # Within the request.
    instance: str
    chosen: FilteredHost
    ranking: RankedHosts
    assumption: AssumedInstance
    amounts: Amounts
    held_before: Held | None = None  # Set once it is claimed.
    alternates: list[FilteredHost] = field(default_factory=list)


class Refused(Exception):
    def __init__(self, ranking: RankedHosts, placed: int) -> None:
        super().__init__()
        self.ranking, self.placed = ranking, placed


class DestinationSearch:
    def __init__(
        self,
        context: RequestContext,
        cloud: Cloud,
        spec: objects.RequestSpec,
        instances: Sequence[str] | None,
        claimer: Claimer,
        packing: Packing | None,
    ) -> None:
        """Without `instances`, as from a very old conductor, nothing is claimed. Nor is it for a rebuild."""
        self._context, self._cloud, self._spec = context, cloud, spec
        self._instances = instances or [spec.instance_uuid] * spec.num_instances
        self._placement, self._claimer, self._packing = PlacementClient(context), claimer, packing
        self._candidates = None if nova_utils.request_is_rebuild(spec) else CandidateSource(context, cloud, spec)
        self._claims = bool(instances and self._candidates)
        self._filters = Filters(cloud.host_manager.enabled_filters, spec)
        self._weighers = Weighers(cloud.host_manager.weighers, spec, packs=packing is not None)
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
            self._place_all()
            if alternates:
                self._find_alternates(alternates)
            selections = [
                [self._selection(it) for it in (pending.chosen, *pending.alternates)] for pending in self.selected
            ]
        except Exception:
            for pending in self.selected[::-1]:
                self._undo(pending)
            raise
        for pending in self.selected:
            pending.assumption.returned = True
        return selections

    def explain(self, refusal: Refused) -> tuple[list[dict[str, str]], list[str]]:
        """Its nearest misses and its fixes."""
        if refusal.placed:
            return [], [f"ask for only {refusal.placed} of the {len(self._instances)} instances"]
        candidates = self._candidates
        # Nova's filters would judge a fix for pinned CPUs by the NUMA topology of the size first asked for.
        is_plain = candidates is not None and candidates.is_flat() and "pcpu" not in candidates.amounts
        with self._cloud.lock:
            reasons = Reasons(self._cloud.fleet, refusal.ranking.rules, self._delegated)
            return reasons.nearest(), reasons.fixes() if is_plain and len(self._instances) == 1 else []

    def _read_cells(self, *, whole: bool) -> None:
        manager, destination = self._cloud.host_manager, self._spec.requested_destination
        cells = manager.enabled_cells
        if destination and "cell" in destination and destination.cell and not destination.allow_cross_cell_move:
            cells = [destination.cell]
        if whole:
            self._cloud.resume_cells(self._context, cells)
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
        preferences: Sequence[Preference] = ()
        if self._packing and self._candidates and self._candidates.amounts:
            amounts = {str(name): amount for name, amount in self._candidates.amounts.items()}
            with self._cloud.lock:
                preferences = self._packing.preferences(self._cloud.fleet, instance, amounts)
        members = self._group.counts() if self._group else {}
        return RankedHosts(self._cloud, rules, self._delegated, self._weighers, members, preferences)

    def _place_all(self) -> None:
        """In rounds: choose hosts for as many instances as may be claimed together, claim them, and go on."""
        waiting = list(range(len(self._instances)))
        while waiting:
            chosen: list[PendingSelection] = []
            for index in waiting if self._may_claim_together else waiting[:1]:
                ranking, filtered = self._choose(index)
                if filtered is None:
                    break
                chosen.append(self._assume(index, filtered, ranking))
            placed = self._claim(chosen)
            waiting = [index for index in waiting if index not in placed]
            if waiting and not self._is_fresh and (not chosen or len(self._failed) >= MAX_MISSES):
                self._refresh()
            elif not chosen:
                raise Refused(ranking, len(self.selected))
        self.selected.sort(key=lambda pending: pending.index)

    @property
    def _may_claim_together(self) -> bool:
        """Placement's own candidates ignore the room that earlier choices take, and a group must be confirmed."""
        return bool(self._candidates and self._candidates.is_cached and not (self._group and self._group.is_enforced))

    def _choose(self, index: int) -> tuple[RankedHosts, FilteredHost | None]:
        self._spec.instance_uuid = self._instances[index]  # Filters read it.
        self._spec.obj_reset_changes(["instance_uuid"])
        self._delegated.index = index
        self._delegated.forget_passes()
        while True:
            ranking = self._rank(self._instances[index])
            filtered = ranking.choose()
            # The service's row, which was just read, says whether it is disabled. Without ComputeFilter, ask Placement.
            if filtered is None or self._still_suits(filtered, checks_routine_traits=not self._filters.health):
                return ranking, filtered
            self._failed[filtered.node.host] = "placement"
            if not self._is_fresh and len(self._failed) >= MAX_MISSES:
                return ranking, None

    def _still_suits(self, filtered: FilteredHost, *, checks_routine_traits: bool = False) -> bool:
        candidates, node = self._candidates, filtered.node.host
        return candidates is None or candidates.still_suits(node, checks_routine_traits=checks_routine_traits)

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

    def _assume(self, index: int, filtered: FilteredHost, ranking: RankedHosts) -> PendingSelection:
        spec, node, state = self._spec, filtered.node.host, filtered.state
        if self._candidates and spec.requested_resources:  # Counting PCI devices needs the providers that were chosen.
            for group in spec.requested_resources:
                group.provider_uuids = state.allocation_candidates[0]["mappings"][group.requester_id]
        assumption = AssumedInstance(spec.obj_clone() if spec.requested_resources else copy.copy(spec), state.limits)
        amounts = self._candidates.amounts if self._candidates and self._claims else {}
        pending = PendingSelection(index, self._instances[index], filtered, ranking, assumption, amounts)
        self._cloud.assume(node, assumption, pending.amounts)  # At once, so that other threads look elsewhere.
        self.selected.append(pending)
        if self._group and not self._group.is_enforced:
            self._join_group(pending)
        return pending

    def _claim(self, chosen: Sequence[PendingSelection]) -> set[int]:
        """Returns the indexes of those that keep their hosts."""
        started, causes = time.monotonic(), dict[PendingSelection, str]()
        if self._claims and chosen:
            by_instance = {pending.instance: pending for pending in chosen}
            for instance, held in self._claimer.claim({uuid: it.chosen.state for uuid, it in by_instance.items()}):
                by_instance[instance].held_before = held
            causes = {pending: "claim" for pending in chosen if pending.held_before is None}
        if self._group and self._group.is_enforced:
            for pending in chosen:
                if pending in causes:
                    continue
                if self._claims and not self._group.confirms(pending.instance, pending.chosen.state.host):
                    causes[pending] = "group"
                else:
                    self._join_group(pending)
        for pending in causes:
            self._undo(pending)
            if self._group and not self._group.is_enforced:
                self._leave_group(pending)
        for node, cause in {pending.chosen.node.host: cause for pending, cause in causes.items()}.items():
            self._note_failure(node, cause, time.monotonic() - started)
        return {pending.index for pending in chosen if pending not in causes}

    def _join_group(self, pending: PendingSelection) -> None:
        assert self._group
        self._group.record_member(pending.instance, pending.chosen.state.host)
        self._delegated.arrivals[pending.chosen.node.host].append(pending.instance)
        self._spec.instance_group.hosts.append(pending.chosen.state.host)
        self._spec.instance_group.obj_reset_changes(["hosts"])

    def _leave_group(self, pending: PendingSelection) -> None:
        assert self._group
        self._group.forget_member(pending.instance)
        self._delegated.arrivals[pending.chosen.node.host].remove(pending.instance)
        self._spec.instance_group.hosts.remove(pending.chosen.state.host)
        self._spec.instance_group.obj_reset_changes(["hosts"])

    def _note_failure(self, node: str, cause: str, seconds: float) -> None:
        if self._group and cause == "group" and self._races[node] < MAX_RACES:
            # Both may have deleted their claims. A pause on the scale of an attempt lets one of them go first.
            self._races[node] += 1
            time.sleep(random.uniform(0, min(seconds * 2 ** self._races[node], MAX_PAUSE_SECONDS)))
            self._group.refresh()
            return
        self._failed[node] = cause
        if cause == "claim":
            with contextlib.suppress(Unavailable):  # The next host may do all the same.
                self._cloud.read_providers(self._placement, [node])

    def _undo(self, pending: PendingSelection) -> None:
        self.selected.remove(pending)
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
                by_cell[cell] = list(islice(filter(self._still_suits, filtered_hosts), count))
            pending.alternates = by_cell[cell]

    def _selection(self, filtered: FilteredHost) -> objects.Selection:
        if not self._claims:
            return objects.Selection.from_host_state(filtered.state)
        return objects.Selection.from_host_state(filtered.state, filtered.state.allocation_candidates[0], VERSION)
