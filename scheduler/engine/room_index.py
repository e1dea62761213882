"""Who has room for how much of one resource."""

import bisect

import numpy as np
from numpy.typing import NDArray

MAX_AMOUNTS = 64


class RoomIndex:
    """A mask for each amount lately asked for.

    Most placements leave a host on the same side of every amount, so the masks seldom need touching.
    """

    __slots__ = ("amounts", "largest", "masks")

    def __init__(self) -> None:
        self.amounts: list[int] = []
        self.largest = 0
        self.masks: dict[int, NDArray[np.bool_]] = {}

    def watch(self, amount: int, room: NDArray[np.int64]) -> bool:
        """Start keeping the mask for `amount`, and say whether that ended the keeping of the others."""
        full = len(self.amounts) == MAX_AMOUNTS
        if full:
            self.amounts, self.masks = [], {}
        bisect.insort(self.amounts, amount)
        self.largest = self.amounts[-1]
        self.masks[amount] = room >= amount
        return full

    def change(self, row: int, old_room: int, new_room: int) -> bool:
        """Say whether any mask changed."""
        before, after = bisect.bisect(self.amounts, old_room), bisect.bisect(self.amounts, new_room)
        for amount in self.amounts[min(before, after) : max(before, after)]:
            self.masks[amount][row] = after > before
        return before != after
