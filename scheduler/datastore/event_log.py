"""The events of one transaction. The stores report each change here, so a method needs no code to leave events."""

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import TypeAlias

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore import event
from scheduler.datastore.event import Details, Event, Origin
from scheduler.datastore.metadata import FleetMetadata
from scheduler.datastore.record import REFUSED, Record, RecordKey, to_text
from scheduler.datastore.undo_log import UndoLog
from scheduler.db import events as queries
from scheduler.db.database import Connection
from scheduler.model import Host

# For each new row of `placements`, its serial number and the body of the event that it keeps, if any.
NewRows: TypeAlias = dict[RecordKey, tuple[int, str | None]]
_Saved: TypeAlias = tuple[Origin, Record | None, Record]

# That of the search which this thread runs. A search opens transactions of its own.
ORIGIN = ContextVar("origin", default=Origin())  # noqa: B039 (it is frozen)


class EventLog:
    def __init__(self, connection: Connection, metadata: FleetMetadata, undo: UndoLog) -> None:
        self.origin = ORIGIN.get()  # That of the changes which follow.
        self._connection = connection
        self._metadata = metadata
        self._undo = undo
        self._pending: list[Event | _Saved] = []
        self._written = 0  # How many of those.
        self._undo_last = (self._pending.pop,)

    def __bool__(self) -> bool:
        return bool(self._pending)

    def record(
        self,
        action: str,
        kind: str,
        id_: str,
        old: object = None,
        new: object = None,
        project: str | None = None,
        host: str | None = None,
    ) -> None:
        """Note a change to anything but a placement or a host, unless `old` and `new` are given and equal.

        They are structs or dictionaries, and the fields in which they differ are stored. The members of `project`
        can read the event.
        """
        if old is None or old != new:
            details = Details(action, self.origin, "", event.differences(old, new))
            self._add(Event(kind, id_, details, project, host=host))

    @contextlib.contextmanager
    def because(self, reason: str | None) -> Iterator[None]:
        """Give the changes made inside a reason of their own, after any that the whole request has."""
        origin = self.origin
        if reason:
            reasons = filter(None, [origin.reason, reason[: limits.REASON_LENGTH]])
            self.origin = replace(origin, reason="; ".join(reasons), sees_fleet=True)
        try:
            yield
        finally:
            self.origin = origin

    def placement_saved(self, before: Record | None, after: Record) -> None:
        self._pending.append((self.origin, before, after))
        self._undo.append(self._undo_last)

    def host_changed(self, before: Host | None, after: Host | None) -> None:
        if not (before and after and replace(before, held_by=after.held_by) == after):  # A run has events of its own.
            self._add(event.of_host(self.origin, before, after))

    def next_serial(self) -> int:
        """A number for an event or a new row of `placements`. Undoing does not give it back."""
        self._metadata.last_serial += 1
        return self._metadata.last_serial

    def take_from_placements(self, keys: list[RecordKey]) -> None:
        """Keep the events that these rows hold, before the rows are overwritten."""
        queries.take_from_placements(self._connection, keys, self._metadata.events_start)

    def write(self, now: float, unwritten: Mapping[RecordKey, Record]) -> NewRows:
        """Number and store the events so far, when only the whole transaction can still undo them.

        `unwritten` holds the records with no row yet.
        """
        rows, new_rows = [], NewRows()
        for change in self._changes():
            if isinstance(change, Event):
                found, serial = change, self.next_serial()
            else:
                origin, before, after = change
                key, serial = (after.kind, after.id), self.next_serial()
                if before is None and after.claim and unwritten.get(key) is after:
                    new_rows[key] = serial, to_text(event.of_new_placement(origin, after))
                    continue
                new_rows.setdefault(key, (serial, None))
                if not (described := event.of_placement(origin, before, after)):
                    continue
                found = described
            names = found.kind, found.id, found.project, found.other_project, found.host, found.other_host
            rows.append((serial, now, *names, to_text(found.details)))
        queries.add(self._connection, rows)
        self._written = len(self._pending)
        return new_rows

    def close(self) -> None:
        self._pending.clear()

    def _add(self, change: Event) -> None:
        self._pending.append(change)
        self._undo.append(self._undo_last)

    def _changes(self) -> list[Event | _Saved]:
        """A retry or an import frees a claim, as if refused, before it takes another. Those saves are one change."""
        changes: list[Event | _Saved] = []
        refusals: dict[RecordKey, tuple[int, _Saved]] = {}
        for change in self._pending[self._written :]:
            if isinstance(change, tuple):
                origin, before, after = change
                position, refusal = refusals.pop((after.kind, after.id), (0, None)) if refusals else (0, None)
                if refusal and refusal[0] is origin and refusal[2] is before:
                    changes[position] = (origin, refusal[1], after)
                    continue
                if after.state == REFUSED:
                    refusals[after.kind, after.id] = len(changes), change
            changes.append(change)
        return changes
