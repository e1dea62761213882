"""Messages set aside, and the purge of everything past its retention."""

from scheduler.datastore.ledger import Ledger
from scheduler.datastore.outbox import decode_casts
from scheduler.datastore.record import to_text
from scheduler.db import outbox, placements, set_aside
from scheduler.model import Json

LONGEST_CAUSE = 1000
NAMING_ARGUMENTS = ("instance_id", "volume_id", "network_id", "cluster_id", "kind", "id", "host", "topic")


def put_aside(ledger: Ledger, method: object, args: object, context: object, error: Exception) -> None:
    """Keep the cause, and enough to tell which message it was. The rest may hold passwords and tokens."""
    given = args if isinstance(args, dict) else {}
    entry: Json = {
        "method": _plain(method),
        "args": {name: _plain(given[name]) for name in NAMING_ARGUMENTS if isinstance(given.get(name), str | int)},
        "request_id": _plain(context.get("request_id") or "") if isinstance(context, dict) else "",
        "error": type(error).__name__,
        "cause": _plain(str(error)),
    }
    set_aside.add(ledger.connection, [(ledger.now, to_text(entry))])
    ledger.count("set_aside")


def purge(ledger: Ledger, retention: float) -> int:
    """Delete in short turns, so that placements go on meanwhile. Returns the number of rows."""
    total = 0
    while True:
        with ledger.turn():
            before = ledger.now - retention
            count = placements.purge(ledger.connection, before) + set_aside.purge(ledger.connection, before)
            count += _expire_casts(ledger, before)
            if not count:
                return total
            ledger.count("purged", count)
        total += count


def _expire_casts(ledger: Ledger, before: float) -> int:
    rows = outbox.parked_before(ledger.connection, before)
    for _, casts in rows:
        for cast in decode_casts(casts):
            error = TimeoutError(f"{cast.topic} host {cast.host} did not take the cast within history_retention")
            put_aside(ledger, cast.method, cast.args, cast.context, error)
    outbox.delete(ledger.connection, [parcel for parcel, _ in rows])
    return len(rows)


def _plain(value: object) -> str:
    text = "a huge number" if isinstance(value, int) and value.bit_length() > 512 else str(value)
    return text[:LONGEST_CAUSE].encode(errors="backslashreplace").decode()
