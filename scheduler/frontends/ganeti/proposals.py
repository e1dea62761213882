"""Proposes nodes for a whole batch with the bin-packing solver, for the joint search to check.

N+1 ties an instance's two nodes together, but it splits into two packing problems. First some nodes reserve memory, and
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
from scheduler.frontends.ganeti.cluster import NodeRows
from scheduler.frontends.ganeti.guest import DISK, MEMORY, PROMISED_MEMORY, Guest
from scheduler.frontends.ganeti.placer import Placer, secondary_rules
from scheduler.frontends.ganeti.task import MoveType, Task
from scheduler.planning.solvers.joint import assign

Proposal = dict[Guest, NodeRows]

# A reserve held by few nodes wastes least memory, but their disks must take every mirror and their own primaries.
# Each try gives it to just enough nodes to have this many times the mirrors' size.
_DISK_MARGINS = (1.6, 1.35, 2.0, 2.6, 1.15, 4.0, 1000.0)
_MAX_CELLS = 4_000_000  # Instances by nodes.
_MAX_EFFORT = 0.25
_MIN_MOVES_FOR_CP_SAT = 12  # Fewer moves than this are not worth the second that loading CP-SAT takes.


class Proposer:
    def __init__(self, placer: Placer, tasks: Sequence[Task], deadline: float) -> None:
        self._placer = placer
        self._cluster = placer.cluster
        self._hosts = Hosts(placer.cluster.fleet)
        self._tasks = [task for task in tasks if task.strategies]
        self._deadline = deadline

    def proposals(self) -> Iterator[Proposal]:
        if not 0 < len(self._tasks) * len(self._hosts) <= _MAX_CELLS:
            return
        move_types = {task.strategies[-1].move_type for task in self._tasks}
        margins = (
            _DISK_MARGINS if move_types & {MoveType.CREATE, MoveType.NEW_PAIR, MoveType.NEW_PAIR_VIA_SECONDARY} else ()
        )
        tried = set()
        for margin in (*margins, 0):
            unassigned = [(task, self._placer.unassign(task)) for task in self._tasks]
            reserve = self._choose_reserve(margin)
            # With no reserve to guess, the packing is the whole problem, and CP-SAT may settle it.
            exact = not margins and len(self._tasks) >= _MIN_MOVES_FOR_CP_SAT
            proposal = None if reserve.tobytes() in tried else self._propose(reserve, exact)
            tried.add(reserve.tobytes())
            for task, node_rows in unassigned:
                self._placer.reassign(task, node_rows)
            if proposal:
                yield proposal

    def _choose_reserve(self, margin: float) -> Ints:
        """The N+1 reserve of each node: the memory that no primary needs, divided among those with most disk."""
        hosts, reserve = self._hosts, np.zeros(len(self._hosts), np.int64)
        if not margin:
            return reserve
        sizes = [task.guest.as_primary.get(MEMORY, 0) for task in self._tasks]
        unit = math.gcd(*sizes) or 1
        usable = np.zeros(len(hosts), bool)
        for primary in {task.strategies[-1].primary for task in self._tasks}:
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
                reserve[row] = min(spare.item(row), left // (len(holders) - position))
                left -= reserve.item(row)
        return reserve * unit

    def _propose(self, reserve: Ints, exact: bool) -> Proposal:
        cluster = self._cluster
        rows = self._pack([task.strategies[-1].primary for task in self._tasks], reserve, exact)
        placed = [(task, row) for task, row in zip(self._tasks, rows, strict=True) if row >= 0]
        proposal: Proposal = {task.guest: (row,) for task, row in placed}
        for guest, node_rows in proposal.items():
            cluster.add(guest, node_rows)
        mirrored = [(task, row) for task, row in placed if task.guest.mirrored]
        needs = [tuple(secondary_rules(cluster, task, task.strategies[-1], row)) for task, row in mirrored]
        mirrors = self._pack(needs, None, exact)
        for guest in proposal:
            cluster.remove(guest)
        return proposal | {task.guest: (row, at) for (task, row), at in zip(mirrored, mirrors, strict=True) if at >= 0}

    def _pack(self, needs: Sequence[tuple[Rule, ...]], reserve: Ints | None, exact: bool) -> list[int]:
        """A row, or -1, for each list of rules. `reserve` is None for secondaries."""
        if not needs:
            return []
        room: dict[Hashable, Ints] = {}
        amounts: dict[tuple[Rule, ...], dict[Hashable, int]] = {}
        eligible = {}
        for need in dict.fromkeys(needs):
            eligible[need], amounts[need] = self._cluster.pipeline.evaluate(need).eligible, {}
            for rule in need:
                # A secondary must have the promised memory, but does not use it up.
                if isinstance(rule, rules.Fits) and (reserve is not None or rule.resource != PROMISED_MEMORY):
                    dimension = replace(rule, amount=0)
                    amounts[need][dimension] = rule.amount
                    if dimension not in room:
                        room[dimension] = rule.room(self._hosts)
                        if reserve is not None and isinstance(rule, rules.KeepsReserve):
                            room[dimension] = room[dimension] - reserve
        vectors = {need: [wanted.get(dimension, 0) for dimension in room] for need, wanted in amounts.items()}
        demands = np.array([vectors[need] for need in needs], np.int64)
        capacity = np.array(list(room.values()), np.int64).reshape(len(room), len(self._hosts)).T
        # No row can use more than all there is, and unlimited room would swamp the solver's measure of scarcity.
        capacity = np.minimum(capacity, demands.sum(axis=0))
        most = 1.0 if exact else min(_MAX_EFFORT, len(needs) ** 2 / 20_000)
        effort = min(most, max(self._deadline - time.monotonic(), 0) / 2)
        return list(assign(demands, capacity, np.array([eligible[need] for need in needs]), effort, exact).tolist())
