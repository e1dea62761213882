"""Casts not yet delivered."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import outbox

_CONTENTS = sa.select(outbox.c.batch_id, outbox.c.casts).order_by(outbox.c.serial)
_DELETE = outbox.delete().where(outbox.c.batch_id.in_(sa.bindparam("batch_ids", expanding=True)))


def add(connection: sa.Connection, rows: Sequence[tuple[Any, ...]]) -> None:
    bulk.write(connection, outbox, rows)


def delete(connection: sa.Connection, batch_ids: Sequence[str], target: tuple[str, str] | None = None) -> None:
    statement = _DELETE.where(outbox.c.topic == target[0], outbox.c.host == target[1]) if target else _DELETE
    for chunk in bulk.chunks(batch_ids):
        connection.execute(statement, {"batch_ids": chunk})


def due(connection: sa.Connection, now: float, horizon: float, limit: int, parked: bool) -> list[str]:
    query = sa.select(outbox.c.batch_id).where(_is_due(now, horizon)).order_by(outbox.c.due_at).limit(limit)
    return list(dict.fromkeys(connection.scalars(query if parked else query.where(outbox.c.host.is_(None)))))


def lease(connection: sa.Connection, batch_id: str, now: float, horizon: float, until: float) -> bool:
    """False if another worker got there first."""
    statement = outbox.update().where(outbox.c.batch_id == batch_id, _is_due(now, horizon)).values(due_at=until)
    return connection.execute(statement).rowcount > 0


def _is_due(now: float, horizon: float) -> sa.ColumnElement[bool]:
    """A time beyond `horizon` was written by a clock that was ahead."""
    return (outbox.c.due_at <= now) | (outbox.c.due_at > horizon)


def contents(connection: sa.Connection, batch_ids: Sequence[str]) -> list[tuple[str, bytes]]:
    queries = (_CONTENTS.where(outbox.c.batch_id.in_(chunk)) for chunk in bulk.chunks(batch_ids))
    return [row for query in queries for row in connection.execute(query)]


def parked_for(connection: sa.Connection, topic: str, host: str, limit: int) -> Sequence[tuple[str, bytes]]:
    query = _CONTENTS.where(outbox.c.host == host, outbox.c.topic == topic).limit(limit)
    return connection.execute(query).all()


def parked_before(connection: sa.Connection, before: float) -> Sequence[tuple[str, bytes]]:
    query = _CONTENTS.where(outbox.c.created_at < before, outbox.c.host.is_not(None)).limit(bulk.ROWS_A_STATEMENT)
    return connection.execute(query).all()


def hosts_parked_before(connection: sa.Connection, before: float) -> Sequence[Any]:
    """Each host and topic with a cast that has waited since then."""
    query = sa.select(outbox.c.host, outbox.c.topic).where(outbox.c.created_at < before, outbox.c.host.is_not(None))
    return connection.execute(query.distinct()).all()


def backlog(connection: sa.Connection) -> tuple[int, float | None]:
    """How many casts wait, and since when the oldest has."""
    count, oldest = connection.execute(sa.select(sa.func.sum(outbox.c.size), sa.func.min(outbox.c.created_at))).one()
    return int(count or 0), oldest
