"""A psycopg2 connection that gives up on a silent server.

libpq has no read timeout, and TCP keepalives prove nothing when a proxy or a stopped server's kernel answers them. So
one thread shuts down the socket of any call that has waited too long, which makes that call fail.
"""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

import psycopg2
from psycopg2 import extensions

_TICK_SECONDS = 0.5


class _Watchdog:
    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._deadlines: dict[WatchedConnection, float] = {}
        self._lock = threading.Lock()
        self._is_running = False

    @contextlib.contextmanager
    def watching(self, connection: "WatchedConnection") -> Iterator[None]:
        with self._lock:
            self._deadlines[connection] = time.monotonic() + connection.patience
            if not self._is_running:
                threading.Thread(target=self._run, name="database watchdog", daemon=True).start()
                self._is_running = True
        try:
            yield
        except psycopg2.OperationalError:
            if time.monotonic() > self._deadlines[connection]:
                raise psycopg2.OperationalError(f"connection timed out after {connection.patience} s") from None
            raise
        finally:
            with self._lock:
                del self._deadlines[connection]

    def _run(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self._lock:
                for connection, deadline in self._deadlines.items():
                    if time.monotonic() > deadline:
                        connection.hang_up()
                if not self._deadlines:  # An idle process keeps no thread, and so can fork.
                    self._is_running = False
                    return


_watchdog = _Watchdog()


class WatchedCursor(extensions.cursor):
    def execute(self, *arguments: Any) -> None:
        with _watchdog.watching(self.connection):
            super().execute(*arguments)

    def executemany(self, *arguments: Any) -> None:
        with _watchdog.watching(self.connection):
            super().executemany(*arguments)


class WatchedConnection(extensions.connection):
    def __init__(self, dsn: str, *, patience: float) -> None:
        self.patience = patience
        with _watchdog.watching(self):  # Under eventlet, libpq ignores connect_timeout.
            super().__init__(dsn)
        self.cursor_factory = WatchedCursor

    def commit(self) -> None:
        with _watchdog.watching(self):
            super().commit()

    def rollback(self) -> None:
        with _watchdog.watching(self):
            super().rollback()

    def hang_up(self) -> None:
        with contextlib.suppress(OSError, psycopg2.Error), socket.socket(fileno=os.dup(self.fileno())) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)
