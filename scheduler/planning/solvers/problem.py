"""A vector bin-packing problem as arrays: items to assign to rows, within capacities and group constraints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]

LEFT_OUT = -1


@dataclass(frozen=True, eq=False)
class GroupConstraint:
    """A constraint on the topology domains (hosts, racks, zones) that a group of items is assigned to."""

    name: str
    domain: Ints  # Of each row, from 0.
    by_item: dict[int, Any]  # The items in the group, each with a value whose meaning the subclass gives.


class SameDomain(GroupConstraint):
    """Affinity: the items share one domain. Their values are unused."""


class SeparateDomains(GroupConstraint):
    """Anti-affinity: items whose values differ never share a domain."""


@dataclass(frozen=True, eq=False)
class DomainLimit(GroupConstraint):
    """A cap on each domain. An item's value is the slots that it uses, and the most it allows to be used there."""

    used: Ints  # Slots already used, in each domain.
    max_slots: Ints  # The cap that the items already in each domain set.

    def free_slots(self, item_limit: int) -> Ints:
        """The slots left in each domain for an item whose own cap is `item_limit`."""
        left: Ints = np.maximum(np.minimum(self.max_slots, item_limit) - self.used, 0)
        return left


@dataclass(frozen=True, eq=False)
class Problem:
    demands: Ints  # Items by dimensions.
    capacity: Ints  # Rows by dimensions, never negative.
    masks: Mask  # Shapes by rows: where an item of that shape may go.
    shape: Ints  # Of each item.
    constraints: Sequence[GroupConstraint] = ()

    @property
    def items(self) -> int:
        return len(self.demands)

    @property
    def rows(self) -> int:
        return len(self.capacity)

    def allowed(self, item: int) -> Mask:
        mask: Mask = self.masks[self.shape[item]]
        return mask

    def subproblem(self, items: Sequence[int]) -> "Problem":
        """The problem restricted to these items, which are renumbered from 0."""
        constraints = [
            replace(
                constraint,
                by_item={new: constraint.by_item[old] for new, old in enumerate(items) if old in constraint.by_item},
            )
            for constraint in self.constraints
        ]
        chosen = list(items)
        kept = [constraint for constraint in constraints if constraint.by_item]
        return Problem(self.demands[chosen], self.capacity, self.masks, self.shape[chosen], kept)

    def equivalence_classes(self, distinct: frozenset[int] = frozenset()) -> list[list[int]]:
        """The items, grouped so that those in a class are interchangeable. Each in `distinct` is its own class."""
        memberships: list[list[Any]] = [[] for _ in range(self.items)]
        for index, constraint in enumerate(self.constraints):
            for item, terms in constraint.by_item.items():
                memberships[item].append((index, terms))
        classes: dict[Any, list[int]] = {}
        for item, (shape, demand) in enumerate(zip(self.shape.tolist(), self.demands, strict=True)):
            key = item if item in distinct else (shape, demand.tobytes(), *memberships[item])
            classes.setdefault(key, []).append(item)
        return list(classes.values())

    def sizes(self) -> Floats:
        """Each item's share of the total capacity, summed over the dimensions, so that scarce ones weigh most."""
        shares: Floats = (self.demands / np.maximum(self.capacity.sum(axis=0, dtype=float), 1)).sum(axis=1)
        return shares


def copies_that_fit(capacity: Ints, demand: Ints, most: int) -> Ints:
    """For each row, how many items of one demand it has room for, up to `most`."""
    wanted = np.flatnonzero(demand)
    copies: Ints = (capacity[:, wanted] // demand[wanted]).min(axis=1, initial=most)
    return copies
