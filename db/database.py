"""Connections and transactions."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa
from oslo_config import cfg
from oslo_db import exception as db_exception
from oslo_db.sqlalchemy import engines

from scheduler.exception import InvalidRequest, Unavailable

Connection: TypeAlias = sa.Connection

ERRORS = (db_exception.DBError, sa.exc.DBAPIError, sa.exc.TimeoutError)
# These would fail again however often they were tried.
_DATA_ERRORS = (db_exception.DBDataError, db_exception.DBDuplicateEntry, sa.exc.DataError, sa.exc.IntegrityError)
# The server ends a transaction left idle this long, so a frozen or cut-off worker cannot keep the others waiting.
IDLE_TRANSACTION_SECONDS = 30


class Database:
    """One connection for writing, which threads take in turn, and others for long reads."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        options = conf.database
        try:
            url = sa.make_url(options.connection)
            self.name = f"the database {url.render_as_string(hide_password=True)}"
            self._engine = engines.create_engine(
                _prepared(url).render_as_string(hide_password=False),
                mysql_sql_mode=options.mysql_sql_mode,
                mysql_wsrep_sync_wait=options.mysql_wsrep_sync_wait,
                connection_recycle_time=options.connection_recycle_time,
                connection_debug=options.connection_debug,
                connection_parameters=options.connection_parameters,
                max_pool_size=options.max_pool_size,
                max_overflow=options.max_overflow,
                pool_timeout=options.pool_timeout,
                sqlite_synchronous=options.sqlite_synchronous,
                max_retries=0,  # Callers retry, and the service never gives up.
            )
        except (sa.exc.ArgumentError, ValueError, OSError) as error:
            raise InvalidRequest(f"[database] connection cannot be used: {error}") from None
        except ImportError as error:
            raise InvalidRequest(f"[database] connection: {error}; install the mysql or postgresql extra") from None
        self.is_embedded = self._engine.dialect.name == "sqlite"
        self.lock = threading.RLock()
        self._writer: Connection | None = None
        sa.event.listen(self._engine, "connect", self._tune)

    @contextlib.contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, committed at the end. On SQLite its first statement must be a write."""
        with self.lock, self._translating_errors():
            if self._writer is None:
                self._writer = self._engine.connect()
            try:
                with self._writer.begin():
                    yield self._writer
            except ERRORS:
                self._writer.invalidate()  # A fresh connection also finds a new primary after a fail-over.
                self._writer.close()
                self._writer = None
                raise

    @contextlib.contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot, which holds up no writer."""
        if isinstance(self._engine.pool, sa.StaticPool):  # An in-memory database has only the one connection.
            with self.writing() as connection:
                yield connection
            return
        with self._translating_errors(), self._engine.connect() as connection:
            if not self.is_embedded:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def close(self) -> None:
        with self.lock:
            if self._writer is not None:
                self._writer.close()
                self._writer = None
            self._engine.dispose()

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except _DATA_ERRORS:
            raise
        except ERRORS as error:
            # Only the first line: later ones quote the statement, whose values may hold a caller's token.
            cause = str(error).partition("\n")[0]
            raise Unavailable(f"{self.name} is unavailable: {cause}") from None

    def _tune(self, driver_connection: Any, _: object) -> None:
        dialect = self._engine.dialect
        if dialect.name == "sqlite":
            settings = [
                "PRAGMA busy_timeout = 60000",
                "PRAGMA journal_mode = WAL",
                "PRAGMA cache_size = -65536",
                "PRAGMA wal_autocheckpoint = 16384",
                "PRAGMA secure_delete = ON",  # The outbox holds tokens.
            ]
        elif dialect.name == "postgresql":
            settings = [f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'"]
        else:
            timeout = "idle_write_transaction_timeout" if getattr(dialect, "is_mariadb", False) else "wait_timeout"
            settings = [f"SET SESSION {timeout} = {IDLE_TRANSACTION_SECONDS}"]
        with contextlib.closing(driver_connection.cursor()) as cursor:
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
