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

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Ints, Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.pipeline import OTHER_TOPIC
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.filters import Filters
from scheduler.frontends.nova.node import Node, State, node_of
from scheduler.frontends.nova.supply import Supply
from scheduler.frontends.nova.weighers import Weighers

CONF = nova.conf.CONF


class Option(NamedTuple):
    """One request's own copy of a node, with the limits and allocation candidates that the filters left on it."""

    node: Node
    state: State
    refused_by: str | None


class Delegate:
    """Calls the filters that we have no column for: once for each state of a node, for one request."""

    def __init__(
        self, context: RequestContext, cloud: Cloud, spec: objects.RequestSpec, filters: Filters, supply: Supply | None
    ) -> None:
        self.filters = filters
        self.arrivals: defaultdict[str, list[str]] = defaultdict(list)  # Group members that this request has placed.
        self.index = 0  # Of the instance within the request.
        self._context, self._cloud, self._spec, self._supply = context, cloud, spec, supply
        self._options: dict[str, Option] = {}

    def forget_passes(self) -> None:
        """Call when the request or its candidates change. A refusal stands until its node changes."""
        self._options = {uuid: option for uuid, option in self._options.items() if option.refused_by}

    def judge(self, nodes: Sequence[Node]) -> list[Option]:
        known = self._options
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
            causes[state.uuid] = None if self._supply is None or state.allocation_candidates else "placement"
        for node, state in zip(fresh, states, strict=True):
            known[node.host] = Option(node, state, causes[node.host])
        return [known[node.host] for node in nodes]

    def refusal(self, node: Node) -> str | None:
        option = self._options.get(node.host)
        return option.refused_by if option else None

    def _private_state(self, node: Node) -> State:
        state = copy.copy(node.state)
        state.__dict__.pop("instances", None)
        state.limits = {}
        state.service = ReadOnlyDict(self._cloud.services.get((node.cell, state.host)))
        state.allocation_candidates = self._supply.allocations(node.host) if self._supply else []
        state.read_instances = functools.partial(self._instances, node)
        return state

    def _instances(self, node: Node) -> dict[str, objects.Instance]:
        arrivals = {uuid: objects.Instance(uuid=uuid) for uuid in self.arrivals.get(node.host, ())}
        return arrivals | dict(self._cloud.host_manager._get_instance_info(self._context, node.compute))


class Ranking:
    """One assessment of the fleet. It copies what it needs, so it can be read after the fleet has moved on."""

    def __init__(
        self, cloud: Cloud, rules: Sequence[Rule], delegate: Delegate, weighers: Weighers, members: Mapping[str, int]
    ) -> None:
        self._cloud, self._rules, self._delegate = cloud, rules, delegate
        self._parts: dict[str, Scores] = {}
        with cloud.lock:
            evaluation = cloud.pipeline.evaluate(rules)
            self._verdicts = evaluation.verdicts.copy()
            self._services = list(cloud.fleet.host_states)
            self._rows: Ints = np.flatnonzero(evaluation.eligible)
        if weighers.delegated or delegate.filters.need_every_host:
            # Nova's weighers never see a host that a filter refused, and an operator's may count on that.
            options = delegate.judge([self._node(row) for row in self._rows.tolist()])
            self._rows = self._rows[np.array([not option.refused_by for option in options], bool)]
            if len(self._rows) > 1:
                self._parts = weighers.theirs([option.state for option in options if not option.refused_by])
        if len(self._rows) > 1:
            with cloud.lock:
                self._parts |= weighers.ours(Hosts(cloud.fleet, self._rows), members)
        totals = sum(self._parts.values(), np.zeros(len(self._rows)))
        order = np.argsort(-totals, kind="stable")
        if CONF.filter_scheduler.shuffle_best_same_weighed_hosts and len(order):
            np.random.default_rng().shuffle(order[: np.count_nonzero(totals == totals.max())])
        self._order: list[int] = self._rows[order].tolist()

    def options(self, cell: str | None = None, skip: Collection[str] = ()) -> Iterator[Option]:
        for node in map(self._node, self._order):
            if cell in (None, node.cell) and node.host not in skip:
                [option] = self._delegate.judge([node])
                if not option.refused_by:
                    yield option

    def choose(self) -> Option | None:
        best = list(islice(self.options(), CONF.filter_scheduler.host_subset_size))
        return random.choice(best) if best else None

    def weights(self, uuid: str) -> dict[str, float]:
        """What each weigher gave a host."""
        service = self._cloud.fleet.find(uuid)
        places = np.flatnonzero(self._rows == service.row).tolist() if service else []
        return {name: round(part.item(at), 4) for at in places for name, part in self._parts.items() if part.item(at)}

    def refused_hosts(self) -> dict[str, list[str]]:
        refused = defaultdict(list)
        causes = [rule.cause for rule in self._rules]
        for row in np.flatnonzero(self._verdicts < len(causes)).tolist():
            if (cause := causes[self._verdicts.item(row)]) != OTHER_TOPIC:
                refused[cause].append(self._node(row).compute.host)
        if self._delegate.filters.delegated:
            for node in map(self._node, np.flatnonzero(self._verdicts == len(causes)).tolist()):
                if refusal := self._delegate.refusal(node):
                    refused[refusal].append(node.compute.host)
        return dict(refused)

    @property
    def host_count(self) -> int:
        return len(self._services) - self._services.count(None)

    def nearest(self, count: int = 3) -> list[dict[str, str]]:
        """The refused hosts that came closest, each with all that it lacked."""
        with self._cloud.lock:
            fleet = self._cloud.fleet
            rows = np.array([service.row for service in fleet], np.int64)
            if not len(rows):
                return []
            gaps = [np.asarray(rule.gap(Hosts(fleet, rows)), float) for rule in self._rules]
            found = []
            for at in np.argsort(sum(gaps), kind="stable")[:count].tolist():
                service = fleet[rows.item(at)]
                lacks = [rule for rule, gap in zip(self._rules, gaps, strict=True) if gap[at]]
                lacks = [rule for rule in lacks if rule.cause != "placement"] or lacks
                reasons = [rule.why_not(service) for rule in lacks]
                if refusal := self._delegate.refusal(node_of(service)):
                    reasons.append(f"fails {refusal}")
                found.append({"host": node_of(service).compute.host, "why_not": "; ".join(dict.fromkeys(reasons))})
            return found

    def _node(self, row: int) -> Node:
        service = self._services[row]
        if service is None:
            raise KeyError(row)
        return node_of(service)
