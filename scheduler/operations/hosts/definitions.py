"""A host's definition as JSON: showing it, patching it, and saying how it changed."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeAlias, TypedDict

import msgspec
from msgspec import Meta
from msgspec.structs import asdict, replace

from scheduler import limits
from scheduler.datastore.state_store import StateStore
from scheduler.exception import InvalidRequest
from scheduler.model import DEFAULT_POOL, DEFAULT_ZONE, Host, Json
from scheduler.operations.hosts.registration import LOCATION, Registration, RegistrationObject
from scheduler.schema import fields
from scheduler.schema.merge_patch import patched
from scheduler.schema.reader import read_by, read_object
from scheduler.schema.types import doc

_DEFAULTS = {"enabled": True, "pool": DEFAULT_POOL, "zone": DEFAULT_ZONE}  # Left out, these would stay as they were.


def _read_patch(value: object, field: str) -> Json:
    fields.record(value, field, RegistrationObject.__struct_fields__)
    fields.encoded(value, field)  # Bounds its nesting.
    assert isinstance(value, dict)
    return value


HostPatch: TypeAlias = Annotated[
    dict[str, Any], Meta(max_length=limits.RESOURCES, examples=[{"labels": {"ssd": "true"}}]), read_by(_read_patch)
]
Definition: TypeAlias = Annotated[dict[str, Any], doc("The host object, as `register_host` takes it.")]


class FieldChange(TypedDict):
    field: Annotated[str, doc("Such as resources.vcpus.ratio.")]
    old: Any
    new: Any


def definition_of(host: Host) -> Json:
    definition: Json = msgspec.json.decode(msgspec.json.encode(asdict(host)))
    del definition["fenced"], definition["held_by"]  # State, which no registration sets.
    for inventory in definition["resources"].values():
        if inventory.get("ratio") == 1:  # msgspec omits a default float only if it is the very same object.
            del inventory["ratio"]
    return definition


def registration_for(known: Host | None, patch: Json, field: str, static: bool = False) -> Registration:
    """The known host with the patch applied. Unless the patch says `up`, it stays as up or down as it is."""
    merged = _DEFAULTS | patched(definition_of(known), patch) if known else patched({}, patch)
    registration = Registration(read_object(RegistrationObject, merged, field), static)
    registration.keeps_liveness = bool(known) and patch.get("up") is None
    return registration


def on_other_topics(store: StateStore, registrations: Sequence[Registration]) -> list[Registration]:
    """What takes a patched host's other topics along to its new location."""
    patched_keys = {(one.host.host, one.host.topic) for one in registrations}
    found = {}
    for registration in registrations:
        host = registration.host
        known = store.fleet.find(host.host, host.topic)
        moved = {part: getattr(host, part) for part in LOCATION if known and known.host.label(part) != host.label(part)}
        for other in store.fleet.named(host.host) if moved else ():
            if (key := (host.host, other.host.topic)) not in patched_keys:
                found[key] = registration_for(replace(other.host, **moved), {}, "host")
    return list(found.values())


def require_same_host(patch: Json, host: Host, field: str) -> None:
    for name in ("host", "topic"):
        if patch.get(name, getattr(host, name)) != getattr(host, name):
            raise InvalidRequest(f"{field}.{name} cannot change; register the new host and remove this one")


def host_changes(old: Host, new: Host) -> list[FieldChange]:
    return [] if old == new else list(field_changes(_spelt_out(old), _spelt_out(new)))


def field_changes(old: Json, new: Json, prefix: str = "") -> Iterator[FieldChange]:
    """One change for each value that differs. A list is one value, and so is a whole resource that comes or goes."""
    for name in old | new:
        before, after = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from field_changes(before, after, f"{prefix}{name}.")
        elif before != after:
            yield {"field": prefix + name, "old": before, "new": after}


def _spelt_out(host: Host) -> Json:
    return definition_of(host) | {"resources": {name: asdict(one) for name, one in host.resources.items()}}
