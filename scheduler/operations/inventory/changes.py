"""What an import changed."""

from collections.abc import Iterable
from typing import Annotated, Any, TypedDict

from scheduler.model import Claim, Host
from scheduler.operations.hosts.definitions import FieldChange
from scheduler.schema.types import doc, one_of


class InventoryChange(TypedDict):
    action: Annotated[str, one_of(("add", "change", "remove"))]
    kind: Annotated[str, doc("`host`, or a placement's kind.")]
    id: Annotated[str, doc("A host's name, or a placement's id.")]
    topic: str
    field: Annotated[str | None, doc("Null when the whole is added or removed.")]
    old: Any
    new: Any


def whole(action: str, subject: Host | Claim, value: Any) -> InventoryChange:
    old, new = (None, value) if action == "add" else (value, None)
    return _change(action, subject, None, old, new)


def of_fields(subject: Host | Claim, changes: Iterable[FieldChange]) -> list[InventoryChange]:
    return [_change("change", subject, one["field"], one["old"], one["new"]) for one in changes]


def _change(action: str, subject: Host | Claim, field: str | None, old: Any, new: Any) -> InventoryChange:
    kind, id_ = ("host", subject.host) if isinstance(subject, Host) else (subject.kind, subject.id)
    return {"action": action, "kind": kind, "id": id_, "topic": subject.topic, "field": field, "old": old, "new": new}
