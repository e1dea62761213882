"""Which services take work at all: the right topic and zone, enabled and up."""

from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine.criteria import Change, Rule
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.pipeline import OTHER_TOPIC
from scheduler.model import Request, RequestSpec


class OnTopic(Rule, frozen=True):
    topic: str
    cause: ClassVar[str] = OTHER_TOPIC
    static: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column(self, lambda host_state: host_state.host.topic == self.topic, bool)

    def why_not(self, host_state: HostState) -> str:
        return f"serves {host_state.host.topic}, not {self.topic}"


class InZone(Rule, frozen=True):
    zone: str
    cause: ClassVar[str] = "zone"
    static: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("zone", (self.zone,))

    def why_not(self, host_state: HostState) -> str:
        return f"is in zone {host_state.host.zone}, not {self.zone}"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        zone = host_state.host.zone
        if ":" in zone:  # It would read as zone:host.
            return Change("drop the availability zone", replace(spec, zone=None))
        return Change(f"use zone {zone}", replace(spec, zone=zone))


class IsForcedHost(Rule, frozen=True):
    host: str
    cause: ClassVar[str] = "forced_host"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("host", (self.host,))

    def why_not(self, host_state: HostState) -> str:
        return f"is not the forced host {self.host}"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return Change("do not force a host", replace(spec, forced_host=None))


class IsEnabled(Rule, frozen=True):
    cause: ClassVar[str] = "disabled"
    static: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column("enabled", lambda host_state: host_state.host.enabled, bool)

    def why_not(self, host_state: HostState) -> str:
        return "is disabled"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        arguments = {"host": host_state.name, "topic": host_state.host.topic, "enabled": True}
        return Change(f"enable {host_state.name}", spec, {"method": "set_host_enabled", "args": arguments})


class IsUp(Rule, frozen=True):
    cause: ClassVar[str] = "down"
    static: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.fleet.up[hosts.rows]

    def why_not(self, host_state: HostState) -> str:
        return "is down"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        arguments = {"host": host_state.name, "topic": host_state.host.topic}
        return Change(f"bring {host_state.name} back up", spec, {"method": "heartbeat", "args": arguments})


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    spec = request.spec
    rules: list[Rule] = [OnTopic(request.topic)]
    if spec.zone:
        rules.append(InZone(spec.zone))
    return [*rules, IsForcedHost(spec.forced_host) if spec.forced_host else IsEnabled(), IsUp()]
