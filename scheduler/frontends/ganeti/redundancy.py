"""N+1 for every kind of storage: whichever node fails, its instances can start on the rest of its group.

DRBD instances go to their secondaries, those on shared storage migrate, and the others are created anew.
An instance that could not do so before the request is *stranded*, and is left out, so only new harm is refused.
A failover plan is kept for each node, and made again only when a placement takes room that the plan counted on.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import TypeAlias

import numpy as np

from scheduler.frontends.ganeti import roles, rules
from scheduler.frontends.ganeti.cluster import Cluster, NodeRows
from scheduler.frontends.ganeti.guest import HARD_RESOURCES, MEMORY, Guest
from scheduler.frontends.ganeti.preferences import MostFreeMemory
from scheduler.frontends.ganeti.roles import Rules

Load: TypeAlias = dict[str, int]
FailoverPlan: TypeAlias = dict[int, Load]  # What each surviving row would take on.

_EFFORT_PER_INSTANCE = 0.001


class Redundancy:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._plans: dict[int, FailoverPlan] = {}
        self._planned_for: dict[int, dict[Guest, NodeRows]] = {}
        self._dependent_plans: defaultdict[int, set[int]] = defaultdict(set)  # For each row, the plans that may use it.
        self._unchecked = set(range(len(cluster.nodes)))
        self._hosts: dict[Rules, list[int]] = {}
        self._hosts_version = -1
        self._stranded: dict[int, set[Guest]] = {}
        self._examined: set[str] = set()

    def note_arrival(self, node_rows: NodeRows) -> None:
        """Mark the plans that a new instance may break. Removing an instance breaks none, as it only frees room."""
        self._unchecked.add(node_rows[0])
        for row in node_rows:
            self.note_use(row)

    def note_use(self, row: int) -> None:
        for lost in self._dependent_plans[row]:
            if not self._fits(row, self._plans[lost].get(row, {})):
                self._unchecked.add(lost)

    def excuse_stranded(self, groups: Collection[str]) -> None:
        """Call this before anything is placed in these groups."""
        if new := set(groups) - self._examined:
            self._examined |= new
            for lost in sorted(self._unchecked):
                if self._cluster.group_of(lost) in new:
                    if not self._replan(lost):
                        self._find_stranded(lost)
                    self._unchecked.remove(lost)

    def had_stranded(self, lost: int) -> bool:
        return lost in self._stranded

    def first_n1_failure(self, group: str) -> int | None:
        """A node of the group whose instances, but for the stranded, could not all start elsewhere."""
        for lost in sorted(self._unchecked):
            if self._cluster.group_of(lost) == group:
                if not (self._plan_still_holds(lost) or self._replan(lost)):
                    return lost
                self._unchecked.remove(lost)
        return None

    def _find_stranded(self, lost: int) -> None:
        """Rescue one instance after another, DRBD and the largest first. None of the rest could join those."""
        stranded = self._stranded[lost] = set()
        rescued: list[Guest] = []
        hopeless: set[Hashable] = set()
        plan: FailoverPlan = {}
        primaries = self._cluster.primaries[lost]
        for guest in sorted(primaries, key=lambda guest: (not guest.mirrored, -guest.as_primary.get(MEMORY, 0))):
            likeness = guest.real and (self._needs(guest, lost), primaries[guest])
            longer = None if likeness in hopeless else self._make_plan(lost, [*rescued, guest])
            if longer is None:
                stranded.add(guest)
                hopeless.add(likeness)
            else:
                rescued.append(guest)
                plan = longer
        self._keep(lost, plan)

    def _plan_still_holds(self, lost: int) -> bool:
        """Whether the last plan is good again, as it is once the placement that broke it has been undone."""
        return (
            lost in self._plans
            and self._cluster.primaries[lost].items() <= self._planned_for[lost].items()
            and all(self._fits(row, load) for row, load in self._plans[lost].items())
        )

    def _replan(self, lost: int) -> bool:
        stranded = self._stranded.get(lost, ())
        plan = self._make_plan(lost, [guest for guest in self._cluster.primaries[lost] if guest not in stranded])
        if plan is not None:
            self._keep(lost, plan)
        return plan is not None

    def _keep(self, lost: int, plan: FailoverPlan) -> None:
        self._plans[lost], self._planned_for[lost] = plan, dict(self._cluster.primaries[lost])
        for row in plan:
            self._dependent_plans[row].add(lost)

    def _fits(self, row: int, load: Load, beside: Mapping[str, int] = {}) -> bool:
        host_state = self._cluster.fleet[row]
        return all(host_state.free(key) >= amount + beside.get(key, 0) for key, amount in load.items())

    def _make_plan(self, lost: int, guests: list[Guest]) -> FailoverPlan | None:
        nodes = self._cluster.nodes
        plan: FailoverPlan = {}
        unmirrored = []
        for guest in guests:
            if guest.real and guest.mirrored:
                load = plan.setdefault(self._cluster.node_rows[guest][1], {MEMORY: 0})
                load[MEMORY] += guest.as_primary[MEMORY]
            elif guest.real:
                unmirrored.append(guest)
        for row, load in plan.items():
            if not (self._fits(row, load) and nodes[lost].migration_needs <= nodes[row].migration_offers):
                return None
        if not unmirrored:
            return plan
        unmirrored.sort(key=lambda guest: guest.as_primary[MEMORY], reverse=True)
        # With this many hosts to choose from, one is always untouched; so more would not help.
        enough = len(unmirrored) + len(plan) + 1
        choices = [[row for row in self._hosts_for(guest, lost)[:enough] if row != lost] for guest in unmirrored]
        loads = [_hard_load(guest) for guest in unmirrored]
        if not all(choices):
            return None
        return self._first_fit(loads, choices, plan) or self._search(loads, choices, plan)

    def _hosts_for(self, guest: Guest, lost: int) -> list[int]:
        """The nodes that could take it alone, roomiest first. As in hail, a drained node will do in an emergency."""
        cluster = self._cluster
        if self._hosts_version != cluster.fleet.version:
            self._hosts_version, self._hosts = cluster.fleet.version, {}
        needs = self._needs(guest, lost)
        if needs not in self._hosts:
            self._hosts[needs] = cluster.pipeline.evaluate(needs, [MostFreeMemory()]).ranked().tolist()
        return self._hosts[needs]

    def _needs(self, guest: Guest, lost: int) -> Rules:
        migration = rules.AcceptsMigration(self._cluster.nodes[lost].migration_needs)
        return (
            rules.InGroups(frozenset([self._cluster.group_of(lost)])),
            migration if guest.migrates else roles.within_policy(guest),
            *roles.for_primary(guest, soft=False),
        )

    def _first_fit(self, loads: list[Load], choices: list[list[int]], failovers: FailoverPlan) -> FailoverPlan | None:
        plan = {row: dict(load) for row, load in failovers.items()}
        for load, rows in zip(loads, choices, strict=True):
            row = next((row for row in rows if self._fits(row, load, plan.get(row, {}))), None)
            if row is None:
                return None
            _add(plan, row, load)
        return plan

    def _search(self, loads: list[Load], choices: list[list[int]], failovers: FailoverPlan) -> FailoverPlan | None:
        from scheduler.planning.solvers.joint import assign  # The planner loads only when it is needed.

        rows = sorted(set().union(*choices))
        fleet = self._cluster.fleet
        demands = np.array([[load.get(key, 0) for key in HARD_RESOURCES] for load in loads])
        room = [[fleet[row].free(key) - failovers.get(row, {}).get(key, 0) for key in HARD_RESOURCES] for row in rows]
        capacity = np.clip(room, 0, demands.sum(axis=0))
        if (capacity.sum(axis=0) < demands.sum(axis=0)).any():
            return None
        allowed = np.array([np.isin(rows, own) for own in choices])
        found = assign(demands, capacity, allowed, effort=_EFFORT_PER_INSTANCE * len(loads))
        if found.min() < 0:
            return None
        for load, position in zip(loads, found.tolist(), strict=True):
            _add(failovers, rows[position], load)
        return failovers


def _hard_load(guest: Guest) -> Load:
    return {key: guest.as_primary[key] for key in HARD_RESOURCES if key in guest.as_primary}


def _add(plan: FailoverPlan, row: int, load: Load) -> None:
    taken = plan.setdefault(row, {})
    for key, amount in load.items():
        taken[key] = taken.get(key, 0) + amount
