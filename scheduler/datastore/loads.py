"""Measured use. It is no part of the fleet's state, so it is written without the fleet's lock and leaves no event."""

import functools
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import msgspec

from scheduler.datastore.placement_store import RecordKey
from scheduler.datastore.record import to_text
from scheduler.db import bulk
from scheduler.db import loads as queries
from scheduler.db.database import Connection, Database

Use: TypeAlias = dict[str, float]  # By resource. A stored format.

SECONDS_KEPT = 7 * 24 * 3600

_decode = msgspec.json.Decoder(Use).decode


class Report(NamedTuple):
    use: Use
    at: float


def write(database: Database, uses: Mapping[RecordKey, Use], now: float) -> None:
    """Ids that are not placed are dropped. Short transactions let this worker's placements in between."""
    with database.reading() as connection:
        placed = queries.standing(connection, list({id_ for _, id_ in uses}))
    # In one order, so that two reports cannot deadlock.
    rows = sorted((id_, kind, now, to_text(use)) for (kind, id_), use in uses.items() if (kind, id_) in placed)
    for chunk in bulk.chunks(rows):
        database.write(functools.partial(queries.write, rows=chunk))


def read(database: Database) -> dict[RecordKey, Report]:
    with database.reading() as connection:
        rows = queries.every(connection)
    return {(kind, id_): Report(_decode(body), at) for id_, kind, at, body in rows}


def purge(connection: Connection, now: float) -> int:
    return queries.purge(connection, now - SECONDS_KEPT)
