"""Messages that could not be handled, with the cause."""

from collections.abc import Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import set_aside


def add(connection: sa.Connection, rows: Sequence[tuple[float, str]]) -> None:
    bulk.write(connection, set_aside, rows)


def latest(connection: sa.Connection, limit: int) -> Sequence[tuple[float, str]]:
    query = sa.select(set_aside.c.created_at, set_aside.c.body).order_by(set_aside.c.serial.desc()).limit(limit)
    return connection.execute(query).all()


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(set_aside)).scalar_one()


def purge(connection: sa.Connection, before: float) -> int:
    return connection.execute(set_aside.delete().where(set_aside.c.created_at < before)).rowcount
