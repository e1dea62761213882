"""What every method of the manager shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from oslo_config import cfg

from scheduler import limits
from scheduler.datastore.placement_store import GroupKey, RecordKey
from scheduler.datastore.record import RELEASED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.drivers import Driver
from scheduler.exception import NotFound
from scheduler.model import MAIN_RESOURCE, TOPIC_OF, Json
from scheduler.policy import Caller
from scheduler.schema import fields


@dataclass(frozen=True)
class Runtime:
    conf: cfg.ConfigOpts
    store: StateStore
    driver: Driver


class Operation:
    """One message. It is read and checked when made, outside any turn, and then run.

    An ordinary operation runs inside its batch's turn. What it saved stays saved if it raises a `SchedulerError`, as
    a refusal must be stored. A search runs outside, on its own thread, and takes short turns of its own.
    """

    name: ClassVar[str]  # What callers call it. A class that sets one is a method.
    get_route: ClassVar[str | None] = None  # Where HTTP also serves it by GET.
    arguments: ClassVar[tuple[str, ...]] = ()
    rule: ClassVar[str | None] = None  # The policy rule that the caller must pass.
    is_search: ClassVar[bool] = False
    takes_files: ClassVar[bool] = False  # Its own limits apply, in place of a message's.

    def __init__(self, method: str, args: Json, caller: Caller) -> None:
        self.caller = caller
        if self.rule:
            caller.require(self.rule, f"call {method}")
        self.read(self.known_arguments(method, args))

    def known_arguments(self, method: str, args: Json) -> Json:
        return fields.record(args, method, self.arguments)

    def read(self, args: Json) -> None:
        """Check the arguments, and keep them."""

    def records_needed(self) -> Iterable[RecordKey]:
        """So that a whole batch's records can be read in one query."""
        return ()

    def groups_needed(self) -> Iterable[GroupKey]:
        return ()

    def run(self, runtime: Runtime) -> Any:
        raise NotImplementedError


class OnRecord(Operation):
    """An operation on one `kind` and `id`."""

    arguments: ClassVar[tuple[str, ...]] = ("kind", "id")

    def read(self, args: Json) -> None:
        self.kind = fields.choice(args.get("kind"), "kind", TOPIC_OF)
        self.id = fields.identifier(args.get("id"), "id")

    def records_needed(self) -> Iterable[RecordKey]:
        return ((self.kind, self.id),)

    def own_record(self, store: StateStore) -> Record:
        record = own_record(store, self.caller, self.kind, self.id)
        if record is None:
            raise NotFound(f"{self.kind} {self.id!r} is unknown")
        return record


def own_record(store: StateStore, caller: Caller, kind: str, id_: str) -> Record | None:
    """An id's record, provided that the caller may touch it."""
    record = store.records.get(kind, id_)
    # An id released before anybody asked for it has no owner.
    if record and not (record.state == RELEASED and record.spec is None):
        caller.require("use_placement", f"use {kind} {id_!r}, which is another project's", record.project)
    return record


def read_topic(args: Json) -> str:
    return fields.choice(args.get("topic", "compute"), "topic", MAIN_RESOURCE)


def read_limit(args: Json, default: int) -> int:
    return fields.amount(args.get("limit", default), "limit", least=1, most=limits.PAGE)


def read_dry_run(args: Json) -> bool:
    options = fields.record(args.get("options", {}), "options", ("dry_run",))
    return fields.flag(options.get("dry_run", False), "options.dry_run")
