"""Adding hosts to the fleet, and updating those that it has."""

from typing import Annotated

from msgspec.structs import replace

from scheduler.datastore.host_store import NEVER
from scheduler.datastore.state_store import StateStore
from scheduler.exception import InvalidRequest
from scheduler.model import SCOPES, UNLISTED_USE, Host, Json
from scheduler.schema.hosts import HostObject
from scheduler.schema.types import doc

LOCATION = SCOPES[1:]
KEPT_UNLESS_STATED = ("enabled", "pool")  # A host that restarts must not undo its own drain, or leave its pool.


class RegistrationObject(HostObject):
    """A host to register."""

    up: Annotated[bool, doc("If false, it is down until its first heartbeat.")] = True


class Registration:
    """A host, and which of its fields were stated."""

    __slots__ = ("host", "keeps_liveness", "stated", "up")

    def __init__(self, given: RegistrationObject, static: bool = False) -> None:
        self.up = given.up
        self.keeps_liveness = False
        self.host = given.to_host()
        self.stated = [name for name in (*LOCATION, *KEPT_UNLESS_STATED) if getattr(given, name) is not None]
        if static or not self.up:
            self.host = replace(self.host, monitored=not self.up)


def register(store: StateStore, registrations: list[Registration], dry_run: bool = False) -> None:
    """Register all, or none."""
    by_name: dict[str, dict[str, Registration]] = {}
    for registration in registrations:
        host = registration.host
        if by_name.setdefault(host.host, {}).setdefault(host.topic, registration) is not registration:
            raise InvalidRequest(f"host {host.host!r} is listed twice for topic {host.topic}")
    locations = {name: _location(store, name, topics) for name, topics in by_name.items()}
    if dry_run:
        return
    if not store.fleet.size:
        store.fleet.reserve(len(registrations))
    with store.records.all_or_nothing():
        changes_a_pool = False
        for registration in store.keeping_alive(registrations):
            host = replace(registration.host, **locations[registration.host.host])
            known = store.fleet.find(host.host, host.topic)
            if known:
                kept = [name for name in KEPT_UNLESS_STATED if name not in registration.stated]
                host = replace(host, **{name: getattr(known.host, name) for name in kept})
                changes_a_pool |= host.pool != known.host.pool
            seen_at = store.now if registration.up else NEVER
            store.hosts.register(host, None if registration.keeps_liveness else seen_at)
        if changes_a_pool:
            _take_stand_ins_along(store)


def _take_stand_ins_along(store: StateStore) -> None:
    """They stand for their host's use, and so are always in its pool."""
    for record in store.records.in_cluster(UNLISTED_USE):
        if record.pool != (pool := store.fleet.state_of(record.claims[0]).host.pool):
            store.records.save(replace(record, pool=pool))


def _location(store: StateStore, name: str, topics: dict[str, Registration]) -> Json:
    """One name has one location. A service that leaves a part out takes it from the host's other topics."""
    others = [host_state.host for host_state in store.fleet.named(name) if host_state.host.topic not in topics]
    location = {}
    for part in LOCATION:
        stating: list[Host] = others + [one.host for one in topics.values() if part in one.stated]
        for host in stating:
            if getattr(host, part) != getattr(stating[0], part):
                places = " and ".join(f"{getattr(one, part)!r} on topic {one.topic}" for one in (stating[0], host))
                raise InvalidRequest(
                    f"host {name!r} would have {part} {places}; one host has one location, "
                    "so to move it, import all of its topics together"
                )
            location[part] = getattr(host, part)
    return location
