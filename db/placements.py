"""Placements and their groups. A body is the record as JSON; the other columns only serve to find it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import group_members, placements

_BODY = sa.select(placements.c.body)
_BY_IDS = _BODY.where(placements.c.id.in_(sa.bindparam("ids", expanding=True)))
_MEMBERS = sa.select(group_members).where(
    group_members.c.name.in_(sa.bindparam("names", expanding=True)),
    group_members.c.project.in_(sa.bindparam("projects", expanding=True)),
)


def with_ids(connection: sa.Connection, ids: Sequence[str]) -> Iterator[str]:
    """Of every kind."""
    for chunk in bulk.chunks(ids):
        yield from connection.scalars(_BY_IDS, {"ids": chunk}).all()


def on_services(connection: sa.Connection, service_ids: Sequence[int]) -> list[str]:
    """Those that hold a claim there, standing or incoming, oldest first."""
    found: dict[int, str] = {}
    for chunk in bulk.chunks(service_ids):
        for column in (placements.c.service_id, placements.c.dest_id):
            query = sa.select(placements.c.serial, placements.c.body).where(column.in_(chunk))
            found.update(connection.execute(query).all())
    return [found[serial] for serial in sorted(found)]


def in_cluster(connection: sa.Connection, cluster: str) -> Sequence[str]:
    return connection.scalars(_BODY.where(placements.c.cluster == cluster).order_by(placements.c.serial)).all()


def moving(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(_BODY.where(placements.c.dest_id.is_not(None))).all()


def page(
    connection: sa.Connection, after: int, limit: int, kind: str | None = None, service_ids: Sequence[int] | None = None
) -> Sequence[tuple[int, str]]:
    """Standing placements with their serial numbers, oldest first."""
    columns = placements.c
    query = sa.select(columns.serial, columns.body).where(columns.serial > after)
    query = query.where(columns.service_id.is_not(None) if service_ids is None else columns.service_id.in_(service_ids))
    if kind:
        query = query.where(columns.kind == kind)
    return connection.execute(query.order_by(columns.serial).limit(limit)).all()


def standing(connection: sa.Connection) -> Iterator[str]:
    after = 0
    while rows := page(connection, after, 5000):
        yield from (body for _, body in rows)
        after = rows[-1][0]


def latest(connection: sa.Connection, state: str, limit: int) -> Sequence[str]:
    query = _BODY.where(placements.c.state == state)
    return connection.scalars(query.order_by(placements.c.decided_at.desc()).limit(limit)).all()


def write(connection: sa.Connection, rows: Sequence[tuple[Any, ...]]) -> None:
    bulk.write(connection, placements, rows, replacing=("id", "kind"))


def delete(connection: sa.Connection, keys: Iterable[tuple[str, str]]) -> None:
    _delete_by_key(connection, placements, keys)


def purge(connection: sa.Connection, before: float) -> int:
    """Delete some of the refused and released ids older than `before`, and say how many."""
    columns = placements.c
    old = sa.select(columns.serial).where(columns.state.in_(["refused", "released"]), columns.decided_at < before)
    serials = connection.scalars(old.limit(bulk.ROWS_A_STATEMENT)).all()
    if serials:
        connection.execute(placements.delete().where(columns.serial.in_(serials)))
    return len(serials)


def members_of(connection: sa.Connection, groups: Sequence[tuple[str, str]]) -> Iterator[tuple[Any, ...]]:
    """The `group_members` rows of these (project, name) pairs."""
    for chunk in bulk.chunks(groups):
        wanted = set(chunk)
        projects, names = (list(set(column)) for column in zip(*chunk, strict=True))
        rows = connection.execute(_MEMBERS, {"names": names, "projects": projects}).all()
        yield from (tuple(row) for row in rows if (row.project, row.name) in wanted)


def all_members(connection: sa.Connection) -> Iterable[tuple[Any, ...]]:
    return connection.execute(sa.select(group_members))


def replace_members(
    connection: sa.Connection, leaving: Iterable[tuple[str, str]], rows: Sequence[tuple[Any, ...]]
) -> None:
    _delete_by_key(connection, group_members, leaving)
    bulk.write(connection, group_members, rows)


def _delete_by_key(connection: sa.Connection, table: sa.Table, keys: Iterable[tuple[str, str]]) -> None:
    by_kind: dict[str, list[str]] = {}
    for kind, id_ in keys:
        by_kind.setdefault(kind, []).append(id_)
    for kind, ids in by_kind.items():
        for chunk in bulk.chunks(ids):
            connection.execute(table.delete().where(table.c.kind == kind, table.c.id.in_(chunk)))
