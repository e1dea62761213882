"""Which hosts take work at all: those of the right zone that are enabled and up."""

from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine.criteria import NOT_ASKED_FOR_GAP, Breach, Change, Reads, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Claim, Request, RequestSpec

EXAMPLES = {
    "hosts": [{"zone": "a"}, {"zone": "a"}, {"zone": "a", "enabled": False}, {"up": False}],
    "request_specs": [{"availability_zone": "a"}, {"availability_zone": "nova"}, {"availability_zone": ":h1"}],
}
# A host that needs only to be enabled or started is nearer to passing than one that is of the wrong kind.
UNAVAILABLE_GAP = 0.9


class InZone(Rule, frozen=True):
    zone: str
    cause: ClassVar[str] = "zone"
    reads: ClassVar[Reads] = Reads.HOST

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("zone", (self.zone,))

    def why_not(self, host_state: HostState) -> str:
        return f"is in zone {host_state.host.zone}, not {self.zone}"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        zone = host_state.host.zone
        if ":" in zone:  # It would read as zone:host.
            return Change("drop the availability zone", replace(spec, zone=None))
        return Change(f"use zone {zone}", replace(spec, zone=zone))

    def describe_breach(self, fleet: Fleet, host_state: HostState, claim: Claim, why_not: str) -> Breach:
        detail = f"asked for zone {self.zone}, but {claim.host} is in {host_state.host.zone}"
        return Breach("zone", f"{claim.kind} {claim.id}", detail)


class IsForcedHost(Rule, frozen=True):
    host: str
    cause: ClassVar[str] = "forced_host"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("host", (self.host,))

    def why_not(self, host_state: HostState) -> str:
        return f"is not the forced host {self.host}"

    def gap(self, hosts: Hosts) -> Scores:
        return ~self.admits(hosts) * NOT_ASKED_FOR_GAP

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return Change("do not force a host", replace(spec, forced_host=None))


class IsEnabled(Rule, frozen=True):
    cause: ClassVar[str] = "disabled"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column("enabled", lambda host_state: host_state.host.enabled, bool)

    def why_not(self, host_state: HostState) -> str:
        return f"is disabled by run {host_state.host.held_by}" if host_state.host.held_by else "is disabled"

    def gap(self, hosts: Hosts) -> Scores:
        return ~self.admits(hosts) * UNAVAILABLE_GAP

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        host = replace(host_state.host, enabled=True)
        if host.held_by:
            return Change(f"wait until run {host.held_by} has finished with {host.host}", spec, None, host)
        message = {"method": "set_host_enabled", "args": {"host": host.host, "topic": host.topic, "enabled": True}}
        return Change(f"enable {host.host}", spec, message, host)


class IsNotHeld(Rule, frozen=True):
    """Forcing a host overrides its being disabled, but not a run's promise that it is empty."""

    cause: ClassVar[str] = "maintenance"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.column("is_not_held", lambda host_state: not host_state.host.held_by, bool)

    def why_not(self, host_state: HostState) -> str:
        return f"is held by run {host_state.host.held_by}"


class IsUp(Rule, frozen=True):
    cause: ClassVar[str] = "down"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.fleet.up[hosts.rows]

    def why_not(self, host_state: HostState) -> str:
        return "is fenced" if host_state.host.fenced else "is down"

    def gap(self, hosts: Hosts) -> Scores:
        return ~self.admits(hosts) * UNAVAILABLE_GAP

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        # No message goes with it: a heartbeat sent on a dead host's behalf would only have work placed there.
        name = host_state.name
        summary = (
            f"start the host {name} and unfence it" if host_state.host.fenced else f"start the host {name} or its agent"
        )
        return Change(summary, spec, starts_host=True, last_resort=True)


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    spec = request.spec
    enabled = (IsForcedHost(spec.forced_host), IsNotHeld()) if spec.forced_host else (IsEnabled(),)
    if spec.zone:
        return [InZone(spec.zone), *enabled, IsUp()]
    return [*enabled, IsUp()]
