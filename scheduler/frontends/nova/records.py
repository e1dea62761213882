"""Nova-mode decisions, kept for `scheduler explain` in a SQLite file that needs no set-up."""

import bisect
import os
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from scheduler.exception import NotFound, Unavailable
from scheduler.frontends.nova.options import is_nova_config, read_options

__all__ = ["DecisionLog", "DecisionRecord", "explain", "is_nova_config"]

LATENCY_BOUNDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0)
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS decisions (instance TEXT PRIMARY KEY, decided_at REAL NOT NULL, body BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS decisions_by_age ON decisions (decided_at);
CREATE TABLE IF NOT EXISTS totals (name TEXT PRIMARY KEY, total REAL NOT NULL);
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
    fixes: list[str] = []

    @property
    def cause(self) -> str:
        """Of a refusal, what stopped most hosts."""
        causes = self.refused_hosts if self.outcome == "refused" else {"": []}
        return max(causes, key=lambda cause: len(causes[cause]), default="no_hosts")


class Entry(NamedTuple):
    """The decisions of one request."""

    decisions: Sequence[DecisionRecord]
    decided_at: float
    seconds: float


class DecisionLog:
    """One thread may write. Each read opens the file anew, and none creates it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None

    def add(self, entries: Sequence[Entry]) -> None:
        rows, totals = [], defaultdict[str, float](float)
        for decisions, decided_at, seconds in entries:
            totals[f"latency:{bisect.bisect_left(LATENCY_BOUNDS, seconds)}"] += 1
            totals["latency_sum"] += seconds
            for each in decisions:
                rows.append((each.id, decided_at, zlib.compress(msgspec.json.encode(each), 1)))
                totals[f"{each.outcome}:{each.cause}"] += 1
        add_up = "INSERT INTO totals VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET total = total + excluded.total"
        self._write({"INSERT OR REPLACE INTO decisions VALUES (?, ?, ?)": rows, add_up: list(totals.items())})

    def purge(self, days: int) -> None:
        self._write({"DELETE FROM decisions WHERE decided_at < ?": [(time.time() - days * 86400,)]})

    def explain(self, instance_id: str, host: str | None = None) -> dict[str, Any]:
        rows = self._read("SELECT decided_at, body FROM decisions WHERE instance = ?", instance_id.lower())
        if not rows:
            raise NotFound(
                f"{self.path} has no decision about instance {instance_id}; another controller may have made it"
            )
        [(decided_at, body)] = rows
        return _explanation(decided_at, body, host)

    def latest(self, limit: int) -> list[dict[str, Any]]:
        rows = self._read("SELECT decided_at, body FROM decisions ORDER BY decided_at DESC LIMIT ?", limit)
        return [_explanation(*row) for row in rows]

    def totals(self) -> dict[str, float]:
        is_kept = self._read("SELECT name FROM sqlite_master WHERE name = 'totals'")
        return dict(self._read("SELECT name, total FROM totals") if is_kept else ())

    def _read(self, query: str, *values: object) -> list[Any]:
        if not os.path.exists(self.path):
            return []
        try:
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
                return connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            advice = "run this as the user that runs the scheduler"
            raise Unavailable(f"cannot read {self.path}: {error}; {advice}") from error

    def _write(self, statements: dict[str, Sequence[tuple[object, ...]]]) -> None:
        connection, self._connection = self._connection or self._open(), None
        with connection:
            for statement, rows in statements.items():
                connection.executemany(statement, rows)
        self._connection = connection  # After an error, the file is opened again.

    def _open(self) -> sqlite3.Connection:
        os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o640))  # Records name hosts: not for every local user.
        connection = sqlite3.connect(self.path, timeout=30)
        connection.executescript(SCHEMA)
        return connection


def explain(config_files: Sequence[str], instance_id: str, host: str | None = None) -> dict[str, Any]:
    """Explain the last decision about a Nova instance. Raises NotFound when this machine has no record of one."""
    return DecisionLog(read_options(config_files).records_file).explain(instance_id, host)


def _explanation(decided_at: float, body: bytes, host: str | None = None) -> dict[str, Any]:
    decision = msgspec.json.decode(zlib.decompress(body), type=DecisionRecord)
    explanation = {
        "kind": "instance",
        "id": decision.id,
        "outcome": decision.outcome,
        "summary": decision.summary,
        "decided_at": decided_at,
        "hosts": decision.hosts,
        "refused_by": {cause: len(names) for cause, names in decision.refused_hosts.items()},
        "fixes": [{"summary": summary} for summary in decision.fixes],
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
