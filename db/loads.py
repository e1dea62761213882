"""The latest measured use of each placement."""

from collections.abc import Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import loads, placements

_STANDING = "SELECT kind, id FROM placements WHERE id {} AND host IS NOT NULL"


def standing(connection: sa.Connection, ids: Sequence[str]) -> set[tuple[str, str]]:
    """The kinds and ids of those that are placed."""
    return {(kind, id_) for chunk in bulk.chunks(ids) for kind, id_ in bulk.select_in(connection, _STANDING, chunk)}


def write(connection: sa.Connection, rows: Sequence[tuple[str, str, float, str]]) -> None:
    """Each row is an id, a kind, a time and a body."""
    bulk.write(connection, loads, rows, replacing=("id", "kind"))


def every(connection: sa.Connection) -> Sequence[tuple[str, str, float, str]]:
    return connection.execute(sa.select(loads)).all()


def purge(connection: sa.Connection, before: float) -> int:
    """Delete some of those that are older than `before` or have no placement, and say how many."""
    is_placed = sa.exists().where(
        placements.c.id == loads.c.id, placements.c.kind == loads.c.kind, placements.c.host.is_not(None)
    )
    old = sa.select(loads.c.kind, loads.c.id).where(sa.or_(loads.c.reported_at < before, ~is_placed))
    keys = connection.execute(old.limit(bulk.ROWS_A_STATEMENT)).all()
    bulk.delete(connection, loads, keys)
    return len(keys)
