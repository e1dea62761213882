"""What a mirror last read from its cloud: one row for each server, flavor, resource provider and so on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import mirrored


def of_kind(connection: sa.Connection, kind: str) -> Sequence[Any]:
    """The id and body of each."""
    return connection.execute(sa.select(mirrored.c.id, mirrored.c.body).where(mirrored.c.kind == kind)).all()


def called(connection: sa.Connection, kind: str, word: str) -> Sequence[Any]:
    """The id and body of the one with this id, or else of all with this name."""
    query = sa.select(mirrored.c.id, mirrored.c.body).where(mirrored.c.kind == kind)
    with_id = connection.execute(query.where(mirrored.c.id == word)).all()
    return with_id or connection.execute(query.where(mirrored.c.name == word).order_by(mirrored.c.id)).all()


def names(connection: sa.Connection, ids: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """The kind, id and name of everything with one of these ids."""
    for chunk in bulk.chunks(ids):
        yield from bulk.select_in(connection, "SELECT kind, id, name FROM mirrored WHERE id {}", chunk)


def write(connection: sa.Connection, rows: Sequence[tuple[str, str, str, str]]) -> None:
    """Each row is an id, a kind, a name and a body."""
    bulk.write(connection, mirrored, rows, replacing=("id", "kind"))


def delete(connection: sa.Connection, keys: Iterable[tuple[str, str]]) -> None:
    bulk.delete(connection, mirrored, keys)
