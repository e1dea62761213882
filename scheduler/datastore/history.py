"""Dead letters, and the purge of everything past its retention."""

import time

from scheduler.datastore import loads, pool_samples, staged_import
from scheduler.datastore.outbox import decode_casts
from scheduler.datastore.record import to_text
from scheduler.datastore.state_store import StateStore
from scheduler.datastore.writable_store import WritableStore
from scheduler.db import dead_letters, events, outbox, placements, runs, secret_arguments
from scheduler.db.database import retry_conflicts
from scheduler.model import Json

_MAX_TEXT_LENGTH = 1000
_GIVE_WAY_SECONDS = 0.02
NAMING_ARGUMENTS = ("instance_id", "volume_id", "network_id", "cluster_id", "kind", "id", "host", "topic")


def add_dead_letter(store: StateStore, method: object, args: object, context: object, error: Exception) -> None:
    """Keep the cause, and enough to tell which message it was. The rest may hold passwords and tokens."""
    given = args if isinstance(args, dict) else {}
    entry: Json = {
        "method": _plain(method),
        "args": {name: _plain(given[name]) for name in NAMING_ARGUMENTS if isinstance(given.get(name), str | int)},
        "request_id": _plain(context.get("request_id") or "") if isinstance(context, dict) else "",
        "error": type(error).__name__,
        "cause": _plain(str(error)),
    }
    dead_letters.add(store.connection, [(store.now, to_text(entry))])
    store.count("set_aside")


def purge(store: WritableStore, retention: float, secret_retention: float, event_retention: float) -> int:
    """Delete in short transactions, so that placements go on meanwhile. Returns the number of rows."""

    def purge_some() -> int:
        with store.transaction():
            before = store.now - retention
            count = placements.purge(store.connection, before) + dead_letters.purge(store.connection, before)
            count += secret_arguments.purge(store.connection, store.now - secret_retention)
            count += _expire_casts(store, before) + pool_samples.purge(store.connection, store.now)
            count += _expire_events(store, store.now - event_retention) + loads.purge(store.connection, store.now)
            count += runs.purge(store.connection, store.now - event_retention, keep=store.metadata.open_runs)
            if count:
                store.count("purged", count)
        return count

    total = staged_import.remove_failed(store)
    while count := retry_conflicts(purge_some):
        total += count
        time.sleep(_GIVE_WAY_SECONDS)
    return total


def _expire_events(store: StateStore, before: float) -> int:
    """Events go in the order of their numbers. One that a wrong clock put in the future holds up no other."""
    start, count = store.metadata.events_start, 0
    for position, (serial, at) in enumerate(events.times(store.connection, start), 1):
        if at < before:
            store.metadata.events_start, count = serial, position
        elif at <= store.now:
            break
    if count:
        events.delete(store.connection, start, store.metadata.events_start)
    return count


def _expire_casts(store: StateStore, before: float) -> int:
    rows = outbox.parked_before(store.connection, before)
    for _, casts in rows:
        for cast in decode_casts(casts):
            error = TimeoutError(f"{cast.topic} host {cast.host} did not take the cast within history_retention")
            add_dead_letter(store, cast.method, cast.args, cast.context, error)
    outbox.delete(store.connection, [batch_id for batch_id, _ in rows])
    return len(rows)


def _plain(value: object) -> str:
    text = "a huge number" if isinstance(value, int) and value.bit_length() > 512 else str(value)
    return text[:_MAX_TEXT_LENGTH].encode(errors="backslashreplace").decode()
