"""Keeps the shadow prices of one topic and pool current, and scores hosts by them."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from scheduler.engine.fleet import Fleet, Ints, Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.features import FeatureSchema, Floats, total_column
from scheduler.engine.packing.host_classes import HostClasses
from scheduler.engine.packing.mix import RequestMix, Shape
from scheduler.engine.packing.occupancy import Occupancy
from scheduler.engine.packing.reference_flavors import ReferenceFlavors
from scheduler.engine.packing.scorer import ShapeScorer
from scheduler.engine.packing.shadow_prices import (
    ShadowPrices,
    choose_reference_flavors,
    compute_prices,
    most_reference_flavors,
)
from scheduler.engine.rules.availability import IsEnabled, IsUp
from scheduler.engine.rules.pools import OnTopic

MIN_PRICE_CHANGE = 0.15  # New prices cost a pass over the fleet for every shape, so smaller changes are ignored.
MAX_SCARCE = 16
MAX_CACHED_SCORES = 2_000_000

TopicAndPool: TypeAlias = tuple[str, str]


class Packer:
    def __init__(self, fleet: Fleet, part: TopicAndPool, mix: RequestMix) -> None:
        self.fleet = fleet
        self.part = part
        self.mix = mix
        self.occupancy = Occupancy(fleet)
        self.revision = 0  # Rises when scores given earlier no longer hold.
        self.scarce: list[str] = []  # Resources that only some hosts have.
        self._shadow_prices: ShadowPrices | None = None
        self._scorers: dict[Shape, ShapeScorer] = {}  # Oldest first.
        self._generation = 0
        self._due_count = self._due_version = self._shapes_known = 0
        self._most_flavors = most_reference_flavors(())

    def refresh_prices(self) -> None:
        """Recompute the prices if enough requests or fleet changes have come since the last time."""
        mix, fleet = self.mix, self.fleet
        novel = self._shapes_known < len(mix) <= self._most_flavors
        if novel or mix.count >= self._due_count or fleet.version >= self._due_version:
            interval = 1 + min(mix.count // 4, 16 + fleet.size // 4)
            self._due_count, self._due_version = mix.count + interval, fleet.version + 4 * interval
            shares = mix.shares()
            self._shapes_known, self._most_flavors = len(mix), most_reference_flavors(shares)
            self.scarce = scarce_resources(fleet, self.part)
            self._reprice(shares)

    def scores(self, shape: Shape, hosts: Hosts) -> Floats | None:
        """A score for each host, or None while there are no prices, or none for the shape's kinds of device."""
        if self._shadow_prices is None:
            return None
        known = self._shadow_prices.host_classes.schema.dimensions
        if any(dim not in known for dim, _ in shape.amounts if isinstance(dim, tuple)):
            return None
        class_ids = self._shadow_prices.host_classes.by_row()[hosts.rows]
        return self._scorer(shape, self._shadow_prices).scores(class_ids)

    def nodes(self, shape: Shape, row: int) -> list[bool]:
        """Whether to take each NUMA node. The list may be shorter than the host has nodes."""
        if self._shadow_prices is None:
            return []
        class_id = self._shadow_prices.host_classes.by_row().item(row)
        return self._scorer(shape, self._shadow_prices).nodes(class_id)

    def _scorer(self, shape: Shape, shadow_prices: ShadowPrices) -> ShapeScorer:
        host_classes = shadow_prices.host_classes
        if self._generation != host_classes.generation:
            self._generation, self._scorers = host_classes.generation, {}
        found = self._scorers.get(shape)
        if found is None:
            while self._scorers and len(self._scorers) * max(host_classes.limit, 4096) > MAX_CACHED_SCORES:
                del self._scorers[next(iter(self._scorers))]
            found = self._scorers[shape] = ShapeScorer(shape, shadow_prices)
        return found

    def _reprice(self, shares: Mapping[Shape, float]) -> None:
        usable = schedulable(self.fleet, self.part)
        dimensions = {dim for shape in shares for dim, _ in shape.amounts}
        largest, average = {}, {}
        for dim in dimensions:
            sizes = total_column(self.fleet, dim)[usable].astype(float)
            largest[dim], average[dim] = sizes.max(initial=0), sizes.sum() / max(len(sizes), 1)
        # One absurd request must not pass for a vast demand.
        shares = {
            shape: share
            for shape, share in shares.items()
            if shape.amounts and all(amount <= largest[dim] for dim, amount in shape.amounts)
        }
        if not shares:
            return
        shapes = choose_reference_flavors(
            shares, average, self._shadow_prices.cost_shares if self._shadow_prices else ()
        )
        host_classes = self._host_classes_for(shapes)
        shadow_prices = compute_prices(
            ReferenceFlavors(shapes, host_classes.schema), host_classes, shares, usable, average
        )
        if self._shadow_prices is None or self._shadow_prices.distance(shadow_prices) > MIN_PRICE_CHANGE:
            self._shadow_prices, self._scorers = shadow_prices, {}
            self.revision += 1

    def _host_classes_for(self, shapes: list[Shape]) -> HostClasses:
        schema = FeatureSchema.for_shapes(shapes, self.fleet.numa_width)
        if self._shadow_prices and self._shadow_prices.host_classes.schema.covers(schema):
            return self._shadow_prices.host_classes
        return HostClasses(self.fleet, schema)


def schedulable(fleet: Fleet, part: TopicAndPool) -> Mask:
    """Which hosts are on the topic and in the pool, enabled and up."""
    hosts = Hosts(fleet)
    topic, pool = part
    return OnTopic(topic).admits(hosts) & hosts.in_pool(pool) & IsEnabled().admits(hosts) & IsUp().admits(hosts)


def models(fleet: Fleet) -> Ints:
    """Equal for hosts of the same sizes, as those share one `total`."""
    return fleet.column("model", lambda host_state: id(host_state.total))


def scarce_resources(fleet: Fleet, part: TopicAndPool) -> list[str]:
    """The resources that some of these hosts have and others lack, rarest first."""
    rows = schedulable(fleet, part)
    # One host of each model is enough to read.
    _, first, counts = np.unique(models(fleet)[rows], return_index=True, return_counts=True)
    holders: Counter[str] = Counter()
    for row, count in zip(np.flatnonzero(rows)[first].tolist(), counts.tolist(), strict=True):
        for name, total in fleet[row].total.items():
            if total and isinstance(name, str):
                holders[name] += count
    host_count = np.count_nonzero(rows)
    scarce = sorted((count, name) for name, count in holders.items() if count < host_count)
    return [name for _, name in scarce[:MAX_SCARCE]]
