"""What a copy of each common shape is worth, given what is being asked for and what is left.

A shape's pressure is the number of its copies that an average request uses up, over the number that still fit in the
fleet: the inverse of the time until it runs out. A placement should add as little as it can to the sum of the
pressures, each raised to a power. The slope of that sum is the price of a copy.
"""

from collections.abc import Collection, Mapping

import numpy as np
from msgspec import Struct

from scheduler.engine.fleet import Ints, Mask
from scheduler.engine.packing.frame import Floats
from scheduler.engine.packing.mix import Axis, Shape
from scheduler.engine.packing.reference_flavors import ReferenceFlavors
from scheduler.engine.packing.states import States
from scheduler.model import NUMA_RESOURCES

MAX_REFERENCE_FLAVORS = 24
MAX_MEASURES = 32  # Resources, kinds of device and confines, over all yardsticks.
SITTING_BONUS = 2  # Keeps yardsticks from changing places by chance.
URGENCY = 3  # The power. At 1 every shape counts alike; without bound, only the first to run out counts.
EVEN_PART = 0.02  # Of the prices, set at power 1, so that one shape that is nearly out cannot hide all the others.
SLACK_PRICE = 0.02  # Of an average host's worth of free room: between equal losses, the tighter fit wins.
STATES_AT_ONCE = 512  # Bounds the size of working arrays.


class ShadowPrices(Struct):
    flavors: ReferenceFlavors
    states: States
    prices: Floats  # Of a copy of each yardstick, such that what the average request must use up costs 1.
    stakes: dict[Shape, float]  # Each yardstick's part of that 1.
    usual: list[float]  # The average request's amount of each axis.
    slack_prices: Floats  # Of a unit of each axis left free on the host,
    node_slack_prices: Floats  # and of a vCPU and a megabyte on a NUMA node.
    _by_kind: Floats | None = None
    _kinds_priced: tuple[int, int] = (0, 0)

    def prices_in(self, numbers: Ints) -> Floats:
        """By size and numbered state, the price of a copy: the sum over the size's shapes that the host may take."""
        states = self.states
        if self._by_kind is None or self._kinds_priced != (states.generation, len(states.kinds)):
            self._kinds_priced = (states.generation, len(states.kinds))
            allowed = self.flavors.allowed(np.array(list(states.kinds), float).T)
            self._by_kind = self.flavors.by_size(allowed * self.prices[:, None])
        return self._by_kind.take(states.kind_of[numbers], axis=1)

    def distance(self, other: "ShadowPrices") -> float:
        """0 for the same prices; about 1 for unrelated ones."""
        if self.states is not other.states:
            return 1.0
        shapes = {**self.stakes, **other.stakes}
        return sum(abs(self.stakes.get(shape, 0) - other.stakes.get(shape, 0)) for shape in shapes)


def choose_reference_flavors(
    shares: Mapping[Shape, float], sizes: Mapping[Axis, float], sitting: Collection[Shape]
) -> list[Shape]:
    """The shapes that ask for the greatest parts of a fleet whose average host has `sizes`, in a fixed order."""

    def bulk(shape: Shape) -> float:
        size = max(amount / sizes[axis] for axis, amount in shape.amounts)
        return shares[shape] * size * (SITTING_BONUS if shape in sitting else 1)

    chosen: list[Shape] = []
    measures: set[object] = set()
    for shape in sorted(shares, key=bulk, reverse=True):
        wider = measures.union(dict(shape.amounts), shape.constraints)
        if not chosen or len(wider) <= MAX_MEASURES:
            chosen.append(shape)
            measures = wider
            if len(chosen) == MAX_REFERENCE_FLAVORS:
                break
    return sorted(chosen, key=repr)


def compute_prices(
    flavors: ReferenceFlavors, states: States, shares: Mapping[Shape, float], serving: Mask, sizes: Mapping[Axis, float]
) -> ShadowPrices:
    frame = states.frame
    # In one dimension the tightest fit wastes next to nothing, and counting copies only adds noise.
    one_dimension = len(frame.axes) == 1 and not frame.nodes and not frame.constraints

    def slack_price(axis: Axis) -> float:
        return (1 if one_dimension else SLACK_PRICE) / sizes[axis] if sizes.get(axis) else 0

    footprints, weights = frame.footprints(shares), np.array(list(shares.values()))
    demand = (flavors.copies(footprints) * weights).sum(axis=1)
    supply = _supply(flavors, states, serving)
    stakes = np.where(supply > 0, demand / (supply + 1), 0)  # Nothing can be done for a shape that has run out.
    if one_dimension:
        stakes[:] = 0
    elif stakes.any():
        urgent = (stakes / stakes.max()) ** URGENCY
        stakes = (1 - EVEN_PART) * urgent / urgent.sum() + EVEN_PART * stakes / stakes.sum()
    return ShadowPrices(
        flavors,
        states,
        stakes / np.where(demand > 0, demand, 1),
        dict(zip(flavors.shapes, stakes.tolist(), strict=True)),
        np.maximum((footprints.free * weights).sum(axis=1), 1).tolist(),
        np.array([[slack_price(axis)] for axis in frame.axes]),
        np.array([[[slack_price(name)]] for name in NUMA_RESOURCES]),
    )


def _supply(flavors: ReferenceFlavors, states: States, serving: Mask) -> Floats:
    supply = np.zeros(len(flavors.shapes))
    hosts = np.bincount(states.by_row()[serving])
    numbers = np.flatnonzero(hosts)
    for start in range(0, len(numbers), STATES_AT_ONCE):
        some = numbers[start : start + STATES_AT_ONCE]
        supply += (flavors.copies(states.room(some)) * hosts[some]).sum(axis=1)
    return supply
