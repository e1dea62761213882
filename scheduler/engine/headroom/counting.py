"""A proof by counting that a cell survives, for any number of failed hosts.

Restart the units in the order of their shapes, each in any slot. None is left out if, for each shape, the surviving
hosts have as many slots as the units up to that shape can destroy. Both sides are sums over hosts, so the worst hosts
to lose are found by sorting, and every host is judged at once.

Units for which that does not hold today are *at risk*. They restart first, in whatever way they could today, and so a
newcomer must leave alone every host where they might fit.
"""

import functools
from typing import NamedTuple

import numpy as np

from scheduler.engine.fleet import Ints, Mask, Scores
from scheduler.engine.group import MAX_COUNTED
from scheduler.engine.headroom.cell import TIE_SCOPES, Cell
from scheduler.engine.headroom.ties import Ties
from scheduler.engine.headroom.units import Unit, UnitShape

MAX_ROUNDS = 4  # Units that go first take slots from others, which may put those at risk in turn.


class Newcomer(NamedTuple):
    unit: Unit  # With those that it would join on their host.
    own: UnitShape  # Of the instance alone.


def has_ample_room(cell: Cell, unit: Unit) -> bool:
    """A quick case of `CountingProof.admits`: whether every host passes, with each term at its worst."""
    if unit.shape in cell.memo and not unit.is_tied:
        return bool(cell.memo[unit.shape])
    if "spare" not in cell.memo:
        spare = cell.slots.sum(axis=1) - cell.spares * cell.burden.max(axis=1)
        closable = cell.closable.max(axis=2) if cell.has_ties else np.zeros((len(TIE_SCOPES), len(spare)))
        cell.memo["spare"] = spare, closable, cell.count.any(axis=1)
    spare, closable, is_present = cell.memo["spare"]
    number = cell.number[unit.shape]
    spare = spare - cell.damage[:, number]
    if unit.is_tied:
        closable = closable.copy()
        closable[:, number] = np.maximum(closable[:, number], cell.closable_to(unit))
    for scope, domains in zip(TIE_SCOPES, closable, strict=True) if cell.has_ties or unit.is_tied else ():
        if domains.any():
            spare -= domains * cell.slots_by_domain(scope).max(axis=1)
    is_ample = bool(spare[number] >= 0 and spare.min(where=is_present, initial=0) >= 0)
    if not unit.is_tied:
        cell.memo[unit.shape] = is_ample
    return is_ample


class Tied(NamedTuple):
    """A unit whose ties could leave it short."""

    unit: Unit
    shape: int
    host: int
    barred: float


class CountingProof:
    """A margin is the slots to spare for a shape, in the worst failure that has some host in it."""

    def __init__(self, cell: Cell, newcomer: Newcomer | None = None) -> None:
        self.cell, self.spares, self._ties = cell, cell.spares, Ties(cell)
        self._arriving = {rivalry.key for rivalry in newcomer.unit.rivalries} if newcomer else set()
        groups = [cell.fleet.groups[key] for key in self._arriving if key in cell.fleet.groups]
        rows = {row for group in groups for rows in group.rows.values() for row in rows}
        self._rivals_hosts = [cell.position[row] for row in rows if row in cell.position]
        self._added = np.zeros(len(cell.shapes))  # What the newcomer's own restart would destroy.
        self._cost = np.zeros(cell.count.shape)  # The most that it takes from other hosts' margins, by where it goes.
        if newcomer:
            self._added = cell.damage_by_earlier[:, cell.number[newcomer.unit.shape]]
            self._cost = cell.slots_lost_to(newcomer.own)
            if self.spares > 1:  # Its host may be one that fails too.
                np.maximum(self._cost, self._added[:, None], out=self._cost)
        self._worst_cost = np.maximum(self._cost.max(axis=1), self._added)[:, None]
        self._barred = cell.barred.copy()  # For the tied units that are not yet in `_tied`.
        if cell.has_ties:
            self._barred[:, self._rivals_hosts] = np.inf
            np.minimum(self._barred, self._ties.barred_at_most(), out=self._barred)
        self._tied: list[Tied] = []
        self._at_risk = np.zeros(cell.count.shape, bool)  # All units of that shape on that host.
        self._tied_at_risk: set[int] = set()  # By position in `_tied`.
        self._margin = self._settle()
        self._safe_margin = np.where((cell.count > 0) & ~self._at_risk, self._margin, np.inf)

    def admits(self, newcomer: Newcomer) -> Mask:
        """The hosts where the newcomer is proven to make nothing worse."""
        cell, barred = self.cell, self._ties.barred_to_newcomer(newcomer.unit)
        admitted: Mask = self._margin[cell.number[newcomer.unit.shape]] - barred >= 1
        admitted &= (self._added[:, None] <= self._safe_margin).all(axis=0)
        admitted &= (self._cost <= self._safe_margin.min(axis=1, keepdims=True)).all(axis=0)
        rivals = self._rivals_hosts
        admitted &= not (self._at_risk[:, rivals] & cell.closable[:, :, rivals].any(axis=0)).any()
        for shape in np.flatnonzero(self._at_risk.any(axis=1)).tolist():
            is_another_at_risk = np.count_nonzero(self._at_risk[shape]) > self._at_risk[shape]
            admitted &= ~(cell.might_fit()[shape] & is_another_at_risk)
        return admitted & ~self._endangering[1].any(axis=0) if admitted.any() else admitted

    def in_doubt(self, host: int | None = None) -> list[int]:
        """With the newcomer on `host`, a failure is proven harmless if it has none of these in it. Likeliest first."""
        if host is None:
            doubted: Mask = np.any(self._at_risk, axis=0)
            doubted[[self._tied[position].host for position in self._tied_at_risk]] = True
        else:
            doubted = np.any(self._safe_margin < self._cost[:, [host]], axis=0)
            doubted |= self._at_risk[self.cell.might_fit()[:, host]].any(axis=0)
            sources, endangering = self._endangering
            doubted[[host, *self._rivals_hosts, *sources[endangering[:, host]]]] = True
        hosts = np.flatnonzero(doubted)
        least = np.where(self.cell.count[:, hosts] > 0, self._margin[:, hosts], np.inf).min(axis=0, initial=np.inf)
        in_order: list[int] = hosts[np.lexsort((least, hosts != host))].tolist()
        return in_order

    @functools.cached_property
    def _endangering(self) -> tuple[Ints, Mask]:
        """The hosts of some tied units, and for each unit, where the newcomer might leave it without a slot."""
        sources, masks = [], []
        for position, (unit, shape, host, barred) in enumerate(self._tied):
            margin = self._margin.item(shape, host) - barred
            if position in self._tied_at_risk:
                is_rival = any(rivalry.key in self._arriving for rivalry in unit.rivalries)
                mask = self._ties.reach(unit, host) & self.cell.might_fit()[shape] | is_rival
            elif margin < self._worst_cost.item(shape):
                mask = self._ties.reach(unit, host) & (self._cost[shape] > margin)
                mask[slice(None) if self.spares > 1 else host] |= self._added[shape] > margin
            else:
                continue
            sources.append(host)
            masks.append(mask)
        return np.array(sources, int), np.array(masks, bool).reshape(len(masks), self.cell.size)

    def _settle(self) -> Scores:
        """Mark what is at risk, and return the margins by shape and host."""
        cell, burden = self.cell, self.cell.burden
        for _ in range(MAX_ROUNDS):
            margin = self._margins(burden)
            self._find_tied(margin)
            newly = (cell.count > 0) & (margin < 0) & ~self._at_risk
            self._at_risk |= newly
            going_first = cell.count * newly
            for position, (_, shape, host, barred) in enumerate(self._tied):
                if margin.item(shape, host) < barred and position not in self._tied_at_risk:
                    self._tied_at_risk.add(position)
                    going_first[shape, host] += 1
            if not len(hosts := np.flatnonzero(going_first.any(axis=0))):
                return margin
            burden = burden.copy()
            burden[:, hosts] += (cell.damage - cell.damage_by_earlier) @ going_first[:, hosts]
        self._at_risk, self._tied, self._tied_at_risk = cell.count > 0, [], set()
        return self._margins(cell.slots + cell.damage @ cell.count)

    def _find_tied(self, margin: Scores) -> None:
        """Ties are worked out one by one only where their upper bound could change an answer."""
        cell, groups = self.cell, self.cell.fleet.groups
        if not cell.has_ties:
            return
        matters = (self._barred > 0) & (margin >= 0) & (margin - self._barred < self._worst_cost)
        self._barred[matters] = 0
        for shape, host in np.argwhere(matters).tolist():
            units = [unit for unit in cell.units[host] if unit.shape is cell.shapes[shape] and unit.is_tied]
            tied = [Tied(unit, shape, host, self._ties.barred(unit, host, self._arriving)) for unit in units]
            self._tied += tied
            # It stays an upper bound while slots are only taken, and the cell is told when a small group grows.
            if all(len(groups[seat.key].rows) <= MAX_COUNTED for unit in units for seat in unit.rivalries):
                cell.barred[shape, host] = max(one.barred for one in tied)

    def _margins(self, burden: Scores) -> Scores:
        margin: Scores = self.cell.slots.sum(axis=1, keepdims=True) - burden
        if self.spares > 1:
            worst = np.partition(burden, -self.spares, axis=1)[:, -self.spares :]
            all_of_them = worst.sum(axis=1, keepdims=True)
            margin -= np.minimum(all_of_them - worst.min(axis=1, keepdims=True), all_of_them - burden)
        return margin
