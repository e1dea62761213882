"""Stores many placements in short transactions, and makes them all count in one more.

Until that last one its rows are hidden from every query, and hold nothing. If the process dies, a purge removes them.
"""

import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from scheduler.datastore import event
from scheduler.datastore.event_log import ORIGIN
from scheduler.datastore.fleet_cache import GroupWatch
from scheduler.datastore.placement_store import RecordKey, member_rows, row_of
from scheduler.datastore.record import Record, to_text
from scheduler.datastore.writable_store import WritableStore
from scheduler.db import bulk, pending_imports
from scheduler.db.database import retry_conflicts
from scheduler.exception import InvalidRequest, Unavailable

LOG = logging.getLogger(__name__)
Result = TypeVar("Result")

ROWS_A_TRANSACTION = 1000
ABANDONED_SECONDS = 600
_GIVE_WAY_SECONDS = 0.02  # Longer than a waiting writer takes to notice that the lock is free.


class StagedImport:
    def __init__(self, store: WritableStore) -> None:
        self.groups_changed = GroupWatch()
        self._store = store
        self._id = secrets.randbits(63)

    @contextlib.contextmanager
    def pending(self) -> Iterator[None]:
        """Make the plan inside, so that `groups_changed` covers all that it cannot have seen."""
        store = self._store
        store.cache.watches.append(self.groups_changed)
        try:
            _briefly(store, lambda: pending_imports.add(store.connection, self._id, store.now))
            self.groups_changed.missed_some = False
            yield
        except Exception:
            try:
                _briefly(store, lambda: pending_imports.fail(store.connection, self._id, "it was refused"))
                remove_failed(store)
            except Unavailable as error:
                LOG.warning("A later purge will remove the rows of a failed import: %s", error)
            raise
        finally:
            store.cache.watches.remove(self.groups_changed)

    def stage(self, records: Sequence[Record], row_by_id: Mapping[RecordKey, int]) -> list[RecordKey]:
        """Write these placed records, on the hosts `row_by_id`. Returns the ids left out, as they have a record."""
        return [key for chunk in bulk.chunks(records, ROWS_A_TRANSACTION) for key in self._stage(chunk, row_by_id)]

    def withdraw(self, keys: Sequence[RecordKey]) -> None:
        """Inside a transaction: delete some staged records."""
        pending_imports.delete_rows(self._store.connection, self._id, keys)

    def commit(self) -> None:
        """Inside a transaction, as its last step: make the staged records count. The caller adds their usage."""
        store = self._store
        store.records.write()
        self._require_active()
        pending_imports.remove(store.connection, self._id)
        store.records.memberships = None
        store.must_commit()

    def _stage(self, records: Sequence[Record], row_by_id: Mapping[RecordKey, int]) -> list[RecordKey]:
        store = self._store
        imported = to_text(event.of_new_placement(ORIGIN.get(), records[0]))
        rows = {(record.kind, record.id): row_of(record, self._id, imported) for record in records}
        members = {key: member_rows(record, [row_by_id[key]]) for key, record in zip(rows, records, strict=True)}

        def write() -> list[RecordKey]:
            self._require_active()
            store.records.prefetch(rows)
            free = {key: row for key, row in rows.items() if store.records.get(*key) is None}
            store.records.write_staged(self._id, free, [member for key in free for member in members[key]])
            return [key for key in rows if key not in free]

        return _briefly(store, write)

    def _require_active(self) -> None:
        if failure := pending_imports.keep_active(self._store.connection, self._id, self._store.now):
            raise InvalidRequest(f"nothing was imported, as {failure}; import again")


def remove_failed(store: WritableStore) -> int:
    """Delete the rows of imports that failed or were abandoned, and say how many."""
    with store.database.reading() as connection:
        if not pending_imports.exist(connection):
            return 0
    _briefly(store, lambda: pending_imports.fail_inactive(store.connection, store.now - ABANDONED_SECONDS))
    with store.database.reading() as connection:
        failed = pending_imports.failed(connection)
    return sum(_remove(store, *one) for one in failed)


def _remove(store: WritableStore, import_id: int, after_serial: int) -> int:
    with store.database.reading() as connection:
        keys = pending_imports.keys_of(connection, import_id, after_serial)

    def delete(chunk: Sequence[RecordKey]) -> None:
        _briefly(store, lambda: pending_imports.delete_rows(store.connection, import_id, chunk))

    for chunk in bulk.chunks(keys, ROWS_A_TRANSACTION):
        delete(chunk)
    _briefly(store, lambda: pending_imports.remove(store.connection, import_id))
    return len(keys)


def _briefly(store: WritableStore, write: Callable[[], Result]) -> Result:
    """Run `write` in a transaction of its own, and then let others have the lock."""

    def attempt() -> Result:
        with store.transaction():
            result = write()
            store.must_commit()
        return result

    result = retry_conflicts(attempt)
    time.sleep(_GIVE_WAY_SECONDS)
    return result
