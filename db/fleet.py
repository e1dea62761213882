"""The fleet's metadata, its change log, and its services."""

from collections.abc import Sequence

import sqlalchemy as sa

from scheduler.db import bulk
from scheduler.db.tables import change_log, fleet_metadata, service_states, services
from scheduler.exception import Unavailable

_READ = sa.select(fleet_metadata.c.revision, fleet_metadata.c.body).where(fleet_metadata.c.id == 1)
_LOCK = _READ.with_for_update()
_ADVANCE = fleet_metadata.update().where(fleet_metadata.c.id == 1, fleet_metadata.c.revision == sa.bindparam("seen"))
_CHANGES = sa.select(change_log).where(change_log.c.revision > sa.bindparam("seen")).order_by(change_log.c.revision)


def read_metadata(connection: sa.Connection, lock: bool) -> tuple[int, str]:
    """The revision and the body. With `lock`, no other worker changes the fleet until this transaction ends."""
    revision, body = connection.execute(_LOCK if lock else _READ).one()
    return revision, body


def write_metadata(connection: sa.Connection, revision: int, body: str) -> None:
    """Store the next revision. On Galera, whose locks bind one node only, this write is what makes rivals conflict."""
    if connection.execute(_ADVANCE, {"seen": revision - 1, "revision": revision, "body": body}).rowcount != 1:
        raise Unavailable("the fleet changed while it was locked")


def changes_since(connection: sa.Connection, revision: int) -> Sequence[tuple[int, bytes]]:
    return connection.execute(_CHANGES, {"seen": revision}).all()


def log_changes(connection: sa.Connection, revision: int, changes: bytes) -> None:
    bulk.write(connection, change_log, [(revision, changes)])


def trim_log(connection: sa.Connection, after: int, through: int) -> None:
    connection.execute(change_log.delete().where(change_log.c.revision > after, change_log.c.revision <= through))


def services_since(connection: sa.Connection, revision: int) -> Sequence[tuple[int, str, str, str | None]]:
    columns = services.c
    query = sa.select(columns.id, columns.host, columns.topic, columns.definition).where(columns.revision > revision)
    return connection.execute(query).all()


def states_since(connection: sa.Connection, revision: int) -> Sequence[tuple[int, str]]:
    columns = service_states.c
    return connection.execute(sa.select(columns.id, columns.body).where(columns.revision > revision)).all()


def write_services(connection: sa.Connection, rows: Sequence[tuple[int, int, str, str, str | None]]) -> None:
    bulk.write(connection, services, rows, replacing=("id",))


def write_states(connection: sa.Connection, rows: Sequence[tuple[int, int, str]]) -> None:
    bulk.write(connection, service_states, rows, replacing=("id",))
