"""Finding rows by a part of their id or name. No index serves that, so an exact match is looked up apart."""

from typing import Any

import sqlalchemy as sa

from scheduler.db.placements import IS_COMMITTED
from scheduler.db.tables import mirrored, placements, projects


def placement_ids(connection: sa.Connection, text: str, limit: int) -> list[str]:
    query = sa.select(placements.c.id).where(sa.text(IS_COMMITTED))
    return _matching(connection, query, placements.c.id, text, limit)


def project_names(connection: sa.Connection, text: str, limit: int) -> list[str]:
    return _matching(connection, sa.select(projects.c.name), projects.c.name, text, limit)


def mirrored_ids(connection: sa.Connection, kind: str, text: str, limit: int) -> list[str]:
    """The ids of those whose name matches."""
    return _matching(connection, sa.select(mirrored.c.id).where(mirrored.c.kind == kind), mirrored.c.name, text, limit)


def _matching(
    connection: sa.Connection, query: sa.Select[Any], column: sa.Column[str], text: str, limit: int
) -> list[str]:
    found: list[str] = []
    for condition in (column == text, column.icontains(text, autoescape=True)):
        found += connection.scalars(query.where(condition).order_by(column).limit(limit))
    return list(dict.fromkeys(found))[:limit]
