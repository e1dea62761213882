"""Onward casts, stored with the claims that they announce and kept until delivered."""

import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct, field

from scheduler import limits
from scheduler.db import outbox as queries
from scheduler.db.database import Connection, Database
from scheduler.model import Json

LEASE_SECONDS = 10.0  # A batch that its sender has not settled by then is anyone's.
RETRY_SECONDS = (1.0, 30.0)  # The least and most that a parked cast waits; in between, a quarter of its age.
_HORIZON_SECONDS = 120.0  # No batch is due later than this, unless a clock was wrong.


class Cast(Struct, frozen=True, gc=False):
    """A stored format."""

    topic: str
    host: str
    method: str
    args: Json
    context: Json
    created_at: float = 0.0


class OutboxBatch(Struct, gc=False):
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    casts: list[Cast] = []


_decode_casts = msgspec.json.Decoder(list[Cast]).decode


def decode_casts(packed: bytes) -> list[Cast]:
    return _decode_casts(zlib.decompress(packed))


def insert(connection: Connection, batch_id: str, casts: Sequence[Cast], now: float, due_at: float) -> None:
    queries.add(connection, [(batch_id, None, None, now, due_at, *part) for part in _parts(casts)])


class Outbox:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database = database
        self._clock = clock

    def settle(self, batch_ids: Sequence[str], undelivered: Iterable[Cast] = ()) -> None:
        """Delete batches, and with them the callers' tokens. Park the casts that no queue took, for a later try."""
        now = self._clock()
        by_host: dict[tuple[str, str], list[Cast]] = {}
        for cast in undelivered:
            by_host.setdefault((cast.topic, cast.host), []).append(cast)
        rows: list[tuple[Any, ...]] = []
        for target, casts in by_host.items():
            created_at = min(cast.created_at or now for cast in casts)
            due_at = now + min(max((now - created_at) / 4, RETRY_SECONDS[0]), RETRY_SECONDS[1])
            rows += [(uuid.uuid4().hex, *target, created_at, due_at, *part) for part in _parts(casts)]

        def change(connection: Connection) -> None:
            queries.delete(connection, batch_ids)
            queries.add(connection, rows)

        self._database.write(change)

    def due(self, limit: int = 20, parked: bool = True) -> list[OutboxBatch]:
        """Lease batches that nobody is sending, and, if `parked`, parked ones whose wait is over."""
        now = self._clock()
        horizon, until = now + _HORIZON_SECONDS, now + LEASE_SECONDS
        with self._database.reading() as connection:
            candidates = queries.due(connection, now, horizon, limit, parked)

        def lease(connection: Connection) -> list[OutboxBatch]:
            # In one order, so that two workers cannot deadlock.
            leased = [one for one in sorted(candidates) if queries.lease(connection, one, now, horizon, until)]
            return _batches(queries.contents(connection, leased))

        return self._database.write(lease) if candidates else []

    def waiting_for(self, topic: str, host: str, limit: int = 100) -> list[OutboxBatch]:
        """One host's parked casts, oldest first. They stay until acknowledged."""
        with self._database.reading() as connection:
            return _batches(queries.parked_for(connection, topic, host, limit))

    def acknowledge(self, topic: str, host: str, batch_ids: Sequence[str]) -> None:
        self._database.write(lambda connection: queries.delete(connection, batch_ids, (topic, host)))


def _parts(casts: Sequence[Cast]) -> Iterator[tuple[int, bytes]]:
    """The casts as compressed JSON, with their count, in pieces that fit a database server's packet."""
    text = msgspec.json.encode(casts)
    if len(text) <= limits.MESSAGE_BYTES or len(casts) == 1:
        yield len(casts), zlib.compress(text, 1)
    else:
        yield from _parts(casts[: len(casts) // 2])
        yield from _parts(casts[len(casts) // 2 :])


def _batches(rows: Iterable[tuple[str, bytes]]) -> list[OutboxBatch]:
    batches: dict[str, OutboxBatch] = {}
    for batch_id, casts in rows:
        batches.setdefault(batch_id, OutboxBatch(batch_id)).casts += decode_casts(casts)
    return list(batches.values())
