"""Turns a request into rules and preferences, and those into a claim."""

from collections.abc import Mapping, Sequence

import numpy as np

from scheduler.engine import decision
from scheduler.engine.criteria import Preference, Rule, Source
from scheduler.engine.decision import Choice
from scheduler.engine.fleet import Fleet
from scheduler.engine.hosts import Hosts
from scheduler.engine.numa_fit import fit_to_host
from scheduler.engine.pipeline import Evaluation, FilterPipeline
from scheduler.engine.policies import Policy, Spread
from scheduler.engine.registry import SOURCES
from scheduler.model import Claim, Request, RequestSpec

RUNNERS_UP = 2
MAX_USUAL_SPECS = 2048


class Engine:
    """It changes nothing: the caller takes a claim with `fleet.take`."""

    def __init__(
        self,
        fleet: Fleet,
        policy: Policy | None = None,
        weights: Mapping[str, float] | None = None,
        plugins: Sequence[Source] = (),
    ) -> None:
        self.fleet = fleet
        self.policy = policy or Spread()
        self.plugins = plugins
        self.pipeline = FilterPipeline(fleet, weights)
        self._sources = (*SOURCES, *plugins)
        self._usual: dict[tuple[object, ...], tuple[RequestSpec, tuple[list[Rule], list[Preference]]]] = {}

    def on(self, fleet: Fleet, policy: Policy | None = None) -> "Engine":
        """The same weights and plug-ins on another fleet. A policy learns, so threads must not share one."""
        return Engine(fleet, policy, self.pipeline.weights, self.plugins)

    def criteria(self, request: Request) -> tuple[list[Rule], list[Preference]]:
        """What the request itself calls for, without the policy's preferences."""
        rules: list[Rule] = []
        preferences: list[Preference] = []
        for source in self._sources:
            for criterion in source(request, self.fleet):
                if isinstance(criterion, Rule):
                    rules.append(criterion)
                else:
                    preferences.append(criterion)
        return rules, preferences

    def rules(self, request: Request) -> list[Rule]:
        return self.criteria(request)[0]

    def filter(self, request: Request) -> Evaluation:
        """Judge every host by the hard rules alone."""
        return self.pipeline.evaluate(self.rules(request))

    def evaluate(self, request: Request) -> Evaluation:
        rules, preferences = self._usual_criteria(request)
        return self.pipeline.evaluate(rules, [*self.policy.preferences(request, self.fleet), *preferences])

    def choose(self, request: Request) -> Choice:
        """The best host, or a refusal with its causes."""
        evaluation = self.evaluate(request)
        rows = evaluation.best(1 + RUNNERS_UP)
        if not rows:
            return Choice(None, decision.refused(evaluation))
        return Choice(self.claim_on(request, rows[0]), decision.placed(evaluation, rows))

    def broken_rules(self, request: Request, row: int) -> list[Rule]:
        """Every rule that refuses one service."""
        host = Hosts(self.fleet, np.array([row]))
        return [rule for rule in self.rules(request) if not rule.admits(host)[0]]

    def claim_on(self, request: Request, row: int) -> Claim:
        """The claim on a service that passes the request's rules."""
        spec, host_state = request.spec, self.fleet[row]
        if not spec.numa_nodes and not spec.pci:
            return Claim(request.kind, request.id, host_state.name, spec.resources, request.project, groups=spec.groups)
        found = fit_to_host(host_state, spec, self.policy.node_order(request, host_state) if spec.numa_nodes else ())
        if found is None:
            raise ValueError(f"{host_state.name} lacks the NUMA nodes or devices for {request.kind} {request.id}")
        return Claim(request.kind, request.id, host_state.name, spec.resources, request.project, *found, spec.groups)

    def _usual_criteria(self, request: Request) -> tuple[list[Rule], list[Preference]]:
        """`criteria`, remembered for a request that points at no other placement or host."""
        spec, fleet = request.spec, self.fleet
        if self.plugins or spec.groups or spec.near or request.avoid or request.stay_in_cell_of:
            return self.criteria(request)
        # Parsing gives one object for a spec that it has seen. The entry holds it, so its id cannot be reused.
        key = (id(spec), request.kind, fleet.penalised, fleet.has_devices)
        if key not in self._usual:
            if len(self._usual) == MAX_USUAL_SPECS:
                self._usual.clear()
            self._usual[key] = (spec, self.criteria(request))
        return self._usual[key][1]
