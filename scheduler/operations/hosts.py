"""Registering, changing and removing hosts."""

from typing import ClassVar

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.host_store import NEVER
from scheduler.datastore.state_store import StateStore
from scheduler.exception import InvalidRequest, NotFound
from scheduler.model import SCOPES, Host, Json
from scheduler.operations.base import Operation, Runtime, read_topic
from scheduler.schema import fields
from scheduler.schema.hosts import parse_host

LOCATION = SCOPES[1:]
MAX_NAMED = 20


class Registration:
    """A host object, and which of its fields were stated."""

    __slots__ = ("host", "stated", "up")

    def __init__(self, value: object, field: str, static: bool = False) -> None:
        self.up = True
        if isinstance(value, dict) and "up" in value:
            self.up = fields.flag(value["up"], f"{field}.up")
            value = {name: item for name, item in value.items() if name != "up"}
        self.host = parse_host(value, field)
        assert isinstance(value, dict)
        self.stated = [name for name in (*LOCATION, "enabled") if value.get(name) is not None]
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
    for registration in registrations:
        host = replace(registration.host, **locations[registration.host.host])
        known = store.fleet.find(host.host, host.topic)
        if known and "enabled" not in registration.stated:  # A host that restarts must not undo its own drain.
            host = replace(host, enabled=known.host.enabled)
        store.hosts.register(host, store.now if registration.up else NEVER)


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


class RegisterHost(Operation):
    arguments = ("host",)
    rule = "change_hosts"

    def read(self, args: Json) -> None:
        self.registrations = [Registration(args.get("host"), "host")]

    def run(self, runtime: Runtime) -> None:
        register(runtime.store, self.registrations)


class ImportHosts(Operation):
    arguments = ("hosts", "static", "dry_run")
    takes_files = True
    rule = "change_hosts"

    def read(self, args: Json) -> None:
        static = fields.flag(args.get("static", False), "static")
        listed = fields.items(args.get("hosts"), "hosts", limits.HOSTS_IN_FILE)
        self.registrations = [Registration(item, where, static) for item, where in listed]
        self.dry_run = fields.flag(args.get("dry_run", False), "dry_run")

    def run(self, runtime: Runtime) -> Json:
        fleet = runtime.store.fleet
        known = sum(fleet.find(one.host.host, one.host.topic) is not None for one in self.registrations)
        register(runtime.store, self.registrations, self.dry_run)
        return {"added": len(self.registrations) - known, "updated": known}


class OnService(Operation):
    arguments: ClassVar[tuple[str, ...]] = ("host", "topic")
    rule = "change_hosts"

    def read(self, args: Json) -> None:
        self.host = fields.name(args.get("host"), "host")
        self.topic = read_topic(args)
        self.topic_given = "topic" in args


class Heartbeat(OnService):
    def run(self, runtime: Runtime) -> None:
        store = runtime.store
        store.hosts.saw(store.hosts.get(self.host, self.topic).row, store.now)
        store.metadata.heartbeat_at = store.now


class SetHostEnabled(OnService):
    arguments = ("host", "topic", "enabled")

    def read(self, args: Json) -> None:
        super().read(args)
        self.enabled = fields.flag(args.get("enabled"), "enabled")

    def run(self, runtime: Runtime) -> None:
        services = runtime.store.hosts
        services.register(replace(services.get(self.host, self.topic).host, enabled=self.enabled), None)


class ShowHostResources(OnService):
    rule = "see_fleet"

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        if not self.topic_given and not store.fleet.find(self.host, self.topic):
            self.topic = next((host_state.host.topic for host_state in store.fleet.named(self.host)), self.topic)
        host_state = store.hosts.get(self.host, self.topic)
        return {
            **host_state.describe(bool(store.fleet.up[host_state.row])),
            "seen_at": store.hosts.seen_at(host_state.row) or None,
            "recent_failures": round(store.hosts.failures(host_state.row, store.now), 1),
        }


class RemoveHost(OnService):
    """Without a `topic`, on all of them."""

    arguments = ("host", "topic", "dry_run")

    def read(self, args: Json) -> None:
        super().read(args)
        self.dry_run = fields.flag(args.get("dry_run", False), "dry_run")

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        services = [store.hosts.get(self.host, self.topic)] if self.topic_given else store.fleet.named(self.host)
        if not services:
            raise NotFound(f"host {self.host!r} is not registered")
        held = store.records.on_rows([host_state.row for host_state in services])
        if held:
            names = ", ".join(f"{record.kind} {record.id}" for record in held[:MAX_NAMED])
            more = f" and {len(held) - MAX_NAMED} more" if len(held) > MAX_NAMED else ""
            raise InvalidRequest(f"host {self.host!r} still holds {names}{more}; move or release them first")
        if not self.dry_run:
            for host_state in services:
                store.hosts.remove(host_state.row)
        return {"removed": [{"host": self.host, "topic": host_state.host.topic} for host_state in services]}
