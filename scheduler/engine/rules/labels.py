"""`require`, `forbid` and `prefer`."""

from collections.abc import Mapping
from typing import ClassVar, TypeVar

from msgspec.structs import replace

from scheduler.engine.criteria import SCALE, Breach, Change, Preference, Reads, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Claim, Request, RequestSpec

EXAMPLES = {
    "hosts": [{"labels": {"ssd": "true"}}, {"labels": {"ssd": "true", "gen": "5"}}, {"labels": {"gen": "4"}}],
    "request_specs": [
        {"require": {"ssd": "true"}},
        {"require": {"ssd": "true", "gen": ["5", "6"]}},
        {"forbid": {"gen": "4"}},
        {"forbid": {"host": "h0"}, "prefer": {"gen": "5"}},
    ],
}

Value = TypeVar("Value")


class LabelRule(Rule, frozen=True):
    """One entry of `require` or `forbid`. Its cause is the name of that field."""

    label: str
    values: tuple[str, ...]
    reads: ClassVar[Reads] = Reads.HOST

    @property
    def spec_field(self) -> str:
        return f"{self.cause}.{self.label}"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        others = without(getattr(spec, self.cause), self.label)
        return Change(f"drop {self.spec_field}", replace(spec, **{self.cause: others}))

    def describe_breach(self, fleet: Fleet, host_state: HostState, claim: Claim, why_not: str) -> Breach:
        return Breach("labels", f"{claim.kind} {claim.id}", f"{claim.host} breaks its {self.spec_field}")


class Requires(LabelRule, frozen=True):
    cause: ClassVar[str] = "require"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches(self.label, self.values)

    def why_not(self, host_state: HostState) -> str:
        value = host_state.host.label(self.label)
        has = f"no {self.label}" if value is None else f"{self.label}={value}"
        more = " or another" if len(self.values) > 3 else ""
        return f"has {has}; {' or '.join(self.values[:3]) or 'an empty list'}{more} is required"


class Forbids(LabelRule, frozen=True):
    cause: ClassVar[str] = "forbid"

    def admits(self, hosts: Hosts) -> Mask:
        return ~hosts.matches(self.label, self.values)

    def why_not(self, host_state: HostState) -> str:
        return f"has {self.label}={host_state.host.label(self.label)}, which is forbidden"


class Prefers(Preference, frozen=True):
    label: str
    values: tuple[str, ...]
    name: ClassVar[str] = "prefer"
    weight: ClassVar[float] = 2.0
    is_yes_or_no: ClassVar[bool] = True
    reads: ClassVar[Reads] = Reads.HOST

    def score(self, hosts: Hosts) -> Scores:
        return hosts.matches(self.label, self.values) * SCALE


def without(entries: Mapping[str, Value], name: str) -> dict[str, Value]:
    return {key: value for key, value in entries.items() if key != name}


def for_request(request: Request, fleet: Fleet) -> list[Rule | Preference]:
    spec = request.spec
    criteria: list[Rule | Preference] = []
    for label, values in spec.require.items():
        criteria.append(Requires(label, values))
    # A label that no host has tells none apart, and a request may name a thousand such.
    for label, values in spec.forbid.items():
        if label in fleet.label_names:
            criteria.append(Forbids(label, values))
    for label, values in spec.prefer.items():
        if label in fleet.label_names:
            criteria.append(Prefers(label, values))
    return criteria
