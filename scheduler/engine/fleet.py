"""The fleet as NumPy columns.

The truth is one `Service` a row. A column is built when first asked for and kept current from then on, so any
resource or label name costs memory only while requests use it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from scheduler.engine.group import Group, Member
from scheduler.engine.room import Room
from scheduler.engine.service import Service
from scheduler.model import Amounts, Claim, GroupSpec, Host, Key, held_by_host

Mask: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
Scores: TypeAlias = NDArray[Any]

MOST_CELLS = 12_000_000  # About 100 MB of columns; past it they are dropped, and rebuilt as needed.


class Fleet:
    """Services by row, in the order of first registration, which also breaks ties. A row may be empty."""

    def __init__(self, hosts: Iterable[Host] = (), defaults: Mapping[str, int] | None = None) -> None:
        """`defaults` holds the amount of its topic's main resource that a host has when it states none."""
        self.defaults = defaults or {}
        self.services: list[Service | None] = []
        self.groups: dict[tuple[str, str], Group] = {}  # By project and name.
        self.up: Mask = np.zeros(0, bool)
        self.penalty: Ints = np.zeros(0, np.int64)  # For failed builds.
        self.penalised = False
        self.numa_width = 0
        self.device_nodes: dict[str, set[int | None]] = {}  # For each kind, the NUMA nodes where any host has some.
        self.version = 0  # Rises with each change to a row.
        self.steady_version = 0  # Rises only with the changes that can alter a steady rule's verdicts.
        self._journal: list[int] = []
        self._by_name: dict[str, dict[str, Service]] = {}
        self._next_row = 0
        self._codes: defaultdict[tuple[str, str], dict[Hashable, int]] = defaultdict(dict)
        self._derived: dict[Hashable, tuple[NDArray[Any], Callable[[Service], Any], Any]] = {}
        self._free: dict[Key, Ints] = {}
        self._room: dict[Key, Room] = {}
        hosts = list(hosts)
        self.reserve(len(hosts))
        for host in hosts:
            self.put(host)

    def __iter__(self) -> Iterator[Service]:
        return filter(None, self.services)

    def __getitem__(self, row: int) -> Service:
        service = self.services[row]
        if service is None:
            raise KeyError(row)
        return service

    @property
    def size(self) -> int:
        """The length of every column."""
        return len(self.services)

    @property
    def has_devices(self) -> bool:
        return bool(self.device_nodes)

    def find(self, host: str, topic: str = "compute") -> Service | None:
        topics = self._by_name.get(host)
        return topics.get(topic) if topics else None

    def named(self, host: str) -> list[Service]:
        """The services of one host name, on every topic."""
        return list(self._by_name.get(host, {}).values())

    def copy(self) -> "Fleet":
        """An independent fleet with the same rows, usage and groups."""
        twin = Fleet(defaults=self.defaults)
        twin.reserve(self.size)
        for service in self:
            twin.put(service.host, service.row).used.update(service.used)
        twin.up[:] = self.up
        twin.set_penalties(self.penalty)
        twin._seat_groups_as(self.groups)
        return twin

    # Changes to hosts

    def reserve(self, size: int) -> None:
        """Make the columns at least `size` long."""
        extra = size - self.size
        if extra > 0:
            self.services += [None] * extra
            self.up = np.concatenate([self.up, np.ones(extra, bool)])
            self.penalty = np.concatenate([self.penalty, np.zeros(extra, np.int64)])
            self._drop_columns()

    def put(self, host: Host, row: int | None = None) -> Service:
        """Add a service, or redefine one and keep its usage."""
        old = self.find(host.host, host.topic)
        if old:
            row = old.row
        elif row is None:
            row = self._next_row
        if row >= self.size:
            self.reserve(row + 8 + row // 4)
        self._next_row = max(self._next_row, row + 1)
        service = Service(row, host, old.used if old else {}, self.defaults)
        self._by_name.setdefault(host.host, {})[host.topic] = service
        self.numa_width = max(self.numa_width, len(host.numa))
        for pool in host.pci:
            self.device_nodes.setdefault(pool.kind, set()).add(pool.numa_node)
        self._set_row(row, service)
        if old and (old.host.zone, old.host.cell, old.host.rack) != (host.zone, host.cell, host.rack):
            self._seat_groups_as(self.groups)
        return service

    def remove(self, row: int) -> None:
        """Empty a row. Give back its claims first."""
        host = self[row].host
        del self._by_name[host.host][host.topic]
        self._set_row(row, None)

    def set_up(self, up: Mask) -> None:
        self._overwrite(self.up, up)

    def set_penalties(self, penalties: Ints) -> None:
        self._overwrite(self.penalty, penalties)
        self.penalised = bool(penalties.any())

    # Changes to usage

    def take(self, *claims: Claim) -> None:
        """Hold the claims of one owner: its only one, or both ends of its move. Nothing is checked."""
        self._hold(claims, 1)
        for claim in claims:
            for terms in claim.groups:
                self.seat(claim.project, (claim.kind, claim.id), terms, self._by_name[claim.host][claim.topic].row)

    def give_back(self, *claims: Claim) -> None:
        """Undo `take` of the same claims."""
        self._hold(claims, -1)
        for claim in claims:
            for terms in claim.groups:
                if group := self.groups.get((claim.project, terms.name)):
                    row = self._by_name[claim.host][claim.topic].row
                    group.leave((claim.kind, claim.id), self.domain(group.scope).item(row))
                    if not group.domains:
                        del self.groups[claim.project, terms.name]

    def seat(self, project: str, member: Member, terms: GroupSpec, row: int) -> None:
        """Count a member in its group, without holding any resource."""
        group = self.groups.get((project, terms.name))
        if group is None:
            group = self.groups[project, terms.name] = Group(terms.policy, terms.scope)
        group.join(member, terms, row, self.domain(group.scope).item(row))

    def add_used(self, row: int, amounts: Mapping[Key, int], sign: int = 1) -> None:
        service = self[row]
        used = service.used
        for key, amount in amounts.items():
            if after := used.get(key, 0) + sign * amount:
                used[key] = after
            else:
                used.pop(key, None)
            free = service.capacity.get(key, 0) - after
            if key in self._free:
                self._free[key][row] = free
            if key in self._room and self._room[key].set(row, min(free, service.total.get(key, 0))):
                self.steady_version += 1
        self._log(row)

    def set_used(self, row: int, amounts: Amounts) -> None:
        used = self[row].used
        if amounts != used:
            self.add_used(row, {key: amounts.get(key, 0) - used.get(key, 0) for key in (*used, *amounts)})

    # The journal of changed rows

    def touch(self, row: int) -> None:
        """Note that whatever was worked out for this row is stale."""
        self.steady_version += 1
        self._log(row)

    def _log(self, row: int) -> None:
        self.version += 1
        self._journal.append(row)
        if len(self._journal) > 2048 + len(self.services):
            del self._journal[: len(self._journal) // 2]

    def changed_since(self, version: int) -> list[int] | None:
        """The rows changed since `version`, with repeats, or None when a whole pass is the better way."""
        count = self.version - version
        if count > len(self._journal) or count > 16 + len(self.services) // 4:
            return None
        return self._journal[len(self._journal) - count :]

    # Columns. Callers must not write to them.

    def column(
        self, key: Hashable, function: Callable[[Service], Any], dtype: DTypeLike = np.int64, empty: Any = 0
    ) -> NDArray[Any]:
        """`function` of each service's definition (not its usage), kept under `key`. An empty row has `empty`."""
        found = self._derived.get(key)
        if found is None:
            values = np.array([function(service) if service else empty for service in self.services], dtype)
            self._make_room_for_column()
            found = self._derived[key] = (values, function, empty)
        return found[0]

    def capacity(self, key: Key) -> Ints:
        return self.column(("capacity", key), lambda service: service.capacity.get(key, 0))

    def total(self, resource: str) -> Ints:
        return self.column(("total", resource), lambda service: service.total.get(resource, 0))

    def free(self, key: Key) -> Ints:
        found = self._free.get(key)
        if found is None:
            self._make_room_for_column()
            found = np.array([service.free(key) if service else 0 for service in self.services], np.int64)
            self._free[key] = found
        return found

    def room(self, resource: str) -> Ints:
        """The most that one more placement may take: however overcommitted, never more than the host's total."""
        return self._room_in(resource).values

    def has_room(self, resource: str, amount: int) -> Mask:
        room = self._room.get(resource) or self._room_in(resource)
        if amount not in room.masks and room.watch(amount):
            self.steady_version += 1
        return room.masks[amount]

    def used(self, key: Key) -> Ints:
        return self.capacity(key) - self.free(key)

    def label(self, name: str) -> Ints:
        """Each host's value of a label, as a number that `label_codes` translates."""
        return self.coded(("label", name), lambda service: service.host.label(name))

    def label_codes(self, name: str) -> Mapping[Hashable, int]:
        self.label(name)
        return self._codes["label", name]

    def domain(self, scope: str) -> Ints:
        """A number for each host's rack, cell, zone or name: from 0 to below `domain_count`, or -1 for an empty row."""
        return self.coded(("domain", scope), lambda service: service.host.domain(scope))

    def domain_count(self, scope: str) -> int:
        self.domain(scope)
        return len(self._codes["domain", scope])

    def coded(self, key: tuple[str, str], function: Callable[[Service], Hashable]) -> Ints:
        """Like `column`, for any hashable values: equal ones get equal numbers."""
        found = self._derived.get(key)
        if found is not None:
            return found[0]
        self._make_room_for_column()
        codes = self._codes[key]
        return self.column(key, lambda service: codes.setdefault(function(service), len(codes)), empty=-1)

    def _room_in(self, resource: str) -> Room:
        if resource not in self._room:
            self._room[resource] = Room(np.minimum(self.free(resource), self.total(resource)))
        return self._room[resource]

    def _hold(self, claims: tuple[Claim, ...], sign: int) -> None:
        held = {claims[0].host: claims[0].amounts()} if len(claims) == 1 else held_by_host(claims)
        for host, amounts in held.items():
            self.add_used(self._by_name[host][claims[0].topic].row, amounts, sign)

    def _set_row(self, row: int, service: Service | None) -> None:
        self.services[row] = service
        for values, function, empty in self._derived.values():
            values[row] = function(service) if service else empty
        for key, free in self._free.items():
            free[row] = service.free(key) if service else 0
        for key, room in self._room.items():
            room.set(row, min(service.free(key), service.total.get(key, 0)) if service else 0)
        self.touch(row)

    def _overwrite(self, column: NDArray[Any], values: NDArray[Any]) -> None:
        for row in np.flatnonzero(column != values).tolist():
            self.touch(row)
        column[:] = values

    def _seat_groups_as(self, groups: Mapping[tuple[str, str], Group]) -> None:
        self.groups = {}
        for (project, _), group in groups.items():
            for member, terms, row in group.seats():
                self.seat(project, member, terms, row)

    def _make_room_for_column(self) -> None:
        if (len(self._derived) + len(self._free) + len(self._room)) * max(self.size, 4096) > MOST_CELLS:
            self._drop_columns()

    def _drop_columns(self) -> None:
        self._derived.clear()
        self._free.clear()
        self._room.clear()
        self.steady_version += 1
        # Groups are indexed by domain number, so those numbers must last.
        for key in [key for key in self._codes if key[0] != "domain"]:
            del self._codes[key]
