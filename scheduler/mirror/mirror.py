"""What the manager does differently on a mirror."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from oslo_config import cfg

from scheduler.authorization import Authority, Caller
from scheduler.datastore.metadata import read_metadata
from scheduler.datastore.writable_store import WritableStore
from scheduler.exception import Forbidden, InvalidRequest, NotFound, SchedulerError, Unavailable
from scheduler.mirror import names
from scheduler.model import Json
from scheduler.operations.base import OnMirror, Operation
from scheduler.operations.explaining.list_decisions import ListDecisions
from scheduler.operations.mirroring.gate import why_refused
from scheduler.operations.mirroring.show_mirror import age_of

if TYPE_CHECKING:
    from scheduler.mirror.attachment import Attachment

_WITHOUT_THE_CLOUD = ("status", "show_mirror", "list_tokens")
_FOLLOWING = ("show_run", "list_moves")  # What commands ask again and again while they wait for moves.


class Mirror:
    """Under `serve`, a loop syncs and sets `wake`. With no loop, whoever calls the manager does the work."""

    def __init__(self, conf: cfg.ConfigOpts, store: WritableStore, authority: Authority) -> None:
        self.wake: Callable[[], None] | None = None
        self._conf = conf
        self._store = store
        self._authority = authority
        self._cloud: str | None = conf.openstack.cloud
        self._was_mirror = False
        if conf.openstack.execute and not self._cloud:
            raise InvalidRequest(
                "[openstack] execute is set, but [openstack] cloud is not; name a cloud of clouds.yaml"
            )

    def look(self) -> None:
        """A database stays a mirror also for a process that is not told the cloud's name."""
        with self._store.database.reading() as connection:
            self._was_mirror = read_metadata(connection).is_mirror

    @property
    def is_on(self) -> bool:
        """Whether the database is, or is configured to be, a mirror. It costs no query."""
        return bool(self._cloud or self._was_mirror or self._store.cache.metadata.is_mirror)

    @functools.cached_property
    def attachment(self) -> "Attachment":
        """Only this needs the extra, which also takes a second to import."""
        if not self._cloud:
            raise InvalidRequest("name the cloud: set [openstack] cloud, or OS_OPENSTACK__CLOUD, to one of clouds.yaml")
        try:
            from scheduler.mirror.attachment import Attachment
        except ModuleNotFoundError as error:
            raise InvalidRequest(f"a mirror needs the extra: pip install '.[openstack]' ({error})") from None
        return Attachment(self._conf, self._store)

    def read(self, method: type[Operation], args: Json, caller: Caller) -> Operation:
        """As `Operation.read`, with names for ids, and refusing what a mirror does not do."""
        if caller.project or "project" in args or "id" in args:
            with self._store.database.reading() as connection:
                if caller.project and caller.context.get("is_admin") is True:
                    project = {"project_id": names.project_id(connection, caller.project)}
                    caller = Caller(caller.context | project, self._authority)
                args = names.with_ids(connection, args, caller, "instance" if method is ListDecisions else None)
        operation = method.read(args, caller)
        if operation.changes_nothing():
            if method.method not in _WITHOUT_THE_CLOUD:
                self._require_synced()
            return operation
        if refusal := why_refused(self._conf, method):
            raise Forbidden(refusal)
        if method.on_mirror is OnMirror.ACTS:
            self._require_synced()
        return operation

    def _require_synced(self) -> None:
        """Raise `NotFound` before the first sync, as an empty fleet would be mistaken for the cloud."""
        if not self._was_mirror:
            self.look()
        if not self._was_mirror:
            raise NotFound(
                f"the cloud {self._cloud} has not been read yet; run `scheduler openstack sync`, or let `serve` do it"
            )

    def before(self, operations: Iterable[object]) -> None:
        """Outside `serve`, sync before a method that acts on the cloud, and while a command waits for moves."""
        if self.wake or not self._conf.openstack.execute:
            return
        asked = [one for one in operations if isinstance(one, Operation)]
        if any(map(_acts, asked)):
            self.attachment.sync_if_due()
        elif any(one.method in _FOLLOWING for one in asked):
            self.attachment.sync_if_due(only_for_orders=True)

    def after(self, operation: Operation) -> SchedulerError | None:
        """Send the operation's orders to Nova: through the loop under `serve`, or else now, returning any error."""
        if not _acts(operation):
            return None
        if self.wake:
            self.wake()
            return None
        try:
            refusals = self.attachment.send_new_orders()
        except SchedulerError as error:
            return type(error)(f"it is ordered, and will be sent with the next sync: {error}")
        return Forbidden("; ".join(refusals)) if refusals else None

    def complete(self, answers: Iterable[object]) -> None:
        """Add the mirror's age, and names, to each answer that is an object."""
        if objects := [answer for answer in answers if isinstance(answer, dict)]:
            # What was asked has been done, and must get its answer.
            with contextlib.suppress(Unavailable), self._store.database.reading() as connection:
                age = age_of(self._conf, read_metadata(connection).mirror, self._store.clock())
                for answer in objects:
                    names.add_names(connection, answer)
                    answer["mirror"] = age


def _acts(operation: Operation) -> bool:
    return operation.on_mirror is OnMirror.ACTS and not operation.changes_nothing()
