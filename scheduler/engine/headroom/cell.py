"""The compute hosts of one pool in one cell, with their units and their slots."""

import itertools
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from scheduler.engine.criteria import Rule, fingerprint
from scheduler.engine.fleet import Fleet, Ints, Mask, Scores
from scheduler.engine.headroom.slots import Sizes, most_taken
from scheduler.engine.headroom.units import Unit, UnitMaker, UnitShape, bonds_of, followed_by
from scheduler.engine.hosts import Hosts
from scheduler.engine.instances import Instance
from scheduler.model import Key

TIE_SCOPES = ("host", "rack")
ALL = slice(None)
# The work grows with the square of the number of shapes in a cell.
MAX_SHAPES_PLACED = 500  # Past it, a request of yet another shape is refused.
MAX_SHAPES_HELD = 1000  # Past it, as after an import, nothing can be proven.
MAX_IDLE_SHAPES = 32  # Those that were only asked about, or whose units have left.


class Cell:
    """Matrices are by shape and host. A host is known by its position in `rows`, which lists them rack by rack."""

    def __init__(self, fleet: Fleet, maker: UnitMaker, rows: Iterable[int], spares: int) -> None:
        self.fleet, self.maker = fleet, maker
        self.rows: Ints = np.array(sorted(rows, key=lambda row: (repr(fleet[row].host.domain("rack")), row)))
        self.size = len(self.rows)
        self.spares = min(spares, self.size)
        self.position = {row: host for host, row in enumerate(self.rows.tolist())}
        is_first = np.diff(fleet.domain("rack")[self.rows], prepend=-1) != 0
        self._rack_starts = np.flatnonzero(is_first)
        self.domain = {"host": np.arange(self.size), "rack": is_first.cumsum() - 1}
        # From the fleet's number of each domain to the cell's.
        self.own_domain = {
            scope: dict(zip(fleet.domain(scope)[self.rows].tolist(), ours.tolist(), strict=True))
            for scope, ours in self.domain.items()
        }
        self.units: list[list[Unit]] = [[] for _ in self.rows]
        self.followed: dict[int, set[str]] = {}  # By host, the ids that its instances must be near.
        self.shapes: list[UnitShape] = []
        self.number: dict[UnitShape, int] = {}
        self.count = np.zeros((0, self.size))
        # For each of `TIE_SCOPES`, no less than the number of domains that ties could close to one of those units.
        self.closable = np.zeros((len(TIE_SCOPES), 0, self.size), np.float32)
        # No less than the slots that ties could rule out for one of those units. It is infinite until worked out.
        self.barred = np.zeros((0, self.size))
        self.slots = np.zeros((0, self.size))
        self.has_ties = False
        self.changed = set(range(self.size))  # Hosts whose columns are out of date.
        self.is_redefined = True  # Some host has another definition, or has come up or gone down.
        self.memo: dict[Hashable, Any] = {}  # What holds until the cell next changes.
        self._instances: list[Sequence[Instance]] = [() for _ in self.rows]
        self._comparing: list[int] = []  # The shapes with a rule that may read other hosts.
        self._is_too_varied, self._version = False, fleet.version

    @property
    def reads_other_hosts(self) -> bool:
        return bool(self._comparing) and bool(self.count[self._comparing].any())

    def update(self, *newcomers: UnitShape) -> bool:
        """Bring the matrices up to date, with a row for each of these shapes. False if that would take too many."""
        if self.changed or self.is_redefined or (self._comparing and self._version != self.fleet.version):
            self._catch_up()
        if self._is_too_varied:
            return False
        if len(self.shapes) >= MAX_SHAPES_PLACED:
            held = {self.shapes[number] for number in np.flatnonzero(self.count.any(axis=1)).tolist()}
            if len(held) >= MAX_SHAPES_PLACED and not held.issuperset(newcomers):
                return False
        if not all(shape in self.number for shape in newcomers):
            self._add_shapes(newcomers)
            self._catch_up()
        return True

    def slots_by_domain(self, scope: str) -> Scores:
        return self.slots if scope == "host" else np.add.reduceat(self.slots, self._rack_starts, axis=1)

    def slots_lost_to(self, shape: UnitShape) -> Scores:
        """What a newcomer would destroy on each host."""
        taken = most_taken(self.fleet, shape)
        left = self.sizes.slots(lambda key: (self._free(key) - taken.get(key, 0)).clip(0), self.size)
        left[self._unmodelled] = 0
        lost: Scores = np.minimum(self.slots - np.minimum(left, self.slots), self.damage[:, [self.number[shape]]])
        return lost

    def might_fit(self) -> Mask:
        """By shape and host, whether one unit might fit. Unlike `slots`, it says yes when in doubt."""
        if "might fit" not in self.memo:
            fits = self.allowed & (self.sizes.slots_at_best(self._free, self.size) > 0)
            for number in self._unmodelled:
                fits[number] &= self._admitted([r for r in self.shapes[number].unmodelled if r.reads_one_host], ALL)
            self.memo["might fit"] = fits
        found: Mask = self.memo["might fit"]
        return found

    def _catch_up(self) -> None:
        hosts = sorted(self.changed)
        for host in hosts:
            self._find_units(host)
        self.changed, self.memo, self._version = set(), {}, self.fleet.version
        if self._is_too_varied:
            hosts = list(range(self.size))
        shapes = {unit.shape for host in hosts for unit in self.units[host]}
        if self._is_too_varied or not shapes <= self.number.keys():
            self._is_too_varied = len({unit.shape for units in self.units for unit in units}) > MAX_SHAPES_HELD
            if self._is_too_varied:
                self.is_redefined, self._comparing = False, []
                return
            self.count[:, hosts], self.is_redefined = 0, True
            self._add_shapes(shapes)
        for host in hosts:
            self._count_units(host)
        if self.is_redefined:
            self._order_shapes()
        self._count_slots(ALL if self.is_redefined or self._comparing else np.array(hosts))
        self.is_redefined = False

    def _find_units(self, host: int) -> None:
        assert self.fleet.instances
        row = self.rows.item(host)
        instances, before = self.fleet.instances.on_row[row], self._instances[host]
        if instances is before:
            return
        definition, added = self.fleet[row].host, instances[len(before) :]
        stand_alone = host not in self.followed and not any(bonds_of(definition, one.request) for one in added)
        if stand_alone and instances[: len(before)] == before:
            self.units[host] += self.maker.units_on(definition, added)
        else:
            self.units[host] = self.maker.units_on(definition, instances)
            self.followed[host] = {id_ for one in instances if (id_ := followed_by(one.request))}
            if not self.followed[host]:
                del self.followed[host]
        self._instances[host] = instances

    def _add_shapes(self, needed: Collection[UnitShape]) -> None:
        is_kept = self.count.any(axis=1) | np.array([shape in needed for shape in self.shapes], bool)
        is_kept |= np.count_nonzero(~is_kept) <= MAX_IDLE_SHAPES
        new = [shape for shape in dict.fromkeys(needed) if shape not in self.number]
        self.shapes = [*itertools.compress(self.shapes, is_kept), *new]
        self.number = {shape: number for number, shape in enumerate(self.shapes)}
        self.count, self.slots, self.barred = (
            np.pad(matrix[is_kept], ((0, len(new)), (0, 0))) for matrix in (self.count, self.slots, self.barred)
        )
        self.closable = np.pad(self.closable[:, is_kept], ((0, 0), (0, len(new)), (0, 0)))
        self.is_redefined = True

    def _count_units(self, host: int) -> None:
        units, number = self.units[host], self.number
        self.count[:, host] = np.bincount([number[unit.shape] for unit in units], minlength=len(number))
        self.closable[:, :, host] = self.barred[:, host] = 0
        for unit in units:
            if unit.within or unit.rivalries:
                self.has_ties, self.barred[number[unit.shape], host] = True, np.inf
                column = self.closable[:, number[unit.shape], host]
                np.maximum(column, self.closable_to(unit), out=column)

    def closable_to(self, unit: Unit) -> list[int]:
        closable = [self.size if unit.within else 0, 0]
        for rivalry in unit.rivalries:
            if group := self.fleet.groups.get(rivalry.key):
                closable[TIE_SCOPES.index(group.scope)] += group.seat_bound
        return closable

    def _order_shapes(self) -> None:
        """Those with fewest slots in an empty cell restart first. Any order would be sound."""
        fleet, shapes = self.fleet, self.shapes
        self.sizes = Sizes(fleet, shapes)
        self._unmodelled = [number for number, shape in enumerate(shapes) if shape.unmodelled]
        self._comparing = [n for n in self._unmodelled if not all(r.reads_one_host for r in shapes[n].unmodelled)]
        verdicts: dict[Hashable, Mask] = {}
        self.allowed = np.ones(self.count.shape, bool)
        for shape, row in zip(shapes, self.allowed, strict=True):
            if (key := fingerprint(shape.host_rules)) not in verdicts:
                verdicts[key] = self._admitted(shape.host_rules, ALL)
            row &= verdicts[key]
            for name, amount in shape.largest.items():
                row &= fleet.total(name)[self.rows] >= amount
        when_empty = self.sizes.slots_at_best(lambda key: fleet.capacity(key)[self.rows], self.size) * self.allowed
        self.allowed &= when_empty > 0
        totals = when_empty.sum(axis=1).tolist()
        self.rank = np.argsort(sorted(range(len(shapes)), key=lambda number: (totals[number], shapes[number].text)))
        allowed = self.allowed.astype(np.float32)
        self.damage = self.sizes.damage() * (allowed @ allowed.T > 0)
        self.damage_by_earlier = self.damage * (self.rank <= self.rank[:, None])
        self.burden = np.zeros(self.count.shape)

    def _count_slots(self, hosts: Ints | slice) -> None:
        rows = self.rows[hosts]
        slots = self.sizes.slots(lambda key: np.maximum(self.fleet.free(key)[rows], 0), len(rows))
        slots *= self.allowed[:, hosts]
        verdicts: dict[Hashable, Mask] = {}
        for number in self._unmodelled:
            shape = self.shapes[number]
            if (key := fingerprint(shape.unmodelled)) not in verdicts:
                verdicts[key] = self._admitted(shape.unmodelled, hosts)
            slots[number] = (slots[number] > 0) & verdicts[key] & (shape.instances == 1)
        if self.has_ties and (gained := (slots - self.slots[:, hosts]).clip(0).sum(axis=1, keepdims=True)).any():
            self.barred += gained * self.closable.any(axis=0)
        self.slots[:, hosts] = slots
        # What the loss of a host costs in slots: its own, and those that its units destroy as they restart.
        self.burden[:, hosts] = slots + self.damage_by_earlier @ self.count[:, hosts]

    def _admitted(self, rules: Iterable[Rule], hosts: Ints | slice) -> Mask:
        some, everyone = Hosts(self.fleet, self.rows[hosts]), Hosts(self.fleet)
        admitted = some.constant(True)
        for rule in rules:
            admitted &= rule.admits(some) if rule.reads_one_host else rule.admits(everyone)[self.rows[hosts]]
        return admitted

    def _free(self, key: Key) -> Scores:
        return np.maximum(self.fleet.free(key)[self.rows], 0)
