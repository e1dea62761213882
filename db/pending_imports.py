"""Imports whose rows are written, or being written, but do not count yet."""

from collections.abc import Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import group_members, pending_imports, placements

_COLUMNS = pending_imports.c


def add(connection: sa.Connection, import_id: int, now: float) -> None:
    after = connection.scalar(sa.select(sa.func.max(placements.c.serial))) or 0
    connection.execute(pending_imports.insert().values(id=import_id, after_serial=after, active_at=now))


def keep_active(connection: sa.Connection, import_id: int, now: float) -> str | None:
    """Note that the import is still running, and return why it must stop, if it must."""
    connection.execute(pending_imports.update().where(_COLUMNS.id == import_id).values(active_at=now))
    row = connection.execute(sa.select(_COLUMNS.failure).where(_COLUMNS.id == import_id)).first()
    failure: str | None = row.failure if row else "its rows were removed"
    return failure


def fail(connection: sa.Connection, import_id: int, failure: str) -> None:
    statement = pending_imports.update().where(_COLUMNS.id == import_id, _COLUMNS.failure.is_(None))
    connection.execute(statement.values(failure=failure))


def fail_inactive(connection: sa.Connection, since: float) -> int:
    statement = pending_imports.update().where(_COLUMNS.active_at < since, _COLUMNS.failure.is_(None))
    return connection.execute(statement.values(failure="it stalled")).rowcount


def failed(connection: sa.Connection) -> Sequence[tuple[int, int]]:
    """The id and `after_serial` of each import that has failed."""
    return connection.execute(sa.select(_COLUMNS.id, _COLUMNS.after_serial).where(_COLUMNS.failure.is_not(None))).all()


def exist(connection: sa.Connection) -> bool:
    return connection.execute(sa.select(_COLUMNS.id).limit(1)).first() is not None


def keys_of(connection: sa.Connection, import_id: int, after_serial: int) -> Sequence[tuple[str, str]]:
    """The kind and id of each of the import's placements."""
    columns = placements.c
    query = sa.select(columns.kind, columns.id).where(columns.serial > after_serial, columns.import_id == import_id)
    return connection.execute(query).all()


def delete_rows(connection: sa.Connection, import_id: int, keys: Sequence[tuple[str, str]]) -> None:
    for table in (placements, group_members):
        bulk.delete(connection, table, keys, table.c.import_id == import_id)


def remove(connection: sa.Connection, import_id: int) -> None:
    """Whatever rows the import has count from now on."""
    connection.execute(pending_imports.delete().where(_COLUMNS.id == import_id))
