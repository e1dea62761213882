"""Runs. A body is the whole run as JSON; the other columns repeat parts of it for queries."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import runs

_BODY = sa.select(runs.c.body).order_by(runs.c.id)


def write(connection: sa.Connection, id_: int, goal: str, state: str, changed_at: float, body: str) -> None:
    bulk.write(connection, runs, [(id_, goal, state, changed_at, body)], replacing=("id",))


def with_ids(connection: sa.Connection, ids: Collection[int]) -> Sequence[str]:
    return connection.scalars(_BODY.where(runs.c.id.in_(ids))).all() if ids else []


def page(connection: sa.Connection, after: int, limit: int, states: Collection[str]) -> Sequence[str]:
    return connection.scalars(_BODY.where(runs.c.id > after, runs.c.state.in_(states)).limit(limit)).all()


def changed_since(connection: sa.Connection, goal: str, since: float) -> Sequence[str]:
    return connection.scalars(_BODY.where(runs.c.goal == goal, runs.c.changed_at >= since)).all()


def activity(connection: sa.Connection, ids: Collection[int]) -> Sequence[tuple[str, str, int, float]]:
    """For each goal and state among these runs: how many there are, and the earliest of their last changes."""
    kinds = runs.c.goal, runs.c.state
    query = sa.select(*kinds, sa.func.count(), sa.func.min(runs.c.changed_at)).where(runs.c.id.in_(ids))
    return connection.execute(query.group_by(*kinds).order_by(*kinds)).all() if ids else []


def purge(connection: sa.Connection, before: float, keep: Collection[int]) -> int:
    """Delete some of those that last changed before `before`, and say how many."""
    old = sa.select(runs.c.id).where(runs.c.changed_at < before, runs.c.id.not_in(keep))
    ids = connection.scalars(old.limit(bulk.ROWS_A_STATEMENT)).all()
    if ids:
        connection.execute(runs.delete().where(runs.c.id.in_(ids)))
    return len(ids)
