"""Samples of the pools' use and capacity, by the hour since 1970."""

from collections.abc import Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import pool_samples

_HOUR = pool_samples.c.hour


def write(connection: sa.Connection, hour: int, body: str) -> None:
    bulk.write(connection, pool_samples, [(hour, body)], replacing=("hour",))


def hours(connection: sa.Connection, last: int) -> Sequence[int]:
    """The hours up to `last` that have a sample, in order."""
    return connection.scalars(sa.select(_HOUR).where(last >= _HOUR).order_by(_HOUR)).all()


def bodies(connection: sa.Connection, wanted: Sequence[int]) -> dict[int, str]:
    return dict(connection.execute(sa.select(pool_samples).where(_HOUR.in_(wanted))).all())


def purge(connection: sa.Connection, before: int) -> int:
    """Delete some of those older than the hour `before`, and say how many."""
    old = connection.scalars(sa.select(_HOUR).where(before > _HOUR).limit(bulk.ROWS_A_STATEMENT)).all()
    if old:
        connection.execute(pool_samples.delete().where(_HOUR.in_(old)))
    return len(old)
