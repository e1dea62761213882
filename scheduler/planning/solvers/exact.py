"""The whole problem as a CP-SAT model: slow, but it can prove that there is no arrangement."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.solvers.problem import LEFT_OUT, Ints, Limit, Link, Mask, Problem, Together, copies_that_fit

MAX_VARIABLES = 40_000
MAX_TRAITS = 4_000_000


class Exact:
    """Items that could change places share one variable a row, which spares the solver their permutations."""

    def __init__(self, problem: Problem, distinct: frozenset[int] = frozenset()) -> None:
        """Items in `distinct` get variables of their own, for a caller that adds rules about them."""
        from scheduler.planning.solvers.sat import Model

        self.problem = problem
        self.model = Model()
        self._classes = problem.twins(distinct)
        self._whole = True  # False once rows are left out to bound the model: failure then proves nothing.
        self.on: dict[int, dict[int, Any]] = {}  # By the first item of a class, then by row: how many go there.
        self._size = {items[0]: len(items) for items in self._classes}
        useful = np.ones(problem.rows, bool) if distinct else _without_spare_twins(problem)
        self._places = int(np.count_nonzero(problem.masks & useful, axis=1)[problem.shape[list(self._size)]].sum())
        self._places += 3 * sum(int(problem.allowed(item).sum()) for item in distinct)  # They bring more variables.
        load: defaultdict[tuple[int, int], list[tuple[Any, int]]] = defaultdict(list)
        most_load: defaultdict[tuple[int, int], int] = defaultdict(int)
        for first, size in self._size.items():
            demand = problem.demands[first]
            needs = [(dim, demand.item(dim)) for dim in np.flatnonzero(demand).tolist()]
            copies = copies_that_fit(problem.capacity, demand, size) * (problem.allowed(first) & useful)
            self.on[first] = counts = {}
            for row in self._rows_to_model(copies):
                counts[row] = self.model.number(copies.item(row))
                for dim, amount in needs:
                    load[row, dim].append((counts[row], amount))
                    most_load[row, dim] += amount * copies.item(row)
            self.model.rules.add(self.model.total([(count, 1) for count in counts.values()]) == size)
        for place, terms in load.items():
            if most_load[place] > problem.capacity.item(place):
                self.model.rules.add(self.model.total(terms) <= problem.capacity.item(place))
        for link in problem.links:
            self._add_link(link)

    def solve(self, budget: Budget) -> bool | None:
        """True with an arrangement, False with proof that there is none, or None."""
        verdict = self.model.solve(budget)
        return None if verdict is False and not self._whole else verdict

    def rows(self) -> Ints:
        rows = np.full(self.problem.items, LEFT_OUT)
        for items in self._classes:
            rows[items] = [row for row, count in self.on[items[0]].items() for _ in range(self.model.value(count))]
        return rows

    def _rows_to_model(self, copies: Ints) -> list[int]:
        rows = np.flatnonzero(copies)
        most = max(MAX_VARIABLES * len(rows) // max(self._places, 1), 1)
        if len(rows) > most:
            self._whole = False
            rows = rows[:most]
        return list(rows.tolist())

    def _add_link(self, link: Link) -> None:
        model = self.model
        by_domain: defaultdict[int, defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        firsts = [item for item in link.terms if item in self.on]
        for first in firsts:
            for row, count in self.on[first].items():
                by_domain[link.domain.item(row)][first].append(count)
        for domain, present in by_domain.items():
            counts = {first: sum(variables) for first, variables in present.items()}
            if isinstance(link, Limit):
                self._add_limit(link, domain, counts)
            elif isinstance(link, Together):
                chosen = model.number(1)
                for first in firsts:
                    model.rules.add(self._size[first] * chosen == counts.get(first, 0))
            else:
                sides = {side: model.number(1) for side in dict.fromkeys(link.terms[first] for first in counts)}
                model.rules.add_at_most_one(sides.values())
                for first, count in counts.items():
                    model.rules.add(count <= self._size[first] * sides[link.terms[first]])

    def _add_limit(self, limit: Limit, domain: int, counts: dict[int, Any]) -> None:
        rules = self.model.rules
        seats = sum(count * limit.terms[first][0] for first, count in counts.items())
        left = {
            first: max(min(limit.most.item(domain), limit.terms[first][1]) - limit.taken.item(domain), 0)
            for first in counts
        }
        loosest = max(left.values())
        rules.add(seats <= loosest)
        for first, count in counts.items():
            if left[first] < loosest:
                present = self.model.number(1)
                rules.add(count <= self._size[first] * present)
                rules.add(seats <= left[first]).only_enforce_if(present)


def _without_spare_twins(problem: Problem) -> Mask:
    """Of rows that are alike in every way, no arrangement needs more than there are items."""
    traits = [np.minimum(problem.capacity, problem.demands.sum(axis=0, dtype=float)).T, problem.masks]
    if problem.rows <= problem.items or problem.rows * (len(problem.masks) + 2 * len(problem.links)) > MAX_TRAITS:
        return np.ones(problem.rows, bool)
    for link in problem.links:
        if not np.array_equal(link.domain, np.arange(problem.rows)):
            traits.append(link.domain)
        elif isinstance(link, Limit):
            traits += [link.taken, link.most]
    seen: Counter[bytes] = Counter()
    useful = []
    for row in np.vstack(traits).T:
        seen[row.tobytes()] += 1
        useful.append(seen[row.tobytes()] <= problem.items)
    return np.array(useful)
