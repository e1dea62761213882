"""The nearest misses and the fixes of a refusal, by the engine's own means."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from scheduler.engine import decision
from scheduler.engine.criteria import Change, Rule
from scheduler.engine.engine import Engine
from scheduler.engine.fixes import find_fixes
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.pipeline import Query
from scheduler.engine.rules.availability import IsEnabled
from scheduler.engine.rules.room import HasRoom
from scheduler.frontends.nova.node import node_of
from scheduler.frontends.nova.ranking import DelegatedFilters
from scheduler.frontends.nova.rules import HasTrait, LabelIn, UnlessOffered
from scheduler.model import Request, RequestSpec

NEAREST = 3
_DISABLED = HasTrait("COMPUTE_STATUS_DISABLED", wanted=False)
_WAYS_AROUND = {
    "zone": "drop the availability zone",
    "group": "boot it outside its server group",
    "destination": "do not name a host",
    "SameHostFilter": "drop the hint same_host",
    "DifferentHostFilter": "drop the hint different_host",
}


class _Waivable(Rule, frozen=True):
    """A rule that the request could do without. A spec's hints list those that it does."""

    rule: Rule
    summary: str

    @property
    def cause(self) -> str:
        return self.rule.cause

    def admits(self, hosts: Hosts) -> Mask:
        return self.rule.admits(hosts)

    def gap(self, hosts: Hosts) -> Scores:
        return self.rule.gap(hosts)

    def why_not(self, host_state: HostState) -> str:
        return self.rule.why_not(host_state)

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return Change(self.summary, replace(spec, hints=spec.hints | {self.summary: ""}))


class _RefusedRequest(Engine):
    """An engine whose rules are those of one of Nova's requests."""

    def __init__(self, fleet: Fleet, rules: Sequence[Rule]) -> None:
        super().__init__(fleet)
        self._rules = rules

    def query(self, request: Request, more_rules: Sequence[Rule] = ()) -> Query:
        spec = request.spec
        kept = [rule for rule in self._rules if not (isinstance(rule, _Waivable) and rule.summary in spec.hints)]
        return Query.of([*kept, *(HasRoom(name, amount) for name, amount in spec.resources.items()), *more_rules])


class Reasons:
    """Hold the cloud's lock: a fix is tried on the fleet for a moment."""

    def __init__(self, fleet: Fleet, rules: Sequence[Rule], delegated: DelegatedFilters) -> None:
        self._fleet, self._delegated = fleet, delegated
        plain = [rule.rule if isinstance(rule, UnlessOffered) else rule for rule in rules]
        # Placement's verdict only repeats the other rules, and its trait for a disabled host repeats the service's row.
        self._placements = [rule for rule in plain if rule.cause in ("placement", "claim")]
        own = [IsEnabled() if rule == _DISABLED else rule for rule in plain if rule not in self._placements]
        resources = {rule.resource: rule.amount for rule in own if isinstance(rule, HasRoom)}
        others = [_waivable(rule) for rule in dict.fromkeys(own) if not isinstance(rule, HasRoom)]
        self._engine = _RefusedRequest(fleet, others)
        self._request = Request("instance", "", RequestSpec(resources))

    def nearest(self) -> list[dict[str, str]]:
        """The refused hosts that came closest, each with all that it lacked."""
        evaluation = self._engine.filter(self._request)
        distances, found = decision.distances(evaluation), []
        for row in np.argsort(distances, kind="stable")[:NEAREST].tolist():
            if np.isfinite(distances[row]):
                host_state = self._fleet[row]
                lacks = evaluation.refusing(row) or self._engine.refusing(self._placements, row)
                reasons = [rule.why_not(host_state) for rule in lacks]
                if refusal := self._delegated.refusal(node_of(host_state)):
                    reasons.append(f"fails {refusal}")
                found.append({"host": node_of(host_state).compute.host, "why_not": "; ".join(dict.fromkeys(reasons))})
        return found

    def fixes(self) -> list[str]:
        """Only for a request that the rules describe in full."""
        if self._engine.filter(self._request).eligible_count:  # Placement or a filter of Nova's refused the rest.
            return []
        names = {host_state.name: node_of(host_state).compute.host for host_state in self._fleet}
        return [_with_names(fix.summary, names) for fix in find_fixes(self._engine, self._request, True, self._places)]

    def _places(self, request: Request) -> bool:
        rows = np.flatnonzero(self._engine.filter(request).eligible)[:NEAREST].tolist()
        return any(self._delegated.would_pass(node_of(self._fleet[row])) for row in rows)


def _waivable(rule: Rule) -> Rule:
    if isinstance(rule, HasTrait) and rule.trait != "OWNER_NOVA":
        return _Waivable(rule, f"do not {'require' if rule.wanted else 'forbid'} the trait {rule.trait}")
    if isinstance(rule, LabelIn) and rule.cause in _WAYS_AROUND:
        return _Waivable(rule, _WAYS_AROUND[rule.cause])
    return rule


def _with_names(summary: str, names: Mapping[str, str]) -> str:
    """The engine knows a node by its UUID."""
    words = summary.replace(" or its agent", "").replace(",", " ,").split(" ")
    return " ".join(names.get(word, word) for word in words).replace(" ,", ",")
