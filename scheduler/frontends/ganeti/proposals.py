"""Whole layouts from the planner, as proposals for the joint search.

N+1 ties an instance's two nodes together, but it comes apart in two packings. First some nodes set memory aside, and
the primaries are packed into the rest. Then the secondaries are packed, with one dimension for each primary: what a
node mirrors for any one peer must fit in the memory that it has left.
"""

import math
import time
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Ints
from scheduler.engine.hosts import Hosts
from scheduler.frontends.ganeti import rules
from scheduler.frontends.ganeti.cluster import Homes
from scheduler.frontends.ganeti.guest import DISK, MEMORY, PROMISED_MEMORY, Guest
from scheduler.frontends.ganeti.placer import Placer, secondary_rules
from scheduler.frontends.ganeti.task import Path, Task
from scheduler.planning.solvers.joint import assign

Layout = dict[Guest, Homes]

# A reserve held by few nodes wastes least memory, but their disks must take every mirror and their own primaries.
# Each try gives it to just enough nodes to have this many times the mirrors' size.
_DISK_MARGINS = (1.6, 1.35, 2.0, 2.6, 1.15, 4.0, 1000.0)
_MAX_CELLS = 4_000_000  # Instances by nodes.
_MAX_EFFORT = 0.25
_WORTH_SOLVER = 12  # Fewer moves than this are not worth the second that loading CP-SAT takes.


class Planner:
    def __init__(self, placer: Placer, tasks: Sequence[Task], deadline: float) -> None:
        self._placer = placer
        self._cluster = placer.cluster
        self._hosts = Hosts(placer.cluster.fleet)
        self._tasks = [task for task in tasks if task.routes]
        self._deadline = deadline

    def layouts(self) -> Iterator[Layout]:
        if not 0 < len(self._tasks) * len(self._hosts) <= _MAX_CELLS:
            return
        paths = {task.routes[-1].path for task in self._tasks}
        margins = _DISK_MARGINS if paths & {Path.CREATE, Path.NEW_PAIR, Path.NEW_PAIR_VIA_SECONDARY} else ()
        tried = set()
        for margin in (*margins, 0):
            lifted = [(task, self._placer.lift(task)) for task in self._tasks]
            set_aside = self._set_aside(margin)
            # With no reserve to guess, the packing is the whole problem, and CP-SAT may settle it.
            exact = not margins and len(self._tasks) >= _WORTH_SOLVER
            layout = None if set_aside.tobytes() in tried else self._lay_out(set_aside, exact)
            tried.add(set_aside.tobytes())
            for task, homes in lifted:
                self._placer.put_back(task, homes)
            if layout:
                yield layout

    def _set_aside(self, margin: float) -> Ints:
        """Memory that no primary needs, divided among the nodes of each group that have most disk."""
        hosts, set_aside = self._hosts, np.zeros(len(self._hosts), np.int64)
        if not margin:
            return set_aside
        sizes = [task.guest.as_primary.get(MEMORY, 0) for task in self._tasks]
        unit = math.gcd(*sizes) or 1
        usable = np.zeros(len(hosts), bool)
        for primary in {task.routes[-1].primary for task in self._tasks}:
            usable |= self._cluster.pipeline.evaluate(primary).eligible
        spare = np.maximum(rules.KeepsReserve(MEMORY, 0).room(hosts), 0) // unit * usable
        unneeded = max(0, 1 - sum(sizes) / unit / max(spare.sum(), 1))
        mirrors = sum(task.guest.as_secondary.get(DISK, 0) for task in self._tasks if task.guest.mirrored)
        groups, by_disk = hosts.domain("cell"), np.lexsort((-spare, -hosts.free(DISK)))
        for group in np.unique(groups[usable]).tolist():
            members = by_disk[(usable & (groups == group))[by_disk]]
            wanted = margin * mirrors * spare[members].sum() / max(spare.sum(), 1)
            holders = members[: max(2, 1 + np.count_nonzero(hosts.free(DISK)[members].cumsum() < wanted))]
            left = int(spare[members].sum() * unneeded)
            for position, row in enumerate(sorted(holders.tolist(), key=spare.item)):
                set_aside[row] = min(spare.item(row), left // (len(holders) - position))
                left -= set_aside.item(row)
        return set_aside * unit

    def _lay_out(self, set_aside: Ints, exact: bool) -> Layout:
        cluster = self._cluster
        rows = self._pack([task.routes[-1].primary for task in self._tasks], set_aside, exact)
        seated = [(task, row) for task, row in zip(self._tasks, rows, strict=True) if row >= 0]
        layout: Layout = {task.guest: (row,) for task, row in seated}
        for guest, homes in layout.items():
            cluster.add(guest, homes)
        mirrored = [(task, row) for task, row in seated if task.guest.mirrored]
        needs = [tuple(secondary_rules(cluster, task, task.routes[-1], row)) for task, row in mirrored]
        mirrors = self._pack(needs, None, exact)
        for guest in layout:
            cluster.remove(guest)
        return layout | {task.guest: (row, at) for (task, row), at in zip(mirrored, mirrors, strict=True) if at >= 0}

    def _pack(self, needs: Sequence[tuple[Rule, ...]], set_aside: Ints | None, exact: bool) -> list[int]:
        """A row, or -1, for each list of rules. `set_aside` is None for secondaries."""
        if not needs:
            return []
        room: dict[Hashable, Ints] = {}
        amounts: dict[tuple[Rule, ...], dict[Hashable, int]] = {}
        eligible = {}
        for need in dict.fromkeys(needs):
            eligible[need], amounts[need] = self._cluster.pipeline.evaluate(need).eligible, {}
            for rule in need:
                # A secondary must have the promised memory, but does not use it up.
                if isinstance(rule, rules.Fits) and (set_aside is not None or rule.resource != PROMISED_MEMORY):
                    dimension = replace(rule, amount=0)
                    amounts[need][dimension] = rule.amount
                    if dimension not in room:
                        room[dimension] = rule.room(self._hosts)
                        if set_aside is not None and isinstance(rule, rules.KeepsReserve):
                            room[dimension] = room[dimension] - set_aside
        vectors = {need: [wanted.get(dimension, 0) for dimension in room] for need, wanted in amounts.items()}
        demands = np.array([vectors[need] for need in needs], np.int64)
        capacity = np.array(list(room.values()), np.int64).reshape(len(room), len(self._hosts)).T
        # No row can use more than all there is, and unlimited room would swamp the planner's sense of scarcity.
        capacity = np.minimum(capacity, demands.sum(axis=0))
        most = 1.0 if exact else min(_MAX_EFFORT, len(needs) ** 2 / 20_000)
        effort = min(most, max(self._deadline - time.monotonic(), 0) / 2)
        return list(assign(demands, capacity, np.array([eligible[need] for need in needs]), effort, exact).tolist())
