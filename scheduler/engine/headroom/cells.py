"""The cells of the pools that keep spare hosts, kept in step with one fleet."""

from collections import defaultdict
from collections.abc import Hashable

from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.headroom.cell import Cell
from scheduler.engine.headroom.units import RulesOf, UnitMaker
from scheduler.model import Host

MAX_REMEMBERED = 50_000  # Request specs whose shapes are kept.


class Cells:
    def __init__(self, fleet: Fleet, rules_of: RulesOf) -> None:
        self.fleet, self.instances, self.maker = fleet, fleet.instances, UnitMaker(rules_of)
        self.version = fleet.version  # The version of the fleet that the cells have been told about.
        self.refusals: dict[bytes, Mask] = {}  # Until the fleet changes, as a full pool is asked again and again.
        self._pools, self._label_count = fleet.pools, len(fleet.label_names)
        self._by_pool: dict[str, list[Cell]] = {}
        self._known: dict[int, tuple[Host, bool, Cell]] = {}  # By row, with whether it was up.

    def of(self, pool: str) -> list[Cell]:
        """The pool's cells. Call `update` on each before reading it. The fleet must hold the pool's instances."""
        fleet = self.fleet
        # A request has no rule for a label until some host has it.
        has_new_label = self._label_count != len(fleet.label_names)
        if has_new_label or self._pools is not fleet.pools or self.maker.remembered > MAX_REMEMBERED:
            self._pools, self._label_count = fleet.pools, len(fleet.label_names)
            self.maker = UnitMaker(self.maker.rules_of)
            self._drop_cells()
        if self.version != fleet.version:
            self.refusals.clear()
            changed = fleet.changed_since(self.version)
            for row in range(fleet.size) if changed is None else changed:
                self._note_change(row)
            self.version = fleet.version
        if pool not in self._by_pool:
            self._by_pool[pool] = self._find_cells(pool)
        return self._by_pool[pool]

    def _find_cells(self, pool: str) -> list[Cell]:
        fleet, rows = self.fleet, defaultdict[Hashable, list[int]](list)
        for row in fleet.compute_rows(pool):
            rows[fleet[row].host.domain("cell")].append(row)
        cells = [Cell(fleet, self.maker, rows[domain], fleet.spare_hosts(pool)) for domain in sorted(rows, key=repr)]
        for cell in cells:
            self._known.update({row: (fleet[row].host, fleet.up.item(row), cell) for row in cell.position})
        return cells

    def _drop_cells(self) -> None:
        self._by_pool, self._known, self.refusals = {}, {}, {}

    def _note_change(self, row: int) -> None:
        state, known = self.fleet.host_states[row], self._known.get(row)
        if known and state and (state.host is known[0] or _place_of(state.host) == _place_of(known[0])):
            (host, was_up, cell), is_up = known, self.fleet.up.item(row)
            cell.changed.add(cell.position[row])
            if state.host is not host or is_up != was_up:
                cell.is_redefined, self._known[row] = True, (state.host, is_up, cell)
        elif known or (state and state.host.topic == "compute" and state.host.pool in self._by_pool):
            self._drop_cells()


def _place_of(host: Host) -> Hashable:
    return host.topic, host.pool, host.zone, host.cell, host.rack, host.host
