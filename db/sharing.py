"""Pools' settings, and projects' settings and usage."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import pools, projects

ProjectRow: TypeAlias = tuple[str, str | None, str, str]  # name, pool, quota, used

_PROJECTS = "SELECT name, pool, quota, used FROM projects"


def all_pools(connection: sa.Connection) -> Sequence[Any]:
    return connection.execute(sa.select(pools)).all()


def write_pools(connection: sa.Connection, rows: Sequence[tuple[str, str]], cleared: Sequence[str]) -> None:
    bulk.write(connection, pools, rows, replacing=("name",))
    _delete(connection, pools, cleared)


def projects_named(connection: sa.Connection, names: Sequence[str]) -> Iterator[ProjectRow]:
    for chunk in bulk.chunks(names):
        yield from bulk.select_in(connection, f"{_PROJECTS} WHERE name {{}}", chunk)


def all_projects(connection: sa.Connection) -> Sequence[Any]:
    return connection.exec_driver_sql(_PROJECTS).all()


def write_projects(connection: sa.Connection, rows: Sequence[ProjectRow], cleared: Sequence[str]) -> None:
    bulk.write(connection, projects, rows, replacing=("name",))
    _delete(connection, projects, cleared)


def _delete(connection: sa.Connection, table: sa.Table, names: Sequence[str]) -> None:
    for chunk in bulk.chunks(names):
        connection.execute(table.delete().where(table.c.name.in_(chunk)))
