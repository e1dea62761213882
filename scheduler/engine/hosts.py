"""What a rule or preference sees."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from scheduler.engine.fleet import Fleet, Ints, Mask
from scheduler.engine.host_state import HostState
from scheduler.model import Key

ALL = slice(None)


class Hosts:
    """Some rows of a fleet, or all of them. Its arrays have one value a row."""

    __slots__ = ("fleet", "rows")

    def __init__(self, fleet: Fleet, rows: Ints | slice = ALL) -> None:
        self.fleet = fleet
        self.rows = rows

    def __len__(self) -> int:
        return len(self.fleet.up[self.rows])

    @property
    def is_whole_fleet(self) -> bool:
        return self.rows is ALL

    def name(self, position: int) -> str:
        """The name of the host whose values are at this position of the arrays."""
        return self.fleet[int(position if isinstance(self.rows, slice) else self.rows[position])].name

    def constant(self, value: bool) -> Mask:
        return np.full(len(self), value)

    def free(self, key: Key) -> Ints:
        return self.fleet.free(key)[self.rows]

    def capacity(self, key: Key) -> Ints:
        return self.fleet.capacity(key)[self.rows]

    def used(self, key: Key) -> Ints:
        return self.capacity(key) - self.free(key)

    def free_devices(self, kind: str) -> Ints:
        """Whole ones, over all pools. An overbooked pool takes nothing from the others."""
        pools = (np.maximum(self.free(pool), 0) for pool in self.fleet.device_pools(kind))
        return sum(pools, np.zeros(len(self), np.int64))

    def installed_devices(self, kind: str) -> Ints:
        return sum(map(self.capacity, self.fleet.device_pools(kind)), np.zeros(len(self), np.int64))

    def room(self, resource: str) -> Ints:
        return self.fleet.room(resource)[self.rows]

    def column(
        self, key: Hashable, function: Callable[[HostState], Any], dtype: DTypeLike = np.int64, empty: Any = 0
    ) -> NDArray[Any]:
        """`function` of each host's definition (not its usage), worked out once and kept under `key`."""
        return self.fleet.column(key, function, dtype, empty)[self.rows]

    def matches(self, label: str, values: Collection[str | None]) -> Mask:
        """Whether the label, or the host's own name, rack, cell or zone, is one of `values`."""
        if label not in self.fleet.label_names:
            return self.constant(None in values)
        if None not in values and not self.fleet.has_label_column(label):
            mask, rows_by_value = np.zeros(self.fleet.size, bool), self.fleet.rows_by_value(label)
            for value in values:
                if value is not None and value in rows_by_value:
                    mask[rows_by_value[value]] = True
            return mask[self.rows]
        codes = self.fleet.label_codes(label)
        wanted = [codes[value] for value in values if value in codes]
        return _look_up(self.fleet.label(label)[self.rows], len(codes), wanted, True, bool)

    def in_pool(self, pool: str) -> Mask:
        if pool not in self.fleet.pool_names:
            return self.constant(False)
        return self.column(("in pool", pool), lambda host_state: host_state.host.pool == pool, bool)

    def domain(self, scope: str) -> Ints:
        return self.fleet.domain(scope)[self.rows]

    def in_domains(self, scope: str, domains: list[int]) -> Mask:
        return _look_up(self.domain(scope), self.fleet.domain_count(scope), domains, True, bool)

    def by_domain(self, scope: str, values: dict[int, int]) -> Ints:
        """The value of each host's domain, or 0."""
        count = self.fleet.domain_count(scope)
        return _look_up(self.domain(scope), count, list(values), list(values.values()), np.int64)

    def narrow(self, mask: Mask, test: Callable[[HostState], bool], alike: Sequence[NDArray[Any]] = ()) -> Mask:
        """`mask`, less the hosts that fail `test`: for what cannot be said in columns.

        Of hosts that are equal in every column of `alike`, only one is tested.
        """
        narrowed = mask.copy()
        rows = (mask.nonzero()[0] if isinstance(self.rows, slice) else self.rows[mask]).tolist()
        if rows:
            kinds = list(zip(*(column[mask].tolist() for column in alike), strict=True)) if alike else rows
            verdicts = {kind: test(self.fleet[row]) for kind, row in dict(zip(kinds, rows, strict=True)).items()}
            narrowed[mask] = [verdicts[kind] for kind in kinds]
        return narrowed


def _look_up(codes: Ints, count: int, keys: list[int], values: Any, dtype: DTypeLike) -> NDArray[Any]:
    if len(keys) == 1 and values is True:
        return np.equal(codes, keys[0])
    table = np.zeros(count + 1, dtype)  # The spare last cell answers for an empty row's -1.
    table[keys] = values
    return table.take(codes)
