"""Estimates how many waves a partition needs, and how large the next must be, as if guests could be split freely.

A guest that goes to a host which is not yet done must move again. Such *overflow* is the price of a larger wave. It
pays best in the first wave: the room on hosts that are done then grows by itself, as each wave adds its own free room.
"""

import bisect
import math

import numpy as np

from scheduler.engine.fleet import Scores

HORIZON = 64  # Waves. Later ones are taken to be of the last one's size.


class Forecast:
    """Arrays have a row for each host that is not done, in the order of their turns, and a column for each resource."""

    def __init__(self, used: Scores, free: Scores, capacity: Scores, done_free: Scores, max_hosts: int) -> None:
        """`capacity` is what each host offers once it is done."""
        start = np.zeros((1, used.shape[1]))
        self._count = len(used)
        self._used_before = np.concatenate([start, used.cumsum(axis=0)])
        self._capacity_before = np.concatenate([start, capacity.cumsum(axis=0)])
        self._free_from = np.concatenate([free[::-1].cumsum(axis=0)[::-1], start])
        self._done_free = done_free
        self._max_hosts = max_hosts
        self._fullest_wave = np.maximum(used, capacity).max(axis=0) * max_hosts
        self._largest_next = self._wave_size(0, done_free, start[0], 1, may_overflow=True)
        self.fewest_waves = self._waves(self._largest_next, 1, may_overflow=True)

    def hosts_needed_now(self, waves: int, fill: float) -> int:
        """The smallest next wave that lets all be done in so many, with no overflow after it.

        `fill` is the share of the room on done hosts that the later waves may count on.
        """
        sizes = range(self._largest_next)
        return bisect.bisect_left(sizes, True, key=lambda size: self._waves(size, fill, may_overflow=False) <= waves)

    def _waves(self, size: int, fill: float, may_overflow: bool) -> int:
        """How many there are in all, if the next has this size."""
        start, waves = 0, 1
        done_free, overflow = self._done_free, np.zeros_like(self._done_free)
        while (end := start + size) < self._count:
            leaving = self._leaving(start, end, overflow)
            absorbed = np.minimum(leaving, done_free)
            overflow = np.minimum(overflow, self._free_from[end]) + leaving - absorbed
            done_free = done_free - absorbed + self._capacity_before[end] - self._capacity_before[start]
            start, size = end, self._wave_size(end, done_free, overflow, fill, may_overflow)
            if waves == HORIZON or (self._fullest_wave <= fill * done_free).all():
                return waves + math.ceil((self._count - start) / size)
            waves += 1
        return waves

    def _wave_size(self, start: int, done_free: Scores, overflow: Scores, fill: float, may_overflow: bool) -> int:
        ends = slice(start + 1, start + 1 + self._max_hosts)
        room = done_free + (self._free_from[ends] - overflow).clip(0) if may_overflow else done_free
        fits = (self._leaving(start, ends, overflow) <= fill * room).all(axis=1)
        return max(int(np.count_nonzero(fits)), 1)

    def _leaving(self, start: int, end: int | slice, overflow: Scores) -> Scores:
        """What a wave holds. Overflow fills the hosts whose turns come last."""
        held: Scores = self._used_before[end] - self._used_before[start] + (overflow - self._free_from[end]).clip(0)
        return held
