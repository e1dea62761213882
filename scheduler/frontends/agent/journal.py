"""The casts that an agent has taken, on disk, so that a restart neither loses nor repeats them."""

import sqlite3
import threading
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from scheduler.exception import InvalidRequest
from scheduler.model import Json

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA secure_delete = ON;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS casts (
    kind TEXT, id TEXT, generation INTEGER, taken_at REAL, job BLOB, PRIMARY KEY (kind, id, generation)
);
CREATE INDEX IF NOT EXISTS casts_by_age ON casts (taken_at);
COMMIT;
"""
_NOT_BUILT = 0.0


class Job(Struct):
    """One cast. Its JSON is a stored format."""

    kind: str
    id: str
    generation: int
    method: str
    args: Json
    context: Json
    has_run: bool = False
    failure: str | None = None
    built_for: float = _NOT_BUILT  # The `decided_at` of the placement for which this cast's command has succeeded.

    def __str__(self) -> str:
        return f"{self.method} of {self.kind} {self.id!r} (generation {self.generation})"


class Journal:
    """A SQLite file of jobs. It stays locked while open, so a second agent for the same host cannot start."""

    def __init__(self, path: Path, retention: float) -> None:
        self._retention = retention
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
            self._database.executescript(_SCHEMA)
            if not self._database.execute(
                "SELECT 1 FROM pragma_table_info('casts') WHERE name = 'built_for'"
            ).fetchone():
                self._database.execute("ALTER TABLE casts ADD COLUMN built_for REAL")
        except (OSError, sqlite3.Error) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            cause = "another agent for this host and topic is running" if busy else error
            raise InvalidRequest(f"cannot use {path}: {cause}") from None

    def add(self, job: Job) -> bool:
        """Store a job, unless its cast is certainly a duplicate. Returns whether it was stored.

        After a restore of its database, the scheduler gives out generations again. So a cast that repeats a finished
        one is stored, and the scheduler's answer then tells whether it is new work.
        """
        now = time.time()
        # The scheduler lets an id start afresh after the same retention.
        self._run("DELETE FROM casts WHERE taken_at < ? AND job IS NULL", now - self._retention)
        key = (job.kind, job.id, job.generation)
        with self._lock:
            query = "SELECT job IS NULL, built_for FROM casts WHERE kind = ? AND id = ? AND generation = ?"
            is_finished, built_for = self._database.execute(query, key).fetchone() or (True, _NOT_BUILT)
            # The first release did not record what it had built.
            if not is_finished or (built_for is None and job.method != "move"):
                return False
            job.built_for = built_for or _NOT_BUILT
            values = (*key, now, msgspec.json.encode(job), job.built_for)
            self._database.execute("INSERT OR REPLACE INTO casts VALUES (?, ?, ?, ?, ?, ?)", values)
        return True

    def save(self, job: Job) -> None:
        self._set(job, msgspec.json.encode(job))

    def finish(self, job: Job) -> None:
        """Erase all but the key, which detects duplicates. The rest may hold passwords and tokens."""
        self._set(job, None)

    def unfinished(self) -> list[Job]:
        with self._lock:
            rows = self._database.execute("SELECT job FROM casts WHERE job IS NOT NULL ORDER BY rowid").fetchall()
        return [msgspec.json.decode(text, type=Job) for (text,) in rows]

    def close(self) -> None:
        self._database.close()

    def _set(self, job: Job, text: bytes | None) -> None:
        statement = "UPDATE casts SET job = ?, built_for = ? WHERE kind = ? AND id = ? AND generation = ?"
        self._run(statement, text, job.built_for, job.kind, job.id, job.generation)

    def _run(self, statement: str, *values: object) -> None:
        with self._lock:
            self._database.execute(statement, values)
