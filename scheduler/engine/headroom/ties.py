"""How many of its shape's slots a unit may have to forgo, for the sake of its groups or of `near`."""

import functools
import itertools
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from scheduler.engine.fleet import Mask, Scores
from scheduler.engine.headroom.cell import TIE_SCOPES, Cell
from scheduler.engine.headroom.units import Unit
from scheduler.engine.relations import Limit, Relation

Seats = tuple[Relation, ...]  # Those of one unit in one group.


class Rivals(NamedTuple):
    """The members of a group that could stand in a unit's way."""

    closed: set[int]  # The cell's domains that would refuse one more such unit today.
    on_host: Counter[int]
    most_on_a_host: int


class Ties:
    """Counts the slots that ties rule out in one cell. It is valid until that cell changes."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.spares = cell, cell.spares
        self._slots = {scope: cell.slots_by_domain(scope) for scope in TIE_SCOPES}
        self._total = cell.slots.sum(axis=1)
        self._rivals = functools.cache(self._find_rivals)
        self._roomiest = functools.cache(self._sort_domains)
        self._closed_slots = functools.cache(self._sum_closed)

    def barred_at_most(self) -> Scores:
        """By shape and host, no less than `barred` of any unit there."""
        most = [self._slots[scope].max(axis=1, keepdims=True) for scope in TIE_SCOPES]
        barred: Scores = self.cell.closable[0] * most[0] + self.cell.closable[1] * most[1]
        return barred

    def barred(self, unit: Unit, host: int, arriving: Collection[tuple[str, str]]) -> float:
        """The most slots that its ties could rule out when its host fails. A newcomer joins the groups `arriving`."""
        cell = self.cell
        shape, barred = cell.number[unit.shape], 0.0
        if unit.within:
            inside = self._slots[unit.within].item(shape, cell.domain[unit.within].item(host))
            barred = self._total.item(shape) - inside
        for seats in _by_group(unit):
            rivals, scope = self._rivals(seats), seats[0].terms.scope
            beside = rivals.on_host[host] - len(seats) * isinstance(seats[0], Limit)
            unforeseen = self._unforeseen(rivals, beside) + (seats[0].key in arriving)
            reopened = self._reopened(seats, host)
            barred += self._closed_slots(seats, shape) - sum(self._slots[scope].item(shape, one) for one in reopened)
            barred += self._in_roomiest(scope, shape, rivals.closed, reopened, unforeseen)
        return barred

    def barred_to_newcomer(self, unit: Unit) -> Scores:
        """`barred`, for each host that it might be placed on."""
        cell = self.cell
        shape, barred = cell.number[unit.shape], np.zeros(cell.size)
        if unit.within:
            barred += self._total[shape] - self._slots[unit.within][shape, cell.domain[unit.within]]
        for seats in _by_group(unit):
            rivals, terms = self._rivals(seats), seats[0].terms
            beside = min(rivals.most_on_a_host, terms.max_per_domain - 1)
            barred += self._closed_slots(seats, shape)
            barred += self._in_roomiest(terms.scope, shape, rivals.closed, (), self._unforeseen(rivals, beside))
        return barred

    def reach(self, unit: Unit, host: int) -> Mask:
        """The hosts that its ties might allow when its host fails."""
        cell = self.cell
        reach = cell.domain[unit.within] == cell.domain[unit.within][host] if unit.within else np.ones(cell.size, bool)
        for seats in _by_group(unit) if self.spares == 1 else ():  # A rival that fails too opens its domain.
            domain = cell.domain[seats[0].terms.scope]
            is_open = np.ones(cell.size, bool)
            is_open[list(self._rivals(seats).closed - {domain.item(host)})] = False
            reach &= is_open[domain]
        reach[host] = False
        return reach

    def _unforeseen(self, rivals: Rivals, beside: int) -> int:
        """How many rivals could restart before it, each closing a domain."""
        return max(0, beside) + (self.spares - 1) * rivals.most_on_a_host

    def _reopened(self, seats: Seats, host: int) -> tuple[int, ...]:
        """Its own rack, if that is closed only because it is there."""
        cell, scope = self.cell, seats[0].terms.scope
        if scope == "host" or (own := cell.domain[scope].item(host)) not in self._rivals(seats).closed:
            return ()
        present = cell.fleet.groups[seats[0].key].domains[cell.fleet.domain(scope).item(cell.rows.item(host))]
        limit = min(terms.max_per_domain for terms in present.values())
        return (own,) if isinstance(seats[0], Limit) and len(present) <= limit else ()

    def _find_rivals(self, seats: Seats) -> Rivals:
        cell, first = self.cell, seats[0]
        group = cell.fleet.groups.get(first.key)
        if group is None:
            return Rivals(set(), Counter(), 0)
        limits = [seat for seat in seats if isinstance(seat, Limit)]
        closed, members = set(), set()
        for domain, present in group.domains.items():
            if (own := cell.own_domain[group.scope].get(domain)) is not None:
                rivals = [member for member, terms in present.items() if limits or terms != first.terms]
                if min(seat.places_left(group, domain) for seat in limits) < len(seats) if limits else rivals:
                    closed.add(own)
                members.update(rivals)
        on_host = Counter(cell.position[row] for one in members for row in {*group.rows[one]} if row in cell.position)
        return Rivals(closed, on_host, max(on_host.values(), default=0))

    def _sum_closed(self, seats: Seats, shape: int) -> float:
        slots = self._slots[seats[0].terms.scope]
        return sum([slots.item(shape, domain) for domain in self._rivals(seats).closed], 0.0)

    def _in_roomiest(self, scope: str, shape: int, closed: set[int], reopened: tuple[int, ...], count: int) -> float:
        """The slots of the `count` roomiest domains that are open."""
        if not count:
            return 0.0
        open_domains = (one for one in self._roomiest(scope, shape) if one not in closed or one in reopened)
        return sum([self._slots[scope].item(shape, domain) for domain in itertools.islice(open_domains, count)], 0.0)

    def _sort_domains(self, scope: str, shape: int) -> list[int]:
        domains: list[int] = np.argsort(-self._slots[scope][shape]).tolist()
        return domains


def _by_group(unit: Unit) -> list[Seats]:
    if len(unit.rivalries) == 1:
        return [unit.rivalries]
    keys = dict.fromkeys(seat.key for seat in unit.rivalries)
    return [tuple(seat for seat in unit.rivalries if seat.key == key) for key in keys]
