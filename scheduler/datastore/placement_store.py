"""The records that one turn reads and changes."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import msgspec

from scheduler.datastore.host_store import HostStore
from scheduler.datastore.outbox import Cast
from scheduler.datastore.record import Record, decode_record, to_text
from scheduler.db import placements as queries
from scheduler.db.database import Connection
from scheduler.model import Claim, GroupSpec

RecordKey: TypeAlias = tuple[str, str]  # kind, id
GroupKey: TypeAlias = tuple[str, str]  # project, name

_decode_terms = msgspec.json.Decoder(GroupSpec).decode


class PlacementStore:
    """`save` is the only way to change a claim: it keeps the fleet's usage and groups in step."""

    def __init__(self, connection: Connection, hosts: HostStore, loaded_groups: set[GroupKey]) -> None:
        self.casts: list[Cast] = []
        self.written = False
        self._connection = connection
        self._hosts = hosts
        self._loaded_groups = loaded_groups
        self._known: dict[RecordKey, Record | None] = {}
        self._stored: dict[RecordKey, Record | None] = {}  # What the database holds for each record changed since.
        self._undo: list[tuple[RecordKey, Record | None]] = []

    def prefetch(self, keys: Iterable[RecordKey]) -> None:
        """Read many records in one query, ahead of `get`."""
        missing = [key for key in keys if key not in self._known]
        self._known.update(dict.fromkeys(missing))
        wanted = set(missing)
        for body in queries.with_ids(self._connection, list({id_ for _, id_ in missing})):
            record = decode_record(body)
            if (record.kind, record.id) in wanted:
                self._known[record.kind, record.id] = record

    def get(self, kind: str, id_: str) -> Record | None:
        if (kind, id_) not in self._known:
            self.prefetch([(kind, id_)])
        return self._known[kind, id_]

    def load_groups(self, keys: Iterable[GroupKey]) -> None:
        """Put these groups' members into the fleet. The engine must not be asked about a group before this."""
        missing = list(set(keys) - self._loaded_groups)
        if missing:
            self._loaded_groups.update(missing)
            for id_, kind, _, row, project, terms in queries.members_of(self._connection, missing):
                self._hosts.fleet.seat(project, (kind, id_), _decode_terms(terms), row)

    def on_rows(self, rows: Sequence[int]) -> list[Record]:
        """Those with a claim on these services, standing or incoming."""
        self.write()
        return self._remember(queries.on_services(self._connection, rows))

    def in_cluster(self, cluster: str) -> list[Record]:
        self.write()
        return self._remember(queries.in_cluster(self._connection, cluster))

    def save(self, record: Record) -> None:
        """Replace an id's record. Nothing is checked: ask the engine first."""
        key = (record.kind, record.id)
        previous = self.get(*key)
        self._replace(key, previous, record)
        self._undo.append((key, previous))

    def send(self, cast: Cast) -> None:
        self.casts.append(cast)

    def mark(self) -> tuple[int, int]:
        return len(self._undo), len(self.casts)

    def undo_to(self, mark: tuple[int, int]) -> None:
        while len(self._undo) > mark[0]:
            key, previous = self._undo.pop()
            self._replace(key, self._known[key], previous)
        del self.casts[mark[1] :]

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undo the saves and sends made inside, if it ends in an error."""
        mark = self.mark()
        try:
            yield
        except Exception:
            self.undo_to(mark)
            raise

    def write(self) -> None:
        rows, members, leaving, gone = [], [], [], []
        for key, stored in self._stored.items():
            record = self._known[key]
            if stored and stored.claim and stored.claim.groups:
                leaving.append(key)
            if record is None:
                gone.append(key)
                continue
            here = self._row_of(record.claim) if record.claim else None
            there = self._row_of(record.move.claim) if record.move else None
            rows.append((*key, record.state, record.decided_at, here, there, record.cluster, to_text(record)))
            if record.claim and record.claim.groups:
                members += member_rows(record, {here, there} - {None})
        queries.write(self._connection, rows)
        queries.delete(self._connection, gone)
        queries.replace_members(self._connection, leaving, members)
        self.written = self.written or bool(self._stored)
        self._stored = {}

    def _replace(self, key: RecordKey, previous: Record | None, record: Record | None) -> None:
        old = previous.claims if previous else ()
        new = record.claims if record else ()
        if old != new:
            for claim in (*old, *new):
                self._hosts.usage_changed(self._row_of(claim))
                if claim.groups:
                    self.load_groups([(claim.project, terms.name) for terms in claim.groups])
            if old:
                self._hosts.fleet.give_back(*old)
            if new:
                self._hosts.fleet.take(*new)
        self._stored.setdefault(key, previous)
        self._known[key] = record

    def _row_of(self, claim: Claim) -> int:
        return self._hosts.get(claim.host, claim.topic).row

    def _remember(self, bodies: Iterable[str]) -> list[Record]:
        records = [decode_record(body) for body in bodies]
        self._known.update({(record.kind, record.id): record for record in records})
        return records


def member_rows(record: Record, rows: Iterable[int | None]) -> list[tuple[Any, ...]]:
    """The rows of `group_members` for a record that holds claims on the services `rows`."""
    assert record.claim
    project, groups = record.claim.project, record.claim.groups
    return [(record.id, record.kind, terms.name, row, project, to_text(terms)) for row in rows for terms in groups]
