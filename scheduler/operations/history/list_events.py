"""Reading the history of changes."""

from typing import Annotated, Any, TypedDict

import msgspec

from scheduler.datastore.event import Details
from scheduler.datastore.metadata import read_metadata
from scheduler.datastore.record import REFUSED
from scheduler.db import events
from scheduler.db.events import EventRow
from scheduler.exception import InvalidRequest
from scheduler.model import TOPIC_OF, Json
from scheduler.operations.base import OWNER_RULE, Runtime
from scheduler.operations.paging import Listing, Marker, Next
from scheduler.schema.types import Id, Name, Time, doc, one_of

KINDS = (*TOPIC_OF, "host", "pool", "project", "token", "run")
OPERATOR = "operator"  # What a member sees in place of an actor from outside the project.

_decode_details = msgspec.json.Decoder(Details).decode


class OldAndNew(TypedDict):
    old: Any
    new: Any


class ListedEvent(TypedDict):
    at: Time
    action: str
    actor: Annotated[str, doc("The caller's user or token name, or else its project.")]
    kind: str
    id: str
    host: str | None
    reason: Annotated[str, doc("The caller's, then the scheduler's. Empty if neither gave one.")]
    other_host: Annotated[str | None, doc("The other end of a move, or the host on which a build failed.")]
    topic: Annotated[str | None, doc("That of a host.")]
    project: str | None
    changes: dict[str, OldAndNew]
    method: str
    request_id: str


class EventPage(TypedDict):
    events: list[ListedEvent]
    next: Next


class ListEvents(Listing):
    """List what has changed, with who and why, oldest first. A member sees only their own project's events."""

    method = "list_events"
    rule = OWNER_RULE
    get_route = "/v1/events"

    marker: Marker = 0
    kind: Annotated[str, one_of(KINDS)] | None = None
    id: Id | None = None
    host: Name | None = None
    project: Id | None = None
    newest_first: Annotated[bool, doc("Begin with the latest, and page back in time.")] = False

    def check(self, args: Json) -> None:
        caller = self.caller
        self.sees_fleet = caller.may("see_fleet")
        self.owner = self.project if self.project or self.sees_fleet else caller.project
        if self.sees_fleet:
            caller.require_without_owner(self.method)
        else:
            caller.require(self.method, "read another project's events", self.owner)
        if (self.kind is None) != (self.id is None):
            raise InvalidRequest('give kind and id together, such as {"kind": "instance", "id": "web-1"}')

    def run(self, runtime: Runtime) -> EventPage:
        store = runtime.store
        key = (self.kind, self.id) if self.kind and self.id else None
        with store.database.reading() as connection:
            start = read_metadata(connection).events_start
            if self.newest_first:
                window = events.Window(start, self.marker or None, newest_first=True)
            else:
                window = events.Window(max(self.marker, start))
            rows = events.page(connection, window, self.limit + 1, key, self.host, self.owner)
        return {
            "events": [self._shown(row) for row in rows[: self.limit]],
            "next": rows[self.limit - 1].serial if len(rows) > self.limit else None,
        }

    def _shown(self, row: EventRow) -> ListedEvent:
        details = _decode_details(row.body)
        origin = details.origin
        event: ListedEvent = {
            "at": row.at,
            "action": details.action,
            "actor": origin.actor,
            "kind": row.kind,
            "id": row.id,
            "host": row.host,
            "reason": _joined(origin.reason, details.note),
            "other_host": row.other_host,
            "topic": details.topic,
            "project": row.project,
            "changes": details.changes,
            "method": origin.method,
            "request_id": origin.request_id,
        }
        if self.sees_fleet:
            return event
        # An operator's words, a plan's and a driver's may name any host or project. A refusal's went to the member.
        is_own = origin.project == self.owner
        reason = origin.reason if is_own and not origin.sees_fleet else ""
        event["reason"] = _joined(reason, details.note if details.action == REFUSED else "")
        event["actor"] = origin.actor if is_own else OPERATOR
        event["project"] = self.owner
        if details.action == "corrected":
            event["changes"] = {}
        return event


def _joined(*reasons: str) -> str:
    return "; ".join(filter(None, reasons))
