"""`require`, `forbid` and `prefer`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, TypeVar

from msgspec.structs import replace

from scheduler.engine.criteria import SCALE, Change, Preference, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Request, RequestSpec

Value = TypeVar("Value")


class Requires(Rule, frozen=True):
    label: str
    values: tuple[str, ...]
    cause: ClassVar[str] = "require"
    static: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches(self.label, self.values)

    def why_not(self, host_state: HostState) -> str:
        value = host_state.host.label(self.label)
        has = f"no {self.label}" if value is None else f"{self.label}={value}"
        more = " or another" if len(self.values) > 3 else ""
        return f"has {has}; {' or '.join(self.values[:3]) or 'an empty list'}{more} is required"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return Change(f"drop require.{self.label}", replace(spec, require=without(spec.require, self.label)))


class Forbids(Rule, frozen=True):
    label: str
    values: tuple[str, ...]
    cause: ClassVar[str] = "forbid"
    static: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return ~hosts.matches(self.label, self.values)

    def why_not(self, host_state: HostState) -> str:
        return f"has {self.label}={host_state.host.label(self.label)}, which is forbidden"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        return Change(f"drop forbid.{self.label}", replace(spec, forbid=without(spec.forbid, self.label)))


class Prefers(Preference, frozen=True):
    label: str
    values: tuple[str, ...]
    name: ClassVar[str] = "prefer"
    weight: ClassVar[float] = 2.0
    cacheable: ClassVar[bool] = True

    def score(self, hosts: Hosts) -> Scores:
        return hosts.matches(self.label, self.values) * SCALE


def without(entries: Mapping[str, Value], name: str) -> dict[str, Value]:
    return {key: value for key, value in entries.items() if key != name}


def for_request(request: Request, fleet: Fleet) -> Iterator[Rule | Preference]:
    spec = request.spec
    for label, values in spec.require.items():
        yield Requires(label, values)
    for label, values in spec.forbid.items():
        yield Forbids(label, values)
    for label, values in spec.prefer.items():
        yield Prefers(label, values)
