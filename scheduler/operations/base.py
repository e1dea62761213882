"""What every method of the manager shares."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from msgspec import Struct
from oslo_config import cfg

from scheduler import limits
from scheduler.authorization import Caller
from scheduler.datastore.event import Origin
from scheduler.datastore.placement_store import GroupKey, RecordKey
from scheduler.datastore.record import RELEASED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.drivers import Driver
from scheduler.exception import NotFound
from scheduler.model import Json, RequestSpec
from scheduler.schema.reader import read_arguments
from scheduler.schema.specs import field_naming_hosts
from scheduler.schema.types import Id, Kind, doc

OWNER_RULE = "use_placement"
_NO_PROJECT = "\0"  # No caller can have this name.


class OnMirror(enum.Enum):
    """What becomes of a method that changes something, on the mirror of an OpenStack cloud."""

    REFUSED = "the cloud decides what it would change"
    LOCAL = "it changes only what is kept here"
    ACTS = "it changes the cloud, and so needs [openstack] execute"


@dataclass(frozen=True)
class Runtime:
    conf: cfg.ConfigOpts
    store: StateStore
    driver: Driver


class Operation(Struct, forbid_unknown_fields=True, dict=True):
    """A method, and as an instance one request to it.

    Its fields are the method's arguments, read as those of an `Input` are. The return type of `run` is its response,
    and its docstring is its description. Validation, the OpenAPI document and its policy rule all come from these.

    An ordinary operation runs inside its batch's transaction. What it saved stays saved if it raises a
    `SchedulerError`, as a refusal must be stored. A search runs on its own thread, and opens its own transactions.
    One that `changes_nothing` gets a read-only store, and so holds up no placement.
    """

    method: ClassVar[str]  # What callers call it. A class that sets this is served.
    # The rule that its own, `scheduler:METHOD`, follows by default. One that follows `OWNER_RULE` is checked when the
    # owner is known, as `OnRecord` does; any other is checked before the arguments are read.
    rule: ClassVar[str]
    get_route: ClassVar[str | None] = None  # Where HTTP also serves it by GET, with the arguments in the query.
    is_read_only: ClassVar[bool] = False
    is_for_agents: ClassVar[bool] = False  # `scheduler agent` calls it, so the host role may.
    is_search: ClassVar[bool] = False
    is_quick: ClassVar[bool] = False  # A search that is over at once, so HTTP need not queue it behind long ones.
    takes_files: ClassVar[bool] = False  # It may be as large as a file, and not only as a message.
    on_mirror: ClassVar[OnMirror] = OnMirror.REFUSED  # Unless it changes nothing.

    @classmethod
    def read(cls, args: Json, caller: Caller) -> Self:
        """Check the caller and the arguments. This needs no state, and so no transaction."""
        if not (cls.is_for_agents and caller.may("act_as_host")):
            caller.require("read" if cls.is_read_only else "write", f"call {cls.method}")
        cls.authorize(args, caller)
        operation = read_arguments(cls, args, cls.method)
        operation.bind(caller)
        operation.check(args)
        return operation

    @classmethod
    def authorize(cls, args: Json, caller: Caller) -> None:
        """Check the caller, before the arguments have been checked."""
        if cls.rule != OWNER_RULE:
            caller.require(cls.method)

    @classmethod
    def summary(cls) -> str:
        """The first line of its docstring."""
        return (cls.__doc__ or "").partition("\n")[0]

    @property
    def owner_rule(self) -> str:
        """The rule to check against an id's owner. A method that follows another rule has passed that one already."""
        return self.method if self.rule == OWNER_RULE else OWNER_RULE

    def bind(self, caller: Caller) -> None:
        self.caller = caller

    def check(self, args: Json) -> None:
        """Check what concerns several arguments, or the caller. `args` holds the arguments as they were sent."""

    def origin(self) -> Origin:
        """Who asks and why, for the events of its changes. Any method's argument `reason` is the why."""
        caller, reason = self.caller, getattr(self, "reason", None)
        request_id = str(caller.context.get("request_id") or "")[: limits.NAME_LENGTH]
        if not reason:
            return Origin(caller.actor, caller.project, self.method, request_id)
        reason = reason[: limits.REASON_LENGTH]
        return Origin(caller.actor, caller.project, self.method, request_id, reason, caller.may("see_fleet"))

    def authorize_forced_host(self, spec: RequestSpec) -> None:
        if spec.forced_host:
            self.caller.require("force_host", "force a host through availability_zone")
        self.authorize_steering(spec)

    def authorize_steering(self, spec: RequestSpec) -> None:
        if field := field_naming_hosts(spec):
            self.caller.require("steer_by_host", f"name a host in {field}")

    def changes_nothing(self) -> bool:
        """Whether this request only reads, as a dry run does."""
        return self.is_read_only

    def records_needed(self) -> Iterable[RecordKey]:
        """The records that `run` will read, so that a whole batch's can be fetched in one query."""
        return ()

    def groups_needed(self) -> Iterable[GroupKey]:
        return ()

    def projects_needed(self) -> Iterable[str]:
        return ()

    def run(self, runtime: Runtime) -> Any:
        raise NotImplementedError


class MethodOptions(Struct, forbid_unknown_fields=True, frozen=True):
    dry_run: Annotated[bool, doc("Answer, but change nothing.")] = False


class OnRecord(Operation):
    """An operation on one `kind` and `id`."""

    rule = OWNER_RULE

    kind: Kind
    id: Id

    def records_needed(self) -> Iterable[RecordKey]:
        return ((self.kind, self.id),)

    def own_record(self, store: StateStore) -> Record:
        record = own_record(store, self.caller, self.kind, self.id, self.owner_rule)
        if record is None:
            raise NotFound(f"{self.kind} {self.id!r} is unknown")
        return record


def own_record(store: StateStore, caller: Caller, kind: str, id_: str, rule: str = OWNER_RULE) -> Record | None:
    """An id's record, provided that the rule lets the caller use it."""
    record = store.records.get(kind, id_)
    # An id released before anybody asked for it has no owner.
    if record and not (record.state == RELEASED and record.spec is None):
        caller.require(rule, f"use {kind} {id_!r}, which is another project's", record.project)
    elif rule != OWNER_RULE:
        caller.require_without_owner(rule)
    if record and not record.binds(caller.project) and not (rule == "explain" and acts_for_all_projects(caller)):
        return None
    return record


def authorize_project_view(caller: Caller, method: str, project: object) -> None:
    """A member may see their own project, unless the operator has overridden the method's rule."""
    if caller.project and project == caller.project and caller.may("see_project"):
        caller.require_without_owner(method)
    else:
        caller.require(method)


def acts_for_all_projects(caller: Caller) -> bool:
    return caller.may(OWNER_RULE, _NO_PROJECT)
