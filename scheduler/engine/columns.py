"""Host states as NumPy columns.

Each row is one `HostState`, from which the columns are derived. A column is built when first asked for and
kept current from then on, so any resource or label name costs memory only while requests use it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from scheduler.engine.host_state import HostState
from scheduler.engine.room_index import RoomIndex
from scheduler.model import SCOPES, Amounts, Key

Mask: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
Scores: TypeAlias = NDArray[Any]

MAX_CELLS = 12_000_000  # About 100 MB of columns; past it they are dropped, and rebuilt as needed.
MAX_LABEL_COLUMNS = 8


class Columns:
    """Callers must not write to a column. A row may be empty."""

    def __init__(self) -> None:
        self.host_states: list[HostState | None] = []
        self.version = 0  # Rises with each change to a row.
        self.host_version = 0  # Rises only when a host's definition or health changes.
        self.static_version = 0  # Rises with `host_version`, and when a mask of `has_room` changes.
        self.device_version = 0  # Rises with `host_version`, and when the use of a device changes.
        # The names that any host has had. Requests choose names freely, and no column is built for another.
        self.label_names = set(SCOPES)
        self.resource_names: set[Key] = set()
        self.pool_names: set[str] = set()
        self._journal: list[int] = []
        self._codes: defaultdict[tuple[str, str], dict[Hashable, int]] = defaultdict(dict)
        self._derived: dict[Hashable, tuple[NDArray[Any], Callable[[HostState], Any], Any]] = {}
        self._free: dict[Key, Ints] = {}
        self._room: dict[Key, RoomIndex] = {}
        self._label_columns: set[str] = set()
        self._label_rows: dict[str, dict[str, Ints]] | None = None

    def __iter__(self) -> Iterator[HostState]:
        return filter(None, self.host_states)

    def __getitem__(self, row: int) -> HostState:
        host_state = self.host_states[row]
        if host_state is None:
            raise KeyError(row)
        return host_state

    @property
    def size(self) -> int:
        """The length of every column."""
        return len(self.host_states)

    def touch(self, row: int) -> None:
        """Note that whatever was worked out for this row is stale."""
        self.host_version += 1
        self.static_version += 1
        self.device_version += 1
        self._log(row)

    def changed_since(self, version: int) -> list[int] | None:
        """The rows changed since `version`, with repeats, or None when a whole pass is the better way."""
        count = self.version - version
        if count > len(self._journal) or count > 16 + len(self.host_states) // 4:
            return None
        return self._journal[len(self._journal) - count :]

    def column(
        self, key: Hashable, function: Callable[[HostState], Any], dtype: DTypeLike = np.int64, empty: Any = 0
    ) -> NDArray[Any]:
        """`function` of each host's definition (not its usage), kept under `key`. An empty row has `empty`."""
        found = self._derived.get(key)
        if found is None:
            values = np.array([function(host_state) if host_state else empty for host_state in self.host_states], dtype)
            self._make_room_for_column()
            found = self._derived[key] = (values, function, empty)
        return found[0]

    def capacity(self, key: Key) -> Ints:
        return self.column(("capacity", key), lambda host_state: host_state.capacity.get(key, 0))

    def total(self, resource: str) -> Ints:
        if resource not in self.resource_names:
            return np.zeros(self.size, np.int64)
        return self.column(("total", resource), lambda host_state: host_state.total.get(resource, 0))

    def free(self, key: Key) -> Ints:
        found = self._free.get(key)
        if found is None:
            self._make_room_for_column()
            found = np.array([host_state.free(key) if host_state else 0 for host_state in self.host_states], np.int64)
            self._free[key] = found
        return found

    def room(self, resource: str) -> Ints:
        """The most that one more placement may take: however overcommitted, never more than the host's total."""
        total = self.total(resource)
        return np.minimum(self.free(resource), total) if resource in self.resource_names else total

    def has_room(self, key: Key, amount: int) -> Mask:
        """For a resource, or for one of a NUMA node."""
        index = self._room.get(key)
        if index is None or amount not in index.masks:
            if isinstance(key, str) and key not in self.resource_names:
                return self.total(key) >= amount
            room = self.room(key) if isinstance(key, str) else self.free(key)
            index = self._room.setdefault(key, RoomIndex())
            self.static_version += index.watch(amount, room)
        return index.masks[amount]

    def used(self, key: Key) -> Ints:
        return self.capacity(key) - self.free(key)

    def label(self, name: str) -> Ints:
        """Each host's value of a label, as a number that `label_codes` translates."""
        return self.coded(("label", name), lambda host_state: host_state.host.label(name))

    def label_codes(self, name: str) -> Mapping[Hashable, int]:
        self.label(name)
        return self._codes["label", name]

    def has_label_column(self, name: str) -> bool:
        """Whether `label` is the way to read it. A request may name a thousand labels, and a column costs a pass."""
        if name not in SCOPES and len(self._label_columns) < MAX_LABEL_COLUMNS:
            self._label_columns.add(name)
        return name in SCOPES or name in self._label_columns

    def rows_by_value(self, label: str) -> Mapping[str, Ints]:
        """The rows that have each value of a label. One pass over the hosts serves every label."""
        if self._label_rows is None:
            found: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
            for host_state in self:
                for pair in host_state.host.labels.items():
                    found[pair].append(host_state.row)
            self._label_rows = {}
            for (name, value), rows in found.items():
                self._label_rows.setdefault(name, {})[value] = np.array(rows)
        return self._label_rows.get(label, {})

    def domain(self, scope: str) -> Ints:
        """A number for each host's rack, cell, zone or name: from 0 to below `domain_count`, or -1 for an empty row."""
        return self.coded(("domain", scope), lambda host_state: host_state.host.domain(scope))

    def domain_count(self, scope: str) -> int:
        self.domain(scope)
        return len(self._codes["domain", scope])

    def domain_code(self, scope: str, domain: Hashable) -> int:
        """The number of a value of `Host.domain`."""
        self.domain(scope)
        return self._codes["domain", scope][domain]

    def coded(self, key: tuple[str, str], function: Callable[[HostState], Hashable]) -> Ints:
        """Like `column`, for any hashable values: equal ones get equal numbers."""
        found = self._derived.get(key)
        if found is not None:
            return found[0]
        self._make_room_for_column()
        codes = self._codes[key]
        return self.column(key, lambda host_state: codes.setdefault(function(host_state), len(codes)), empty=-1)

    def add_used(self, row: int, amounts: Mapping[Key, int], sign: int = 1) -> None:
        host_state = self[row]
        used, capacity, free_columns, rooms = host_state.used, host_state.capacity, self._free, self._room
        has_devices = False
        for key, amount in amounts.items():
            change = sign * amount
            if after := used.get(key, 0) + change:
                used[key] = after
            else:
                used.pop(key, None)
            free = capacity.get(key, 0) - after
            if (column := free_columns.get(key)) is not None:
                column[row] = free
            if (index := rooms.get(key)) is None:
                has_devices |= isinstance(key, tuple) and key[0] != "numa"
            elif free < index.largest or free + change < index.largest:
                old_room, new_room = _room(host_state, key, free + change), _room(host_state, key, free)
                self.static_version += index.change(row, old_room, new_room)
        if has_devices:
            self._recount_devices(host_state)
        self._log(row)

    def set_used(self, row: int, amounts: Amounts) -> None:
        used = self[row].used
        changes = {} if used.keys() <= amounts.keys() else {key: -used[key] for key in used if key not in amounts}
        for key, amount in amounts.items():
            if change := amount - used.get(key, 0):
                changes[key] = change
        if changes:
            self.add_used(row, changes)

    def _recount_devices(self, host_state: HostState) -> None:
        self.device_version += 1
        host_state.recount_devices()
        for pool in host_state.host.pci:
            for family in ("pci", "room"):
                key = (family, pool.kind, pool.numa_node)
                if (column := self._free.get(key)) is not None:
                    column[host_state.row] = host_state.free(key)

    def _log(self, row: int) -> None:
        self.version += 1
        self._journal.append(row)
        if len(self._journal) > 2048 + len(self.host_states):
            del self._journal[: len(self._journal) // 2]

    def _set_row(self, row: int, host_state: HostState | None) -> None:
        # A plug-in's function may raise, or give what its column cannot hold, so these come before any change.
        derived = [
            (values, np.array([function(host_state) if host_state else empty], values.dtype)[0])
            for values, function, empty in self._derived.values()
        ]
        old = self.host_states[row]
        if (old.host.labels if old else {}) != (host_state.host.labels if host_state else {}):
            self._label_rows = None
        self.host_states[row] = host_state
        if host_state:
            self.label_names.update(host_state.host.labels)
            self.resource_names.update(host_state.total)
            self.pool_names.add(host_state.host.pool)
        for values, value in derived:
            values[row] = value
        for key, free in self._free.items():
            free[row] = host_state.free(key) if host_state else 0
        for key, index in self._room.items():
            old_room, new_room = (_room(one, key, one.free(key)) if one else 0 for one in (old, host_state))
            index.change(row, old_room, new_room)
        self.touch(row)

    def _make_room_for_column(self) -> None:
        if (len(self._derived) + len(self._free) + len(self._room)) * max(self.size, 4096) > MAX_CELLS:
            self.drop_columns()

    def drop_columns(self) -> None:
        """Each is built again when it is next asked for."""
        self._derived.clear()
        self._free.clear()
        self._room.clear()
        self.static_version += 1
        # Groups are indexed by domain number, so those numbers must last.
        for key in [key for key in self._codes if key[0] != "domain"]:
            del self._codes[key]


def _room(host_state: HostState, key: Key, free: int) -> int:
    return min(free, host_state.total.get(key, free))
