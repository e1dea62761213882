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
from scheduler.datastore.head import Head
from scheduler.datastore.outbox import Parcel
from scheduler.datastore.record import to_text
from scheduler.datastore.records import GroupKey, Records
from scheduler.datastore.services import Services
from scheduler.db import fleet as queries
from scheduler.db.database import Connection, Database
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.exception import SchedulerError, Unavailable

UNREAD = -1
MOST_LOADED_GROUPS = 20_000


class _NothingToCommit(Exception):
    pass


class _Sender(threading.local):
    parcel: Parcel | None = None
    lease: float = 0.0


class Ledger:
    """`fleet`, `engine`, `services`, `records`, `connection` and `now` may be used only inside a turn."""

    revision: int
    services: Services
    connection: Connection
    records: Records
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
        self._in_turn = False
        self._forget()

    @property
    def fleet(self) -> Fleet:
        return self.services.fleet

    def empty_services(self) -> Services:
        conf = self._conf
        defaults = {"vcpus": conf.max_cores, "gigabytes": conf.max_gigabytes, "networks": conf.max_networks}
        return Services(defaults, conf.failure_half_life)

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a total that all workers share. It is stored with this turn, or the next."""
        self._counted[name] += amount  # type: ignore[assignment]

    @contextlib.contextmanager
    def collecting(self, will_send: bool) -> Iterator[Parcel]:
        """Gather the casts that this thread's turns commit. Unless it `will_send` them, they are due at once."""
        parcel = self._sender.parcel = Parcel()
        self._sender.lease = outbox.LEASE_SECONDS if will_send else 0.0
        try:
            yield parcel
        finally:
            self._sender.parcel, self._sender.lease = None, 0.0

    @contextlib.contextmanager
    def turn(self, listening: bool = False, backlog: bool = False) -> Iterator[None]:
        """Lock the fleet, and at the end commit what changed.

        A `SchedulerError` is an answer, such as a refusal, so what was saved before it is committed too. Any other
        error undoes the whole turn.
        """
        answer = None
        with self._transaction(listening, backlog):
            try:
                yield
            except Unavailable:
                raise
            except SchedulerError as error:
                answer = error
        if answer:
            raise answer

    @contextlib.contextmanager
    def _transaction(self, listening: bool, backlog: bool) -> Iterator[None]:
        with self.database.lock:
            assert not self._in_turn, "turns do not nest"
            self._in_turn = True
            touched = False
            try:
                with self.database.writing() as self.connection:
                    current = queries.advance_if_unchanged(self.connection, self.revision)
                    touched = True
                    if not current:
                        self._catch_up()
                    head_changed = self._begin(listening, backlog)
                    yield
                    self._write(head_changed)
                self.revision += 1
                if self._sender.parcel:
                    self._sender.parcel.casts += self.records.casts
            except _NothingToCommit:
                pass
            except BaseException:
                # Whether a broken commit took effect is unknown, so only the database can say what is true.
                if touched:
                    self._forget()
                raise
            finally:
                self._in_turn = False

    def _catch_up(self) -> None:
        queries.advance(self.connection)
        advanced, head = queries.read_head(self.connection)
        if advanced <= self.revision:  # The database was restored from a backup.
            self._forget()
        self.services.read(self.connection, self.revision)
        self._caught_up = self.revision != UNREAD
        self.revision = advanced - 1
        self.head = msgspec.json.decode(head, type=Head)
        self._forget_groups()

    def _begin(self, listening: bool, backlog: bool) -> bool:
        self.now = self.clock()
        head_changed = listening and self.head.listen(self.now, self._down_time, backlog)
        self.services.judge_health(self.now, self.head.up_if_seen_after(self.now, self._down_time))
        if len(self._loaded_groups) > MOST_LOADED_GROUPS:
            self._forget_groups()
        self.records = Records(self.connection, self.services, self._loaded_groups)
        return head_changed

    def _write(self, head_changed: bool) -> None:
        records = self.records
        records.write()
        hosts_changed = self.services.write(self.connection, self.revision + 1)
        if records.casts:
            parcel = self._sender.parcel or Parcel()
            outbox.store(self.connection, parcel.id, records.casts, self.now, self.clock() + self._sender.lease)
        if self._caught_up and records.written:
            self.count("conflicts")
        self._caught_up = False
        if not (head_changed or hosts_changed or records.written or records.casts or self._counted):
            raise _NothingToCommit  # Rolling back leaves the revision alone, so other workers have nothing to read.
        for name, amount in self._counted.items():
            self.head.counters[name] = self.head.counters.get(name, 0) + amount
        self._counted.clear()
        queries.write_head(self.connection, to_text(self.head))

    def _forget(self) -> None:
        self.revision = UNREAD
        self.head = Head()
        self.services = self.empty_services()
        self.engine = self._make_engine(self.services.fleet)
        self._loaded_groups: set[GroupKey] = set()
        self._caught_up = False
        self._counted.clear()

    def _forget_groups(self) -> None:
        self._loaded_groups.clear()
        self.fleet.groups.clear()
