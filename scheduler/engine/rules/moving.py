"""What binds a retry or a move."""

from typing import ClassVar

from scheduler.engine.criteria import Reads, Rule
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Request

EXAMPLES = {
    "hosts": [
        {"cell": "c1", "cpu_level": 2},
        *({"cell": "c1", "labels": {"ssd": "true"}, "cpu_level": level} for level in (1, 2)),
        {"zone": "a", "labels": {"ssd": "true"}},
    ],
    "request_specs": [{"require": {"ssd": "true"}}, {"require": {"ssd": "true"}, "movable": False}],
}
NO_LEVEL = -1


class IsDest(Rule, frozen=True):
    host: str
    cause: ClassVar[str] = "forced_host"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("host", (self.host,))

    def why_not(self, host_state: HostState) -> str:
        return f"is not {self.host}, which the move named as its dest"


class NotTried(Rule, frozen=True):
    hosts: frozenset[str]
    moving: bool
    cause: ClassVar[str] = "tried"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return ~hosts.matches("host", self.hosts)

    def why_not(self, host_state: HostState) -> str:
        return "is the host that the move leaves" if self.moving else "was tried, and failed the build"


class StaysIn(Rule, frozen=True):
    """A move keeps its zone and its cell. Zones are checked apart, since many fleets name no cells."""

    scope: str
    name: str | None
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    @property
    def cause(self) -> str:
        return self.scope

    @property
    def override_hint(self) -> str:
        return f"a host in another {self.scope} could take it, with allow_cross_cell_move (--cross-cell)"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches(self.scope, (self.name,))

    def why_not(self, host_state: HostState) -> str:
        return f"is in another {self.scope}, and allow_cross_cell_move is not set"


class Immovable(Rule, frozen=True):
    """A placement that is not movable must stay on its host. It may still be resized there."""

    source: str
    cause: ClassVar[str] = "immovable"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches("host", (self.source,))

    def why_not(self, host_state: HostState) -> str:
        return "cannot take what is not movable, unless the host that has it is fenced"


class HasCpuLevel(Rule, frozen=True):
    """A running instance keeps every CPU feature that it has. A host that states no level is not checked."""

    level: int
    cause: ClassVar[str] = "cpu_level"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        levels = hosts.column("cpu_level", _cpu_level)
        admitted: Mask = (levels >= self.level) | (levels == NO_LEVEL)
        return admitted

    def why_not(self, host_state: HostState) -> str:
        return f"has cpu_level {host_state.host.cpu_level}, and the instance runs at {self.level}"


def _cpu_level(host_state: HostState) -> int:
    level = host_state.host.cpu_level
    return NO_LEVEL if level is None else level


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    rules: list[Rule] = []
    if request.dest:
        rules.append(IsDest(request.dest))
    if request.avoid:
        rules.append(NotTried(request.avoid, request.moving))
    if request.stay_in_cell_of:
        source = fleet.named(request.stay_in_cell_of)[0].host
        if source.zone != request.spec.zone:
            rules.append(StaysIn("zone", source.zone))
        rules.append(StaysIn("cell", source.cell))
    if request.source and not request.restart:
        if not request.spec.movable:
            rules.append(Immovable(request.source))
        running_on = fleet.find(request.source) if request.kind == "instance" else None
        if running_on and running_on.host.cpu_level:
            rules.append(HasCpuLevel(running_on.host.cpu_level))
    return rules
