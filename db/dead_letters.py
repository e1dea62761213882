"""Messages that could not be handled, with the cause."""

from collections.abc import Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import dead_letters


def add(connection: sa.Connection, rows: Sequence[tuple[float, str]]) -> None:
    bulk.write(connection, dead_letters, rows)


def latest(connection: sa.Connection, limit: int) -> Sequence[tuple[float, str]]:
    query = (
        sa.select(dead_letters.c.created_at, dead_letters.c.body).order_by(dead_letters.c.serial.desc()).limit(limit)
    )
    return connection.execute(query).all()


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(dead_letters)).scalar_one()


def purge(connection: sa.Connection, before: float) -> int:
    """Delete some of those older than `before`, and say how many."""
    old = sa.select(dead_letters.c.serial).where(dead_letters.c.created_at < before).limit(bulk.ROWS_A_STATEMENT)
    serials = connection.scalars(old).all()
    if serials:
        connection.execute(dead_letters.delete().where(dead_letters.c.serial.in_(serials)))
    return len(serials)
