"""SQLAlchemy engines, set up for each kind of database."""

import contextlib
import functools
import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from oslo_config import cfg
from oslo_db.sqlalchemy import engines

from scheduler.db.timeouts import CONNECT_SECONDS, LOCK_SECONDS, WRITING, Timeouts, mysql_settings, postgresql_settings
from scheduler.exception import InvalidRequest

# SQLite's own wait sleeps ever longer, so it would lose the lock to any busy writer, and it would stop eventlet.
_SQLITE_WRITER_WAIT_MS = 10
_GALERA_SYNC_WAIT = 0b111  # Reads, updates and inserts each wait for what other nodes have committed.


def create(conf: cfg.ConfigOpts, timeouts: Timeouts) -> sa.Engine:
    options = conf.database
    try:
        url = _prepared(sa.make_url(options.connection))
        engine: sa.Engine = engines.create_engine(
            url.render_as_string(hide_password=False),
            mysql_sql_mode=options.mysql_sql_mode,
            mysql_wsrep_sync_wait=options.mysql_wsrep_sync_wait,
            connection_recycle_time=options.connection_recycle_time,
            connection_debug=options.connection_debug,
            connection_parameters=options.connection_parameters,
            max_pool_size=options.max_pool_size,
            max_overflow=options.max_overflow,
            pool_timeout=None if url.get_backend_name() == "sqlite" else options.pool_timeout or LOCK_SECONDS,
            sqlite_synchronous=options.sqlite_synchronous,
            max_retries=0,  # Callers retry, and the service never gives up.
        )
    except (sa.exc.ArgumentError, ValueError, OSError) as error:
        raise InvalidRequest(f"[database] connection cannot be used: {error}") from None
    except ImportError as error:
        raise InvalidRequest(f"[database] connection: {error}; install the mysql or postgresql extra") from None
    sa.event.listen(engine, "do_connect", functools.partial(_bound_the_driver, timeouts))
    sa.event.listen(engine, "connect", functools.partial(_set_up_session, engine.dialect, timeouts))
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "handle_error", _survive_interrupts)
    return engine


def execute_when_free(driver: Any, statement: str, pause: float) -> None:
    """For SQLite, whose own wait is short for a writer, and does not cover a change of the file's mode."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            driver.execute(statement)
            return
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(pause)


def _survive_interrupts(context: sa.engine.ExceptionContext) -> None:
    """SQLAlchemy would discard the connection on Ctrl-C, and oslo.db then fails to roll it back."""
    if not isinstance(context.original_exception, Exception):
        context.is_disconnect = False


def _bound_the_driver(timeouts: Timeouts, dialect: sa.Dialect, _: object, __: object, options: dict[str, Any]) -> None:
    if dialect.name == "sqlite":
        return
    options.setdefault("connect_timeout", CONNECT_SECONDS)
    if dialect.driver in ("pymysql", "mysqldb"):
        options.setdefault("read_timeout", timeouts.silence)
        options.setdefault("write_timeout", timeouts.silence)
    elif dialect.driver == "psycopg2":
        from scheduler.db.watchdog import WatchedConnection

        options["connection_factory"] = functools.partial(WatchedConnection, patience=timeouts.silence)


def _set_up_session(dialect: sa.Dialect, timeouts: Timeouts, driver_connection: Any, _: object) -> None:
    with contextlib.closing(driver_connection.cursor()) as cursor:
        if dialect.name == "sqlite":
            cursor.execute(f"PRAGMA busy_timeout = {1000 * timeouts.lock}")
            execute_when_free(cursor, "PRAGMA journal_mode = WAL", _SQLITE_WRITER_WAIT_MS / 1000)
            settings = [
                "PRAGMA cache_size = -65536",
                "PRAGMA wal_autocheckpoint = 16384",
                "PRAGMA secure_delete = ON",  # The outbox holds tokens.
                *[f"PRAGMA busy_timeout = {_SQLITE_WRITER_WAIT_MS}"] * (timeouts is WRITING),
            ]
        elif dialect.name == "postgresql":
            settings = postgresql_settings(timeouts)
        else:
            settings = mysql_settings(timeouts, getattr(dialect, "is_mariadb", False))
            cursor.execute("SHOW VARIABLES LIKE 'wsrep_on'")
            if any(value == "ON" for _, value in cursor.fetchall()):
                settings.append(f"SET SESSION wsrep_sync_wait = @@wsrep_sync_wait | {_GALERA_SYNC_WAIT}")
        for setting in settings:
            cursor.execute(setting)
    driver_connection.commit()


def _prepared(url: sa.URL) -> sa.URL:
    backend = url.get_backend_name()
    if backend == "sqlite":
        if url.database and url.database != ":memory:" and "uri" not in url.query:
            path = Path(url.database)
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        return url
    if backend in ("mysql", "mariadb"):
        # oslo.db's default, utf8, cannot hold every character that an id may have.
        return url.set(drivername=f"mysql+{url.drivername.partition('+')[2] or 'pymysql'}").update_query_dict(
            {"charset": "utf8mb4"}
        )
    if backend == "postgresql":
        # SQLAlchemy 2.0 and 2.1 default to different drivers; the extra installs this one.
        return url if "+" in url.drivername else url.set(drivername="postgresql+psycopg2")
    raise ValueError(f"{backend} is not supported; use sqlite, mysql or postgresql")
