"""The fleet reduced to its distinct states, so that hosts with the same room are judged once."""

import numpy as np

from scheduler.engine.fleet import Fleet, Ints
from scheduler.engine.packing.frame import Floats, Frame, Room


class States:
    """Gives each distinct record a number, and each row the number of its record."""

    def __init__(self, fleet: Fleet, frame: Frame) -> None:
        self.fleet = fleet
        self.frame = frame
        self.generation = 0  # Rises when the numbers are dealt afresh.
        self._version = fleet.version
        self._start_afresh()

    @property
    def limit(self) -> int:
        """Above every number in use."""
        return int(self._records.shape[1])

    def by_row(self) -> Ints:
        fleet = self.fleet
        if fleet.size != len(self._by_row) or len(self._numbers) > 4096 + 2 * fleet.size:
            self._start_afresh()
        elif self._version != fleet.version:
            changed = fleet.changed_since(self._version)
            if changed is None:
                self._read_fleet()
            else:
                for row in set(changed):
                    self._by_row[row] = self._number(self.frame.read_row(fleet, row))
        self._version = fleet.version
        return self._by_row

    def room(self, numbers: Ints) -> Room:
        return self.frame.unpack(self._records.take(numbers, axis=1))

    def _start_afresh(self) -> None:
        self.generation += 1
        self._numbers: dict[tuple[float, ...], int] = {}
        self._records: Floats = np.zeros((self.frame.width, 64))
        self._by_row: Ints = np.full(self.fleet.size, self._number((0,) * self.frame.width))
        self._read_fleet()

    def _number(self, record: tuple[float, ...]) -> int:
        number = self._numbers.get(record)
        if number is None:
            number = self._numbers[record] = len(self._numbers)
            if number == self.limit:
                self._records = np.hstack([self._records, np.zeros_like(self._records)])
            self._records[:, number] = record
        return number

    def _read_fleet(self) -> None:
        records = self.frame.read(self.fleet)
        changed = np.flatnonzero((records != self._records.take(self._by_row, axis=1)).any(axis=0))
        self._by_row[changed] = [self._number(record) for record in zip(*records[:, changed].tolist(), strict=True)]
