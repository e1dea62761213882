"""The one entry to the scheduler: read messages, decide them in one transaction, commit, and hand back the casts."""

import itertools
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from oslo_config import cfg

from scheduler import plugins
from scheduler.authorization import Authority, Caller
from scheduler.datastore import history
from scheduler.datastore.outbox import Outbox, OutboxBatch
from scheduler.datastore.record import PLACED, decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.db import placements, schema
from scheduler.db.database import ERRORS as DATABASE_ERRORS
from scheduler.db.database import Database
from scheduler.engine.engine import Engine
from scheduler.engine.policies import Policy
from scheduler.engine.registry import POLICIES, check_weights
from scheduler.exception import InvalidRequest, NoValidHost, SchedulerError, Unavailable
from scheduler.model import TOPIC_OF, Json, Request
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.monitoring.status import count_latency
from scheduler.operations.placing.place import Place
from scheduler.operations.registry import OPERATIONS
from scheduler.policy import list_rules
from scheduler.schema import fields

LOG = logging.getLogger(__name__)

ADMIN_CONTEXT: Json = {"is_admin": True}
REQUESTS_RELEARNT = 2000


class Message(Struct, gc=False):
    method: str
    args: Json
    context: Json
    is_call: bool = True
    fault: str | None = None  # Why the front end could not read it.


class Outcome(Struct):
    result: Any = None
    error: SchedulerError | None = None


class Handled(Struct):
    outcomes: list[Outcome]
    outbox_batch: OutboxBatch | None  # Committed to the outbox, and not yet sent.


class SchedulerManager:
    """Safe to share between threads."""

    methods = tuple(OPERATIONS)

    def __init__(self, conf: cfg.ConfigOpts, database: Database, clock: Callable[[], float] = time.time) -> None:
        driver = plugins.load_driver(conf.scheduler_driver)
        sources = plugins.load_sources()
        weights = conf.constraint.weights
        check_weights(weights)
        self.conf = conf
        self.database = database
        self.outbox = Outbox(database, clock)
        self._authority = Authority(conf, list_rules())
        self._policy: Policy = POLICIES[conf.constraint.policy]()
        self._store = StateStore(conf, database, lambda fleet: Engine(fleet, self._policy, weights, sources), clock)
        self._runtime = Runtime(conf, self._store, driver)

    @classmethod
    def from_config(
        cls, conf: cfg.ConfigOpts, clock: Callable[[], float] = time.time, sync_schema: bool | None = None
    ) -> "SchedulerManager":
        """By default, a SQLite file gets its schema by itself, and a server's must be up to date."""
        manager = cls(conf, Database(conf), clock)
        try:
            if manager.database.is_embedded if sync_schema is None else sync_schema:
                schema.sync(manager.database)
            schema.require_latest(manager.database)
            manager._relearn()
        except BaseException:
            manager.close()
            raise
        return manager

    @staticmethod
    def is_search(method: object) -> bool:
        """Whether the method may take long, and so needs a thread of its own."""
        return isinstance(method, str) and method in OPERATIONS and OPERATIONS[method].is_search

    def call(self, method: str, args: Json | None = None, context: Json | None = None) -> Any:
        """Handle one message, as an admin unless `context` is given. Its casts wait in the outbox for the service."""
        [outcome] = self.handle([Message(method, args or {}, ADMIN_CONTEXT if context is None else context)]).outcomes
        if outcome.error:
            raise outcome.error
        return outcome.result

    def handle(self, messages: Sequence[Message], *, from_bus: bool = False, backlog: bool = False) -> Handled:
        """Handle messages in order, in one transaction unless a search stands between them.

        `from_bus` says that the caller hears the scheduler's queue and will send the casts; `backlog`, that more
        waits there. Raises `Unavailable` when the database is away; handling the same messages again is safe.
        """
        started = time.perf_counter()
        read = [(message, self._read(message)) for message in messages]
        outcomes: list[Outcome] = []
        with self._store.collecting(will_send=from_bus) as outbox_batch:
            for is_search, run in itertools.groupby(read, key=lambda pair: getattr(pair[1], "is_search", False)):
                if is_search:
                    outcomes += [self._search(*pair) for pair in run]
                else:
                    outcomes += self._batch(list(run), from_bus, backlog, started)
            if not messages:
                self._batch([], from_bus, backlog, started)
        return Handled(outcomes, outbox_batch if outbox_batch.casts else None)

    def check_writable(self) -> None:
        """Prove by a small commit that a placement could be committed now, or raise `Unavailable`.

        It waits as a placement would, so on a stalled server it raises only when the database's time limits run out.
        """
        with self._store.transaction():
            self._store.count("probes")

    def purge(self) -> int:
        """Delete history past its retention, and say how many rows went."""
        return history.purge(self._store, self.conf.history_retention)

    def close(self) -> None:
        self.database.close()

    def _read(self, message: Message) -> Operation | SchedulerError:
        method, args, context = message.method, message.args, message.context
        try:
            if message.fault:
                raise InvalidRequest(message.fault)
            operation = OPERATIONS.get(method) if isinstance(method, str) else None
            if operation is None:
                raise fields.refuse("method", method, f"no such method ({fields.suggestion(method, OPERATIONS)})")
            if not isinstance(args, dict):
                raise fields.refuse("args", args, "give an object")
            if not isinstance(context, dict):
                raise fields.refuse("context", context, "give an object")
            fields.encoded(context, "context")
            read = operation.read(args, Caller(context, self._authority))
            if not operation.takes_files:
                fields.encoded(args, "args")
            return read
        except SchedulerError as error:
            return error
        except Exception as error:
            return _unexpected(message, error)

    def _batch(
        self, batch: list[tuple[Message, Operation | SchedulerError]], from_bus: bool, backlog: bool, started: float
    ) -> list[Outcome]:
        store = self._store
        operations = [operation for _, operation in batch if isinstance(operation, Operation)]
        with store.transaction(from_bus, backlog):
            store.records.prefetch([key for operation in operations for key in operation.records_needed()])
            store.records.load_groups([key for operation in operations for key in operation.groups_needed()])
            outcomes = [self._run(message, operation) for message, operation in batch]
            if decisions := sum([isinstance(one, Place) and not one.options.dry_run for one in operations]):
                count_latency(store, time.perf_counter() - started, decisions)
        return outcomes

    def _run(self, message: Message, operation: Operation | SchedulerError) -> Outcome:
        if isinstance(operation, SchedulerError):
            return self._failed(message, operation)
        records = self._store.records
        mark = records.mark()
        try:
            return Outcome(operation.run(self._runtime))
        except SchedulerError as error:
            return self._failed(message, error)
        except DATABASE_ERRORS:
            raise
        except Exception as error:  # A driver's or plug-in's fault must cost only its own message.
            records.undo_to(mark)
            return self._failed(message, _unexpected(message, error))

    def _search(self, message: Message, operation: Any) -> Outcome:
        try:
            return Outcome(operation.run(self._runtime))
        except Unavailable:
            raise
        except Exception as raised:
            error = raised if isinstance(raised, SchedulerError) else _unexpected(message, raised)
        if message.is_call:
            return Outcome(error=error)
        with self._store.transaction():
            return self._failed(message, error)

    def _failed(self, message: Message, error: SchedulerError) -> Outcome:
        """A cast has no caller to tell, so its error is kept. A refusal is kept already, as a decision."""
        if (message.fault or not message.is_call) and not isinstance(error, NoValidHost):
            history.add_dead_letter(self._store, message.method, message.args, message.context, error)
        return Outcome(error=error.with_traceback(None))

    def _relearn(self) -> None:
        """Show the policy the latest requests again, so that a restart does not forget their mix."""
        if self.conf.constraint.policy == "spread":
            return
        with self.database.reading() as connection:
            bodies = placements.latest(connection, PLACED, REQUESTS_RELEARNT)
        for record in map(decode_record, reversed(bodies)):
            if record.spec and record.kind in TOPIC_OF:
                self._policy.observe(Request(record.kind, record.id, record.spec, record.project))


def _unexpected(message: Message, error: Exception) -> SchedulerError:
    LOG.error("Unexpected error in %s", message.method, exc_info=error)
    return SchedulerError(f"{message.method} failed with {type(error).__name__}: {error}")
