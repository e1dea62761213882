"""Searches count work, not seconds, so that one question always gets one answer."""

UNITS = 1_000_000  # In an effort of 1. A unit is about a microsecond of one core.


class Budget:
    def __init__(self, effort: float, parent: "Budget | None" = None) -> None:
        self._left = effort * UNITS
        self._parent = parent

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

    def part(self, share: float, most: float = float("inf")) -> "Budget":
        """A share of what is left, up to an effort of `most`. What it spends is spent here too."""
        return Budget(min(self.effort_left * share, most), self)
