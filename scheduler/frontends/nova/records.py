"""Nova-mode decisions, kept for `scheduler explain` in a SQLite file that needs no set-up."""

import logging
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from scheduler.exception import NotFound, Unavailable
from scheduler.frontends.nova.options import is_nova_config, read_options

__all__ = ["DecisionLog", "DecisionRecord", "explain", "is_nova_config"]

LOG = logging.getLogger(__name__)

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS decisions (instance TEXT PRIMARY KEY, decided_at REAL NOT NULL, body BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS decisions_by_age ON decisions (decided_at);
"""


class DecisionRecord(msgspec.Struct, omit_defaults=True):
    """The last decision about one instance, as things stood at that moment."""

    id: str
    outcome: str
    summary: str
    hosts: int
    refused_hosts: dict[str, list[str]]  # By first cause.
    host: str | None = None
    alternates: list[str] = []
    weights: dict[str, dict[str, float]] = {}  # By host, then by weigher.
    nearest: list[dict[str, str]] = []


class DecisionLog:
    """Writes decisions. A record that cannot be written is logged, and never fails a request."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None  # Opened late: Nova forks its workers after building us.

    def add(self, decisions: Sequence[DecisionRecord]) -> None:
        rows = [(each.id, time.time(), zlib.compress(msgspec.json.encode(each), 1)) for each in decisions]
        self._write("INSERT OR REPLACE INTO decisions VALUES (?, ?, ?)", rows)

    def purge(self, days: int) -> None:
        self._write("DELETE FROM decisions WHERE decided_at < ?", [(time.time() - days * 86400,)])

    def _write(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                with self._connection:
                    self._connection.executemany(statement, rows)
            except (sqlite3.Error, OSError) as error:
                LOG.warning("Cannot write to %s, so `scheduler explain` will miss this decision: %s", self._path, error)
                self._connection = None

    def _open(self) -> sqlite3.Connection:
        os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o640))  # Records name hosts: not for every local user.
        connection = sqlite3.connect(self._path, timeout=1, check_same_thread=False)
        connection.executescript(SCHEMA)
        return connection


def explain(config_files: Sequence[str], instance_id: str, host: str | None = None) -> dict[str, Any]:
    """Explain the last decision about a Nova instance. Raises NotFound when this machine has no record of one."""
    path = read_options(config_files).records_file
    row = None
    if os.path.exists(path):
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
                query = "SELECT decided_at, body FROM decisions WHERE instance = ?"
                row = connection.execute(query, (instance_id.lower(),)).fetchone()
        except sqlite3.Error as error:
            raise Unavailable(f"cannot read {path}: {error}; run this as the user that runs the scheduler") from error
    if row is None:
        raise NotFound(f"{path} has no decision about instance {instance_id}; another controller may have made it")
    decision = msgspec.json.decode(zlib.decompress(row[1]), type=DecisionRecord)
    explanation = {
        "kind": "instance",
        "id": decision.id,
        "outcome": decision.outcome,
        "summary": decision.summary,
        "decided_at": row[0],
        "hosts": decision.hosts,
        "refused_by": {cause: len(names) for cause, names in decision.refused_hosts.items()},
        "fixes": [],
        "placed_on": decision.host,
        "alternates": decision.alternates,
        "weights": decision.weights,
        "nearest": decision.nearest,
    }
    if host is not None:
        explanation["verdict"] = f"{host} {_verdict(decision, host)}"
    return explanation


def _verdict(decision: DecisionRecord, host: str) -> str:
    if host == decision.host:
        return "was chosen"
    if host in decision.alternates:
        return "was an alternate"
    for cause, names in decision.refused_hosts.items():
        if host in names:
            return f"was refused: {cause}"
    return "was not refused: it ranked lower, or is not a compute host of this cloud"
