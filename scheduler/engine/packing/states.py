"""The fleet reduced to its distinct states, so that hosts with the same room are judged once."""

import numpy as np

from scheduler.engine.fleet import Fleet, Ints
from scheduler.engine.packing.frame import Floats, Frame, Record, Room

FEW_CHANGES = 64  # Up to this many rows are quicker to read one by one.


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
            if changed is None or len(changed) > FEW_CHANGES or not all(map(self._follow, set(changed))):
                self._read_fleet()
        self._version = fleet.version
        return self._by_row

    def room(self, numbers: Ints) -> Room:
        return self.frame.unpack(self._records.take(numbers, axis=1))

    def _start_afresh(self) -> None:
        self.generation += 1
        self._numbers: dict[Record, int] = {}
        self.kinds: dict[Record, int] = {}  # The distinct gates, numbered.
        self.kind_of: Ints = np.zeros(64, np.int64)  # By state.
        self._listed: list[Record] = []
        self._records: Floats = np.zeros((self.frame.width, 64))
        self._by_row: Ints = np.full(self.fleet.size, self._number((0,) * self.frame.width))
        self._read_fleet()

    def _number(self, record: Record) -> int:
        number = self._numbers.get(record)
        if number is None:
            number = self._numbers[record] = len(self._numbers)
            self._listed.append(record)
            if number == self.limit:
                self._records = np.hstack([self._records, np.zeros_like(self._records)])
                self.kind_of = np.hstack([self.kind_of, np.zeros_like(self.kind_of)])
            self._records[:, number] = record
            self.kind_of[number] = self.kinds.setdefault(self.frame.gates(record), len(self.kinds))
        return number

    def _follow(self, row: int) -> bool:
        """Take note of a row's usage. False if more than that has changed."""
        host_state = self.fleet.host_states[row]
        if host_state is None or host_state is not self._services[row]:
            return False
        self._by_row[row] = self._number(self.frame.read_again(host_state, self._listed[self._by_row.item(row)]))
        return True

    def _read_fleet(self) -> None:
        self._services = self.fleet.host_states.copy()
        records = self.frame.read(self.fleet)
        changed = np.flatnonzero((records != self._records.take(self._by_row, axis=1)).any(axis=0))
        self._by_row[changed] = [self._number(record) for record in zip(*records[:, changed].tolist(), strict=True)]
