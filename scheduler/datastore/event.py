"""What an event says, worked out from a placement's or host's old and new values."""

from typing import Any

import msgspec
from msgspec import Struct

from scheduler.datastore.record import IMPORTED, REFUSED, RELEASED, Record
from scheduler.model import Host, Json
from scheduler.schema.specs import spec_to_json


class Origin(Struct, frozen=True, omit_defaults=True, gc=False):
    """Who asked for a change, and why. A stored format."""

    actor: str = ""
    project: str = ""  # The caller's.
    method: str = ""
    request_id: str = ""
    reason: str = ""
    sees_fleet: bool = False  # Its reason may then name other hosts and projects.


class Details(Struct, frozen=True, omit_defaults=True, gc=False):
    """The body of an event. A stored format."""

    action: str
    origin: Origin
    note: str = ""  # The scheduler's own reason.
    changes: Json = {}  # For each field, its `old` and `new` value.
    topic: str | None = None  # Of a host.


class Event(Struct, frozen=True, gc=False):
    kind: str
    id: str
    details: Details
    project: str | None = None
    other_project: str | None = None  # The owner that a correction took it from.
    host: str | None = None
    other_host: str | None = None  # The far end of a move, or where a build failed.


def of_placement(origin: Origin, before: Record | None, after: Record) -> Event | None:
    """None if nothing changed."""
    old, new = before.claim if before else None, after.claim
    note, changes, other_project = "", {}, None
    if new is None:
        action, hosts = after.state, [claim.host for claim in before.claims] if before else []
        note = after.latest_decision.summary() if after.state == REFUSED else ""
        assert action in (REFUSED, RELEASED)
    elif before is None or old is None:
        return Event(after.kind, after.id, of_new_placement(origin, after), after.project, None, new.host)
    elif len(after.tried) > len(before.tried):
        action, hosts = "retried", [new.host, old.host]
    elif after.move and not before.move:
        changes = differences({"resources": old.resources}, {"resources": after.move.claim.resources})
        action, hosts = "resized" if changes else "moved", [after.move.claim.host, old.host]
        note = after.latest_decision.note
    elif before.move and not after.move:
        confirmed = after.generation == before.move.generation
        action = "confirmed" if confirmed else "reverted"
        hosts = [new.host, old.host if confirmed else before.move.claim.host]
    elif before == after:
        return None
    else:
        action, hosts = "corrected", [new.host, old.host]
        changes = differences(correctable(before), correctable(after))
        other_project = before.project if before.project != after.project else None
    host, other_host, *_ = *dict.fromkeys(hosts), None, None
    details = Details(action, origin, note, changes)
    return Event(after.kind, after.id, details, after.project, other_project, host, other_host)


def of_new_placement(origin: Origin, record: Record) -> Details:
    why = record.decision
    return Details("imported" if why is IMPORTED else "placed", origin, why.note if why else "")


def of_host(origin: Origin, before: Host | None, after: Host | None) -> Event:
    host = after or before
    assert host
    action, changes = "added" if after else "removed", {}
    if before and after:
        action, changes = "redefined", differences(before, after)
        if changes.keys() == {"enabled"}:
            action, changes = "enabled" if after.enabled else "disabled", {}
        elif changes.keys() == {"fenced"}:
            action, changes = "fenced" if after.fenced else "unfenced", {}
    return Event("host", host.host, Details(action, origin, "", changes, host.topic), host=host.host)


def differences(old: object, new: object) -> Json:
    """The fields in which two structs or dictionaries differ, under names such as `labels.ssd`."""
    before, after = _flattened(old or {}), _flattened(new or {})
    return {
        name: {"old": before.get(name), "new": after.get(name)}
        for name in before | after
        if before.get(name) != after.get(name)
    }


def _flattened(value: Any, path: tuple[str, ...] = ()) -> Json:
    if isinstance(value, Struct):
        value = msgspec.structs.asdict(value)
    if not isinstance(value, dict):
        return {".".join(path): msgspec.to_builtins(value)}
    return {name: leaf for key, item in value.items() for name, leaf in _flattened(item, (*path, str(key))).items()}


def correctable(record: Record) -> Json:
    assert record.claim
    return {
        "project": record.project,
        "pool": record.pool,
        "cluster": record.cluster,
        "request_spec": spec_to_json(record.current_spec()),
        "numa_nodes": list(record.claim.numa_nodes),
        "pci": record.placement()["pci"],
    }
