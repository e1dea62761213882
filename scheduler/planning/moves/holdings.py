"""What each allocation of a plan holds, as columns."""

from collections.abc import Hashable, Iterable

import numpy as np

from scheduler.engine.fleet import Ints
from scheduler.model import Amounts, Claim, Key


class Holdings:
    """Amounts are kept once for each distinct size, as there are far fewer sizes than allocations."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        self._size_numbers: dict[Hashable, int] = {}
        self._amounts: list[Amounts] = []  # By size.
        self._columns: dict[Key, Ints] = {}  # The same, by key and then by size.
        self._sizes: Ints = np.array([self._size_of(claim) for claim in claims], np.int64)  # By allocation.

    def of(self, key: Key, numbers: Ints | slice = slice(None)) -> Ints:
        """How much of `key` each of these allocations holds."""
        sizes = self._sizes[numbers]
        if len(self._columns.get(key, ())) < len(self._amounts):
            self._columns[key] = np.array([amounts.get(key, 0) for amounts in self._amounts], np.int64)
        return self._columns[key][sizes] if self._amounts else sizes

    def set(self, number: int, claim: Claim) -> None:
        self._sizes[number] = self._size_of(claim)

    def _size_of(self, claim: Claim) -> int:
        key = (*claim.resources.items(), claim.numa_nodes, claim.pci)
        size = self._size_numbers.setdefault(key, len(self._amounts))
        if size == len(self._amounts):
            self._amounts.append(claim.amounts())
        return size
