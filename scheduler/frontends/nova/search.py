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
from scheduler.engine.rules.availability import OnTopic
from scheduler.frontends.nova.cells import find_instances
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.filters import Filters
from scheduler.frontends.nova.groups import ServerGroup
from scheduler.frontends.nova.node import Hold
from scheduler.frontends.nova.placement import VERSION, Placement
from scheduler.frontends.nova.ranking import Delegate, Option, Ranking
from scheduler.frontends.nova.rules import Among, HasService, destination_rules
from scheduler.frontends.nova.supply import Supply
from scheduler.frontends.nova.weighers import Weighers
from scheduler.model import Amounts

LOG = logging.getLogger(__name__)

MAX_MISSES = 3  # Hosts on which the cache may prove wrong before we stop trusting it for this request.
MAX_RACES = 8  # For one host, between members of a server group, before we give that host up.
LONGEST_PAUSE = 5.0


@dataclass
class Pick:
    instance: str
    option: Option
    ranking: Ranking
    hold: Hold
    amounts: Amounts
    held_before: dict[str, Any] | None = None  # Set once it is claimed.
    alternates: list[Option] = field(default_factory=list)


class Refused(Exception):
    def __init__(self, ranking: Ranking, placed: int) -> None:
        super().__init__()
        self.ranking, self.placed = ranking, placed


class Search:
    def __init__(
        self, context: RequestContext, cloud: Cloud, spec: objects.RequestSpec, instances: Sequence[str] | None
    ) -> None:
        """Without `instances`, as from a very old conductor, nothing is claimed. Nor is it for a rebuild."""
        self._context, self._cloud, self._spec = context, cloud, spec
        self._instances = instances or [spec.instance_uuid] * spec.num_instances
        self._placement = Placement(context)
        self._supply = None if nova_utils.request_is_rebuild(spec) else Supply(context, cloud, spec)
        self._claims = bool(instances and self._supply)
        self._filters = Filters(cloud.host_manager.enabled_filters, spec)
        self._weighers = Weighers(cloud.host_manager.weighers, spec)
        self._delegate = Delegate(context, cloud, spec, self._filters, self._supply)
        self._group: ServerGroup | None = None
        self._where: list[Rule] = []
        self._failed: dict[str, str] = {}  # The cause, by node.
        self._is_fresh = False
        self._races: Counter[str] = Counter()
        self.picks: list[Pick] = []

    def run(self, alternates: int, most_cache_age: float) -> list[list[objects.Selection]]:
        try:
            self._read_cells(whole=False)
            if self._supply:
                self._cloud.sweep(self._placement, most_cache_age)
                self._supply.prepare()
            if self._spec.instance_group:
                self._group = ServerGroup(
                    self._context, self._cloud, self._spec.instance_group, self._filters.policies, self._instances
                )
            for index, instance in enumerate(self._instances):
                self._spec.instance_uuid = instance  # Filters read it.
                self._spec.obj_reset_changes(["instance_uuid"])
                self._delegate.index = index
                self._delegate.forget_passes()
                self._place(instance)
            if alternates:
                self._find_alternates(alternates)
            selections = [[self._selection(it) for it in (pick.option, *pick.alternates)] for pick in self.picks]
        except Exception:
            while self.picks:
                self._drop_last_pick()
            raise
        for pick in self.picks:
            pick.hold.answered = True
        return selections

    def _read_cells(self, *, whole: bool) -> None:
        manager, destination = self._cloud.host_manager, self._spec.requested_destination
        cells = manager.enabled_cells
        if destination and "cell" in destination and destination.cell and not destination.allow_cross_cell_move:
            cells = [destination.cell]
        answered = self._cloud.read_cells(self._context, cells, whole=whole)
        self._where = [
            OnTopic("compute"),
            Among("cell", "cell", frozenset(cell.uuid for cell in cells)),
            Among("cell_down", "cell", frozenset(answered)),
            *destination_rules(self._spec),
            HasService(),
        ]
        for name, instances in self._filters.hints.items():
            found = find_instances(self._context, cells, instances)
            hosts = frozenset(where.host for where in found.values() if where.host)
            self._where.append(Among(name, "service", hosts, wanted=name == "SameHostFilter"))

    def _rank(self, instance: str) -> Ranking:
        rules = [*self._where, *self._filters.health, *(self._supply.rules() if self._supply else ())]
        rules += [*self._filters.cached, *(self._group.rules(instance) if self._group else ())]
        for cause in sorted(set(self._failed.values())):
            nodes = frozenset(node for node, why in self._failed.items() if why == cause)
            rules.append(Among(cause, "host", nodes, wanted=False))
        return Ranking(self._cloud, rules, self._delegate, self._weighers, self._group.counts() if self._group else {})

    def _place(self, instance: str) -> None:
        while True:
            ranking = self._rank(instance)
            option = ranking.choose()
            if option and self._try(instance, option, ranking):
                return
            if not self._is_fresh and (option is None or len(self._failed) >= MAX_MISSES):
                self._refresh()
            elif option is None:
                raise Refused(ranking, len(self.picks))

    def _refresh(self) -> None:
        """No refusal rests on the cache."""
        self._is_fresh = True
        self._cloud.forget_guesses()
        self._read_cells(whole=True)
        if self._supply and self._supply.is_cached:
            self._supply.ask_placement()
            self._delegate.forget_passes()
            self._failed.clear()
        if self._group:
            self._group.look()

    def _try(self, instance: str, option: Option, ranking: Ranking) -> bool:
        spec, node, state = self._spec, option.node.host, option.state
        if self._supply and spec.requested_resources:  # Counting PCI devices needs the providers that were chosen.
            for group in spec.requested_resources:
                group.provider_uuids = state.allocation_candidates[0]["mappings"][group.requester_id]
        hold = Hold(spec.obj_clone() if spec.requested_resources else copy.copy(spec), state.limits)
        pick = Pick(instance, option, ranking, hold, self._supply.amounts if self._supply and self._claims else {})
        self._cloud.take(node, hold, pick.amounts)  # At once, so that other threads look elsewhere.
        self.picks.append(pick)
        started = time.monotonic()
        if cause := self._secure(pick):
            self._drop_last_pick()
            self._note_failure(node, cause, time.monotonic() - started)
            return False
        if self._group:
            self._group.seat(instance, state.host)
            self._delegate.arrivals[node].append(instance)
            spec.instance_group.hosts.append(state.host)
            spec.instance_group.obj_reset_changes(["hosts"])
        return True

    def _secure(self, pick: Pick) -> str | None:
        """Claim the host, or return the cause that it fails under."""
        state = pick.option.state
        if self._supply and not self._supply.still_suits(state.uuid):
            return "placement"
        if not self._claims:
            return None
        pick.held_before = self._placement.claim(self._spec, pick.instance, state.allocation_candidates[0])
        if pick.held_before is None:
            return "claim"
        return "group" if self._group and not self._group.confirms(pick.instance, state.host) else None

    def _note_failure(self, node: str, cause: str, seconds: float) -> None:
        if self._group and cause == "group" and self._races[node] < MAX_RACES:
            # Both may have stepped back. A pause on the scale of an attempt lets one of them go first.
            self._races[node] += 1
            time.sleep(random.uniform(0, min(seconds * 2 ** self._races[node], LONGEST_PAUSE)))
            self._group.look()
            return
        self._failed[node] = cause
        if cause == "claim":
            self._cloud.read_providers(self._placement, [node])

    def _drop_last_pick(self) -> None:
        pick = self.picks.pop()
        self._cloud.give_back(pick.option.node.host, pick.hold, pick.amounts)
        if pick.held_before is not None:
            try:
                self._placement.restore(pick.instance, pick.held_before)
            except Exception:  # The other instances must still be freed.
                LOG.exception("Could not take back the claim of %s; see `nova-manage placement audit`", pick.instance)

    def _find_alternates(self, count: int) -> None:
        """The cell's conductor retries a failed build on these, so they are in the chosen host's cell."""
        if len(self.picks) > 1:
            self._delegate.forget_passes()
        ranking = self.picks[0].ranking if len(self.picks) == 1 else self._rank(self._instances[-1])
        chosen = {pick.option.node.host for pick in self.picks}
        by_cell: dict[str | None, list[Option]] = {}
        for pick in self.picks:
            cell = pick.option.node.cell
            if cell not in by_cell:
                options = islice(ranking.options(cell, chosen), count + MAX_MISSES)
                by_cell[cell] = list(islice(filter(self._suits_as_alternate, options), count))
            pick.alternates = by_cell[cell]

    def _suits_as_alternate(self, option: Option) -> bool:
        return self._supply is None or self._supply.still_suits(option.node.host, alternate=True)

    def _selection(self, option: Option) -> objects.Selection:
        if not self._claims:
            return objects.Selection.from_host_state(option.state)
        return objects.Selection.from_host_state(option.state, option.state.allocation_candidates[0], VERSION)
