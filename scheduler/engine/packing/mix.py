"""The shapes of recent requests, and how often each occurs."""

import copy
from collections import Counter
from typing import TypeAlias

from msgspec import Struct

from scheduler.engine.criteria import Rule
from scheduler.engine.rules.availability import InZone
from scheduler.engine.rules.labels import Forbids, Requires
from scheduler.model import GroupSpec, Request, RequestSpec

HALF_LIFE = 2000  # Requests. Long enough to outlast a burst of one shape.
MAX_SHAPES = 256
MAX_RACK_GROUPS = 128
MAX_CONSTRAINTS = 8
MAX_LABEL_VALUES = 64  # A longer list is no class of hosts, and would be costly to remember.
AFFINITY_POLICIES = ("affinity", "soft-affinity")

Dimension: TypeAlias = str | tuple[str, str]  # A resource, ("pci", kind), or ("share", kind) in thousandths.


class Shape(Struct, frozen=True, cache_hash=True):
    """The part of a request that says how much room it takes, and on which hosts."""

    amounts: tuple[tuple[Dimension, int], ...]
    numa_nodes: int
    numa_share: tuple[int, int]
    constraints: tuple[Rule, ...] = ()


def size_of(spec: RequestSpec) -> Shape:
    """The shape without its constraints, which do not affect its cost on a host that it may use."""
    amounts: list[tuple[Dimension, int]] = [(name, amount) for name, amount in spec.resources.items() if amount]
    if spec.pci:
        devices: Counter[Dimension] = Counter()
        for wanted in spec.pci:
            if wanted.share:  # Several of one kind count as the largest.
                devices["share", wanted.kind] = max(devices["share", wanted.kind], wanted.share)
            else:
                devices["pci", wanted.kind] += wanted.count
        amounts += sorted(devices.items())
    return Shape(tuple(amounts), spec.numa_nodes, spec.numa_share() if spec.numa_nodes else (0, 0))


def shape_of(spec: RequestSpec) -> Shape:
    size = size_of(spec)
    if not (spec.zone or spec.require or spec.forbid):
        return size
    constraints: list[Rule] = [InZone(spec.zone)] if spec.zone else []
    for rule, labels in ((Requires, spec.require), (Forbids, spec.forbid)):
        for label, values in labels.items():
            if len(values) <= MAX_LABEL_VALUES:
                constraints.append(rule(label, values))
    return Shape(size.amounts, size.numa_nodes, size.numa_share, tuple(constraints[:MAX_CONSTRAINTS]))


def wants_one_rack(terms: GroupSpec) -> bool:
    return terms.scope == "rack" and terms.policy in AFFINITY_POLICIES


class RequestMix:
    """How often each shape is asked for. Old requests fade, and the rarest shapes are forgotten."""

    def __init__(self) -> None:
        self.count = 0
        # The groups that lately wanted one rack, by project and name, each with `count` at the time. Oldest first.
        self.rack_groups: dict[tuple[str, str], int] = {}
        self._weights: dict[Shape, float] = {}
        self._next_weight = 1.0  # Making each request heavier than the last fades all the others at no cost.

    def __len__(self) -> int:
        return len(self._weights)

    def copy(self) -> "RequestMix":
        clone = copy.copy(self)
        clone._weights, clone.rack_groups = dict(self._weights), dict(self.rack_groups)
        return clone

    def add(self, request: Request) -> None:
        shape = shape_of(request.spec)
        self.count += 1
        for terms in request.spec.groups:
            if wants_one_rack(terms):
                self.rack_groups.pop((request.project, terms.name), None)
                self.rack_groups[request.project, terms.name] = self.count
                if len(self.rack_groups) > MAX_RACK_GROUPS:
                    del self.rack_groups[next(iter(self.rack_groups))]
        self._weights[shape] = self._weights.get(shape, 0.0) + self._next_weight
        self._next_weight *= 2 ** (1 / HALF_LIFE)
        if len(self._weights) > MAX_SHAPES or self._next_weight > 2:
            self._forget()

    def shares(self) -> dict[Shape, float]:
        total = sum(self._weights.values())
        return {shape: weight / total for shape, weight in self._weights.items()}

    def _forget(self) -> None:
        kept = sorted(self._weights.items(), key=lambda item: -item[1])[: MAX_SHAPES * 3 // 4]
        faded = self._next_weight / 16
        self._weights = {shape: weight / self._next_weight for shape, weight in kept if weight > faded}
        self._next_weight = 1.0
        self.rack_groups = {key: at for key, at in self.rack_groups.items() if self.count - at < 4 * HALF_LIFE}
