"""How hosts' states and changes to groups are stored: one row for a whole commit.

Writing a row for each host that a batch touched would cost about as much as its placements, and as much again for each
other worker to read. So a commit logs them together. Only when an entry is trimmed from the log do the hosts that no
later entry has get their rows in `service_states`.
"""

import zlib
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from scheduler.datastore.host_store import HostStore
from scheduler.datastore.record import to_text
from scheduler.db import fleet as queries
from scheduler.db.database import Connection
from scheduler.model import GroupSpec

# A starting worker reads the whole log, and one that has fallen behind its start must load its groups again.
MAX_ENTRIES = 1024
MAX_BYTES = 2 * 1024 * 1024
_KEPT_BY_A_TRIM = 7 / 8


class Membership(Struct, array_like=True, gc=False):
    """An id has left the groups named, and now is in `groups` on the hosts `rows`. A stored format."""

    kind: str
    id: str
    project: str
    left: list[str]
    groups: tuple[GroupSpec, ...]
    rows: list[int]


class Changes(Struct, omit_defaults=True, gc=False):
    """A stored format."""

    states: dict[int, msgspec.Raw] = {}  # Each a `ServiceState`. A reader of many commits needs only the latest.
    memberships: list[Membership] = []
    reallocated: list[int] = []  # In pools with spare hosts, the hosts whose instances have changed.


class LogEntry(NamedTuple):
    revision: int
    size: int
    rows: Collection[int]


class ChangeLog(NamedTuple):
    """What a worker knows of the log, which has the changes of every commit after revision `start`."""

    start: int = -1
    entries: tuple[LogEntry, ...] = ()

    def with_stored(self, start: int, rows: Iterable[tuple[int, bytes]]) -> tuple["ChangeLog", list[Changes]]:
        """The log once other workers have added these rows and trimmed it to `start`, and the changes in the rows."""
        entries, found = [entry for entry in self.entries if entry.revision > start], []
        for revision, packed in rows:
            text = zlib.decompress(packed)
            found.append(_decode_changes(text))
            entries.append(LogEntry(revision, len(text), tuple(found[-1].states)))
        return ChangeLog(start, tuple(entries)), found

    def write(
        self, connection: Connection, revision: int, hosts: HostStore, memberships: Sequence[Membership] | None
    ) -> "ChangeLog":
        """Store a transaction's changes, and return the log as it will be. Without `memberships`, it starts afresh."""
        host_states = hosts.fleet.host_states
        states = {row: msgspec.Raw(_encode(hosts.state_of(row))) for row in hosts.changed if host_states[row]}
        if not states and memberships == []:
            return self
        text = _encode(Changes(states, list(memberships or ()), sorted(hosts.reallocated)))
        entries = (*self.entries, LogEntry(revision, len(text), tuple(states)))
        if memberships is None or len(text) > MAX_BYTES / 2:
            return self._trimmed(connection, hosts, entries, len(entries))
        queries.log_changes(connection, revision, zlib.compress(text, 1))
        size, dropped = sum([entry.size for entry in entries]), 0
        if len(entries) <= MAX_ENTRIES and size <= MAX_BYTES:
            return ChangeLog(self.start, entries)
        while len(entries) - dropped > MAX_ENTRIES * _KEPT_BY_A_TRIM or size > MAX_BYTES * _KEPT_BY_A_TRIM:
            size, dropped = size - entries[dropped].size, dropped + 1
        return self._trimmed(connection, hosts, entries, dropped)

    def _trimmed(
        self, connection: Connection, hosts: HostStore, entries: tuple[LogEntry, ...], count: int
    ) -> "ChangeLog":
        start, kept, host_states = entries[count - 1].revision, entries[count:], hosts.fleet.host_states
        rows = set[int]().union(*(entry.rows for entry in entries[:count])).difference(*(entry.rows for entry in kept))
        present = [row for row in sorted(rows) if row < len(host_states) and host_states[row]]
        queries.write_states(connection, [(row, start, to_text(hosts.state_of(row))) for row in present])
        queries.trim_log(connection, self.start, start)
        return ChangeLog(start, kept)


_encode = msgspec.json.Encoder().encode
_decode_changes = msgspec.json.Decoder(Changes).decode
