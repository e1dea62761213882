"""Many items onto rows at once, stated in arrays. Nothing here knows of fleets or requests."""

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
class Link:
    """A rule between items, about the domains that their rows lie in."""

    name: str
    domain: Ints  # Of each row, from 0.
    terms: dict[int, Any]  # By item.


class Together(Link):
    """The items share one domain. Their terms are unused."""


class Apart(Link):
    """Items whose terms differ never share a domain."""


@dataclass(frozen=True, eq=False)
class Limit(Link):
    """An item's terms are how many seats it takes, and the most that may be taken in a domain where it is."""

    taken: Ints  # Already, in each domain.
    most: Ints  # That those already there allow.

    def seats(self, own_most: int) -> Ints:
        """What is left in each domain for items that allow `own_most`."""
        left: Ints = np.maximum(np.minimum(self.most, own_most) - self.taken, 0)
        return left


@dataclass(frozen=True, eq=False)
class Problem:
    demands: Ints  # Items by dimensions.
    capacity: Ints  # Rows by dimensions, never negative.
    masks: Mask  # Shapes by rows: where an item of that shape may go.
    shape: Ints  # Of each item.
    links: Sequence[Link] = ()

    @property
    def items(self) -> int:
        return len(self.demands)

    @property
    def rows(self) -> int:
        return len(self.capacity)

    def allowed(self, item: int) -> Mask:
        mask: Mask = self.masks[self.shape[item]]
        return mask

    def only(self, items: Sequence[int]) -> "Problem":
        """The problem of some of the items, numbered anew."""
        links = [
            replace(link, terms={new: link.terms[old] for new, old in enumerate(items) if old in link.terms})
            for link in self.links
        ]
        chosen = list(items)
        kept = [link for link in links if link.terms]
        return Problem(self.demands[chosen], self.capacity, self.masks, self.shape[chosen], kept)

    def twins(self, distinct: frozenset[int] = frozenset()) -> list[list[int]]:
        """The items in classes whose members could change places. Those in `distinct` stand alone."""
        marks: list[list[Any]] = [[] for _ in range(self.items)]
        for index, link in enumerate(self.links):
            for item, terms in link.terms.items():
                marks[item].append((index, terms))
        classes: dict[Any, list[int]] = {}
        for item, (shape, demand) in enumerate(zip(self.shape.tolist(), self.demands, strict=True)):
            key = item if item in distinct else (shape, demand.tobytes(), *marks[item])
            classes.setdefault(key, []).append(item)
        return list(classes.values())

    def sizes(self) -> Floats:
        """Each item's share of all room, summed over the dimensions, so that scarce ones weigh most."""
        shares: Floats = (self.demands / np.maximum(self.capacity.sum(axis=0, dtype=float), 1)).sum(axis=1)
        return shares


def copies_that_fit(capacity: Ints, demand: Ints, most: int) -> Ints:
    """For each row, how many items of one demand it has room for, up to `most`."""
    wanted = np.flatnonzero(demand)
    copies: Ints = (capacity[:, wanted] // demand[wanted]).min(axis=1, initial=most)
    return copies
