"""Turns on the database: how any number of workers share one fleet without overbooking it.

A turn is one transaction. It opens with a guarded update of the fleet's revision, which locks that row until the
commit. If the guard finds another revision than this worker last saw, the worker first reads the rows that changed.
Every decision is therefore made on the true state, whether it concerns room, a group or an id.
"""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator

import msgspec
from oslo_config import cfg

from scheduler.datastore import outbox
from scheduler.datastore.host_store import HostStore
from scheduler.datastore.metadata import FleetMetadata
from scheduler.datastore.outbox import OutboxBatch
from scheduler.datastore.placement_store import GroupKey, PlacementStore
from scheduler.datastore.record import to_text
from scheduler.db import fleet as queries
from scheduler.db.database import Connection, Database
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.exception import SchedulerError, Unavailable

UNREAD = -1
MAX_LOADED_GROUPS = 20_000


class _NothingToCommit(Exception):
    pass


class _Sender(threading.local):
    outbox_batch: OutboxBatch | None = None
    lease: float = 0.0


class StateStore:
    """`fleet`, `engine`, `services`, `records`, `connection` and `now` may be used only inside a turn."""

    revision: int
    hosts: HostStore
    connection: Connection
    records: PlacementStore
    now: float

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        database: Database,
        make_engine: Callable[[Fleet], Engine],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.database = database
        self.clock = clock
        self._conf = conf
        self._down_time: int = conf.service_down_time
        self._make_engine = make_engine
        self._sender = _Sender()
        self._counted: Counter[str] = Counter()
        self._in_transaction = False
        self._forget()

    @property
    def fleet(self) -> Fleet:
        return self.hosts.fleet

    def empty_host_store(self) -> HostStore:
        conf = self._conf
        defaults = {"vcpus": conf.max_cores, "gigabytes": conf.max_gigabytes, "networks": conf.max_networks}
        return HostStore(defaults, conf.failure_half_life)

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a total that all workers share. It is stored with this turn, or the next."""
        self._counted[name] += amount  # type: ignore[assignment]

    @contextlib.contextmanager
    def collecting(self, will_send: bool) -> Iterator[OutboxBatch]:
        """Gather the casts that this thread's turns commit. Unless it `will_send` them, they are due at once."""
        outbox_batch = self._sender.outbox_batch = OutboxBatch()
        self._sender.lease = outbox.LEASE_SECONDS if will_send else 0.0
        try:
            yield outbox_batch
        finally:
            self._sender.outbox_batch, self._sender.lease = None, 0.0

    @contextlib.contextmanager
    def transaction(self, listening: bool = False, backlog: bool = False) -> Iterator[None]:
        """Lock the fleet, and at the end commit what changed.

        A `SchedulerError` is an answer, such as a refusal, so what was saved before it is committed too. Any other
        error undoes the whole turn.
        """
        answer = None
        with self._locked(listening, backlog):
            try:
                yield
            except Unavailable:
                raise
            except SchedulerError as error:
                answer = error
        if answer:
            raise answer

    @contextlib.contextmanager
    def _locked(self, listening: bool, backlog: bool) -> Iterator[None]:
        with self.database.lock:
            assert not self._in_transaction, "turns do not nest"
            self._in_transaction = True
            touched = False
            try:
                with self.database.writing() as self.connection:
                    current = queries.advance_if_unchanged(self.connection, self.revision)
                    touched = True
                    if not current:
                        self._catch_up()
                    metadata_changed = self._begin(listening, backlog)
                    yield
                    self._write(metadata_changed)
                self.revision += 1
                if self._sender.outbox_batch:
                    self._sender.outbox_batch.casts += self.records.casts
            except _NothingToCommit:
                pass
            except BaseException:
                # Whether a broken commit took effect is unknown, so only the database can say what is true.
                if touched:
                    self._forget()
                raise
            finally:
                self._in_transaction = False

    def _catch_up(self) -> None:
        queries.advance(self.connection)
        advanced, metadata = queries.read_metadata(self.connection)
        if advanced <= self.revision:  # The database was restored from a backup.
            self._forget()
        self.hosts.read(self.connection, self.revision)
        self._caught_up = self.revision != UNREAD
        self.revision = advanced - 1
        self.metadata = msgspec.json.decode(metadata, type=FleetMetadata)
        self._forget_groups()

    def _begin(self, listening: bool, backlog: bool) -> bool:
        self.now = self.clock()
        metadata_changed = listening and self.metadata.listen(self.now, self._down_time, backlog)
        self.hosts.judge_health(self.now, self.metadata.up_if_seen_after(self.now, self._down_time))
        if len(self._loaded_groups) > MAX_LOADED_GROUPS:
            self._forget_groups()
        self.records = PlacementStore(self.connection, self.hosts, self._loaded_groups)
        return metadata_changed

    def _write(self, metadata_changed: bool) -> None:
        records = self.records
        records.write()
        hosts_changed = self.hosts.write(self.connection, self.revision + 1)
        if records.casts:
            outbox_batch = self._sender.outbox_batch or OutboxBatch()
            outbox.insert(self.connection, outbox_batch.id, records.casts, self.now, self.clock() + self._sender.lease)
        if self._caught_up and records.written:
            self.count("conflicts")
        self._caught_up = False
        if not (metadata_changed or hosts_changed or records.written or records.casts or self._counted):
            raise _NothingToCommit  # Rolling back leaves the revision alone, so other workers have nothing to read.
        for name, amount in self._counted.items():
            self.metadata.counters[name] = self.metadata.counters.get(name, 0) + amount
        self._counted.clear()
        queries.write_metadata(self.connection, to_text(self.metadata))

    def _forget(self) -> None:
        self.revision = UNREAD
        self.metadata = FleetMetadata()
        self.hosts = self.empty_host_store()
        self.engine = self._make_engine(self.hosts.fleet)
        self._loaded_groups: set[GroupKey] = set()
        self._caught_up = False
        self._counted.clear()

    def _forget_groups(self) -> None:
        self._loaded_groups.clear()
        self.fleet.groups.clear()
