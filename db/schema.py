"""Creates and upgrades the schema. Either may be killed at any point, and run again."""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

import sqlalchemy as sa

from scheduler.db import tables
from scheduler.db.database import Connection, Database
from scheduler.db.timeouts import MIGRATING
from scheduler.exception import InvalidRequest, Unavailable

LATEST = "0002"  # Stated here so that starting up need not load Alembic. A test holds it to the migrations.
Progress: TypeAlias = Callable[[str], None]

_POSTGRESQL_LOCK = 0x5C4ED01E  # Any number that no other program on this database uses.
_version = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


def sync(database: Database, progress: Progress = lambda _: None) -> str:
    """Bring the schema up to date, and return its version."""
    with database.reading() as connection:
        if _stored_version(connection) == LATEST:
            return LATEST
    with database.migrating() as connection, _alone(connection, database):
        version = _stored_version(connection)
        if version is None:
            _create(connection, database)
        elif version != LATEST:
            _upgrade(connection, database, progress)
        connection.commit()
    return LATEST


def require_latest(database: Database) -> None:
    with database.reading() as connection:
        version = _stored_version(connection)
    if version is not None and version > LATEST:
        raise InvalidRequest(f"{database.name} has schema {version}, from a later release than this one")
    if version != LATEST:
        has = f"schema {version}, not {LATEST}" if version else "no schema"
        raise InvalidRequest(f"{database.name} has {has}; run `scheduler db sync`")


def _stored_version(connection: Connection) -> str | None:
    if not sa.inspect(connection).has_table(_version.name):
        return None
    version: str | None = connection.scalar(sa.select(_version))
    return version


def _create(connection: Connection, database: Database) -> None:
    """MariaDB commits each table by itself, so an earlier try may have left some."""
    inspector = sa.inspect(connection)
    present = tables.metadata.tables.keys() & inspector.get_table_names()
    for name in present:
        if [column["name"] for column in inspector.get_columns(name)] != tables.metadata.tables[name].columns.keys():
            raise InvalidRequest(f"{database.name} has a table {name} that is not this release's; use an empty one")
    for table in (*tables.metadata.sorted_tables, _version):
        table.create(connection, checkfirst=table is _version or table.name in present)
        for index in table.indexes if table.name in present else ():
            index.create(connection, checkfirst=True)
    connection.execute(tables.fleet_metadata.insert().values(id=1, revision=0, body="{}"))
    connection.execute(_version.insert().values(version_num=LATEST))


def _upgrade(connection: Connection, database: Database, progress: Progress) -> None:
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection, "progress": progress})
    settings.set_main_option("script_location", "scheduler.db:migrations")
    try:
        command.upgrade(settings, "head")
    except util.CommandError as error:
        raise InvalidRequest(f"{database.name} has a schema that this release does not know: {error}") from None


@contextlib.contextmanager
def _alone(connection: Connection, database: Database) -> Iterator[None]:
    """Wait for any other process that is changing the schema. Its lock ends with it."""
    with contextlib.ExitStack() as cleanup:
        take_lock = _schema_lock(connection, cleanup)
        deadline = time.monotonic() + MIGRATING.lock
        while not take_lock():
            if time.monotonic() > deadline:
                raise Unavailable(f"another process is changing the schema of {database.name}")
            time.sleep(0.1)
        connection.commit()
        yield


def _schema_lock(connection: Connection, cleanup: contextlib.ExitStack) -> Callable[[], object]:
    """A function that tries to take the lock. A server's lasts until the connection is closed."""
    if connection.dialect.name == "postgresql":
        return lambda: connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_POSTGRESQL_LOCK)))
    if connection.dialect.name == "mysql":
        return lambda: connection.scalar(sa.text("SELECT GET_LOCK(CONCAT('scheduler ', MD5(DATABASE())), 0)"))
    # Closing any descriptor of the file itself would drop SQLite's own locks, so this is on its folder.
    path = connection.exec_driver_sql("PRAGMA database_list").all()[0].file
    if not path:
        return lambda: True
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    cleanup.callback(os.close, folder)

    def lock_folder() -> bool:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    return lock_folder
