"""How any number of workers share one fleet without overbooking it.

A transaction first locks the fleet's one row of metadata, and reads what others have committed since this worker last
looked. Every decision is therefore made on the true state, whether it concerns room, a group or an id. Changes go into
the cache at once, as the next message must see them, and are undone unless the commit is known to have succeeded.
"""

import contextlib
import copy
import os
import threading
import uuid
from collections.abc import Callable, Iterator

from oslo_config import cfg

from scheduler.datastore import outbox, pool_samples
from scheduler.datastore.change_log import ChangeLog
from scheduler.datastore.fleet_cache import UNREAD
from scheduler.datastore.outbox import Cast, OutboxBatch
from scheduler.datastore.placement_store import load_instances
from scheduler.datastore.record import REFUSED, Record, to_text
from scheduler.datastore.state_store import EngineFactory, ReadOnlyStore, StateStore
from scheduler.db import bulk, sharing
from scheduler.db import fleet as queries
from scheduler.db import outbox as outbox_queries
from scheduler.db.database import Conflict, Database, retry_conflicts
from scheduler.engine.pool_policies import Policies
from scheduler.exception import Unavailable

_PROBE_BYTES_A_ROW = 512


class _NothingToCommit(Exception):
    pass


class _Sender(threading.local):
    outbox_batch: OutboxBatch | None = None
    lease: float = 0.0
    first_due_at: float = 0.0


class WritableStore(StateStore):
    def __init__(
        self,
        conf: cfg.ConfigOpts,
        database: Database,
        make_engine: EngineFactory,
        policies: Policies,
        clock: Callable[[], float],
    ) -> None:
        super().__init__(conf, database, make_engine, policies, clock)
        self.reader = ReadOnlyStore(conf, database, make_engine, policies.fork(), clock)
        self._sender = _Sender()
        self._last_commit: tuple[str, int] | None = None  # This writer's name and the revision, if they are certain.
        self._must_commit = self._had_to_catch_up = False
        self._rows_refused = 0  # The most that a failed commit held, until as many have been committed.

    @contextlib.contextmanager
    def collecting(self, will_send: bool) -> Iterator[OutboxBatch]:
        """Gather the casts that this thread commits. Unless it `will_send` them, they are due at once."""
        outbox_batch = self._sender.outbox_batch = OutboxBatch()
        self._sender.lease = outbox.LEASE_SECONDS if will_send else 0.0
        try:
            yield outbox_batch
        finally:
            self._sender.outbox_batch, self._sender.lease = None, 0.0

    def must_commit(self) -> None:
        """Say that this transaction has written through `connection`."""
        self._must_commit = True

    def write_ahead(self) -> None:
        """Between two messages of a long batch, give a server the rows so far, to store while more are decided."""
        if not self.database.is_embedded:
            self.records.write_rows(self.events.write(self.now, self.records.unwritten()))

    def must_note_listening(self) -> bool:
        """Whether it is time to store that a scheduler is listening, for a worker that has had only reads to do."""
        newest = max(self.cache, self.reader.cache, key=lambda cache: cache.revision)
        return copy.copy(newest.metadata).listen(self.clock(), self._down_time, backlog=False)

    def check_writable(self) -> None:
        retry_conflicts(self._probe)

    def _probe(self) -> None:
        """Write what placements would, and delete it in the same commit.

        A full disk still takes a change in place, or a row that fits the last page. So after a failed commit, the
        probe is as large as that was.
        """
        with self.transaction():
            mark, batch = self.records.mark(), OutboxBatch()
            keys = [("probe", f"{batch.id}-{number}") for number in range(max(1, self._rows_refused))]
            self.records.prefetch(keys)
            for kind, id_ in keys:
                filler = {"filler": os.urandom(_PROBE_BYTES_A_ROW // 2).hex()}
                self.records.save(Record(kind, id_, REFUSED, self.now, extras=filler))
                batch.casts.append(Cast(kind, id_, kind, filler, {}))
            self.records.write()
            outbox.insert(self.connection, batch.id, batch.casts, self.now, self.now)
            outbox_queries.delete(self.connection, [batch.id])
            self.records.undo_to(mark)
            self._had_to_catch_up = False

    @contextlib.contextmanager
    def _transaction(self, listening: bool, backlog: bool) -> Iterator[None]:
        cache, records = self.cache, None
        with self.database.writer_lock(), self._undoing_the_uncommitted():
            # Reading a whole fleet takes long, and needs no lock.
            if reads_first := cache.revision == UNREAD or cache.lacks_instances:
                with self.database.reading() as connection:
                    cache.catch_up(connection)
                    for pool in cache.hosts.fleet.pools_with_spares():
                        load_instances(connection, cache, pool, {})
            writer = None
            try:
                with self.database.writing() as connection:
                    self._had_to_catch_up = cache.catch_up(connection, lock=True)
                    if cache.lacks_instances and not reads_first:
                        raise Conflict("the instances of a pool with spare hosts must be read first")
                    with self._working(connection, listening, backlog):
                        records = self.records
                        self._must_commit = pool_samples.write_if_due(connection, self.metadata, self.fleet, self.now)
                        yield
                        log = self._write()
                        writer = self._sign()
            except _NothingToCommit:
                return
            except BaseException as error:
                if writer and not isinstance(error, Conflict):  # It may have been committed, and seen by others.
                    self._last_commit = None
                if records and isinstance(error, Unavailable) and not isinstance(error, Conflict):
                    self._rows_refused = min(max(self._rows_refused, records.rows_written), bulk.ROWS_A_STATEMENT)
                raise
            assert records and writer
            cache.advance(self.metadata, log, records.memberships)
            self._last_commit = (writer, cache.revision)
            self._rows_refused = max(0, self._rows_refused - records.rows_written)
            self.reader.policies = self.policies.fork() if records.rows_written else self.reader.policies
            if self._sender.outbox_batch:
                self._sender.outbox_batch.casts += records.casts
            records.close()

    def _write(self) -> ChangeLog:
        records, hosts, metadata, revision = self.records, self.hosts, self.metadata, self.cache.revision + 1
        records.write(self.events.write(self.now, records.unwritten()))
        if self._had_to_catch_up and records.rows_written:
            self.count("conflicts")
        has_rows = records.rows_written or records.projects_written or records.casts
        changed = has_rows or self.events or self._counts or hosts.has_changes()
        if not (changed or self._metadata_changed or self._must_commit):
            raise _NothingToCommit  # Rolling back leaves the revision alone, so other workers have nothing to read.
        if definitions := hosts.changed_definitions(revision):
            queries.write_services(self.connection, definitions)
            metadata.hosts_revision = revision
        if names := sorted(hosts.changed_pools):
            pools = self.fleet.pools
            rows = [(name, to_text(pools[name])) for name in names if name in pools]
            sharing.write_pools(self.connection, rows, [name for name in names if name not in pools])
            metadata.pools_revision = revision
        log = self.cache.log.write(self.connection, revision, hosts, records.memberships)
        metadata.log_start = log.start
        if records.casts:
            self._write_casts(records.casts)
        metadata.counters = counters = dict(metadata.counters)
        for name, amount in self._counts:
            counters[name] = counters.get(name, 0) + amount
        return log

    def _write_casts(self, casts: list[Cast]) -> None:
        sender, now = self._sender, self.clock()
        batch = sender.outbox_batch or OutboxBatch()
        if not batch.casts:
            sender.first_due_at = now + sender.lease
        elif now + outbox.LEASE_SECONDS / 2 > sender.first_due_at:
            batch = OutboxBatch()  # A sweep may take the earlier casts, and would delete these unsent with them.
        outbox.insert(self.connection, batch.id, casts, self.now, now + sender.lease)

    def _sign(self) -> str:
        """Store the metadata under this writer's name, and return the name."""
        last, revision = self._last_commit, self.cache.revision + 1
        writer = last[0] if last and self.metadata.writers.get(last[0]) == last[1] else uuid.uuid4().hex[:20]
        self.metadata.sign(writer, revision)
        queries.write_metadata(self.connection, revision, to_text(self.metadata))
        return writer
