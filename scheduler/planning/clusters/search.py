"""Places many members at once, or proves that they cannot all be placed."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from scheduler.engine.engine import Engine
from scheduler.engine.numa_fit import fit_to_host
from scheduler.exception import NoValidHost, Undecided
from scheduler.model import Claim
from scheduler.planning.budget import Budget
from scheduler.planning.clusters import bounds
from scheduler.planning.clusters.formulation import MAX_CELLS, Formulation, Infeasible
from scheduler.planning.clusters.greedy import Greedy, cost_of_choosing
from scheduler.planning.clusters.members import Members
from scheduler.planning.clusters.numa_model import NumaModel, needs_nodes_or_devices
from scheduler.planning.clusters.numa_search import solve_by_node
from scheduler.planning.clusters.soft_affinity import with_soft_affinity_met
from scheduler.planning.solvers import joint
from scheduler.planning.solvers.exact import ExactModel
from scheduler.planning.solvers.problem import Ints, Problem

MAX_RETRIES = 8
EFFORT_TO_NAME_CONFLICT = 0.5


def arrange(engine: Engine, members: Members, budget: Budget) -> list[Claim]:
    """A claim for each member, all admitted by the engine. The fleet ends as it began.

    Raises `NoValidHost` with proof that there is no arrangement, or `Undecided` when the budget ends first.
    """
    gathered = with_soft_affinity_met(engine, members, budget.part(0.1))
    with Greedy(engine, members) as greedy:
        greedy.place_all(budget.part(0.2), gathered)
    claims = greedy.claims
    # The engine chose each claim. Only a rule that is not modelled could object to the order of a replay.
    if len(claims) < len(members) or (not members.are_modelled and members.replay(engine, claims)):
        claims = search(engine, members, claims, budget)
        with Greedy(engine, members) as greedy:
            greedy.improve(claims)
        if not members.replay(engine, greedy.claims):
            claims = greedy.claims
    return [claims[member] for member in range(len(members))]


def search(engine: Engine, members: Members, start: dict[int, Claim], budget: Budget) -> dict[int, Claim]:
    """As `arrange`, from a greedy try that fell short, and without regard to preferences."""
    try:
        return _Search(Formulation(engine, members), budget).run(start)
    except Infeasible as conflict:
        together = " together" if len(conflict.members) > 1 else ""
        raise NoValidHost(f"{members.names(conflict.members)} cannot be placed{together}: {conflict.reason}") from None


class _Search:
    def __init__(self, formulation: Formulation, budget: Budget) -> None:
        self.formulation = formulation
        self.engine = formulation.engine
        self.members = formulation.members
        self.budget = budget
        self.problem = bounds.narrowed(formulation, budget.part(0.3))
        self.items = list(range(self.problem.items))

    def run(self, start: dict[int, Claim]) -> dict[int, Claim]:
        problem, rows = self.problem, self.formulation.rows_of(start)
        is_exact = self.members.are_modelled and not any(map(needs_nodes_or_devices, self.members.requests))
        has_numa = any(request.spec.numa_nodes for request in self.members.requests if request.topic == "compute")
        budget = self.budget if is_exact else self.budget.part(0.75)
        outcome = joint.solve(problem, budget.part(0.25 if has_numa else 1), rows, lambda: ExactModel(self.problem))
        if outcome.feasible is False:
            raise self._conflict()
        if has_numa and (by_node := self._by_node(budget.part(0.8))):
            return by_node
        for _ in range(MAX_RETRIES):
            if not outcome.feasible or outcome.rows is None:
                break
            claims, refused = self._claims_for(outcome.rows, budget)
            if not refused:
                return claims
            # Barring a host to what it refused is a guess, so failure from here on proves nothing.
            if (len(problem.masks) + len(refused)) * problem.rows > MAX_CELLS:
                break
            problem = _barred(problem, refused, outcome.rows)
            outcome = joint.solve(problem, budget.part(0.25), outcome.rows)
        return self._solve_exactly()

    def _by_node(self, budget: Budget) -> dict[int, Claim] | None:
        found = solve_by_node(self.formulation, self.problem, budget.part(1, most=self.problem.items**2 / 250))
        if found is None:
            return None
        claims, refused = self._claims_for(found[0], budget, found[1])
        return None if refused else claims

    def _claims_for(
        self, rows: Ints, budget: Budget, nodes: Mapping[int, list[int]] | None = None
    ) -> tuple[dict[int, Claim], list[int]]:
        """The claims of an arrangement, or the items that the engine refuses there. `nodes` are taken if they serve."""
        engine, members, item_of = self.engine, self.members, self.formulation.item_of
        budget.charge(len(members) * 200)
        claims: dict[int, Claim] = {}
        refused: dict[int, list[int]] = {}
        for member in members.order:
            row, request = rows.item(item_of[member]), members.requests[member]
            host_state = self.formulation.host_state(member, row)
            if engine.broken_rules(request, host_state.row):
                refused.setdefault(row, []).append(item_of[member])
            else:
                claims[member] = engine.claim_on(request, host_state.row)
                if nodes and member in nodes and (fitted := fit_to_host(host_state, request.spec, nodes[member])):
                    claims[member] = msgspec.structs.replace(claims[member], numa_nodes=fitted[0], pci=fitted[1])
                engine.fleet.take(claims[member])
        for claim in claims.values():
            engine.fleet.give_back(claim)
        for row in list(refused) if members.are_modelled else []:
            # The engine takes NUMA nodes one member at a time. Chosen all at once, they may yet do.
            pinned = replace(
                self.problem, masks=(np.arange(self.problem.rows) == row)[None], shape=rows * 0, constraints=()
            )
            if not budget.spent:
                model = NumaModel(self.formulation, pinned, np.flatnonzero(rows == row).tolist())
                if model.solve(budget.part(0.1)):
                    claims.update(model.claims())
                    del refused[row]
        if not refused and (refusal := members.replay(engine, claims)):
            return claims, [item_of[refusal.members[0]]]
        return claims, [item for items in refused.values() for item in items]

    def _solve_exactly(self) -> dict[int, Claim]:
        """Each time a rule outside the model refuses an arrangement, that is ruled out, and the model is run again."""
        model = None if self.budget.spent else NumaModel(self.formulation, self.problem, self.items)
        causes: set[str] = set()
        while model and (verdict := model.solve(self.budget)) is not None:
            if not verdict:
                if causes:
                    raise Infeasible(self.members.order, f"every arrangement fails {' or '.join(sorted(causes))}")
                raise self._conflict()
            claims = model.claims()
            self.budget.charge(len(claims) * cost_of_choosing(self.engine.fleet))
            refusal = self.members.replay(self.engine, claims)
            if refusal is None:
                return claims
            if not refusal.causes:
                break
            causes |= refusal.causes
            model.rule_out({self.formulation.item_of[member] for member in refusal.members})
        raise Undecided(
            f"the search for {len(self.members)} members ended without an arrangement or proof that there is none; "
            "loosen the request, or raise [planning] effort"
        )

    def _conflict(self) -> Infeasible:
        """Drop members, and then rules, for as long as the rest still provably cannot be placed."""
        budget, problem, items = self.budget.part(1, most=EFFORT_TO_NAME_CONFLICT), self.problem, self.items
        plain = self.formulation.problem

        def is_impossible(problem: Problem, items: list[int]) -> bool:
            budget.charge(problem.rows + 10 * len(items))
            return not budget.spent and NumaModel(self.formulation, problem, items).solve(budget.part(0.5)) is False

        chunk = len(items)
        while (chunk := chunk // 2) and not budget.spent:
            for first in range(len(items) - chunk, -chunk, -chunk):
                rest = items[: max(first, 0)] + items[first + chunk :]
                if rest and is_impossible(plain, rest):
                    items = rest
        constraints = [
            constraint for constraint in problem.constraints if not constraint.by_item.keys().isdisjoint(items)
        ]
        for constraint in list(constraints):
            if is_impossible(
                replace(plain, constraints=[other for other in constraints if other is not constraint]), items
            ):
                constraints.remove(constraint)
        members = self.formulation.members_of(items)
        rules = [constraint.name for constraint in constraints]
        rules += [tie.name for tie in self.members.ties if tie.scope == "host" and tie.members[0] in set(members)]
        under = f" under {' and '.join(list(dict.fromkeys(rules))[:8])}" if rules else ""
        return Infeasible(members, f"no arrangement fits the room left on the hosts open to them{under}")


def _barred(problem: Problem, items: list[int], rows: Ints) -> Problem:
    masks, shape = problem.masks[problem.shape[items]], problem.shape.copy()
    masks[np.arange(len(items)), rows[items]] = False
    shape[items] = len(problem.masks) + np.arange(len(items))
    return replace(problem, masks=np.vstack([problem.masks, masks]), shape=shape)
