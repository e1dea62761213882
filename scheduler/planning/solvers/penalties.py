"""The cost of violated constraints in the local search, updated as items move."""

import numpy as np

from scheduler.planning.solvers.problem import LEFT_OUT, DomainLimit, Floats, Ints, Problem

WEIGHT_GROWTH = 3.0  # At a local minimum, each violated constraint's weight is multiplied by this.
WEIGHT_DECAY = 0.99  # Every weight is raised to this power then, which draws it back towards 1.


class CapacityPenalty:
    """The cost of exceeding capacity in each domain: the rows' own, or the slots of the limits that share a scope."""

    def __init__(self, domain: Ints, demands: Floats, capacity: Floats) -> None:
        """`demands` is dimensions by items, and `capacity` dimensions by domains."""
        self.domain = domain
        self.demands = np.pad(demands, ((0, 0), (0, 1)))  # The last item is the "nothing" that fills out a pair.
        self.excess = -capacity
        typical = demands.sum(axis=1) / np.maximum(np.count_nonzero(demands, axis=1), 1)
        self.unit = 1 / np.maximum(typical, 1)[:, None]
        self.weight = np.ones_like(capacity)

    def add(self, item: int, row: int, sign: int) -> None:
        self.excess[:, self.domain[row]] += sign * self.demands[:, item]

    def cost_of_adding(self, item: int) -> Floats:
        dims = self.demands[:, item].nonzero()[0]
        excess = self.excess[dims]
        added = np.maximum(excess + self.demands[dims, item, None], 0) - np.maximum(excess, 0)
        cost: Floats = (added * self.weight[dims] * self.unit[dims]).sum(axis=0)[self.domain]
        return cost

    def cost_of_exchanges(self, row: int, out: Ints, into: Ints, others: Ints) -> Floats:
        """The change in cost for each pair in `out` against each in `into`, which sits on its row in `others`."""
        here, there = self.domain[row], self.domain[others]
        leaving = self.demands.take(out[0], axis=1) + self.demands.take(out[1], axis=1)
        coming = self.demands.take(into[0], axis=1) + self.demands.take(into[1], axis=1)
        near, far = self.excess[:, here, None], self.excess.take(there, axis=1)
        near_weight, far_weight = self.weight[:, here, None] * self.unit, self.weight.take(there, axis=1) * self.unit
        if len(leaving) > 4:  # Of many dimensions, few can overflow in one step.
            live = (near[:, 0] + coming.max(axis=1) > 0) | (far.max(axis=1) + leaving.max(axis=1) > 0)
            leaving, coming, near, far = leaving[live], coming[live], near[live], far[live]
            near_weight, far_weight = near_weight[live], far_weight[live]
        after = np.maximum((near - leaving)[:, :, None] + coming[:, None], 0) * near_weight[:, None]
        after += np.maximum((far - coming)[:, None] + leaving[:, :, None], 0) * far_weight[:, None]
        before = (np.maximum(near, 0) * near_weight + np.maximum(far, 0) * far_weight).sum(axis=0)
        cost: Floats = (after.sum(axis=0) - before) * (there != here)
        return cost

    def raise_weights(self) -> None:
        self.weight **= WEIGHT_DECAY
        self.weight[self.excess > 0] *= WEIGHT_GROWTH


class AffinityPenalty:
    """The cost of violating affinity or anti-affinity: for an item, how many others it conflicts with."""

    def __init__(self, domain: Ints, by_item: dict[int, object], together: bool) -> None:
        self.domain = domain
        self.together = together
        sides: dict[object, int] = {}
        self.side = {item: sides.setdefault(None if together else own, len(sides)) for item, own in by_item.items()}
        self.present = np.zeros((len(sides), int(domain.max()) + 1), np.int32)
        self.weight = 1.0

    def add(self, item: int, row: int, sign: int) -> None:
        self.present[self.side[item], self.domain[row]] += sign

    def conflicts(self, item: int, rows: Ints | slice, current: int) -> Ints:
        """How many others the item would conflict with on each of `rows`."""
        domains = self.domain[rows]
        own = self.present[self.side[item]]
        if not self.together:
            counts: Ints = self.present[:, domains].sum(axis=0) - own[domains]
        elif current == LEFT_OUT:
            counts = own.sum() - own[domains]
        else:
            counts = own.sum() - 1 - own[domains] + (domains == self.domain[current])
        return counts


def capacity_penalties(problem: Problem) -> list[CapacityPenalty]:
    penalties = [
        CapacityPenalty(np.arange(problem.rows), problem.demands.T.astype(float), problem.capacity.T.astype(float))
    ]
    by_scope: dict[int, list[DomainLimit]] = {}
    for constraint in problem.constraints:
        if isinstance(constraint, DomainLimit):
            by_scope.setdefault(id(constraint.domain), []).append(constraint)
    for limits in by_scope.values():
        demands = np.zeros((len(limits), problem.items))
        for demand, limit in zip(demands, limits, strict=True):
            demand[list(limit.by_item)] = [slots for slots, _ in limit.by_item.values()]
        # The strictest item's cap is safe for all of them. Only the exact model applies each item's own.
        slots = [limit.free_slots(min(most for _, most in limit.by_item.values())) for limit in limits]
        penalties.append(CapacityPenalty(limits[0].domain, demands, np.array(slots, float)))
    return penalties
