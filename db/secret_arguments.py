"""Forwarded arguments that hold secrets."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import secret_arguments


def read(connection: sa.Connection, kind: str, id_: str) -> str | None:
    columns = secret_arguments.c
    body: str | None = connection.scalar(sa.select(columns.body).where(columns.id == id_, columns.kind == kind))
    return body


def write(connection: sa.Connection, rows: Sequence[tuple[str, str, float, str]]) -> None:
    bulk.write(connection, secret_arguments, rows, replacing=("id", "kind"))


def delete(connection: sa.Connection, keys: Iterable[tuple[str, str]]) -> None:
    bulk.delete(connection, secret_arguments, keys)


def purge(connection: sa.Connection, before: float) -> int:
    """Delete some of those stored before `before`, and say how many."""
    columns = secret_arguments.c
    old = sa.select(columns.kind, columns.id).where(columns.stored_at < before).limit(bulk.ROWS_A_STATEMENT)
    keys = connection.execute(old).all()
    delete(connection, keys)
    return len(keys)
