"""Placements and their groups. A body is the whole record as JSON; the other columns repeat parts of it for queries."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import group_members, placements

_PAGE = 5000
IS_COMMITTED = "(import_id IS NULL OR import_id NOT IN (SELECT id FROM pending_imports))"
_BODY = sa.select(placements.c.body).where(sa.text(IS_COMMITTED))
_NUMBERED = _BODY.with_only_columns(placements.c.serial, placements.c.body)
_MEMBERS = f"SELECT id, kind, name, service_id, project, terms FROM group_members WHERE {IS_COMMITTED}"


def look_up(connection: sa.Connection, ids: Sequence[str]) -> Iterator[tuple[str, str, int | None, str]]:
    """The kind, id, pending import and body of each row with one of these ids, whether or not it counts yet."""
    pending = "(SELECT pending_imports.id FROM pending_imports WHERE pending_imports.id = import_id)"
    for chunk in bulk.chunks(ids):
        yield from bulk.select_in(connection, f"SELECT kind, id, {pending}, body FROM placements WHERE id {{}}", chunk)


def with_ids(connection: sa.Connection, ids: Sequence[str]) -> Iterator[str]:
    """The bodies of these ids, of every kind."""
    return (body for _, _, pending_import, body in look_up(connection, ids) if pending_import is None)


def on_hosts(connection: sa.Connection, hosts: Iterable[tuple[str, str]]) -> list[str]:
    """The bodies with a claim on these (kind, host) pairs, standing or incoming, oldest first."""
    wanted, found = set(hosts), {}
    for column in ("host", "dest_host"):
        query = f"SELECT serial, kind, {column}, body FROM placements WHERE {column} {{}} AND {IS_COMMITTED}"
        for names in bulk.chunks(list({host for _, host in wanted})):
            rows = bulk.select_in(connection, query, names)
            found.update({serial: body for serial, kind, host, body in rows if (kind, host) in wanted})
    return [found[serial] for serial in sorted(found)]


def in_cluster(connection: sa.Connection, cluster: str) -> Sequence[str]:
    return connection.scalars(_BODY.where(placements.c.cluster == cluster).order_by(placements.c.serial)).all()


def moving(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(_BODY.where(placements.c.dest_host.is_not(None))).all()


def page(
    connection: sa.Connection,
    after: int,
    limit: int,
    kind: str | None = None,
    host: str | None = None,
    project: str | None = None,
) -> Sequence[tuple[int, str]]:
    """Standing placements with their serial numbers, oldest first."""
    columns = placements.c
    query = _NUMBERED.where(columns.serial > after, columns.host.is_not(None) if host is None else columns.host == host)
    if kind:
        query = query.where(columns.kind == kind)
    if project:
        query = query.where(columns.project == project)
    return connection.execute(query.order_by(columns.serial).limit(limit)).all()


def standing(connection: sa.Connection) -> Iterator[str]:
    after = 0
    while rows := page(connection, after, _PAGE):
        yield from (body for _, body in rows)
        after = rows[-1][0]


def latest(connection: sa.Connection, state: str, limit: int) -> Sequence[str]:
    query = _BODY.where(placements.c.state == state)
    newest_first = query.order_by(placements.c.decided_at.desc(), placements.c.serial.desc())
    return connection.scalars(newest_first.limit(limit)).all()


def add(connection: sa.Connection, rows: Sequence[tuple[Any, ...]]) -> None:
    """Unlike those of `replace`, these rows begin with their serial numbers."""
    if rows:
        bulk.insert(connection, placements, tuple(placements.columns.keys()), rows)


def replace(connection: sa.Connection, rows: Sequence[tuple[Any, ...]]) -> None:
    bulk.write(connection, placements, rows, replacing=("id", "kind"))


def delete(connection: sa.Connection, keys: Iterable[tuple[str, str]]) -> None:
    bulk.delete(connection, placements, keys)


def purge(connection: sa.Connection, before: float) -> int:
    """Delete some of the refused and released ids older than `before`, and say how many."""
    columns = placements.c
    old = sa.select(columns.serial).where(columns.state.in_(["refused", "released"]), columns.decided_at < before)
    serials = connection.scalars(old.limit(bulk.ROWS_A_STATEMENT)).all()
    if serials:
        connection.execute(placements.delete().where(columns.serial.in_(serials)))
    return len(serials)


def members_of(connection: sa.Connection, groups: Sequence[tuple[str, str]]) -> Iterator[tuple[Any, ...]]:
    """The id, kind, group name, service, project and terms of each member of these (project, name) pairs."""
    for chunk in bulk.chunks(groups):
        wanted = set(chunk)
        projects, names = (list(set(column)) for column in zip(*chunk, strict=True))
        rows = bulk.select_in(connection, f"{_MEMBERS} AND name {{}} AND project {{}}", names, projects)
        yield from (row for row in map(tuple, rows) if (row[4], row[2]) in wanted)


def all_members(connection: sa.Connection) -> Iterable[tuple[Any, ...]]:
    return connection.exec_driver_sql(_MEMBERS)


def replace_members(
    connection: sa.Connection,
    leaving: Iterable[tuple[str, str]],
    rows: Sequence[tuple[Any, ...]],
    import_id: int | None = None,
) -> None:
    bulk.delete(connection, group_members, leaving)
    bulk.write(connection, group_members, [(*row, import_id) for row in rows])
