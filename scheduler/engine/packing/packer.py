"""Keeps the prices of one topic's room in step with its requests and its hosts."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.appraisal import Appraisal
from scheduler.engine.packing.frame import Floats, Frame, total_column
from scheduler.engine.packing.mix import Mix, Shape
from scheduler.engine.packing.reference_flavors import ReferenceFlavors
from scheduler.engine.packing.shadow_prices import (
    MAX_REFERENCE_FLAVORS,
    ShadowPrices,
    choose_reference_flavors,
    compute_prices,
)
from scheduler.engine.packing.states import States
from scheduler.engine.rules.availability import IsEnabled, IsUp, OnTopic

REAL_MOVE = 0.15  # New prices cost a pass over the fleet for every shape, so ones closer than this are not adopted.
MAX_SCARCE = 16
MAX_REMEMBERED_CELLS = 2_000_000


class Packer:
    def __init__(self, fleet: Fleet, topic: str, mix: Mix) -> None:
        self.fleet = fleet
        self.topic = topic
        self.mix = mix
        self.revision = 0  # Rises when scores given earlier no longer hold.
        self.scarce: list[str] = []  # Resources that only some hosts have.
        self._shadow_prices: ShadowPrices | None = None
        self._appraisals: dict[Shape, Appraisal] = {}  # Oldest first.
        self._generation = 0
        self._due_count = self._due_version = self._shapes_known = 0

    def keep_up(self) -> None:
        """Look at the prices again if enough has happened."""
        mix, fleet = self.mix, self.fleet
        novel = self._shapes_known < len(mix) <= MAX_REFERENCE_FLAVORS
        if novel or mix.count >= self._due_count or fleet.version >= self._due_version:
            interval = 1 + min(mix.count // 4, 16 + fleet.size // 4)
            self._due_count, self._due_version = mix.count + interval, fleet.version + 4 * interval
            self._shapes_known = len(mix)
            self.scarce = scarce_resources(fleet, self.topic)
            self._reprice(mix.shares())

    def scores(self, shape: Shape, hosts: Hosts) -> Floats | None:
        """None until a request that some host could hold has been seen."""
        if self._shadow_prices is None:
            return None
        numbers = self._shadow_prices.states.by_row()[hosts.rows]
        return self._appraisal(shape, self._shadow_prices).scores(numbers)

    def nodes(self, shape: Shape, row: int) -> list[bool]:
        """Whether to take each NUMA node; it may say nothing of some."""
        if self._shadow_prices is None:
            return []
        number = self._shadow_prices.states.by_row().item(row)
        return self._appraisal(shape, self._shadow_prices).nodes(number)

    def _appraisal(self, shape: Shape, shadow_prices: ShadowPrices) -> Appraisal:
        states = shadow_prices.states
        if self._generation != states.generation:
            self._generation, self._appraisals = states.generation, {}
        found = self._appraisals.get(shape)
        if found is None:
            while self._appraisals and len(self._appraisals) * max(states.limit, 4096) > MAX_REMEMBERED_CELLS:
                del self._appraisals[next(iter(self._appraisals))]
            found = self._appraisals[shape] = Appraisal(shape, shadow_prices)
        return found

    def _reprice(self, shares: Mapping[Shape, float]) -> None:
        usable = serving(self.fleet, self.topic)
        axes = {axis for shape in shares for axis, _ in shape.amounts}
        largest, average = {}, {}
        for axis in axes:
            sizes = total_column(self.fleet, axis)[usable].astype(float)
            largest[axis], average[axis] = sizes.max(initial=0), sizes.sum() / max(len(sizes), 1)
        # One absurd request must not pass for a vast demand.
        shares = {
            shape: share
            for shape, share in shares.items()
            if shape.amounts and all(amount <= largest[axis] for axis, amount in shape.amounts)
        }
        if not shares:
            return
        shapes = choose_reference_flavors(shares, average, self._shadow_prices.stakes if self._shadow_prices else ())
        states = self._states_for(shapes)
        shadow_prices = compute_prices(ReferenceFlavors(shapes, states.frame), states, shares, usable, average)
        if self._shadow_prices is None or self._shadow_prices.distance(shadow_prices) > REAL_MOVE:
            self._shadow_prices, self._appraisals = shadow_prices, {}
            self.revision += 1

    def _states_for(self, shapes: list[Shape]) -> States:
        frame = Frame.around(shapes, self.fleet.numa_width)
        if self._shadow_prices and self._shadow_prices.states.frame.covers(frame):
            return self._shadow_prices.states
        return States(self.fleet, frame)


def serving(fleet: Fleet, topic: str) -> Mask:
    """The rows whose room counts."""
    hosts = Hosts(fleet)
    return OnTopic(topic).admits(hosts) & IsEnabled().admits(hosts) & IsUp().admits(hosts)


def scarce_resources(fleet: Fleet, topic: str) -> list[str]:
    """The resources that some of the topic's hosts have and others lack, rarest first."""
    rows = serving(fleet, topic)
    # Hosts of one model share one `total`, so one of each model tells all.
    models = fleet.column("model", lambda host_state: id(host_state.total))[rows]
    _, first, counts = np.unique(models, return_index=True, return_counts=True)
    holders: Counter[str] = Counter()
    for row, count in zip(np.flatnonzero(rows)[first].tolist(), counts.tolist(), strict=True):
        for name, total in fleet[row].total.items():
            if total and isinstance(name, str):
                holders[name] += count
    scarce = sorted((count, name) for name, count in holders.items() if count < len(models))
    return [name for _, name in scarce[:MAX_SCARCE]]
