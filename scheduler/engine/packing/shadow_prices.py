"""What a copy of each common shape is worth, given what is being asked for and what is left.

A shape's pressure is the number of its copies that an average request uses up, over the number that still fit in the
fleet: the inverse of the time until it runs out. A placement should add as little as it can to the sum of the
pressures, each raised to a power. The slope of that sum is the price of a copy.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
from msgspec import Struct

from scheduler.engine.fleet import Ints, Mask
from scheduler.engine.packing.features import Floats
from scheduler.engine.packing.host_classes import HostClasses
from scheduler.engine.packing.mix import Dimension, Shape
from scheduler.engine.packing.reference_flavors import ReferenceFlavors
from scheduler.model import NUMA_RESOURCES

MAX_REFERENCE_FLAVORS = 24
MAX_WITH_SHARES = 96  # Shares come in many sizes, and what is left of a device is of use only to the small ones.
MAX_FEATURES = 32  # Resources, kinds of device and constraints, over all reference flavors.
INCUMBENT_BONUS = 2  # Keeps random variation from replacing a reference flavor.
PRESSURE_EXPONENT = 3  # At 1 every shape counts alike; without bound, only the first to run out counts.
LINEAR_SHARE = 0.02  # This much of each price uses exponent 1, so that one scarce shape cannot hide all the others.
SLACK_PRICE = 0.02  # Of an average host's worth of free room: between equal losses, the tighter fit wins.
CLASSES_PER_CHUNK = 512  # Bounds the size of working arrays.


class ShadowPrices(Struct):
    flavors: ReferenceFlavors
    host_classes: HostClasses
    prices: Floats  # Of a copy of each flavor, scaled so that the average request costs 1.
    cost_shares: dict[Shape, float]  # Each flavor's part of that 1.
    average_request: list[float]  # The average request's amount of each dimension.
    slack_prices: Floats  # Of a unit of each dimension left free on the host,
    node_slack_prices: Floats  # and of a vCPU and a megabyte on a NUMA node.
    _by_static_id: Floats | None = None
    _priced_at: tuple[int, int] = (0, 0)

    def prices_in(self, class_ids: Ints) -> Floats:
        """By size and class of host, the price of a copy: the sum over the size's shapes that the host may take."""
        host_classes = self.host_classes
        if self._by_static_id is None or self._priced_at != (host_classes.generation, len(host_classes.static_ids)):
            self._priced_at = (host_classes.generation, len(host_classes.static_ids))
            allowed = self.flavors.allowed(np.array(list(host_classes.static_ids), float).T)
            self._by_static_id = self.flavors.by_size(allowed * self.prices[:, None])
        return self._by_static_id.take(host_classes.static_id_of[class_ids], axis=1)

    def distance(self, other: "ShadowPrices") -> float:
        """0 for the same prices; about 1 for unrelated ones."""
        if self.host_classes is not other.host_classes:
            return 1.0
        shapes = {**self.cost_shares, **other.cost_shares}
        return sum(abs(self.cost_shares.get(shape, 0) - other.cost_shares.get(shape, 0)) for shape in shapes)


def most_reference_flavors(shapes: Iterable[Shape]) -> int:
    has_shares = any(dim[:1] == ("share",) for shape in shapes for dim, _ in shape.amounts)
    return MAX_WITH_SHARES if has_shares else MAX_REFERENCE_FLAVORS


def choose_reference_flavors(
    shares: Mapping[Shape, float], sizes: Mapping[Dimension, float], incumbents: Collection[Shape]
) -> list[Shape]:
    """The shapes that use the largest shares of the fleet, in a fixed order. `sizes` describes the average host."""

    def demand_share(shape: Shape) -> float:
        size = max(amount / sizes[dim] for dim, amount in shape.amounts)
        return shares[shape] * size * (INCUMBENT_BONUS if shape in incumbents else 1)

    chosen: list[Shape] = []
    features: set[object] = set()
    most = most_reference_flavors(shares)
    for shape in sorted(shares, key=demand_share, reverse=True):
        wider = features.union(dict(shape.amounts), shape.constraints)
        if not chosen or len(wider) <= MAX_FEATURES:
            chosen.append(shape)
            features = wider
            if len(chosen) == most:
                break
    return sorted(chosen, key=repr)


def compute_prices(
    flavors: ReferenceFlavors,
    host_classes: HostClasses,
    shares: Mapping[Shape, float],
    schedulable: Mask,
    sizes: Mapping[Dimension, float],
) -> ShadowPrices:
    schema = host_classes.schema
    # In one dimension the tightest fit wastes next to nothing, and counting copies only adds noise.
    one_dimension = len(schema.dimensions) == 1 and not schema.nodes and not schema.constraints

    def slack_price(dim: Dimension) -> float:
        return (1 if one_dimension else SLACK_PRICE) / sizes[dim] if sizes.get(dim) else 0

    footprints, weights = schema.footprints(shares), np.array(list(shares.values()))
    demand = (flavors.copies(footprints) * weights).sum(axis=1)
    supply = _supply(flavors, host_classes, schedulable)
    cost_shares = np.where(supply > 0, demand / (supply + 1), 0)  # Nothing can be done for a shape that has run out.
    if one_dimension:
        cost_shares[:] = 0
    elif cost_shares.any():
        urgent = (cost_shares / cost_shares.max()) ** PRESSURE_EXPONENT
        cost_shares = (1 - LINEAR_SHARE) * urgent / urgent.sum() + LINEAR_SHARE * cost_shares / cost_shares.sum()
    return ShadowPrices(
        flavors,
        host_classes,
        cost_shares / np.where(demand > 0, demand, 1),
        dict(zip(flavors.shapes, cost_shares.tolist(), strict=True)),
        np.maximum((footprints.free * weights).sum(axis=1), 1).tolist(),
        np.array([[slack_price(dim)] for dim in schema.dimensions]),
        np.array([[[slack_price(name)]] for name in NUMA_RESOURCES]),
    )


def _supply(flavors: ReferenceFlavors, host_classes: HostClasses, schedulable: Mask) -> Floats:
    supply = np.zeros(len(flavors.shapes))
    hosts = np.bincount(host_classes.by_row()[schedulable])
    class_ids = np.flatnonzero(hosts)
    for start in range(0, len(class_ids), CLASSES_PER_CHUNK):
        some = class_ids[start : start + CLASSES_PER_CHUNK]
        supply += (flavors.copies(host_classes.features(some)) * hosts[some]).sum(axis=1)
    return supply
