"""What a copy of each common shape is worth, given what is being asked for and what is left.

A shape's pressure is the number of its copies that an average request uses up, over the number that still fit in the
fleet: the inverse of the time until it runs out. A placement should add as little as it can to the sum of the
pressures, each raised to a power. The slope of that sum is the price of a copy.
"""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.packing.mix import Axis, Shape
from scheduler.engine.packing.states import Floats, States, device_column
from scheduler.engine.packing.yardsticks import Yardsticks

MOST_YARDSTICKS = 24
MOST_MEASURES = 32  # Resources, kinds of device and confines, over all yardsticks.
URGENCY = 4  # The power. At 1 every shape counts alike; without bound, only the first to run out counts.
EVEN_PART = 0.02  # Of the prices, set at power 1, so that one shape that is nearly out cannot hide all the others.
STATES_AT_ONCE = 1024  # Bounds the size of working arrays.


class Outlook(Struct, frozen=True):
    yardsticks: Yardsticks
    prices: Floats  # Of a copy of each yardstick, such that the average request costs at least 1.
    stakes: Floats  # Each yardstick's part of that 1.

    def distance(self, other: "Outlook") -> float:
        """From 0 for the same prices to 1 for unrelated ones."""
        if self.yardsticks is not other.yardsticks:
            return 1.0
        return float((self.stakes * abs(other.prices - self.prices) / np.maximum(self.prices, 1e-300)).sum())


def host_sizes(fleet: Fleet, serving: Mask, axis: Axis) -> Floats:
    column = fleet.total(axis) if isinstance(axis, str) else device_column(fleet, axis[1])
    return column[serving].astype(float)


def choose_yardsticks(shares: Mapping[Shape, float], sizes: Mapping[Axis, float]) -> list[Shape]:
    """The shapes that ask for most of the fleet, whose `sizes` are given, in an order that does not depend on that."""

    def bulk(shape: Shape) -> float:
        return shares[shape] * max(amount / sizes[axis] for axis, amount in shape.amounts)

    chosen: list[Shape] = []
    measures: set[object] = set()
    for shape in sorted(shares, key=bulk, reverse=True):
        wider = measures.union(dict(shape.amounts), shape.confines)
        if not chosen or len(wider) <= MOST_MEASURES:
            chosen.append(shape)
            measures = wider
            if len(chosen) == MOST_YARDSTICKS:
                break
    return sorted(chosen, key=repr)


def look_ahead(yardsticks: Yardsticks, shares: Mapping[Shape, float], states: States, serving: Mask) -> Outlook:
    used_by_each = yardsticks.copies(states.frame.footprints(shares))
    demand = (used_by_each * np.array(list(shares.values()))).sum(axis=1)
    supply = np.zeros(len(demand))
    hosts = np.bincount(states.by_row()[serving])
    numbers = np.flatnonzero(hosts)
    for start in range(0, len(numbers), STATES_AT_ONCE):
        some = numbers[start : start + STATES_AT_ONCE]
        supply += (yardsticks.copies(states.room(some)) * hosts[some]).sum(axis=1)
    # Nothing can be done for a shape that has run out already.
    pressure = np.where(supply > 0, demand / (supply + 1), 0)
    if not pressure.any():
        return Outlook(yardsticks, pressure, pressure)
    urgent = (pressure / pressure.max()) ** URGENCY
    stakes = (1 - EVEN_PART) * urgent / urgent.sum() + EVEN_PART * pressure / pressure.sum()
    return Outlook(yardsticks, stakes / np.where(demand > 0, demand, 1), stakes)
