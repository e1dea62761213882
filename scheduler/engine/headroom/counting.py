"""A proof by counting that a cell survives, for any number of failed hosts.

Restart the units in the order of their shapes, each in any slot. None is left out if, for each shape, the surviving
hosts have as many slots as the units up to that shape can destroy. Both sides are sums over hosts, so the worst hosts
to lose are found by sorting, and every host is judged at once.

Units for which that does not hold today are *at risk*. They restart first, in whatever way they could today, and so a
newcomer must leave alone every host where they might fit.
"""

from typing import NamedTuple

import numpy as np

from scheduler.engine.fleet import Mask, Scores
from scheduler.engine.group import MAX_COUNTED
from scheduler.engine.headroom.cell import TIE_SCOPES, Cell
from scheduler.engine.headroom.ties import Ties
from scheduler.engine.headroom.units import Shape, Unit

MAX_ROUNDS = 4  # Units that go first take slots from others, which may put those at risk in turn.


class Newcomer(NamedTuple):
    unit: Unit  # With those that it would join on their host.
    own: Shape  # Of the instance alone.


def has_ample_room(cell: Cell, unit: Unit) -> bool:
    """A quick case of `Count.admits`: whether every host passes, with each term at its worst."""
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


class Count:
    """`margin` holds, by shape and host, the slots to spare in the worst failure that has that host in it."""

    def __init__(self, cell: Cell, newcomer: Newcomer | None = None) -> None:
        self.cell, self.spares = cell, cell.spares
        self._arriving = {rivalry.key for rivalry in newcomer.unit.rivalries} if newcomer else set()
        self._ties = Ties(cell)
        groups = [cell.fleet.groups[key] for key in self._arriving if key in cell.fleet.groups]
        rows = {row for group in groups for rows in group.rows.values() for row in rows}
        self._rivals_hosts = [cell.position[row] for row in rows if row in cell.position]
        self._barred = cell.barred.copy()
        if cell.has_ties:
            self._barred[:, self._rivals_hosts] = np.inf
            np.minimum(self._barred, self._ties.barred_at_most(), self._barred)
        self._is_estimate: Mask = self._barred > 0
        self._added = np.zeros(len(cell.shapes))  # What the newcomer's own restart would destroy.
        self._cost = np.zeros(cell.count.shape)  # The most that it takes from other hosts' margins, by where it goes.
        if newcomer:
            self._added = cell.damage_by_earlier[:, cell.number[newcomer.unit.shape]]
            self._cost = cell.slots_lost_to(newcomer.own)
            if self.spares > 1:  # Its host may be one that fails too.
                np.maximum(self._cost, self._added[:, None], self._cost)
        self._worst_cost = np.maximum(self._cost.max(axis=1), self._added)[:, None]
        self.at_risk = np.zeros(cell.count.shape, bool)
        self._untied_margin = self._settle()
        self.margin = np.where((cell.count > 0) & ~self.at_risk, self._untied_margin - self._barred, np.inf)

    def admits(self, newcomer: Newcomer) -> Mask:
        """The hosts where the newcomer is proven to make nothing worse."""
        barred = self._ties.barred_to_newcomer(newcomer.unit)
        admitted: Mask = self._untied_margin[self.cell.number[newcomer.unit.shape]] - barred >= 1
        admitted &= (self._added[:, None] <= self.margin).all(axis=0)
        is_special = self.at_risk | ((self.margin < self._worst_cost) & self.cell.is_bound())
        admitted &= (self._cost <= np.where(is_special, np.inf, self.margin).min(axis=1, keepdims=True)).all(axis=0)
        untied = self.at_risk & ~self.cell.closable.any(axis=0)
        for shape in np.flatnonzero(untied.any(axis=1)).tolist():
            has_others = np.count_nonzero(untied[shape]) > untied[shape]
            admitted &= ~(self.cell.might_fit()[shape] & has_others)
        for shape, host in np.argwhere(is_special & ~untied).tolist():
            if not admitted.any():
                break
            admitted &= ~self._endangering(shape, host)
        return admitted

    def in_doubt(self, host: int | None = None) -> list[int]:
        """With the newcomer on `host`, a failure is proven harmless if it has none of these in it. Likeliest first."""
        if host is None:
            doubted: Mask = np.any(self.at_risk, axis=0)
        else:
            doubted = np.any(self.margin < self._cost[:, [host]], axis=0)
            doubted |= self.at_risk[self.cell.might_fit()[:, host]].any(axis=0)
            doubted[self._rivals_hosts] = True
            doubted[host] = True
        hosts = np.flatnonzero(doubted)
        least = np.where(self.cell.count[:, hosts] > 0, self._untied_margin[:, hosts], np.inf).min(
            axis=0, initial=np.inf
        )
        in_order: list[int] = hosts[np.lexsort((least, hosts != host))].tolist()
        return in_order

    def _endangering(self, shape: int, host: int) -> Mask:
        """Where the newcomer might leave one of these units without a slot."""
        cell, units = self.cell, self._units(shape, host)
        if self.at_risk[shape, host] and any(seat.key in self._arriving for one in units for seat in one.rivalries):
            return np.ones(cell.size, bool)
        reach = np.zeros(cell.size, bool)
        for unit in {(unit.within, unit.rivalries): unit for unit in units}.values():
            reach |= self._ties.reach(unit, host)
        if self.at_risk[shape, host]:
            reach &= cell.might_fit()[shape]
            return reach
        costly: Mask = self._cost[shape] > self.margin[shape, host]
        return costly if self.spares > 1 and self._added[shape] > self.margin[shape, host] else costly & reach

    def _settle(self) -> Scores:
        """Mark what is at risk. Returns the margins, before ties are taken from them."""
        cell, burden = self.cell, self.cell.burden
        for _ in range(MAX_ROUNDS):
            margin = self._margins(burden)
            self._refine(margin)
            newly = (cell.count > 0) & (margin < self._barred) & ~self.at_risk
            if not newly.any():
                return margin
            self.at_risk |= newly
            burden = burden + (cell.damage - cell.damage_by_earlier) @ (cell.count * newly)
        self.at_risk = cell.count > 0
        return self._margins(cell.slots + cell.damage @ cell.count)

    def _refine(self, margin: Scores) -> None:
        """Ties are worked out one by one only where the estimate could change an answer."""
        groups = self.cell.fleet.groups
        matters = self._is_estimate & (margin >= 0) & (margin - self._barred < self._worst_cost)
        for shape, host in np.argwhere(matters).tolist() if matters.any() else ():
            tied = [unit for unit in self._units(shape, host) if unit.is_tied]
            self._barred[shape, host] = barred = max(self._ties.barred(unit, host, self._arriving) for unit in tied)
            # It stays an upper bound while slots are only taken, and the cell is told when a small group grows.
            if all(len(groups[seat.key].rows) <= MAX_COUNTED for unit in tied for seat in unit.rivalries):
                self.cell.barred[shape, host] = barred
        self._is_estimate &= ~matters

    def _margins(self, burden: Scores) -> Scores:
        margin: Scores = self.cell.slots.sum(axis=1, keepdims=True) - burden
        if self.spares > 1:
            worst = np.partition(burden, -self.spares, axis=1)[:, -self.spares :]
            all_of_them = worst.sum(axis=1, keepdims=True)
            margin -= np.minimum(all_of_them - worst.min(axis=1, keepdims=True), all_of_them - burden)
        return margin

    def _units(self, shape: int, host: int) -> list[Unit]:
        wanted = self.cell.shapes[shape]
        return [unit for unit in self.cell.units[host] if unit.shape is wanted]
