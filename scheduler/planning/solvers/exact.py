"""The whole problem as a CP-SAT model: slow, but it can prove that there is no assignment."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.solvers.problem import (
    LEFT_OUT,
    DomainLimit,
    GroupConstraint,
    Ints,
    Mask,
    Problem,
    SameDomain,
    copies_that_fit,
)

MAX_VARIABLES = 40_000
MAX_SIGNATURE_CELLS = 4_000_000


class ExactModel:
    """Interchangeable items share one count variable for each row, which spares the solver their permutations."""

    def __init__(self, problem: Problem, distinct: frozenset[int] = frozenset()) -> None:
        """Items in `distinct` get variables of their own, for a caller that adds constraints on them."""
        from scheduler.planning.solvers.sat import SatModel

        self.problem = problem
        self.model = SatModel()
        self._classes = problem.equivalence_classes(distinct)
        self._is_complete = True  # False once rows are left out to bound the model: failure then proves nothing.
        self.count_vars: dict[int, dict[int, Any]] = {}  # By the first item of a class, then by row.
        self._size = {items[0]: len(items) for items in self._classes}
        useful = np.ones(problem.rows, bool) if distinct else _non_redundant_rows(problem)
        self._full_variable_count = int(
            np.count_nonzero(problem.masks & useful, axis=1)[problem.shape[list(self._size)]].sum()
        )
        # The caller adds about three variables for each of a distinct item's own.
        self._full_variable_count += 3 * sum(int(problem.allowed(item).sum()) for item in distinct)
        load: defaultdict[tuple[int, int], list[tuple[Any, int]]] = defaultdict(list)
        max_load: defaultdict[tuple[int, int], int] = defaultdict(int)
        for first, size in self._size.items():
            demand = problem.demands[first]
            needs = [(dim, demand.item(dim)) for dim in np.flatnonzero(demand).tolist()]
            copies = copies_that_fit(problem.capacity, demand, size) * (problem.allowed(first) & useful)
            self.count_vars[first] = counts = {}
            for row in self._rows_to_model(copies):
                counts[row] = self.model.new_variable(copies.item(row))
                for dim, amount in needs:
                    load[row, dim].append((counts[row], amount))
                    max_load[row, dim] += amount * copies.item(row)
            self.model.cp.add(self.model.weighted_sum([(count, 1) for count in counts.values()]) == size)
        for place, terms in load.items():
            if max_load[place] > problem.capacity.item(place):
                self.model.cp.add(self.model.weighted_sum(terms) <= problem.capacity.item(place))
        for constraint in problem.constraints:
            self._add_constraint(constraint)

    def solve(self, budget: Budget) -> bool | None:
        """True with an assignment, False with proof that there is none, or None if undecided."""
        feasible = self.model.solve(budget)
        return None if feasible is False and not self._is_complete else feasible

    def rows(self) -> Ints:
        rows = np.full(self.problem.items, LEFT_OUT)
        for items in self._classes:
            rows[items] = [
                row for row, count in self.count_vars[items[0]].items() for _ in range(self.model.value(count))
            ]
        return rows

    def _rows_to_model(self, copies: Ints) -> list[int]:
        rows = np.flatnonzero(copies)
        most = max(MAX_VARIABLES * len(rows) // max(self._full_variable_count, 1), 1)
        if len(rows) > most:
            self._is_complete = False
            rows = rows[:most]
        return list(rows.tolist())

    def _add_constraint(self, constraint: GroupConstraint) -> None:
        model = self.model
        by_domain: defaultdict[int, defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        firsts = [item for item in constraint.by_item if item in self.count_vars]
        for first in firsts:
            for row, count in self.count_vars[first].items():
                by_domain[constraint.domain.item(row)][first].append(count)
        for domain, present in by_domain.items():
            counts = {first: sum(variables) for first, variables in present.items()}
            if isinstance(constraint, DomainLimit):
                self._add_limit(constraint, domain, counts)
            elif isinstance(constraint, SameDomain):
                chosen = model.new_variable(1)
                for first in firsts:
                    model.cp.add(self._size[first] * chosen == counts.get(first, 0))
            else:
                sides = {
                    side: model.new_variable(1) for side in dict.fromkeys(constraint.by_item[first] for first in counts)
                }
                model.cp.add_at_most_one(sides.values())
                for first, count in counts.items():
                    model.cp.add(count <= self._size[first] * sides[constraint.by_item[first]])

    def _add_limit(self, limit: DomainLimit, domain: int, counts: dict[int, Any]) -> None:
        cp = self.model.cp
        slots = sum(count * limit.by_item[first][0] for first, count in counts.items())
        left = {
            first: max(min(limit.max_slots.item(domain), limit.by_item[first][1]) - limit.used.item(domain), 0)
            for first in counts
        }
        loosest = max(left.values())
        cp.add(slots <= loosest)
        for first, count in counts.items():
            if left[first] < loosest:
                present = self.model.new_variable(1)
                cp.add(count <= self._size[first] * present)
                cp.add(slots <= left[first]).only_enforce_if(present)


def _non_redundant_rows(problem: Problem) -> Mask:
    """The rows worth modelling: of identical rows, no more are kept than there are items."""
    signature = [np.minimum(problem.capacity, problem.demands.sum(axis=0, dtype=float)).T, problem.masks]
    if (
        problem.rows <= problem.items
        or problem.rows * (len(problem.masks) + 2 * len(problem.constraints)) > MAX_SIGNATURE_CELLS
    ):
        return np.ones(problem.rows, bool)
    for constraint in problem.constraints:
        if not np.array_equal(constraint.domain, np.arange(problem.rows)):
            signature.append(constraint.domain)
        elif isinstance(constraint, DomainLimit):
            signature += [constraint.used, constraint.max_slots]
    seen: Counter[bytes] = Counter()
    useful = []
    for row in np.vstack(signature).T:
        seen[row.tobytes()] += 1
        useful.append(seen[row.tobytes()] <= problem.items)
    return np.array(useful)
