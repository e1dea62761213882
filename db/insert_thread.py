"""Lets the server store long inserts while this process goes on deciding. Statements still reach it in order."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import sqlalchemy as sa

_KEY = "insert_thread"


class InsertThread:
    """For one connection to a server. Any other statement waits for the inserts, and fails if one of them did."""

    def __init__(self, connection: sa.Connection) -> None:
        self._executor: ThreadPoolExecutor | None = None
        self._latest: Future[None] | None = None
        self._thread_id: int | None = None
        connection.info[_KEY] = self
        sa.event.listen(connection, "before_cursor_execute", self._wait)

    def finish(self) -> None:
        """Call this before a commit or a rollback. It raises the error of the first insert that failed."""
        if self._executor and self._latest:
            self._executor.shutdown()  # An idle process keeps no thread, and so can fork.
            latest, self._executor, self._latest, self._thread_id = self._latest, None, None, None
            latest.result()

    def send(self, insert: Callable[[], object], is_long: bool) -> None:
        if is_long or (self._latest and not self._latest.done()):
            self._executor = self._executor or ThreadPoolExecutor(1, "inserts")
            self._latest = self._executor.submit(self._run, self._latest, insert)
        else:
            insert()

    def _run(self, earlier: Future[None] | None, insert: Callable[[], object]) -> None:
        self._thread_id = threading.get_ident()
        if earlier:
            earlier.result()
        insert()

    def _wait(self, *_: object) -> None:
        if self._latest and threading.get_ident() != self._thread_id:
            self._latest.result()


def send(connection: sa.Connection, insert: Callable[[], object], is_long: bool) -> None:
    """Run `insert` now, or on the connection's thread for inserts if it has one."""
    if thread := connection.info.get(_KEY):
        thread.send(insert, is_long)
    else:
        insert()
