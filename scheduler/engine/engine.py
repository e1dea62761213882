"""Turns a request into rules and preferences, and those into a claim."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scheduler.engine import decision, registry
from scheduler.engine.criteria import Preference, Rule, Source
from scheduler.engine.decision import Choice
from scheduler.engine.evaluation import Evaluation
from scheduler.engine.fleet import Fleet
from scheduler.engine.headroom import rule as headroom
from scheduler.engine.headroom.cells import Cells
from scheduler.engine.hosts import Hosts
from scheduler.engine.numa_fit import fit_to_host
from scheduler.engine.pipeline import FilterPipeline, Query
from scheduler.engine.policies import Policy
from scheduler.engine.pool_policies import Policies
from scheduler.engine.queries import Queries
from scheduler.model import Claim, Request

RUNNERS_UP = 2


class Engine:
    """Decides requests on one fleet. It changes nothing: the caller takes a claim with `fleet.take`."""

    def __init__(
        self,
        fleet: Fleet,
        policies: Policies | None = None,
        weights: Mapping[str, float] | None = None,
        more_sources: Sequence[Source] = (),
    ) -> None:
        self.fleet = fleet
        self.policies = policies or Policies()
        self.pipeline = FilterPipeline(fleet, weights)
        self._queries = Queries(fleet, (*registry.SOURCES, *more_sources))
        self._cells: Cells | None = None

    def on(self, fleet: Fleet, policies: Policies | None = None) -> "Engine":
        """The same weights and rules on another fleet."""
        engine = Engine(fleet, policies, self.pipeline.weights)
        engine._queries = Queries(fleet, self._queries.sources)
        return engine

    def policy_for(self, request: Request) -> Policy:
        return self.policies.of(self.fleet.pools.get(request.pool))

    def observe(self, request: Request) -> None:
        """Show a new request to its pool's policy, before it is decided."""
        if request.pool in self.fleet.pool_names:
            self.policy_for(request).observe(request)

    def criteria(self, request: Request) -> tuple[list[Rule], list[Preference]]:
        """The request's own rules and preferences, without the policy's."""
        query = self.query(request)
        return list(query.rules), list(query.preferences)

    def rules(self, request: Request) -> list[Rule]:
        return list(self.query(request).rules)

    def rules_but_headroom(self, request: Request) -> list[Rule]:
        return list(self._queries.of(request).rules)

    def query(self, request: Request, more_rules: Sequence[Rule] = ()) -> Query:
        """What every judgement of the request starts from."""
        query = self._queries.of(request)
        if self.fleet.instances:  # It follows the request's other rules, as it judges only the hosts that they admit.
            if not self._cells or self._cells.instances is not self.fleet.instances:
                self._cells = Cells(self.fleet, self.rules_but_headroom)
            more_rules = [*headroom.for_request(self._cells, self.pipeline, request, query.rules), *more_rules]
        elif self._cells:
            self._cells = None
        return Query.of((*query.rules, *more_rules), query.preferences, query.cache) if more_rules else query

    def filter(self, request: Request) -> Evaluation:
        """Judge every host by the hard rules alone."""
        return self.pipeline.run(self.query(request), ())

    def evaluate(self, request: Request, more_rules: Sequence[Rule] = ()) -> Evaluation:
        """Judge every host by the hard rules, and score it."""
        query = self.query(request, more_rules)
        return self.pipeline.run(
            query, (*self.policy_for(request).preferences(request, self.fleet), *query.preferences)
        )

    def choose(self, request: Request) -> Choice:
        """The best host, or a refusal with its causes."""
        evaluation = self.evaluate(request)
        rows = evaluation.best(1 + RUNNERS_UP)
        if not rows:
            return Choice(None, decision.refused(evaluation))
        return Choice(self.claim_on(request, rows[0]), decision.placed(evaluation, rows))

    def broken_rules(self, request: Request, row: int) -> list[Rule]:
        """Every rule of the request that refuses one host."""
        return self.refusing(self.rules(request), row)

    def refusing(self, rules: Iterable[Rule], row: int) -> list[Rule]:
        """Those of `rules` that refuse one host. A rule that may compare hosts is shown them all."""
        host, everyone = Hosts(self.fleet, np.array([row])), Hosts(self.fleet)
        return [
            rule
            for rule in rules
            if not (rule.admits(host)[0] if rule.reads_one_host or rule.is_modelled else rule.admits(everyone)[row])
        ]

    def claim_on(self, request: Request, row: int) -> Claim:
        """The claim on a host that passes the request's rules."""
        spec, host_state = request.spec, self.fleet[row]
        if not spec.numa_nodes and not spec.pci:
            return Claim(request.kind, request.id, host_state.name, spec.resources, request.project, groups=spec.groups)
        found = fit_to_host(
            host_state, spec, self.policy_for(request).node_order(request, host_state) if spec.numa_nodes else ()
        )
        if found is None:
            raise ValueError(f"{host_state.name} lacks the NUMA nodes or devices for {request.kind} {request.id}")
        return Claim(request.kind, request.id, host_state.name, spec.resources, request.project, *found, spec.groups)
