"""The hosts, their health, and the claims and groups on them."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.engine.columns import Columns, Ints, Mask, Scores
from scheduler.engine.group import Group, Member
from scheduler.engine.host_state import HostState
from scheduler.engine.instances import Instance, Instances
from scheduler.model import Claim, GroupSpec, Host, Key, Pool, held_by_host

__all__ = ["Fleet", "Ints", "Mask", "Scores"]


class Fleet(Columns):
    """Host states by row, in the order of first registration, which also breaks ties."""

    def __init__(self, hosts: Iterable[Host] = (), defaults: Mapping[str, int] | None = None) -> None:
        """`defaults` holds the amount of its topic's main resource that a host has when it states none."""
        super().__init__()
        self.defaults = defaults or {}
        self.groups: dict[tuple[str, str], Group] = {}  # By project and name.
        self.pools: Mapping[str, Pool] = {}  # Those with settings. It is replaced, never changed, so copies share it.
        self.instances: Instances | None = None  # Only where a pool keeps spare hosts.
        self.up: Mask = np.zeros(0, bool)
        self.penalty: Ints = np.zeros(0, np.int64)  # For failed builds.
        self.penalised = False
        self.numa_width = 0
        self.device_nodes: dict[str, set[int | None]] = {}  # For each kind, the NUMA nodes where any host has some.
        self._by_name: dict[str, dict[str, HostState]] = {}
        self._next_row = 0
        hosts = list(hosts)
        self.reserve(len(hosts))
        for host in hosts:
            self.put(host)

    @property
    def has_devices(self) -> bool:
        return bool(self.device_nodes)

    def find(self, host: str, topic: str = "compute") -> HostState | None:
        topics = self._by_name.get(host)
        return topics.get(topic) if topics else None

    def state_of(self, claim: Claim) -> HostState:
        return self._by_name[claim.host][claim.topic]

    def named(self, host: str) -> list[HostState]:
        """The states of one host name, on every topic."""
        return list(self._by_name.get(host, {}).values())

    def device_pools(self, kind: str) -> list[Key]:
        """The key of each pool of this kind of device that any host has."""
        return [("pci", kind, node) for node in self.device_nodes.get(kind, ())]

    def spare_hosts(self, pool: str) -> int:
        return self.pools[pool].spare_hosts if pool in self.pools else 0

    def pools_with_spares(self) -> list[str]:
        return sorted(name for name, pool in self.pools.items() if pool.spare_hosts)

    def compute_rows(self, pool: str) -> list[int]:
        def serves(host_state: HostState) -> bool:
            return (host_state.host.topic, host_state.host.pool) == ("compute", pool)

        rows: list[int] = np.flatnonzero(self.column(("computes for", pool), serves, bool)).tolist()
        return rows

    def copy(self) -> "Fleet":
        """An independent fleet with the same rows, usage and groups."""
        twin = self.copy_hosts()
        twin._seat_groups_as(self.groups)
        twin.instances = self.instances and self.instances.copy()
        return twin

    def copy_hosts(self) -> "Fleet":
        """An independent fleet with the same rows and usage, but no groups or instances."""
        twin = Fleet(defaults=self.defaults)
        twin.host_states = [host_state and host_state.copy() for host_state in self.host_states]
        for host_state in twin:
            twin._by_name.setdefault(host_state.host.host, {})[host_state.host.topic] = host_state
        twin.pools, twin.numa_width, twin._next_row = self.pools, self.numa_width, self._next_row
        twin.up, twin.penalty, twin.penalised = self.up.copy(), self.penalty.copy(), self.penalised
        twin.device_nodes = {kind: set(nodes) for kind, nodes in self.device_nodes.items()}
        twin.label_names, twin.pool_names = set(self.label_names), set(self.pool_names)
        twin.resource_names = set(self.resource_names)
        return twin

    # Changes to hosts

    def reserve(self, size: int) -> None:
        """Make the columns at least `size` long."""
        extra = size - self.size
        if extra > 0:
            self.host_states += [None] * extra
            self.up = np.concatenate([self.up, np.ones(extra, bool)])
            self.penalty = np.concatenate([self.penalty, np.zeros(extra, np.int64)])
            self.host_version += 1
            self.drop_columns()

    def put(self, host: Host, row: int | None = None) -> HostState:
        """Add a host, or redefine one and keep its usage. If a plug-in's column function raises, nothing changes."""
        old = self.find(host.host, host.topic)
        if old:
            row = old.row
        elif row is None:
            row = self._next_row
        if row >= self.size:
            self.reserve(row + 8 + row // 4)
        host_state = HostState(row, host, old.used if old else {}, self.defaults)
        self._set_row(row, host_state)
        if self.instances and not old:
            self.instances.on_row[row] = ()
        self._next_row = max(self._next_row, row + 1)
        self._by_name.setdefault(host.host, {})[host.topic] = host_state
        self.numa_width = max(self.numa_width, len(host.numa))
        for pool in host.pci:
            self.device_nodes.setdefault(pool.kind, set()).add(pool.numa_node)
        if old and (old.host.zone, old.host.cell, old.host.rack) != (host.zone, host.cell, host.rack):
            self._seat_groups_as(self.groups)
        return host_state

    def remove(self, row: int) -> None:
        """Empty a row. Give back its claims first."""
        host = self[row].host
        del self._by_name[host.host][host.topic]
        self._set_row(row, None)

    def set_up(self, up: Mask) -> None:
        self._overwrite(self.up, up)

    def set_row_up(self, row: int, up: bool) -> None:
        if self.up[row] != up:
            self.up[row] = up
            self.touch(row)

    def set_penalties(self, penalties: Ints) -> None:
        self._overwrite(self.penalty, penalties)
        self.penalised = bool(penalties.any())

    # Changes to usage

    def take(self, *claims: Claim) -> None:
        """Hold the claims of one owner: its only one, or both ends of its move. Nothing is checked."""
        self._hold(claims, 1)
        if self.instances:
            self.instances.add({self.state_of(claim).row for claim in claims}, claims)
        for claim in claims:
            for terms in claim.groups:
                self.seat(claim.project, (claim.kind, claim.id), terms, self.state_of(claim).row)

    def give_back(self, *claims: Claim) -> None:
        """Undo `take` of the same claims."""
        self._hold(claims, -1)
        if self.instances and claims:
            self.instances.remove({self.state_of(claim).row for claim in claims}, claims[0].id)
        for claim in claims:
            for terms in claim.groups:
                self.unseat(claim.project, (claim.kind, claim.id), terms.name)

    def follow(self, rows: Iterable[int], held: Iterable[Instance]) -> None:
        """Start tracking each instance on these rows. `held` has all of them, and may have others too."""
        by_row: dict[int, list[Instance]] = {row: [] for row in rows}
        for instance in held:
            for row in {self.state_of(claim).row for claim in instance.claims}:
                if row in by_row:
                    by_row[row].append(instance)
        self.instances = self.instances or Instances()
        for row, instances in by_row.items():
            self.instances.on_row[row] = tuple(instances)
            self._log(row)

    @contextlib.contextmanager
    def without(self, *claims: Claim) -> Iterator[None]:
        """Give back one owner's claims for a while, so that they do not stand in its own way."""
        self.give_back(*claims)
        try:
            yield
        finally:
            self.take(*claims)

    def seat(self, project: str, member: Member, terms: GroupSpec, row: int) -> None:
        """Count a member in its group, without holding any resource."""
        group = self.groups.get((project, terms.name))
        if group is None:
            group = self.groups[project, terms.name] = Group(terms.policy, terms.scope)
        seat_bound = self.instances and group.seat_bound
        group.join(member, terms, row, self.domain(group.scope).item(row))
        if self.instances and seat_bound != group.seat_bound:  # Its members now have fewer hosts to restart on.
            for seated in {one for rows in group.rows.values() for one in rows}:
                self._log(seated)

    def unseat(self, project: str, member: Member, name: str) -> None:
        """Take a member out of its group, on every row where it sits."""
        if group := self.groups.get((project, name)):
            for row in group.rows.get(member, ()):
                group.leave(member, self.domain(group.scope).item(row))
            if not group.domains:
                del self.groups[project, name]

    def _hold(self, claims: tuple[Claim, ...], sign: int) -> None:
        held = {claims[0].host: claims[0].amounts()} if len(claims) == 1 else held_by_host(claims)
        for host, amounts in held.items():
            self.add_used(self._by_name[host][claims[0].topic].row, amounts, sign)

    def _overwrite(self, column: NDArray[Any], values: NDArray[Any]) -> None:
        for row in np.flatnonzero(column != values).tolist():
            self.touch(row)
        column[:] = values

    def _seat_groups_as(self, groups: Mapping[tuple[str, str], Group]) -> None:
        self.groups = {}
        for (project, _), group in groups.items():
            for member, terms, row in group.seats():
                self.seat(project, member, terms, row)
