"""Local search: put every item somewhere, then exchange items between rows until nothing overflows.

Each step takes one row in trouble and makes its best exchange, of up to two items each way, with any other row. When
no exchange helps, whatever is still broken weighs more from then on, which lifts the search out of the dead end.
"""

import functools
import itertools
import random

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.solvers.penalties import GROWTH, Bond, levels_of
from scheduler.planning.solvers.problem import LEFT_OUT, Floats, Ints, Limit, Problem, Together

MAX_CELLS = 8_000_000  # Rows or items, by dimensions and links. A larger problem is not searched.
PARTNERS = 32  # Rows that one step looks at.
PAIRS_UP_TO = 8  # A row with more items than this exchanges them singly.
SINGLES = 36
NOISE = 1e-9


def is_searchable(problem: Problem) -> bool:
    return (problem.rows + problem.items) * (len(problem.demands.T) + len(problem.links)) <= MAX_CELLS


class LocalSearch:
    def __init__(self, problem: Problem, budget: Budget, start: Ints | None = None, seed: int = 0) -> None:
        """Items stay where `start` has them until the search moves them. Every item needs some allowed row."""
        self.problem = problem
        self.rows = np.full(problem.items, LEFT_OUT)
        self._random = random.Random(seed)
        self._levels = levels_of(problem)
        self._bonds: dict[int, list[Bond]] = {}
        for link in problem.links:
            if not isinstance(link, Limit):
                bond = Bond(link.domain, link.terms, isinstance(link, Together))
                for item in link.terms:
                    self._bonds.setdefault(item, []).append(bond)
        self._masks = np.vstack([problem.masks, np.ones(problem.rows, bool)])
        self._shape = np.append(problem.shape, len(problem.masks))
        self._usable = np.flatnonzero(problem.masks.any(axis=0))
        self._restricted = not problem.masks[:, self._usable].all()
        self._on_row: dict[int, list[int]] = {}
        self._offers: dict[int, Ints] = {}
        self._at_odds: set[int] = set()
        self._rests_until = np.zeros(problem.items + 1, np.int64)
        self._steps = 0
        self._fill(start, budget, seed)

    def run(self, budget: Budget) -> bool:
        """Search on, and say whether every rule now holds."""
        while troubled := self._troubled_rows():
            if budget.spent:
                return False
            budget.charge(self._step(self._random.choice(troubled)))
        return True

    def _fill(self, start: Ints | None, budget: Budget, seed: int) -> None:
        problem, room = self.problem, self._levels[0]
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
        for level in self._levels:
            cost += level.cost_of_adding(item)
        for bond in self._bonds.get(item, ()):
            cost += bond.weight * bond.odds(item, slice(None), self.rows[item])
        return cost

    def _move(self, item: int, row: int) -> None:
        old = self.rows.item(item)
        bonds = self._bonds.get(item, ())
        for counter in (*self._levels, *bonds):
            if old != LEFT_OUT:
                counter.add(item, old, -1)
            counter.add(item, row, 1)
        if old != LEFT_OUT:
            self._on_row[old].remove(item)
            self._offers.pop(old, None)
        self._on_row.setdefault(row, []).append(item)
        self._offers.pop(row, None)
        self.rows[item] = row
        if bonds:
            self._at_odds.add(item)

    def _broken_bonds(self) -> dict[Bond, list[int]]:
        """Each with the items that break it. Only a bond of an item that moved, or that broke one before, can be."""
        broken: dict[Bond, list[int]] = {}
        for bond in dict.fromkeys(bond for item in sorted(self._at_odds) for bond in self._bonds[item]):
            items = np.fromiter(bond.side, np.int64)
            domains = bond.domain[self.rows[items]]
            if bond.together:
                at_odds = domains != bond.present[0].argmax()
                at_odds |= at_odds.any() and self._random.random() < 0.3  # The majority may be in the wrong place.
            else:
                at_odds = np.count_nonzero(bond.present[:, domains], axis=0) > 1
            if at_odds.any():
                broken[bond] = items[at_odds].tolist()
        self._at_odds = {items[0] for items in broken.values()}
        return broken

    def _troubled_rows(self) -> list[int]:
        troubled: list[int] = np.flatnonzero((self._levels[0].excess > 0).any(axis=0)).tolist()
        for level in self._levels[1:]:
            if (over := level.excess > 0).any():
                guilty = (over[:, level.domain[self.rows]] & (level.demands[:, :-1] > 0)).any(axis=0)
                troubled += self.rows[guilty].tolist()
        if self._at_odds:
            troubled += [self.rows.item(item) for items in self._broken_bonds().values() for item in items]
        return troubled

    def _offer(self, row: int) -> Ints:
        """What the row could give in an exchange, as columns of two items and the row. The first gives nothing."""
        offer = self._offers.get(row)
        if offer is None:
            items = self._on_row.get(row, [])
            sampled = len(items) > SINGLES
            chosen = self._random.sample(items, SINGLES) if sampled else items
            offer = np.array([row, self.problem.items, *chosen])[_offer_pattern(len(chosen))]
            if not sampled:
                self._offers[row] = offer
        return offer

    def _partners(self, row: int) -> list[int]:
        usable = self._usable
        if len(usable) <= PARTNERS:
            return [other for other in usable.tolist() if other != row]
        item = self._random.choice(self._on_row[row])
        cost = self._cost_of_adding(item)
        shift = self._random.randrange(len(cost))
        cheapest = (int(np.roll(cost, -shift).argmin()) + shift) % len(cost)
        allowed = np.flatnonzero(cost < np.inf)
        picks = [allowed.item(self._random.randrange(len(allowed))) for _ in range(PARTNERS // 2)]
        picks += [self.rows.item(self._random.randrange(len(self.rows))) for _ in range(PARTNERS // 2)]
        return sorted({cheapest, *picks} - {row})

    def _step(self, row: int) -> float:
        """Returns the work done."""
        self._steps += 1
        partners = self._partners(row)
        if not partners:
            return 100
        out = self._offer(row)[:2, 1:]
        offers = np.concatenate([self._offer(other) for other in partners], axis=1)
        into, others = offers[:2], offers[2]
        cost = self._levels[0].cost_of_exchanges(row, out, into, others)
        for level in self._levels[1:]:
            cost += level.cost_of_exchanges(row, out, into, others)
        bonded = self._add_bond_costs(cost, row, out, into, others) if self._bonds else 0
        if self._restricted:
            cost[~self._masks[self._shape[out][:, :, None], others].all(axis=0)] = np.inf
            cost[:, ~self._masks[self._shape[into], row].all(axis=0)] = np.inf
        resting = self._rests_until > self._steps
        cost[resting[out].any(axis=0)] = np.inf
        cost[:, resting[into].any(axis=0)] = np.inf

        given, taken = divmod(int(cost.argmin()), len(others))
        change = cost[given, taken]
        if change <= NOISE:
            for items, dest in ((out[:, given], others.item(taken)), (into[:, taken], row)):
                for item in items.tolist():
                    if item < self.problem.items:
                        self._move(item, dest)
                        self._rests_until[item] = self._steps + 1 + self._random.randrange(3)
        if change >= -NOISE:
            self._raise_weights()
        cells = sum(cost.size * min(len(level.excess), 8) + level.excess.size for level in self._levels)
        return 60 + 60 * len(self._levels) + 25 * (bonded + len(self._at_odds)) + cells / 150

    def _add_bond_costs(self, cost: Floats, row: int, out: Ints, into: Ints, others: Ints) -> int:
        """Each item is priced as if it alone moved. Returns how many prices that took."""
        priced = 0
        for item in set(out[0].tolist()):
            for bond in self._bonds.get(item, ()):
                odds = bond.odds(item, np.append(others, row), row)
                cost[(out == item).any(axis=0)] += bond.weight * (odds[:-1] - odds[-1])
                priced += 1
        prices = np.zeros(self.problem.items + 1)
        for item in set(into[0].tolist()):
            for bond in self._bonds.get(item, ()):
                current = self.rows.item(item)
                after, before = bond.odds(item, np.array([row, current]), current).tolist()
                prices[item] += bond.weight * (after - before)
                priced += 1
        cost += prices[into].sum(axis=0)
        return priced

    def _raise_weights(self) -> None:
        for level in self._levels:
            level.raise_weights()
        for bond in self._broken_bonds():
            bond.weight = min(bond.weight * GROWTH, 1e12)


@functools.cache
def _offer_pattern(count: int) -> Ints:
    """Positions in a list of the row, the item that stands for nothing, and `count` items."""
    slots = range(2, 2 + count)
    pairs = itertools.combinations(slots, 2) if count <= PAIRS_UP_TO else ()
    return np.array([(*pair, 0) for pair in [(1, 1), *((slot, 1) for slot in slots), *pairs]]).T
