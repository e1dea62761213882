"""Registering, changing and removing hosts."""

from typing import ClassVar

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.ledger import Ledger
from scheduler.datastore.services import NEVER
from scheduler.exception import InvalidRequest, NotFound
from scheduler.model import SCOPES, Host, Json
from scheduler.operations.base import Operation, Runtime, read_topic
from scheduler.schema import fields
from scheduler.schema.hosts import parse_host

LOCATION = SCOPES[1:]
MOST_NAMED = 20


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


def register(ledger: Ledger, registrations: list[Registration], dry_run: bool = False) -> None:
    """Register all, or none."""
    by_name: dict[str, dict[str, Registration]] = {}
    for registration in registrations:
        host = registration.host
        if by_name.setdefault(host.host, {}).setdefault(host.topic, registration) is not registration:
            raise InvalidRequest(f"host {host.host!r} is listed twice for topic {host.topic}")
    locations = {name: _location(ledger, name, topics) for name, topics in by_name.items()}
    if dry_run:
        return
    if not ledger.fleet.size:
        ledger.fleet.reserve(len(registrations))
    for registration in registrations:
        host = replace(registration.host, **locations[registration.host.host])
        known = ledger.fleet.find(host.host, host.topic)
        if known and "enabled" not in registration.stated:  # A host that restarts must not undo its own drain.
            host = replace(host, enabled=known.host.enabled)
        ledger.services.register(host, ledger.now if registration.up else NEVER)


def _location(ledger: Ledger, name: str, topics: dict[str, Registration]) -> Json:
    """One name has one location. A service that leaves a part out takes it from the host's other topics."""
    others = [service.host for service in ledger.fleet.named(name) if service.host.topic not in topics]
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
        register(runtime.ledger, self.registrations)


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
        fleet = runtime.ledger.fleet
        known = sum(fleet.find(one.host.host, one.host.topic) is not None for one in self.registrations)
        register(runtime.ledger, self.registrations, self.dry_run)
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
        ledger = runtime.ledger
        ledger.services.saw(ledger.services.get(self.host, self.topic).row, ledger.now)
        ledger.head.heartbeat_at = ledger.now


class SetHostEnabled(OnService):
    arguments = ("host", "topic", "enabled")

    def read(self, args: Json) -> None:
        super().read(args)
        self.enabled = fields.flag(args.get("enabled"), "enabled")

    def run(self, runtime: Runtime) -> None:
        services = runtime.ledger.services
        services.register(replace(services.get(self.host, self.topic).host, enabled=self.enabled), None)


class ShowHostResources(OnService):
    rule = "see_fleet"

    def run(self, runtime: Runtime) -> Json:
        ledger = runtime.ledger
        if not self.topic_given and not ledger.fleet.find(self.host, self.topic):
            self.topic = next((service.host.topic for service in ledger.fleet.named(self.host)), self.topic)
        service = ledger.services.get(self.host, self.topic)
        return {
            **service.describe(bool(ledger.fleet.up[service.row])),
            "seen_at": ledger.services.seen_at(service.row) or None,
            "recent_failures": round(ledger.services.failures(service.row, ledger.now), 1),
        }


class RemoveHost(OnService):
    """Without a `topic`, on all of them."""

    arguments = ("host", "topic", "dry_run")

    def read(self, args: Json) -> None:
        super().read(args)
        self.dry_run = fields.flag(args.get("dry_run", False), "dry_run")

    def run(self, runtime: Runtime) -> Json:
        ledger = runtime.ledger
        services = [ledger.services.get(self.host, self.topic)] if self.topic_given else ledger.fleet.named(self.host)
        if not services:
            raise NotFound(f"host {self.host!r} is not registered")
        held = ledger.records.on_rows([service.row for service in services])
        if held:
            names = ", ".join(f"{record.kind} {record.id}" for record in held[:MOST_NAMED])
            more = f" and {len(held) - MOST_NAMED} more" if len(held) > MOST_NAMED else ""
            raise InvalidRequest(f"host {self.host!r} still holds {names}{more}; move or release them first")
        if not self.dry_run:
            for service in services:
                ledger.services.remove(service.row)
        return {"removed": [{"host": self.host, "topic": service.host.topic} for service in services]}
