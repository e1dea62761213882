"""`near`: close to a given host."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine.criteria import SCALE, Change, Preference, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import SCOPES, Request, RequestSpec


class Within(Rule, frozen=True):
    scope: str
    domain: int
    cause: ClassVar[str] = "near"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.in_domains(self.scope, [self.domain])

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


def for_request(request: Request, fleet: Fleet) -> Iterator[Rule | Preference]:
    near = request.spec.near
    if near and request.near_host:
        row = fleet.named(request.near_host)[0].row
        if near.within:
            yield Within(near.within, fleet.domain(near.within).item(row))
        if near.within != "host":
            yield CloseTo(row)
