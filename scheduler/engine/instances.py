"""The instances on some hosts, one by one. The rest of the fleet knows only their sums."""

from collections.abc import Iterable
from typing import NamedTuple

from scheduler.model import Claim, Request


class Instance(NamedTuple):
    request: Request  # For its rules. Its size is its claim's.
    claims: tuple[Claim, ...]  # One, or both ends of its move.


class Instances:
    """The instances on each loaded row, kept current as claims are taken and given back."""

    def __init__(self) -> None:
        self.on_row: dict[int, tuple[Instance, ...]] = {}
        self.whole_pools: set[str] = set()  # Those known to have every row loaded.
        # By id, those that may be taken next: a claim does not hold the rules that it was made under.
        self.expected: dict[str, Instance] = {}

    def copy(self) -> "Instances":
        twin = Instances()
        twin.on_row = dict(self.on_row)
        return twin

    def forget(self, rows: Iterable[int]) -> None:
        for row in rows:
            self.on_row.pop(row, None)
            self.whole_pools.clear()

    def add(self, rows: Iterable[int], claims: tuple[Claim, ...]) -> None:
        for row in rows:
            if row in self.on_row:
                self.on_row[row] += (Instance(self.expected[claims[0].id].request, claims),)

    def remove(self, rows: Iterable[int], id_: str) -> None:
        for row in rows:
            held = self.on_row.get(row, ())
            for position, instance in enumerate(held):
                if instance.claims[0].id == id_:
                    self.expected[id_], self.on_row[row] = instance, held[:position] + held[position + 1 :]
                    break
