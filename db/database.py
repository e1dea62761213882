"""Connections and transactions. Every wait here has a bound, past which it raises `Unavailable`."""

import contextlib
import random
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeVar

import sqlalchemy as sa
from oslo_config import cfg
from oslo_db import exception as db_exception

from scheduler.db import engines
from scheduler.db.insert_thread import InsertThread
from scheduler.db.timeouts import LOCK_SECONDS, MIGRATING, READING, WRITING
from scheduler.exception import Unavailable

Connection: TypeAlias = sa.Connection
Result = TypeVar("Result")

ERRORS = (db_exception.DBError, sa.exc.DBAPIError, sa.exc.TimeoutError)
# These would fail again however often they were tried.
_DATA_ERRORS = (db_exception.DBDataError, db_exception.DBDuplicateEntry, sa.exc.DataError, sa.exc.IntegrityError)
# Galera reports a lost certification as a deadlock, 1213. Under snapshot isolation MariaDB also has 1020.
_CONFLICT = re.compile(r"\((1213|1020), |deadlock detected")
_MAX_BACK_OFF_SECONDS = 0.05
_IDLE_SQLITE_READERS = 2


class Conflict(Unavailable):
    """The server rolled the transaction back in favour of another. Nothing of it was committed."""


def retry_conflicts(transaction: Callable[[], Result]) -> Result:
    """Run a transaction again, after a short random pause, for as long as a lock would be waited for."""
    deadline, back_off = time.monotonic() + LOCK_SECONDS, 0.002
    while True:
        try:
            return transaction()
        except Conflict as conflict:
            if time.monotonic() > deadline:
                raise Unavailable(str(conflict)) from None
        time.sleep(random.uniform(0, back_off))
        back_off = min(2 * back_off, _MAX_BACK_OFF_SECONDS)


@contextlib.contextmanager
def holding(lock: "threading.RLock", seconds: float, what: str) -> Iterator[None]:
    if not lock.acquire(timeout=seconds):
        raise Unavailable(f"{what} has been busy for {seconds} s")
    try:
        yield
    finally:
        lock.release()


class Database:
    """One connection for writing, which one thread uses at a time, and a pool for reading."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._write_engine = engines.create(conf, WRITING)
        self._read_engine = engines.create(conf, READING)
        self.name = f"the database {sa.make_url(conf.database.connection).render_as_string(hide_password=True)}"
        self.is_embedded = self._write_engine.dialect.name == "sqlite"
        self._is_in_memory = isinstance(self._write_engine.pool, sa.StaticPool)  # It has only the one connection.
        self._lock = threading.RLock()
        self._writer: Connection | None = None
        self._inserts: InsertThread | None = None
        self._idle_readers: list[Connection] = []  # oslo.db gives SQLite no pool.

    def writer_lock(self) -> contextlib.AbstractContextManager[None]:
        """Keeps this process's other threads from writing. `writing` takes it too."""
        return holding(self._lock, LOCK_SECONDS, f"this worker's connection to {self.name}")

    @contextlib.contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, committed at the end. On a server it may raise `Conflict`."""
        with self.writer_lock(), self._translating_errors():
            try:
                connection = self._writer or self._connect_writer()
                with self._begin_on_sqlite(connection) if self.is_embedded else connection.begin():
                    try:
                        yield connection
                    finally:
                        if self._inserts:
                            self._inserts.finish()
            except ERRORS as error:
                if not self._is_in_memory and not _is_conflict(error):
                    self._reconnect()
                raise

    def write(self, change: Callable[[Connection], Result]) -> Result:
        """Run `change` in a transaction, and again after a conflict."""

        def attempt() -> Result:
            with self.writing() as connection:
                return change(connection)

        return retry_conflicts(attempt)

    @contextlib.contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot, which holds up no writer."""
        if self._is_in_memory:
            with self.writing() as connection:
                yield connection
            return
        with self._translating_errors(), contextlib.ExitStack() as cleanup:
            try:
                connection = self._idle_readers.pop()
            except IndexError:
                connection = self._read_engine.connect()
            yield cleanup.enter_context(connection)
            if self.is_embedded and len(self._idle_readers) < _IDLE_SQLITE_READERS:
                connection.rollback()
                cleanup.pop_all()
                self._idle_readers.append(connection)

    @contextlib.contextmanager
    def migrating(self) -> Iterator[Connection]:
        """A connection whose statements may take long. The caller commits."""
        engine = self._write_engine if self._is_in_memory else engines.create(self._conf, MIGRATING)
        try:
            with self._translating_errors(), engine.connect() as connection:
                yield connection
        finally:
            if not self._is_in_memory:
                engine.dispose()

    def close(self) -> None:
        with contextlib.suppress(Unavailable), self.writer_lock(), self._translating_errors():
            for connection in filter(None, [self._writer, *self._idle_readers]):
                connection.close()
            self._writer, self._idle_readers = None, []
            self._write_engine.dispose()
            self._read_engine.dispose()

    def _connect_writer(self) -> Connection:
        self._writer = self._write_engine.connect()
        self._inserts = None if self.is_embedded else InsertThread(self._writer)
        return self._writer

    def _begin_on_sqlite(self, connection: Connection) -> sa.RootTransaction:
        """Take the file's lock first: a transaction that has read cannot wait for it."""
        try:
            engines.execute_when_free(connection.connection.driver_connection, "BEGIN IMMEDIATE", pause=0)
        except sqlite3.Error as error:
            raise db_exception.DBError(error) from None
        connection.info["in_transaction"] = True  # Or oslo.db would send its own BEGIN.
        return connection.begin()

    def _reconnect(self) -> None:
        """Fresh connections also find the new primary after a fail-over."""
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.invalidate()
            writer.close()
        self._read_engine.dispose()

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except _DATA_ERRORS:
            raise
        except ERRORS as error:
            kind = Conflict if _is_conflict(error) else Unavailable
            raise kind(f"{self.name} is unavailable: {_cause(error)}") from None


def _is_conflict(error: Exception) -> bool:
    return bool(_CONFLICT.search(_cause(error)))


def _cause(error: Exception) -> str:
    """Only the first line: later ones quote the statement, whose values may hold a caller's token."""
    return str(error).partition("\n")[0]
