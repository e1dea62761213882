"""The hosts that may take an instance, best first. Delegated filters run only as far down as the caller reads."""

from __future__ import annotations

import copy
import functools
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import nova.conf
import numpy as np
from nova import objects
from nova.context import RequestContext
from nova.scheduler.host_manager import ReadOnlyDict

from scheduler.engine.criteria import Preference, Rule
from scheduler.engine.evaluation import OTHER_TOPIC
from scheduler.engine.fleet import Ints, Scores
from scheduler.engine.hosts import Hosts
from scheduler.frontends.nova.candidates import CandidateSource
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.filters import Filters
from scheduler.frontends.nova.node import LazyHostState, NovaNode, node_of
from scheduler.frontends.nova.weighers import Weighers

CONF = nova.conf.CONF


class FilteredHost(NamedTuple):
    """One request's own copy of a node, with the limits and allocation candidates that the filters left on it."""

    node: NovaNode
    state: LazyHostState
    refused_by: str | None


class DelegatedFilters:
    """Calls Nova's own classes for the filters that have no column, once for each state of a node in one request."""

    def __init__(
        self,
        context: RequestContext,
        cloud: Cloud,
        spec: objects.RequestSpec,
        filters: Filters,
        candidates: CandidateSource | None,
    ) -> None:
        self.filters = filters
        self.arrivals: defaultdict[str, list[str]] = defaultdict(list)  # Group members that this request has placed.
        self.index = 0  # Of the instance within the request.
        self._context, self._cloud, self._spec, self._candidates = context, cloud, spec, candidates
        self._results: dict[str, FilteredHost] = {}

    def forget_passes(self) -> None:
        """Forget which hosts passed, as the request or its candidates changed. Refusals are kept."""
        self._results = {uuid: filtered for uuid, filtered in self._results.items() if filtered.refused_by}

    def run(self, nodes: Sequence[NovaNode]) -> list[FilteredHost]:
        known = self._results
        fresh = [node for node in nodes if node.host not in known or known[node.host].node.state is not node.state]
        if fresh and self.filters.need_every_host:
            fresh = list(nodes)
        states = [self._private_state(node) for node in fresh]
        passed = states
        causes: dict[str, str | None] = {}
        for each in self.filters.delegated:
            # Nova has shown every host to a once-only filter by now. We may have shown it just a few.
            if passed and (each.run_filter_for_index(self.index) or each.run_filter_once_per_request):
                causes.update({state.uuid: type(each).__name__ for state in passed})
                passed = list(each.filter_all(passed, self._spec) or ())
        for state in passed:
            causes[state.uuid] = None if self._candidates is None or state.allocation_candidates else "placement"
        for node, state in zip(fresh, states, strict=True):
            known[node.host] = FilteredHost(node, state, causes[node.host])
        return [known[node.host] for node in nodes]

    def would_pass(self, node: NovaNode) -> bool:
        """Whether these filters would pass a node that other rules refused."""
        passed = [self._private_state(node)]
        passed[0].allocation_candidates = passed[0].allocation_candidates or [{"allocations": {}, "mappings": {}}]
        for each in self.filters.delegated:
            passed = list(each.filter_all(passed, self._spec) or ()) if passed else []
        return bool(passed)

    def refusal(self, node: NovaNode) -> str | None:
        filtered = self._results.get(node.host)
        return filtered.refused_by if filtered else None

    def _private_state(self, node: NovaNode) -> LazyHostState:
        state = copy.copy(node.state)
        state.__dict__.pop("instances", None)
        state.limits = {}
        state.service = ReadOnlyDict(self._cloud.services.get((node.cell, state.host)))
        state.allocation_candidates = self._candidates.allocations(node.host) if self._candidates else []
        state.read_instances = functools.partial(self._instances, node)
        return state

    def _instances(self, node: NovaNode) -> dict[str, objects.Instance]:
        arrivals = {uuid: objects.Instance(uuid=uuid) for uuid in self.arrivals.get(node.host, ())}
        return arrivals | dict(self._cloud.host_manager._get_instance_info(self._context, node.compute))


class RankedHosts:
    """The result of filtering and weighing the fleet once. It is a copy, so it stays valid when the fleet changes."""

    def __init__(
        self,
        cloud: Cloud,
        rules: Sequence[Rule],
        delegated: DelegatedFilters,
        weighers: Weighers,
        members: Mapping[str, int],
        preferences: Sequence[Preference] = (),
    ) -> None:
        """`preferences` order the hosts that the weighers leave equal."""
        self._cloud, self.rules, self._delegated = cloud, rules, delegated
        self._parts: dict[str, Scores] = {}
        with cloud.lock:
            evaluation = cloud.pipeline.evaluate(rules, preferences)
            self._verdicts = evaluation.verdicts.copy()
            self._host_states = list(cloud.fleet.host_states)
            self._rows: Ints = evaluation.ranked()
        if weighers.delegated or delegated.filters.need_every_host:
            # Nova's weighers never see a host that a filter refused, and an operator's may count on that.
            filtered_hosts = delegated.run([self._node(row) for row in self._rows.tolist()])
            self._rows = self._rows[np.array([not filtered.refused_by for filtered in filtered_hosts], bool)]
            if len(self._rows) > 1:
                self._parts = weighers.delegated_scores(
                    [filtered.state for filtered in filtered_hosts if not filtered.refused_by]
                )
        if len(self._rows) > 1:
            with cloud.lock:
                self._parts |= weighers.column_scores(Hosts(cloud.fleet, self._rows), members)
        totals = sum(self._parts.values(), np.zeros(len(self._rows)))
        order = np.argsort(-totals, kind="stable")
        if CONF.filter_scheduler.shuffle_best_same_weighed_hosts and len(order) and not preferences:
            np.random.default_rng().shuffle(order[: np.count_nonzero(totals == totals.max())])
        self._order: list[int] = self._rows[order].tolist()

    def filtered_hosts(self, cell: str | None = None, skip: Collection[str] = ()) -> Iterator[FilteredHost]:
        for node in map(self._node, self._order):
            if cell in (None, node.cell) and node.host not in skip:
                [filtered] = self._delegated.run([node])
                if not filtered.refused_by:
                    yield filtered

    def choose(self) -> FilteredHost | None:
        best = list(islice(self.filtered_hosts(), CONF.filter_scheduler.host_subset_size))
        return random.choice(best) if best else None

    def weights(self, uuid: str) -> dict[str, float]:
        """What each weigher gave a host."""
        host_state = self._cloud.fleet.find(uuid)
        places = np.flatnonzero(self._rows == host_state.row).tolist() if host_state else []
        return {name: round(part.item(at), 4) for at in places for name, part in self._parts.items() if part.item(at)}

    def refused_hosts(self) -> dict[str, list[str]]:
        refused = defaultdict(list)
        causes = [rule.cause for rule in self.rules]
        for row in np.flatnonzero(self._verdicts < len(causes)).tolist():
            if (cause := causes[self._verdicts.item(row)]) != OTHER_TOPIC:
                refused[cause].append(self._node(row).compute.host)
        if self._delegated.filters.delegated:
            for node in map(self._node, np.flatnonzero(self._verdicts == len(causes)).tolist()):
                if refusal := self._delegated.refusal(node):
                    refused[refusal].append(node.compute.host)
        return dict(refused)

    @property
    def host_count(self) -> int:
        return len(self._host_states) - self._host_states.count(None)

    def _node(self, row: int) -> NovaNode:
        host_state = self._host_states[row]
        if host_state is None:
            raise KeyError(row)
        return node_of(host_state)
