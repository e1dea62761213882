"""Which services take work at all: the right topic and zone, enabled and up."""

from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine.assessor import OTHER_TOPIC
from scheduler.engine.criteria import Change, Rule
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.service import Service
from scheduler.model import Request, RequestSpec


class OnTopic(Rule, frozen=True):
    topic: str
    cause: ClassVar[str] = OTHER_TOPIC
    steady: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column(self, lambda service: service.host.topic == self.topic, bool)

    def why_not(self, service: Service) -> str:
        return f"serves {service.host.topic}, not {self.topic}"


class InZone(Rule, frozen=True):
    zone: str
    cause: ClassVar[str] = "zone"
    steady: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("zone", (self.zone,))

    def why_not(self, service: Service) -> str:
        return f"is in zone {service.host.zone}, not {self.zone}"

    def relax(self, spec: RequestSpec, service: Service) -> Change:
        zone = service.host.zone
        if ":" in zone:  # It would read as zone:host.
            return Change("drop the availability zone", replace(spec, zone=None))
        return Change(f"use zone {zone}", replace(spec, zone=zone))


class IsForcedHost(Rule, frozen=True):
    host: str
    cause: ClassVar[str] = "forced_host"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("host", (self.host,))

    def why_not(self, service: Service) -> str:
        return f"is not the forced host {self.host}"

    def relax(self, spec: RequestSpec, service: Service) -> Change:
        return Change("do not force a host", replace(spec, forced_host=None))


class IsEnabled(Rule, frozen=True):
    cause: ClassVar[str] = "disabled"
    steady: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column("enabled", lambda service: service.host.enabled, bool)

    def why_not(self, service: Service) -> str:
        return "is disabled"

    def relax(self, spec: RequestSpec, service: Service) -> Change:
        arguments = {"host": service.name, "topic": service.host.topic, "enabled": True}
        return Change(f"enable {service.name}", spec, {"method": "set_host_enabled", "args": arguments})


class IsUp(Rule, frozen=True):
    cause: ClassVar[str] = "down"
    steady: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.fleet.up[hosts.rows]

    def why_not(self, service: Service) -> str:
        return "is down"

    def relax(self, spec: RequestSpec, service: Service) -> Change:
        arguments = {"host": service.name, "topic": service.host.topic}
        return Change(f"bring {service.name} back up", spec, {"method": "heartbeat", "args": arguments})


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    spec = request.spec
    rules: list[Rule] = [OnTopic(request.topic)]
    if spec.zone:
        rules.append(InZone(spec.zone))
    return [*rules, IsForcedHost(spec.forced_host) if spec.forced_host else IsEnabled(), IsUp()]
