"""Local search: put every item somewhere, then exchange items between rows until nothing overflows.

Each step takes one violating row and makes its best exchange, of up to two items each way, with another row. When
no exchange helps, the violated constraints get more weight, which moves the search out of the local minimum.
"""

import functools
import itertools
import random

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.solvers.penalties import WEIGHT_GROWTH, AffinityPenalty, capacity_penalties
from scheduler.planning.solvers.problem import LEFT_OUT, DomainLimit, Floats, Ints, Problem, SameDomain

MAX_CELLS = 8_000_000  # Rows or items, by dimensions and constraints. A larger problem is not searched.
MAX_PARTNERS = 32  # Rows that one step looks at.
MAX_ITEMS_FOR_PAIRS = 8  # A row with more items than this exchanges them singly.
MAX_SAMPLED_ITEMS = 36
EPSILON = 1e-9


def is_searchable(problem: Problem) -> bool:
    return (problem.rows + problem.items) * (len(problem.demands.T) + len(problem.constraints)) <= MAX_CELLS


class LocalSearch:
    def __init__(self, problem: Problem, budget: Budget, start: Ints | None = None, seed: int = 0) -> None:
        """Items stay where `start` has them until the search moves them. Every item needs some allowed row."""
        self.problem = problem
        self.rows = np.full(problem.items, LEFT_OUT)
        self._random = random.Random(seed)
        self._capacities = capacity_penalties(problem)
        self._affinities: dict[int, list[AffinityPenalty]] = {}
        for constraint in problem.constraints:
            if not isinstance(constraint, DomainLimit):
                affinity = AffinityPenalty(constraint.domain, constraint.by_item, isinstance(constraint, SameDomain))
                for item in constraint.by_item:
                    self._affinities.setdefault(item, []).append(affinity)
        self._masks = np.vstack([problem.masks, np.ones(problem.rows, bool)])
        self._shape = np.append(problem.shape, len(problem.masks))
        self._usable = np.flatnonzero(problem.masks.any(axis=0))
        self._restricted = not problem.masks[:, self._usable].all()
        self._on_row: dict[int, list[int]] = {}
        self._options_by_row: dict[int, Ints] = {}
        self._maybe_conflicting: set[int] = set()
        self._tabu_until = np.zeros(problem.items + 1, np.int64)
        self._steps = 0
        self._assign_greedily(start, budget, seed)

    def run(self, budget: Budget) -> bool:
        """Continue the search. Returns whether every constraint now holds."""
        while violating := self._violating_rows():
            if budget.spent:
                return False
            budget.charge(self._step(self._random.choice(violating)))
        return True

    def _assign_greedily(self, start: Ints | None, budget: Budget, seed: int) -> None:
        problem, room = self.problem, self._capacities[0]
        for item, row in enumerate([] if start is None else start.tolist()):
            if row != LEFT_OUT and problem.allowed(item)[row]:
                self._move(item, row)
        shuffle = np.random.default_rng(seed)
        for item in np.argsort(-problem.sizes(), kind="stable").tolist():
            if self.rows[item] == LEFT_OUT:
                # The roomiest row first, except on a restart, which should end up elsewhere.
                ties = shuffle.random(problem.rows) if seed else (room.excess * room.unit).sum(axis=0)
                cost = self._cost_of_adding(item)
                self._move(item, int(np.where(cost == cost.min(), ties, np.inf).argmin()))
                budget.charge(60 + problem.rows / 25)

    def _cost_of_adding(self, item: int) -> Floats:
        cost = np.where(self.problem.allowed(item), 0.0, np.inf)
        for penalty in self._capacities:
            cost += penalty.cost_of_adding(item)
        for affinity in self._affinities.get(item, ()):
            cost += affinity.weight * affinity.conflicts(item, slice(None), self.rows[item])
        return cost

    def _move(self, item: int, row: int) -> None:
        old = self.rows.item(item)
        affinities = self._affinities.get(item, ())
        for counter in (*self._capacities, *affinities):
            if old != LEFT_OUT:
                counter.add(item, old, -1)
            counter.add(item, row, 1)
        if old != LEFT_OUT:
            self._on_row[old].remove(item)
            self._options_by_row.pop(old, None)
        self._on_row.setdefault(row, []).append(item)
        self._options_by_row.pop(row, None)
        self.rows[item] = row
        if affinities:
            self._maybe_conflicting.add(item)

    def _violated_affinities(self) -> dict[AffinityPenalty, list[int]]:
        """Each violated affinity with the items at fault. Only items that moved or conflicted before are checked."""
        violated: dict[AffinityPenalty, list[int]] = {}
        for affinity in dict.fromkeys(
            affinity for item in sorted(self._maybe_conflicting) for affinity in self._affinities[item]
        ):
            items = np.fromiter(affinity.side, np.int64)
            domains = affinity.domain[self.rows[items]]
            if affinity.together:
                conflicting = domains != affinity.present[0].argmax()
                # Now and then all count as conflicting, as the majority may be in the wrong place.
                conflicting |= conflicting.any() and self._random.random() < 0.3
            else:
                conflicting = np.count_nonzero(affinity.present[:, domains], axis=0) > 1
            if conflicting.any():
                violated[affinity] = items[conflicting].tolist()
        self._maybe_conflicting = {items[0] for items in violated.values()}
        return violated

    def _violating_rows(self) -> list[int]:
        violating: list[int] = np.flatnonzero((self._capacities[0].excess > 0).any(axis=0)).tolist()
        for penalty in self._capacities[1:]:
            if (over := penalty.excess > 0).any():
                contributing = (over[:, penalty.domain[self.rows]] & (penalty.demands[:, :-1] > 0)).any(axis=0)
                violating += self.rows[contributing].tolist()
        if self._maybe_conflicting:
            violating += [self.rows.item(item) for items in self._violated_affinities().values() for item in items]
        return violating

    def _swap_options(self, row: int) -> Ints:
        """The items that the row could give up, as columns of (item, item, row). The first column gives nothing."""
        options = self._options_by_row.get(row)
        if options is None:
            items = self._on_row.get(row, [])
            sampled = len(items) > MAX_SAMPLED_ITEMS
            chosen = self._random.sample(items, MAX_SAMPLED_ITEMS) if sampled else items
            options = np.array([row, self.problem.items, *chosen])[_option_indices(len(chosen))]
            if not sampled:
                self._options_by_row[row] = options
        return options

    def _partners(self, row: int) -> list[int]:
        usable = self._usable
        if len(usable) <= MAX_PARTNERS:
            return [other for other in usable.tolist() if other != row]
        item = self._random.choice(self._on_row[row])
        cost = self._cost_of_adding(item)
        shift = self._random.randrange(len(cost))
        cheapest = (int(np.roll(cost, -shift).argmin()) + shift) % len(cost)
        allowed = np.flatnonzero(cost < np.inf)
        picks = [allowed.item(self._random.randrange(len(allowed))) for _ in range(MAX_PARTNERS // 2)]
        picks += [self.rows.item(self._random.randrange(len(self.rows))) for _ in range(MAX_PARTNERS // 2)]
        return sorted({cheapest, *picks} - {row})

    def _step(self, row: int) -> float:
        """Make the best exchange for this row. Returns the work done, in budget units."""
        self._steps += 1
        partners = self._partners(row)
        if not partners:
            return 100
        out = self._swap_options(row)[:2, 1:]
        options = np.concatenate([self._swap_options(other) for other in partners], axis=1)
        into, others = options[:2], options[2]
        cost = self._capacities[0].cost_of_exchanges(row, out, into, others)
        for penalty in self._capacities[1:]:
            cost += penalty.cost_of_exchanges(row, out, into, others)
        affinities_priced = self._add_affinity_costs(cost, row, out, into, others) if self._affinities else 0
        if self._restricted:
            cost[~self._masks[self._shape[out][:, :, None], others].all(axis=0)] = np.inf
            cost[:, ~self._masks[self._shape[into], row].all(axis=0)] = np.inf
        tabu = self._tabu_until > self._steps
        cost[tabu[out].any(axis=0)] = np.inf
        cost[:, tabu[into].any(axis=0)] = np.inf

        given, taken = divmod(int(cost.argmin()), len(others))
        change = cost[given, taken]
        if change <= EPSILON:
            for items, dest in ((out[:, given], others.item(taken)), (into[:, taken], row)):
                for item in items.tolist():
                    if item < self.problem.items:
                        self._move(item, dest)
                        self._tabu_until[item] = self._steps + 1 + self._random.randrange(3)
        if change >= -EPSILON:
            self._raise_weights()
        cells = sum(cost.size * min(len(penalty.excess), 8) + penalty.excess.size for penalty in self._capacities)
        return 60 + 60 * len(self._capacities) + 25 * (affinities_priced + len(self._maybe_conflicting)) + cells / 150

    def _add_affinity_costs(self, cost: Floats, row: int, out: Ints, into: Ints, others: Ints) -> int:
        """Each item is priced as if it alone moved. Returns how many prices that took."""
        priced = 0
        for item in set(out[0].tolist()):
            for affinity in self._affinities.get(item, ()):
                conflicts = affinity.conflicts(item, np.append(others, row), row)
                cost[(out == item).any(axis=0)] += affinity.weight * (conflicts[:-1] - conflicts[-1])
                priced += 1
        prices = np.zeros(self.problem.items + 1)
        for item in set(into[0].tolist()):
            for affinity in self._affinities.get(item, ()):
                current = self.rows.item(item)
                after, before = affinity.conflicts(item, np.array([row, current]), current).tolist()
                prices[item] += affinity.weight * (after - before)
                priced += 1
        cost += prices[into].sum(axis=0)
        return priced

    def _raise_weights(self) -> None:
        for penalty in self._capacities:
            penalty.raise_weights()
        for affinity in self._violated_affinities():
            affinity.weight = min(affinity.weight * WEIGHT_GROWTH, 1e12)


@functools.cache
def _option_indices(count: int) -> Ints:
    """Positions in a list of the row, the item that stands for nothing, and `count` items."""
    slots = range(2, 2 + count)
    pairs = itertools.combinations(slots, 2) if count <= MAX_ITEMS_FOR_PAIRS else ()
    return np.array([(*pair, 0) for pair in [(1, 1), *((slot, 1) for slot in slots), *pairs]]).T
