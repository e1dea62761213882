"""Searches count work, not seconds, so that one question always gets one answer."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

UNITS = 1_000_000  # In an effort of 1. A unit is about a microsecond of one core.
UNITS_BETWEEN_PAUSES = 500

Item = TypeVar("Item")


class Budget:
    def __init__(self, effort: float, parent: "Budget | None" = None, pause: Callable[[], None] | None = None) -> None:
        """`pause` is called every so often, to let other threads run."""
        self._left = effort * UNITS
        self._parent = parent
        self._pause = pause
        self._since_pause = 0.0

    @property
    def effort_left(self) -> float:
        return max(self._left, 0) / UNITS

    @property
    def spent(self) -> bool:
        return self._left <= 0

    def charge(self, units: float) -> None:
        self._left -= units
        if self._parent:
            self._parent.charge(units)
        else:
            self.note(units)

    def note(self, units: float) -> None:
        """Work that must be done whatever the budget, and so is not charged."""
        if self._parent:
            self._parent.note(units)
        elif self._pause:
            self._since_pause += units
            if self._since_pause >= UNITS_BETWEEN_PAUSES:
                self._since_pause = 0
                self._pause()

    def paced(self, items: Iterable[Item], units: float) -> Iterator[Item]:
        """The items, noting this much work for each."""
        for item in items:
            self.note(units)
            yield item

    def part(self, share: float, most: float = float("inf")) -> "Budget":
        """A share of what is left, up to an effort of `most`. What it spends is spent here too."""
        return Budget(min(self.effort_left * share, most), self)
