"""What an operation works on: a cached fleet that is true for the length of a transaction."""

import abc
import contextlib
import copy
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

from oslo_config import cfg

from scheduler.datastore.event_log import EventLog
from scheduler.datastore.fleet_cache import FleetCache
from scheduler.datastore.host_store import HostStore
from scheduler.datastore.metadata import FleetMetadata
from scheduler.datastore.placement_store import PlacementStore
from scheduler.db.database import Connection, Database, holding
from scheduler.db.timeouts import READING
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.pool_policies import Policies
from scheduler.exception import SchedulerError, Unavailable

EngineFactory: TypeAlias = Callable[[Fleet, Policies], Engine]
Item = TypeVar("Item")

_ITEMS_A_SIGN_OF_LIFE = 1000


class StateStore(abc.ABC):
    """The attributes from `hosts` to `now` are for use inside a transaction."""

    hosts: HostStore
    fleet: Fleet
    engine: Engine
    records: PlacementStore
    events: EventLog
    metadata: FleetMetadata
    connection: Connection
    now: float
    reader: "ReadOnlyStore"  # Serves what changes nothing, and holds up no writer.

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        database: Database,
        make_engine: EngineFactory,
        policies: Policies,
        clock: Callable[[], float],
    ) -> None:
        self.database = database
        self.clock = clock
        self.policies = policies
        self.cache = FleetCache(conf)
        self.engine = make_engine(self.cache.hosts.fleet, policies)
        self._metadata_changed = False
        self._conf = conf
        self._down_time: int = conf.service_down_time
        self._make_engine = make_engine
        self._counts: list[tuple[str, float]] = []
        self._in_transaction = False

    @contextlib.contextmanager
    def transaction(self, listening: bool = False, backlog: bool = False) -> Iterator[None]:
        """Work on the state that includes everything committed so far.

        A `SchedulerError` is an answer, such as a refusal, so what was saved before it stays saved. Any other error
        undoes the whole transaction.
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

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a total that all workers share."""
        self._counts.append((name, amount))
        self.hosts.undo.append((self._counts.pop,))

    def keeping_alive(self, items: Iterable[Item]) -> Iterator[Item]:
        """For a long loop in a transaction. It lets other threads run, and shows the server that this one does."""
        for count, item in enumerate(items, 1):
            if count % _ITEMS_A_SIGN_OF_LIFE == 0:
                self.connection.exec_driver_sql("SELECT 1")
                time.sleep(0)
            yield item

    def read_hosts(self, connection: Connection) -> HostStore:
        """A private copy of the hosts, read afresh, and without their health."""
        cache = FleetCache(self._conf)
        cache.catch_up(connection)
        return cache.hosts

    def private_reader(self) -> "ReadOnlyStore":
        """A reader with a cache of its own, for work so long that it would hold up other reads."""
        return ReadOnlyStore(self._conf, self.database, self._make_engine, self.reader.policies.fork(), self.clock)

    @abc.abstractmethod
    def _transaction(self, listening: bool, backlog: bool) -> contextlib.AbstractContextManager[None]: ...

    @contextlib.contextmanager
    def _working(self, connection: Connection, listening: bool, backlog: bool) -> Iterator[None]:
        """Set up a transaction on a cache that has caught up."""
        assert not self._in_transaction, "transactions do not nest"
        self.connection, self.now = connection, self.clock()
        self.hosts, self.fleet = self.cache.hosts, self.cache.hosts.fleet
        if self.engine.fleet is not self.fleet:
            self.engine = self._make_engine(self.fleet, self.policies)
        self.engine.policies = self.policies
        self.metadata = metadata = copy.copy(self.cache.metadata)
        clock_skew = self._down_time / 2
        corrected = metadata.correct_clock(self.now, self._down_time, clock_skew)
        self._metadata_changed = (listening and metadata.listen(self.now, self._down_time, backlog)) or corrected
        self.hosts.judge_health(self.now, metadata.up_if_seen_after(self.now, self._down_time), clock_skew)
        self.events = EventLog(connection, metadata, self.hosts.undo)
        self.hosts.on_change = self.events.host_changed
        self.records, self._counts = PlacementStore(connection, self.cache, self.events), []
        self._in_transaction = True
        try:
            yield
        finally:
            self._in_transaction = False

    @contextlib.contextmanager
    def _undoing_the_uncommitted(self) -> Iterator[None]:
        """Leave the cache at a commit, however the transaction inside ends."""
        try:
            yield
        except BaseException as error:
            if not isinstance(error, SchedulerError):  # It may have struck in the middle of a change.
                self.cache.clear()
            raise
        finally:
            try:
                self.cache.hosts.undo.undo_to(0)
            except BaseException:
                self.cache.clear()
                raise
            self.cache.hosts.end_transaction()


class ReadOnlyStore(StateStore):
    """It keeps its cache current from snapshots, and so takes no lock that a writer needs. Its saves are all undone."""

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        database: Database,
        make_engine: EngineFactory,
        policies: Policies,
        clock: Callable[[], float],
    ) -> None:
        super().__init__(conf, database, make_engine, policies, clock)
        self.reader = self
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def _transaction(self, listening: bool, backlog: bool) -> Iterator[None]:
        with (
            holding(self._lock, READING.silence, f"this worker's reader of {self.database.name}"),
            self._undoing_the_uncommitted(),
            self.database.reading() as connection,
        ):
            self.cache.catch_up(connection)
            with self._working(connection, listening, backlog):
                yield
