"""The one entry to the scheduler: read messages, decide them in batches, commit, and hand back the casts."""

import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

from msgspec import Struct
from oslo_config import cfg

from scheduler import plugins
from scheduler.authorization import Authority, Caller
from scheduler.datastore import history
from scheduler.datastore.event import Origin
from scheduler.datastore.event_log import ORIGIN
from scheduler.datastore.fleet_cache import read_pools
from scheduler.datastore.outbox import Outbox, OutboxBatch
from scheduler.datastore.placement_store import GroupKey, RecordKey
from scheduler.datastore.record import PLACED, decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.datastore.writable_store import WritableStore
from scheduler.db import placements, schema, tokens
from scheduler.db.database import ERRORS as DATABASE_ERRORS
from scheduler.db.database import Conflict, Database, retry_conflicts
from scheduler.engine.engine import Engine
from scheduler.engine.pool_policies import Policies
from scheduler.engine.registry import POLICIES, check_weights
from scheduler.exception import InvalidRequest, NoValidHost, SchedulerError, Unavailable
from scheduler.mirror.mirror import Mirror
from scheduler.model import TOPIC_OF, Json, Request
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.monitoring.status import count_latency
from scheduler.operations.placing.place import Place
from scheduler.operations.registry import OPERATIONS
from scheduler.operations.runs.driver import RunDriver
from scheduler.policy import list_rules
from scheduler.schema import fields
from scheduler.schema.tokens import Token

LOG = logging.getLogger(__name__)

ADMIN_CONTEXT: Json = {"is_admin": True}
WRITE_AHEAD_MESSAGES = 250
REQUESTS_RELEARNT = 2000
MAX_LOCK_SECONDS = 0.5  # After this long a batch commits what it has, and goes on in another transaction.


class Message(Struct, gc=False):
    method: str
    args: Json
    context: Json
    is_call: bool = True
    fault: str | None = None  # Why the front end could not read it.
    is_plain_json: bool = False  # It was read from JSON that is well within the limits of size and nesting.


class Outcome(Struct):
    result: Any = None
    error: SchedulerError | None = None


class Handled(Struct):
    outcomes: list[Outcome]
    outbox_batch: OutboxBatch | None  # Committed to the outbox, and not yet sent.


_Parsed: TypeAlias = tuple[Message, Operation | SchedulerError]


class _Needs(Struct):
    """What a batch will read, so that one query for each kind of thing serves it all."""

    records: list[RecordKey]
    groups: list[GroupKey]
    projects: set[str]

    @classmethod
    def of(cls, batch: list[_Parsed]) -> "_Needs":
        operations = [operation for _, operation in batch if isinstance(operation, Operation)]
        return cls(
            [key for operation in operations for key in operation.records_needed()],
            [key for operation in operations for key in operation.groups_needed()],
            {name for operation in operations for name in operation.projects_needed()},
        )

    def fetch(self, store: StateStore) -> None:
        store.records.prefetch(self.records)
        store.records.load_groups(self.groups)
        store.records.projects.prefetch(self.projects)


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
        self._policies = Policies(POLICIES[conf.constraint.policy]())
        self._store = WritableStore(
            conf, database, lambda fleet, policies: Engine(fleet, policies, weights, sources), self._policies, clock
        )
        self._writing = Runtime(conf, self._store, driver)
        self._reading = Runtime(conf, self._store.reader, driver)
        self.runs = RunDriver(self._writing, self._reading)
        self.mirror = Mirror(conf, self._store, self._authority)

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
            manager.mirror.look()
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
        """Handle messages in order. Changes that follow one another share a transaction, and so do reads.

        `from_bus` says that the caller hears the scheduler's queue and will send the casts; `backlog`, that more
        waits there. Raises `Unavailable` when the database is away; handling the same messages again is safe.
        """
        started = time.perf_counter()
        parsed = [(message, self._read(message)) for message in messages]
        outcomes: dict[int, Outcome] = {}  # By position.
        work = []
        for position, (message, operation) in enumerate(parsed):
            if isinstance(operation, SchedulerError) and not _is_dead_letter(message, operation):
                outcomes[position] = Outcome(error=operation.with_traceback(None))
            else:
                work.append(position)
        has_written, is_mirror = False, self.mirror.is_on
        if is_mirror:
            self.mirror.before(operation for _, operation in parsed)
        with self._store.collecting(will_send=from_bus) as outbox_batch:
            self.runs.before(operation for _, operation in parsed)
            for step, positions in itertools.groupby(work, key=lambda position: _step_for(parsed[position][1])):
                run = list(positions)
                batch = [parsed[position] for position in run]
                if step == "write":
                    found, has_written = self._write(batch, from_bus, backlog, started), True
                else:
                    found = self._search(batch) if step == "search" else self._look(batch, from_bus, backlog)
                    self._keep_dead_letters(batch, found)
                outcomes.update(zip(run, found, strict=True))
            if not messages or (from_bus and not has_written and self._store.must_note_listening()):
                self._write([], from_bus, backlog, started)
            self.runs.after(operation for _, operation in parsed)
        in_order = [outcomes[position] for position in range(len(messages))]
        if is_mirror:
            self._finish_on_mirror(parsed, in_order)
        return Handled(in_order, outbox_batch if outbox_batch.casts else None)

    def warm_up(self) -> None:
        """Read the fleet into the cache that serves reads, so that the first of those holds nothing up."""
        with contextlib.suppress(Unavailable), self._reading.store.transaction():
            pass

    def check_writable(self) -> None:
        """Prove by a small commit that a placement could be committed now, or raise `Unavailable`.

        It waits as a placement would, so on a stalled server it raises only when the database's time limits run out.
        """
        self._store.check_writable()

    def authorize(self, rule: str, doing: str, context: Json) -> None:
        """Raise `Forbidden` unless a policy rule allows it. For what a front end serves without a method."""
        Caller(context, self._authority).require(rule, doing)

    def find_tokens(self, hashes: Collection[str]) -> dict[str, Token]:
        """The API tokens that have these hashes, as committed now."""
        with self.database.reading() as connection:
            rows = tokens.with_hashes(connection, hashes)
        return {secret_hash: Token(name, role, project) for secret_hash, name, role, project in rows}

    def purge(self) -> int:
        """Delete history past its retention, and say how many rows went."""
        conf = self.conf
        return history.purge(self._store, conf.history_retention, conf.secret_retention, conf.event_retention)

    def close(self) -> None:
        self.database.close()

    def _finish_on_mirror(self, parsed: list[_Parsed], outcomes: list[Outcome]) -> None:
        for (_, operation), outcome in zip(parsed, outcomes, strict=True):
            if isinstance(operation, Operation) and not outcome.error:
                outcome.error = self.mirror.after(operation)
        self.mirror.complete(outcome.result for outcome in outcomes)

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
            if not message.is_plain_json:
                fields.encoded(context, "context")
            caller = Caller(context, self._authority)
            read = self.mirror.read(operation, args, caller) if self.mirror.is_on else operation.read(args, caller)
            if not (message.is_plain_json or operation.takes_files):
                fields.encoded(args, "args")
            return read
        except Unavailable:
            raise
        except SchedulerError as error:
            return error
        except Exception as error:
            return _unexpected(message, error)

    def _write(self, batch: list[_Parsed], from_bus: bool, backlog: bool, started: float) -> list[Outcome]:
        outcomes: list[Outcome] = []
        size = len(batch)

        def commit_some() -> list[Outcome]:
            nonlocal size
            try:
                return self._commit(batch[len(outcomes) :][:size], from_bus, backlog, started)
            except Conflict:
                size = (size + 1) // 2  # On Galera the first to commit wins, so a long batch could lose for ever.
                raise

        while True:
            outcomes += retry_conflicts(commit_some)
            if len(outcomes) == len(batch):
                return outcomes

    def _commit(self, batch: list[_Parsed], from_bus: bool, backlog: bool, started: float) -> list[Outcome]:
        """The outcomes of as many messages as one transaction had time for: at least one."""
        store, outcomes, decisions = self._store, [], 0
        needs, origins = _Needs.of(batch), _origins(batch)  # Before the lock is taken.
        with store.transaction(from_bus, backlog):
            needs.fetch(store)
            deadline = time.perf_counter() + MAX_LOCK_SECONDS
            for (message, operation), origin in zip(batch, origins, strict=True):
                store.events.origin = origin
                outcome = _run(self._writing, message, operation)
                outcomes.append(outcome)
                if outcome.error and _is_dead_letter(message, outcome.error):
                    history.add_dead_letter(store, message.method, message.args, message.context, outcome.error)
                decisions += isinstance(operation, Place)
                if time.perf_counter() > deadline:
                    break
                if len(outcomes) % WRITE_AHEAD_MESSAGES == 0:
                    store.write_ahead()
            if decisions:
                count_latency(store, time.perf_counter() - started, decisions)
        return outcomes

    def _look(self, batch: list[_Parsed], from_bus: bool, backlog: bool) -> list[Outcome]:
        with self._reading.store.transaction(from_bus, backlog):
            _Needs.of(batch).fetch(self._reading.store)
            return [_run(self._reading, message, operation) for message, operation in batch]

    def _search(self, batch: list[_Parsed]) -> list[Outcome]:
        outcomes = []
        for message, operation in batch:
            assert isinstance(operation, Operation)
            outer_origin = ORIGIN.set(operation.origin())
            try:
                outcomes.append(Outcome(operation.run(self._reading if operation.changes_nothing() else self._writing)))
            except Unavailable:
                raise
            except Exception as raised:
                error = raised if isinstance(raised, SchedulerError) else _unexpected(message, raised)
                outcomes.append(Outcome(error=error.with_traceback(None)))
            finally:
                ORIGIN.reset(outer_origin)
        return outcomes

    def _keep_dead_letters(self, batch: list[_Parsed], outcomes: list[Outcome]) -> None:
        """For messages that failed outside any write transaction."""
        failed: list[_Parsed] = [
            (message, outcome.error)
            for (message, _), outcome in zip(batch, outcomes, strict=True)
            if outcome.error and _is_dead_letter(message, outcome.error)
        ]
        if failed:
            self._write(failed, False, False, time.perf_counter())

    def _relearn(self) -> None:
        """Show the policy the latest requests again, so that a restart does not forget their mix."""
        with self.database.reading() as connection:
            pools = read_pools(connection)
            if {self.conf.constraint.policy, *(pool.policy or "spread" for pool in pools.values())} == {"spread"}:
                return
            bodies = placements.latest(connection, PLACED, REQUESTS_RELEARNT)
        for record in map(decode_record, reversed(bodies)):
            if record.spec and record.kind in TOPIC_OF:
                request = Request(record.kind, record.id, record.spec, record.project, pool=record.pool)
                self._policies.of(pools.get(record.pool)).observe(request)
        self._store.reader.policies = self._policies.fork()


def _step_for(operation: Operation | SchedulerError) -> str:
    if isinstance(operation, SchedulerError):
        return "write"  # Its dead letter.
    return "search" if operation.is_search else "look" if operation.changes_nothing() else "write"


def _origins(batch: list[_Parsed]) -> list[Origin]:
    return [operation.origin() if isinstance(operation, Operation) else Origin() for _, operation in batch]


def _run(runtime: Runtime, message: Message, operation: Operation | SchedulerError) -> Outcome:
    if isinstance(operation, SchedulerError):
        return Outcome(error=operation.with_traceback(None))
    records = runtime.store.records
    mark = records.mark()
    try:
        return Outcome(operation.run(runtime))
    except SchedulerError as error:
        return Outcome(error=error.with_traceback(None))
    except DATABASE_ERRORS:
        raise
    except Exception as error:  # A driver's or plug-in's fault must cost only its own message.
        records.undo_to(mark)
        return Outcome(error=_unexpected(message, error))


def _is_dead_letter(message: Message, error: SchedulerError) -> bool:
    """A cast has no caller to tell, so its error is kept. A refusal is kept already, as a decision."""
    return bool(message.fault or not message.is_call) and not (error.cause or isinstance(error, NoValidHost))


def _unexpected(message: Message, error: Exception) -> SchedulerError:
    LOG.error("Unexpected error in %s", message.method, exc_info=error)
    return SchedulerError(f"{message.method} failed with {type(error).__name__}: {error}")
