"""The fleet's revision, and its services."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import fleet, service_states, services

_ADVANCE = fleet.update().where(fleet.c.id == 1).values(revision=fleet.c.revision + 1)
_ADVANCE_IF_UNCHANGED = _ADVANCE.where(fleet.c.revision == sa.bindparam("seen"))
_SET_BODY = fleet.update().where(fleet.c.id == 1)


def advance_if_unchanged(connection: sa.Connection, seen: int) -> bool:
    """The guard: lock the fleet and raise its revision, provided that nobody has written since `seen`."""
    return connection.execute(_ADVANCE_IF_UNCHANGED, {"seen": seen}).rowcount == 1


def advance(connection: sa.Connection) -> None:
    """Lock the fleet and raise its revision, whatever it is."""
    connection.execute(_ADVANCE)


def read_metadata(connection: sa.Connection) -> tuple[int, str]:
    revision, body = connection.execute(sa.select(fleet.c.revision, fleet.c.body)).one()
    return revision, body


def write_metadata(connection: sa.Connection, body: str) -> None:
    connection.execute(_SET_BODY, {"body": body})


def services_since(connection: sa.Connection, revision: int) -> Sequence[tuple[int, str, str, str | None]]:
    columns = services.c
    query = sa.select(columns.id, columns.host, columns.topic, columns.definition).where(columns.revision > revision)
    return connection.execute(query).all()


def states_since(connection: sa.Connection, revision: int) -> Iterable[tuple[int, str]]:
    columns = service_states.c
    return connection.execute(sa.select(columns.id, columns.body).where(columns.revision > revision)).all()


def write_services(connection: sa.Connection, rows: Sequence[tuple[int, int, str, str, str | None]]) -> None:
    bulk.write(connection, services, rows, replacing=("id",))


def write_states(connection: sa.Connection, rows: Sequence[tuple[int, int, str]]) -> None:
    bulk.write(connection, service_states, rows, replacing=("id",))
