"""Whether the pools would keep their `spare_hosts` if some hosts were switched off."""

from collections.abc import Collection, Hashable

import msgspec
import numpy as np
from msgspec.structs import replace

from scheduler.engine.fleet import Mask
from scheduler.engine.headroom.shortfalls import doubts
from scheduler.planning.moves.affinity import needs
from scheduler.planning.moves.partitions import Partitions
from scheduler.planning.moves.plan import Plan


class Spares:
    """A cell of a pool is known by its value of `partitions.reach`."""

    def __init__(self, plan: Plan, partitions: Partitions) -> None:
        self._plan = plan
        self._partitions = partitions
        # Headroom leaves out an instance that no other host could take. Switching hosts off must not make one such.
        self._refuges: dict[Hashable, tuple[int, Mask]] = {}  # Each with its cell.
        for number, allocation in enumerate(plan.budget.paced(plan.allocations, 10)):
            request, cell = allocation.request, partitions.reach.item(plan.rows[number])
            if request.kind == "instance" and plan.fleet.spare_hosts(request.pool):
                spec = replace(request.spec, groups=(), near=None)
                needed = needs(plan, plan.companions(number, "host") or [number])
                if (key := (cell, msgspec.json.encode([spec, request.project, needed]))) not in self._refuges:
                    rows = plan.could_ever_host(replace(request, spec=spec)) & (partitions.reach == cell)
                    for resource, amount in needed.items():
                        rows &= plan.fleet.capacity(resource) >= amount
                    self._refuges[key] = cell, rows

    def short_cells(self, off: Collection[int]) -> set[int]:
        """Those that would lack their spare hosts without these rows, as the plan stands."""
        plan, fleet = self._plan, self._plan.fleet
        if not self._refuges:
            return set()
        plan.budget.note(20 * len(plan.claims))
        up = fleet.up.copy()
        for row in off:
            fleet.set_row_up(row, False)
        short = {cell for cell, rows in self._refuges.values() if np.count_nonzero(rows & fleet.up) < 2 <= rows.sum()}
        placed = [(one.request, plan.allocation_claims(number)) for number, one in enumerate(plan.allocations)]
        short |= {self._partitions.reach.item(doubt.rows[0]) for doubt in doubts(plan.engine, placed)}
        fleet.set_up(up)
        return short

    def needed_of(self, empty: Collection[int]) -> tuple[set[int], set[int]]:
        """Those of the empty rows that must stay on, the largest first, and the cells that are short even so."""
        capacity, reach = self._partitions.capacity, self._partitions.reach
        size = (capacity / capacity.max(axis=0, initial=1)).sum(axis=1)
        off = sorted((row for row in empty if self._partitions.is_usable[row]), key=lambda row: -size[row])
        needed: set[int] = set()
        while True:
            short, more = self.short_cells(off), []
            for cell in short:
                count = 1 + sum(reach[row] == cell for row in needed) // 4
                more += [row for row in off if reach[row] == cell][:count]
            if not more:
                return needed, short
            needed.update(more)
            off = [row for row in off if row not in needed]
