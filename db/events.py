"""The history of changes.

A row and its indexes for each new placement would cost a tenth of the throughput. So a placement's first event stays
in the placement's own row, and moves to `events` only when that row is about to change. The two tables take their
serial numbers from one counter, so a listing merges them in order.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.placements import IS_COMMITTED
from scheduler.db.tables import events, placements


class EventRow(NamedTuple):
    serial: int
    at: float
    kind: str
    id: str
    project: str | None
    other_project: str | None
    host: str | None
    other_host: str | None
    body: str


class Window(NamedTuple):
    """A range of serial numbers, without its ends, and the end from which to read it."""

    after: int
    before: int | None = None
    newest_first: bool = False


_IN_PLACEMENT = "serial, decided_at, kind, id, project, NULL, host, NULL, event"


def add(connection: sa.Connection, rows: Sequence[tuple[Any, ...]]) -> None:
    if rows:
        bulk.insert(connection, events, EventRow._fields, rows)


def take_from_placements(connection: sa.Connection, keys: Iterable[tuple[str, str]], after: int) -> None:
    """Copy the events later than `after` out of the rows of these kinds and ids, which are about to be overwritten."""
    wanted = set(keys)
    query = f"SELECT {_IN_PLACEMENT} FROM placements WHERE id {{}} AND event IS NOT NULL"
    for ids in bulk.chunks(list({id_ for _, id_ in wanted})):
        rows = map(EventRow._make, bulk.select_in(connection, query, ids))
        add(connection, [tuple(row) for row in rows if (row.kind, row.id) in wanted and row.serial > after])


def page(
    connection: sa.Connection,
    window: Window,
    limit: int,
    key: tuple[str, str] | None = None,
    host: str | None = None,
    project: str | None = None,
) -> list[EventRow]:
    """The window's first events that match every filter, in its order."""
    wanted = {"kind": key and key[0], "id": key and key[1], "host": host, "project": project}
    filters = {name: value for name, value in wanted.items() if value is not None}
    # The narrowest filter chooses the index. A planner that is left the choice may walk a whole project.
    indexed = [name for name in ("id", "host", "project") if name in filters][:1]
    found: dict[int, EventRow] = {}

    def collect(source: sa.Select[Any], order: sa.ColumnElement[int]) -> None:
        after, before, newest_first = window
        if len(found) >= limit:  # Those beyond the page's last so far would not make it.
            last = sorted(found, reverse=newest_first)[limit - 1]
            after, before = (last, before) if newest_first else (after, last)
        query = source.where(order > after).order_by(order.desc() if newest_first else order).limit(limit)
        if before is not None:
            query = query.where(order < before)
        found.update({row[0]: EventRow._make(row) for row in connection.execute(query)})

    others = _unindexed(events, {name: value for name, value in filters.items() if name not in indexed})
    if not indexed:
        collect(sa.select(events), events.c.serial)
    for name in indexed:
        for column in _columns_for(events, name):
            collect(sa.select(events).where(column == filters[name], *others), events.c.serial)
    in_placements = (
        sa.select(sa.text(_IN_PLACEMENT))
        .select_from(placements)
        .where(placements.c.event.is_not(None), sa.text(IS_COMMITTED))
        .where(*(placements.c[name] == filters[name] for name in indexed))
        .where(*_unindexed(placements, {name: value for name, value in filters.items() if name not in indexed}))
    )
    # An id's or a host's rows are few. The sum keeps a planner from walking the whole table to save sorting them.
    collect(in_placements, placements.c.serial + 0 if key or host else placements.c.serial)
    return [found[serial] for serial in sorted(found, reverse=window.newest_first)[:limit]]


def times(connection: sa.Connection, after: int) -> list[tuple[int, float]]:
    """The serial number and time of some of the first events later than `after`."""
    found: list[tuple[int, float]] = []
    size = bulk.ROWS_A_STATEMENT
    query = sa.select(events.c.serial, events.c.at).where(events.c.serial > after)
    found += connection.execute(query.order_by(events.c.serial).limit(size))
    columns = placements.c
    query = sa.select(columns.serial, columns.decided_at).where(columns.serial > after, columns.event.is_not(None))
    if len(found) == size:
        query = query.where(columns.serial < found[-1][0])
    found += connection.execute(query.order_by(columns.serial).limit(size))
    return sorted(found)[:size]


def delete(connection: sa.Connection, after: int, last: int) -> None:
    connection.execute(events.delete().where(events.c.serial > after, events.c.serial <= last))


def _columns_for(table: sa.Table, name: str) -> list[sa.Column[str]]:
    return [table.c[column] for column in (name, f"other_{name}") if column in table.c]


def _unindexed(table: sa.Table, filters: dict[str, str]) -> list[sa.ColumnElement[bool]]:
    """Tests that no index can serve."""
    return [
        sa.or_(*(sa.func.coalesce(column, column) == value for column in _columns_for(table, name)))
        for name, value in filters.items()
    ]
