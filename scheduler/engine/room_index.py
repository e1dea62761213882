"""Who has room for how much of one resource."""

import bisect

import numpy as np
from numpy.typing import NDArray

MAX_AMOUNTS = 64


class RoomIndex:
    """The room on each row, and a mask for each amount lately asked for.

    Most placements leave a host on the same side of every amount, so the masks seldom need touching.
    """

    __slots__ = ("amounts", "masks", "values")

    def __init__(self, values: NDArray[np.int64]) -> None:
        self.values = values
        self.amounts: list[int] = []
        self.masks: dict[int, NDArray[np.bool_]] = {}

    def watch(self, amount: int) -> bool:
        """Start keeping the mask for `amount`, and say whether that ended the keeping of the others."""
        full = len(self.amounts) == MAX_AMOUNTS
        if full:
            self.amounts, self.masks = [], {}
        bisect.insort(self.amounts, amount)
        self.masks[amount] = self.values >= amount
        return full

    def set(self, row: int, room: int) -> bool:
        """Say whether any mask changed."""
        before, after = bisect.bisect(self.amounts, self.values.item(row)), bisect.bisect(self.amounts, room)
        self.values[row] = room
        if before == after:
            return False
        for amount in self.amounts[min(before, after) : max(before, after)]:
            self.masks[amount][row] = after > before
        return True
