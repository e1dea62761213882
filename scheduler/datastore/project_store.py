"""The projects that one transaction reads and changes.

Nothing is cached from one transaction to the next. A project's row is read and written under the fleet's lock, in the
commit that changes its placements, so a quota is exact on any number of workers.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scheduler.datastore.record import to_text
from scheduler.datastore.undo_log import UndoLog
from scheduler.db import sharing as queries
from scheduler.db.database import Connection
from scheduler.model import WHOLE_DEVICE, Claim

Usage: TypeAlias = dict[str, float]  # Whole numbers, but for devices, of which a share is a fraction.

_decode_amounts = msgspec.json.Decoder(dict[str, int]).decode
_decode_usage = msgspec.json.Decoder(dict[str, int | float]).decode


class Project(Struct, frozen=True):
    pool: str | None = None
    quota: dict[str, int] = {}
    used: Usage = {}


def exactly(amount: float) -> float:
    """A sum of shares without the error of binary fractions, and as an int if it is whole."""
    if isinstance(amount, int):
        return amount
    rounded = round(amount, 3)
    return int(rounded) if rounded.is_integer() else rounded


def quota_usage(claims: Sequence[Claim]) -> Usage:
    """What one placement counts against a quota. While it moves, it counts once, at the larger size of each."""
    usage: Usage = {"instances": 1} if claims and claims[0].kind == "instance" else {}
    for claim in claims:
        amounts: Mapping[str, float] = claim.resources
        if claim.pci:
            amounts = dict(amounts)
            for held in claim.pci:
                amounts[held.kind] = exactly(amounts.get(held.kind, 0) + (held.share / WHOLE_DEVICE or held.count))
        for name, amount in amounts.items():
            if amount > usage.get(name, 0):
                usage[name] = amount
    return usage


def add_to(total: Usage, amounts: Mapping[str, float]) -> None:
    for name, amount in amounts.items():
        total[name] = exactly(total.get(name, 0) + amount)


def all_projects(connection: Connection) -> dict[str, Project]:
    return dict(map(_decode, sorted(queries.all_projects(connection))))


class ProjectStore:
    def __init__(self, connection: Connection, undo: UndoLog) -> None:
        self._connection = connection
        self._undo = undo
        self._known: dict[str, Project] = {}  # Without what `_added` holds.
        self._added: dict[str, Usage] = {}  # For each project whose row must be written.

    def prefetch(self, names: Iterable[str]) -> None:
        """Read many projects in one query."""
        missing = [name for name in set(names) if name not in self._known]
        found = dict(map(_decode, queries.projects_named(self._connection, missing)))
        self._known.update({name: found.get(name) or Project() for name in missing})

    def settings(self, name: str) -> Project:
        """Its pool and its quota. Ask `used` for its usage."""
        if name not in self._known:
            self.prefetch([name])
        return self._known[name]

    def used(self, name: str) -> Usage:
        used = dict(self.settings(name).used)
        add_to(used, self._added.get(name, {}))
        return {key: amount for key, amount in used.items() if amount}

    def used_of(self, name: str, key: str) -> float:
        added = self._added.get(name)
        return exactly(self.settings(name).used.get(key, 0) + (added.get(key, 0) if added else 0))

    def change_settings(self, name: str, pool: str | None, quota: dict[str, int]) -> None:
        before = self.settings(name)
        self._undo.append((self._set, name, before.pool, before.quota))
        self._set(name, pool, quota)

    def add_usage(self, name: str, amounts: Mapping[str, float], sign: int = 1) -> None:
        """The caller sees to undoing it."""
        added = self._added.setdefault(name, {})
        for key, amount in amounts.items():
            added[key] = added.get(key, 0) + sign * amount

    def write(self) -> int:
        """Send the changes to the database, and return the number of rows."""
        if not self._added:
            return 0
        self.prefetch(self._added)
        changed = {name: replace(self._known[name], used=self.used(name)) for name in sorted(self._added)}
        cleared = [name for name, project in changed.items() if project == Project()]
        rows = [
            (name, one.pool, to_text(one.quota), to_text(one.used)) for name, one in changed.items() if one != Project()
        ]
        queries.write_projects(self._connection, rows, cleared)
        self._known, self._added = self._known | changed, {}
        return len(changed)

    def _set(self, name: str, pool: str | None, quota: dict[str, int]) -> None:
        self._known[name] = replace(self._known[name], pool=pool, quota=quota)
        self._added.setdefault(name, {})


def _decode(row: queries.ProjectRow) -> tuple[str, Project]:
    name, pool, quota, used = row
    return name, Project(pool, _decode_amounts(quota), _decode_usage(used))
