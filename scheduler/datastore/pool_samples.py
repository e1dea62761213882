"""Each pool's use and capacity at the start of every hour.

An hour's first transaction stores the fleet as it finds it. Nothing has changed since the commit before, so that one
sample holds for every hour that has begun since, even if nothing was running meanwhile.
"""

import bisect
from collections.abc import Sequence
from typing import TypeAlias

import msgspec

from scheduler.datastore.metadata import FleetMetadata
from scheduler.datastore.record import to_text
from scheduler.db import pool_samples as queries
from scheduler.db.database import Connection
from scheduler.engine.fleet import Fleet
from scheduler.model import Key

# By pool, and then by resource or device kind: what is used, and the capacity. A stored format.
Sample: TypeAlias = dict[str, dict[str, list[int]]]

DAYS_KEPT = 365


def hour_of(seconds: float) -> int:
    return int(seconds // 3600)


def measure(fleet: Fleet) -> Sample:
    """A disabled host adds no capacity, but what it holds counts, as that must run somewhere."""
    sample: Sample = {}
    for host_state in fleet:
        pool = sample.setdefault(host_state.host.pool, {})
        for key in host_state.keys_with_use():
            if name := _name_of(key):
                pool.setdefault(name, [0, 0])[0] += host_state.capacity.get(key, 0) - host_state.free(key)
        for key, capacity in host_state.capacity.items():
            if name := _name_of(key):
                pool.setdefault(name, [0, 0])[1] += capacity if host_state.host.enabled else 0
    return sample


def write_if_due(connection: Connection, metadata: FleetMetadata, fleet: Fleet, now: float) -> bool:
    """Call it before the transaction changes anything. Says whether it wrote."""
    hour = hour_of(now)
    # Workers whose clocks straddle the hour must not take turns, but a clock that was far ahead must not stop sampling.
    if metadata.sampled_hour - hour in (0, 1) or not fleet.size:
        return False
    queries.write(connection, hour, to_text(measure(fleet)))
    metadata.sampled_hour = hour
    return True


def read(connection: Connection, hours: Sequence[int], current: Sample) -> list[Sample]:
    """The state at the start of each of these hours, but for those before the first sample. The last is this hour."""
    stored = queries.hours(connection, hours[-1])
    positions = [bisect.bisect_left(stored, hour) for hour in hours if stored and hour >= stored[0]]
    bodies = queries.bodies(connection, [stored[position] for position in positions if position < len(stored)])
    return [
        msgspec.json.decode(bodies[stored[position]], type=Sample) if position < len(stored) else current
        for position in positions
    ]


def purge(connection: Connection, now: float) -> int:
    return queries.purge(connection, hour_of(now) - 24 * (DAYS_KEPT + 1))


def _name_of(key: Key) -> str | None:
    """None for a NUMA node's share or a single device, which a larger amount includes."""
    return key if isinstance(key, str) else key[1] if key[0] == "pci" else None
