"""How loaded each host is: the share used of its fullest resource, by allocation or by measurement."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from scheduler.engine.fleet import Scores
from scheduler.engine.host_state import HostState
from scheduler.planning.moves.plan import Plan

# The measured use of each resource, by allocation.
Measurements: TypeAlias = Mapping[int, Mapping[str, float]]
Demand: TypeAlias = tuple[tuple[float, ...], tuple[float, ...]]  # For each resource: what is measured, and the rest.


class Gauge:
    """Measured use is a share of what a host really has. What is not measured counts as its share of the capacity.

    Its arrays have a row for each resource, and a column for each host.
    """

    def __init__(self, plan: Plan, topic: str, measurements: Measurements | None = None) -> None:
        """With `measurements`, only the resources that some allocation has one for count, if there are any."""
        self._plan = plan
        self._measurements = measurements
        claims = {number: claim.resources for number, claim in enumerate(plan.claims) if claim.topic == topic}
        known = claims if measurements is None else {n: used for n, used in measurements.items() if n in claims}
        names = {name for used in known.values() for name in used} & plan.fleet.resource_names
        self._resources = sorted(names or {name for resources in claims.values() for name in resources})
        shape = len(self._resources), plan.fleet.size
        self._capacity = np.array([plan.fleet.capacity(name) for name in self._resources], float).reshape(shape)
        self._per_allocated = 1 / self._capacity.clip(1)
        self._per_measured = 1 / np.array([self._real(name) for name in self._resources], float).reshape(shape).clip(1)
        self._measured, self._replaced = np.zeros((2, len(self._resources), len(plan.claims)))
        for number, used in () if measurements is None else known.items():
            for position, name in enumerate(self._resources):
                if name in used:
                    self._measured[position, number] = used[name]
                    self._replaced[position, number] = claims[number].get(name, 0)

    def knows(self, number: int) -> bool:
        return self._measurements is None or number in self._measurements

    def read(self) -> Scores:
        """The share used of each resource, as the plan stands."""
        plan, size = self._plan, self._plan.fleet.size
        plan.budget.charge(30 + size / 50 + (len(plan.rows) / 100 if self._measurements else 0))
        shares = np.zeros(self._capacity.shape)
        for position, name in enumerate(self._resources):
            allocated = self._capacity[position] - plan.fleet.free(name)
            if self._measurements:
                allocated -= np.bincount(plan.rows, self._replaced[position], size)
                shares[position] = np.bincount(plan.rows, self._measured[position], size) * self._per_measured[position]
            shares[position] += allocated * self._per_allocated[position]
        return shares

    def demand(self, numbers: Sequence[int]) -> Demand:
        claims = [self._plan.claims[number].resources for number in numbers]
        allocated = [sum([claim.get(name, 0) for claim in claims]) for name in self._resources]
        if not self._measurements:
            return (), tuple(allocated)
        return tuple(self._measured[:, numbers].sum(axis=1)), tuple(allocated - self._replaced[:, numbers].sum(axis=1))

    def shares(self, demand: Demand) -> Scores:
        """What it would take of each host."""
        measured, allocated = demand
        shares: Scores = np.array(allocated)[:, None] * self._per_allocated
        return shares + np.array(measured)[:, None] * self._per_measured if measured else shares

    def _real(self, resource: str) -> Scores:
        def amount(state: HostState) -> int:
            inventory = state.host.resources.get(resource)
            return inventory.total - inventory.reserved if inventory else state.total.get(resource, 0)

        return self._plan.fleet.column(("unreserved", resource), amount)


def loads(shares: Scores) -> Scores:
    fullest: Scores = shares.max(axis=0, initial=0)
    return fullest
