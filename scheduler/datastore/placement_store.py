"""The records that one transaction reads and changes."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from scheduler.datastore.change_log import Membership
from scheduler.datastore.event_log import EventLog, NewRows
from scheduler.datastore.fleet_cache import FleetCache, GroupKey
from scheduler.datastore.outbox import Cast
from scheduler.datastore.project_store import ProjectStore, quota_usage
from scheduler.datastore.record import Record, RecordKey, decode_record, to_text
from scheduler.db import pending_imports, secret_arguments
from scheduler.db import placements as queries
from scheduler.db.database import Connection
from scheduler.db.tables import RESOURCE_COLUMNS
from scheduler.engine.fleet import Fleet
from scheduler.engine.instances import Instance
from scheduler.model import KIND_OF, Claim, Json

_NO_RESOURCES = (None,) * len(RESOURCE_COLUMNS)


class PlacementStore:
    """`save` is the only way to change a claim: it keeps usage, groups, projects and the history in step."""

    def __init__(self, connection: Connection, cache: FleetCache, events: EventLog) -> None:
        self.casts: list[Cast] = []
        self.rows_written = self.projects_written = 0
        # What has been written about groups. None if it is too much for the change log.
        self.memberships: list[Membership] | None = []
        self.projects = ProjectStore(connection, cache.hosts.undo)
        self._connection = connection
        self._cache = cache
        self._events = events
        self._hosts = cache.hosts
        self._undo = cache.hosts.undo
        self._known: dict[RecordKey, Record | None] = {}
        self._stored: dict[RecordKey, Record | None] = {}  # What the database holds for each record changed since.
        self._staged_by: dict[RecordKey, int] = {}  # Pending imports that have a row for the id.
        self._secrets: dict[RecordKey, Json] = {}

    def prefetch(self, keys: Iterable[RecordKey]) -> None:
        """Read many records in one query, ahead of `get`."""
        found: dict[RecordKey, Record | None] = {key: None for key in keys if key not in self._known}
        for kind, id_, import_id, body in queries.look_up(self._connection, [id_ for _, id_ in found]):
            if (kind, id_) in found and import_id is None:
                found[kind, id_] = decode_record(body)
            elif import_id is not None:
                self._staged_by[kind, id_] = import_id
        self._known.update(found)

    def get(self, kind: str, id_: str) -> Record | None:
        if (kind, id_) not in self._known:
            self.prefetch([(kind, id_)])
        return self._known[kind, id_]

    def load_groups(self, keys: Iterable[GroupKey]) -> None:
        """Put these groups' members into the fleet. The engine must not be asked about a group before this."""
        self._cache.load_groups(self._connection, keys)

    def load_instances(self, pool: str) -> None:
        """If the pool keeps spare hosts, put its instances into the fleet. The engine keeps none before this."""
        fleet = self._hosts.fleet
        if fleet.spare_hosts(pool) and not (fleet.instances and pool in fleet.instances.whole_pools):
            load_instances(self._connection, self._cache, pool, {key: self._known[key] for key in self._stored})

    def on_rows(self, rows: Sequence[int]) -> list[Record]:
        """Those with a claim on these hosts, standing or incoming."""
        self.write()
        return self._remember(bodies_on_rows(self._connection, self._hosts.fleet, rows))

    def in_cluster(self, cluster: str) -> list[Record]:
        self.write()
        return self._remember(queries.in_cluster(self._connection, cluster))

    def save(self, record: Record) -> None:
        """Replace an id's record. Nothing is checked: ask the engine first."""
        key = (record.kind, record.id)
        previous = self.get(*key)
        self._replace(key, record)
        self._undo.append((self._replace, key, previous))
        self._events.placement_saved(previous, record)

    def send(self, cast: Cast) -> None:
        self.casts.append(cast)
        self._undo.append((self.casts.pop,))

    def secrets_of(self, record: Record) -> Json | None:
        """A record's secret arguments, or None if it had some that are no longer kept."""
        if not record.has_secrets:
            return {}
        if (record.kind, record.id) in self._secrets:
            return self._secrets[record.kind, record.id] or None
        body = secret_arguments.read(self._connection, record.kind, record.id)
        return None if body is None else msgspec.json.decode(body, type=Json)

    def keep_secrets(self, record: Record, secrets: Json) -> None:
        """Set the secret arguments of a record that is saved in this transaction. They go with its claim."""
        key = (record.kind, record.id)
        known = key in self._secrets
        self._undo.append((self._secrets.update, {key: self._secrets[key]}) if known else (self._secrets.pop, key))
        self._secrets[key] = secrets

    def mark(self) -> int:
        return len(self._undo)

    def undo_to(self, mark: int) -> None:
        """Take back every change since `mark`: to records, casts, hosts and totals."""
        self._undo.undo_to(mark)

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undo the changes made inside, if it ends in an error."""
        mark = self.mark()
        try:
            yield
        except Exception:
            self.undo_to(mark)
            raise

    def unwritten(self) -> dict[RecordKey, Record]:
        """The saved records that have no row yet."""
        known = self._known
        return {key: record for key, before in self._stored.items() if before is None and (record := known[key])}

    def write(self, numbered: NewRows | None = None) -> None:
        """Send what has been saved to the database, so that this transaction's queries see it."""
        self.projects_written += self.projects.write()
        self.write_rows(numbered)

    def write_rows(self, numbered: NewRows | None) -> None:
        """As `write`, without the projects' totals."""
        if not self._stored:
            return
        connection, stored, self._stored = self._connection, self._stored, {}
        self.rows_written += len(stored)
        changed = {key: record for key, before in stored.items() if (record := self._known[key]) is not before}
        self._displace_imports([key for key, record in changed.items() if record])
        numbered, new_rows = numbered or {}, []
        for key, record in changed.items():
            if record and not stored[key]:
                serial, event = numbered.get(key) or (self._events.next_serial(), None)
                new_rows.append((serial, *row_of(record, None, event)))
        queries.add(connection, new_rows)
        self._events.take_from_placements([key for key in changed if (before := stored[key]) and before.claim])
        queries.replace(connection, [row_of(record) for key, record in changed.items() if record and stored[key]])
        queries.delete(connection, [key for key, record in changed.items() if record is None])
        self._write_groups([(key, stored[key], record) for key, record in changed.items()])
        self._write_secrets([(key, stored[key], record) for key, record in changed.items()])

    def close(self) -> None:
        """After the commit. Freeing a batch takes a while, and would otherwise fall under the next one's lock."""
        self.casts.clear()
        self._known.clear()
        self._events.close()

    def write_staged(self, import_id: int, rows: dict[RecordKey, tuple[Any, ...]], members: list[Any]) -> None:
        """Write rows of a pending import, for ids that `get` has found to be free."""
        self._displace_imports(rows)
        queries.add(self._connection, [(self._events.next_serial(), *row) for row in rows.values()])
        queries.replace_members(self._connection, (), members, import_id)

    def _displace_imports(self, keys: Iterable[RecordKey]) -> None:
        """An import never holds up a placement, so it is the import that fails when both want an id."""
        taken = {key: self._staged_by.pop(key) for key in keys if key in self._staged_by} if self._staged_by else {}
        for import_id, (kind, id_) in {import_id: key for key, import_id in taken.items()}.items():
            pending_imports.fail(self._connection, import_id, f"{kind} {id_!r} was used by another request meanwhile")
        queries.delete(self._connection, taken)
        queries.replace_members(self._connection, taken, ())

    def _write_groups(self, changes: Iterable[tuple[RecordKey, Record | None, Record | None]]) -> None:
        leaving, members, memberships = [], [], []
        for key, before, after in changes:
            if before and (claim := before.claim) and claim.groups:
                leaving.append(key)
                memberships.append(Membership(*key, claim.project, [terms.name for terms in claim.groups], (), []))
            if after and (claim := after.claim) and claim.groups:
                rows = list({self._row_of(end) for end in after.claims})
                members += member_rows(after, rows)
                memberships.append(Membership(*key, claim.project, [], claim.groups, rows))
        queries.replace_members(self._connection, leaving, members)
        if self.memberships is not None:  # Departures first, as a group that has emptied may get other terms.
            self.memberships += sorted(memberships, key=lambda change: bool(change.groups))

    def _write_secrets(self, changes: Iterable[tuple[RecordKey, Record | None, Record | None]]) -> None:
        kept, dropped = [], []
        for key, before, after in changes:
            if after and after.has_secrets and key not in self._secrets:
                continue
            if after and after.has_secrets and self._secrets[key]:
                kept.append((after.id, after.kind, after.decided_at, to_text(self._secrets[key])))
            elif before and before.has_secrets:
                dropped.append(key)
        secret_arguments.write(self._connection, kept)
        secret_arguments.delete(self._connection, dropped)

    def _replace(self, key: RecordKey, record: Record | None) -> None:
        previous = self._known[key]
        old = previous.claims if previous else ()
        new = record.claims if record else ()
        is_corrected = self._hosts.fleet.pools and self._note_instance(previous, record)
        if old != new or is_corrected:
            for claim in (*old, *new):
                self._hosts.changed.add(self._row_of(claim))
                if claim.groups:
                    self.load_groups([(claim.project, terms.name) for terms in claim.groups])
            if old:
                self._hosts.fleet.give_back(*old)
                self.projects.add_usage(old[0].project, quota_usage(old), -1)
            if new:
                if record and self._hosts.fleet.instances and record.kind == "instance":
                    self._hosts.fleet.instances.expected[record.id] = _instance(record)
                self._hosts.fleet.take(*new)
                self.projects.add_usage(new[0].project, quota_usage(new))
        self._stored.setdefault(key, previous)
        self._known[key] = record

    def _note_instance(self, previous: Record | None, record: Record | None) -> bool:
        """Have other workers read its hosts again. Returns whether its rules change while it stays placed."""
        for one in filter(None, (previous, record)):
            for claim in one.claims:
                self._hosts.note_reallocated(self._row_of(claim))
        return bool(previous and record and (previous.spec, previous.pool) != (record.spec, record.pool))

    def _row_of(self, claim: Claim) -> int:
        return self._hosts.get(claim.host, claim.topic).row

    def _remember(self, bodies: Iterable[str]) -> list[Record]:
        records = [decode_record(body) for body in bodies]
        self._known.update({(record.kind, record.id): record for record in records})
        return records


def bodies_on_rows(connection: Connection, fleet: Fleet, rows: Iterable[int]) -> list[str]:
    """The stored records with a claim on these hosts, standing or incoming, oldest first."""
    return queries.on_hosts(connection, [(KIND_OF[fleet[row].host.topic], fleet[row].name) for row in rows])


def load_instances(
    connection: Connection, cache: FleetCache, pool: str, unwritten: Mapping[RecordKey, Record | None]
) -> None:
    """Read the instances on those of a pool's hosts for which the fleet has none."""
    fleet = cache.hosts.fleet
    rows = [row for row in fleet.compute_rows(pool) if not fleet.instances or row not in fleet.instances.on_row]
    stored = map(decode_record, bodies_on_rows(connection, fleet, rows))
    records = itertools.chain((one for one in stored if (one.kind, one.id) not in unwritten), unwritten.values())
    cache.follow(connection, rows, [_instance(one) for one in records if one and one.claim and one.kind == "instance"])
    assert fleet.instances
    fleet.instances.whole_pools.add(pool)


def _instance(record: Record) -> Instance:
    return Instance(record.standing_request(), record.claims)


def row_of(record: Record, import_id: int | None = None, event: str | None = None) -> tuple[Any, ...]:
    """The record's row of the table `placements`, without its serial number."""
    claim = record.claim
    return (
        record.kind,
        record.id,
        record.state,
        record.decided_at,
        record.project,
        claim.host if claim else None,
        record.move.claim.host if record.move else None,
        record.cluster,
        *(map(claim.resources.get, RESOURCE_COLUMNS) if claim else _NO_RESOURCES),
        import_id,
        event,
        to_text(record),
    )


def member_rows(record: Record, rows: Iterable[int]) -> list[tuple[Any, ...]]:
    """The rows of `group_members` for a record that holds claims on the hosts `rows`."""
    assert record.claim
    project, groups = record.claim.project, record.claim.groups
    return [(record.id, record.kind, terms.name, row, project, to_text(terms)) for row in rows for terms in groups]
