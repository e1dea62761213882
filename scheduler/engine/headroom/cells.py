"""The cells of the pools that keep spare hosts, kept in step with one fleet."""

from collections import defaultdict
from collections.abc import Hashable

from scheduler.engine.fleet import Fleet
from scheduler.engine.headroom.cell import Cell
from scheduler.engine.headroom.units import RulesOf, UnitMaker
from scheduler.model import Host

MAX_REMEMBERED = 50_000  # Request specs whose shapes are kept.


class Cells:
    version: int  # The fleet's, when they last looked.
    _label_count: int

    def __init__(self, fleet: Fleet, rules_of: RulesOf) -> None:
        self.fleet, self.instances, self._rules_of = fleet, fleet.instances, rules_of
        self._start_afresh()

    def of(self, pool: str) -> list[Cell]:
        """Each is yet to be updated. The fleet must hold the instances of the pool."""
        fleet = self.fleet
        # A request has no rule for a label until some host has it.
        if self._label_count != len(fleet.label_names) or self.maker.remembered > MAX_REMEMBERED:
            self._start_afresh()
        changed = fleet.changed_since(self.version) if self._by_pool else []
        for row in range(fleet.size) if changed is None else changed:
            self._note_change(row)
        self.version = fleet.version
        if pool not in self._by_pool:
            rows = defaultdict[Hashable, list[int]](list)
            for row in fleet.compute_rows(pool):
                rows[fleet[row].host.domain("cell")].append(row)
            self._by_pool[pool] = [Cell(fleet, self.maker, one) for _, one in sorted(rows.items(), key=repr)]
            for cell in self._by_pool[pool]:
                self._known.update({row: (fleet[row].host, fleet.up.item(row), cell) for row in cell.position})
        return self._by_pool[pool]

    def _start_afresh(self) -> None:
        self.maker = UnitMaker(self._rules_of)
        self.version, self._label_count = self.fleet.version, len(self.fleet.label_names)
        self._by_pool: dict[str, list[Cell]] = {}
        self._known: dict[int, tuple[Host, bool, Cell]] = {}

    def _note_change(self, row: int) -> None:
        state, known = self.fleet.host_states[row], self._known.get(row)
        if known and state and (state.host is known[0] or _place_of(state.host) == _place_of(known[0])):
            (host, was_up, cell), is_up = known, self.fleet.up.item(row)
            cell.changed.add(cell.position[row])
            if state.host is not host or is_up != was_up:
                cell.is_redefined, self._known[row] = True, (state.host, is_up, cell)
        elif known or (state and state.host.topic == "compute" and state.host.pool in self._by_pool):
            self._by_pool, self._known = {}, {}


def _place_of(host: Host) -> Hashable:
    return host.topic, host.pool, host.zone, host.cell, host.rack, host.host
