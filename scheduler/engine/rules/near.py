"""`near`: close to a given host."""

from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine.criteria import SCALE, Change, Preference, Reads, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import SCOPES, Request, RequestSpec

EXAMPLES = {
    "hosts": [{"rack": "r1"}, {"rack": "r1"}, {"zone": "a"}],
    "request_specs": [{"near": {"host": "h0", "within": scope}} for scope in ("host", "rack", "zone")],
}


class Within(Rule, frozen=True):
    scope: str
    domain: tuple[str | None, ...]
    cause: ClassVar[str] = "near"
    reads: ClassVar[Reads] = Reads.HOST
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.in_domains(self.scope, [hosts.fleet.domain_code(self.scope, self.domain)])

    def why_not(self, host_state: HostState) -> str:
        return f"is not within the {self.scope} that near names"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return Change("drop near.within", replace(spec, near=spec.near and replace(spec.near, within=None)))


class CloseTo(Preference, frozen=True):
    """A quarter of the scale for each level of the topology shared. At weight 6, one outweighs load or devices."""

    row: int
    name: ClassVar[str] = "near"
    weight: ClassVar[float] = 6.0

    def score(self, hosts: Hosts) -> Scores:
        shared = [(hosts.domain(scope) == hosts.fleet.domain(scope)[self.row]).view("int8") for scope in SCOPES]
        levels: Scores = sum(shared[1:], shared[0])
        return levels * (SCALE / len(SCOPES))


def for_request(request: Request, fleet: Fleet) -> list[Rule | Preference]:
    near = request.spec.near
    if not near or not request.near_host:
        return []
    target = fleet.named(request.near_host)[0]
    rules = [Within(near.within, target.host.domain(near.within))] if near.within else []
    return [*rules] if near.within == "host" else [*rules, CloseTo(target.row)]
