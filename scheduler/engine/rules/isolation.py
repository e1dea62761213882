"""Hosts that Nova's aggregates keep for some projects, flavors or traits. A mirror gives them these labels."""

from collections.abc import Callable
from typing import ClassVar

from scheduler.engine.criteria import Reads, Rule
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Request

# The value of each label is a list with commas.
ONLY_PROJECTS = "nova:only_projects"
ONLY_FLAVORS = "nova:only_flavors"
ONLY_WITH_TRAITS = "nova:only_with_traits"
HOME_OF = "nova:home_of"  # These projects may use no host that does not name them.
NEEDS_HOME = "nova:needs_home"  # If any host has this label, every project is bound in that way.
_LABELS = frozenset((ONLY_PROJECTS, ONLY_FLAVORS, ONLY_WITH_TRAITS, HOME_OF, NEEDS_HOME))
FLAVOR_HINT = "nova:flavor"
TRAIT_PREFIX = "trait:"

EXAMPLES = {
    "hosts": [
        {"labels": {ONLY_PROJECTS: "other,another"}},
        {"labels": {ONLY_FLAVORS: "large"}},
        {"labels": {ONLY_WITH_TRAITS: "CUSTOM_GOLD", "trait:CUSTOM_GOLD": "true"}},
        {},
    ],
    "request_specs": [{"hints": {FLAVOR_HINT: "large"}}, {"require": {"trait:CUSTOM_GOLD": "true"}}, {}],
}


class KeptForOthers(Rule, frozen=True):
    """Refuses hosts whose label has one of these values. It names no project, so equal rules share a cache entry."""

    label: str
    refusing: tuple[str, ...]
    reads: ClassVar[Reads] = Reads.HOST

    @property
    def cause(self) -> str:
        return _CAUSES[self.label][0]

    def admits(self, hosts: Hosts) -> Mask:
        return ~hosts.matches(self.label, self.refusing)

    def why_not(self, host_state: HostState) -> str:
        return f"is kept for {_CAUSES[self.label][1]} {host_state.host.label(self.label)}"


class IsHome(Rule, frozen=True):
    homes: tuple[str, ...]
    cause: ClassVar[str] = "tenant_aggregate"
    reads: ClassVar[Reads] = Reads.HOST

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.matches(HOME_OF, self.homes)

    def why_not(self, host_state: HostState) -> str:
        return "is in no aggregate of the project's own"


_CAUSES = {
    ONLY_PROJECTS: ("tenant_isolation", "the projects"),
    ONLY_FLAVORS: ("flavor_isolation", "the flavors"),
    ONLY_WITH_TRAITS: ("isolated_aggregate", "flavors that require"),
}


def _values(fleet: Fleet, label: str, test: Callable[[list[str]], bool]) -> tuple[str, ...]:
    """Those of the label's values in the fleet whose lists pass the test."""
    values = fleet.rows_by_value(label) if label in fleet.label_names else ()
    return tuple(sorted(value for value in values if test(value.split(","))))


def for_request(request: Request, fleet: Fleet) -> list[Rule]:
    if request.kind != "instance" or _LABELS.isdisjoint(fleet.label_names):
        return []
    spec = request.spec
    refusing = {
        ONLY_PROJECTS: lambda projects: request.project not in projects,
        ONLY_FLAVORS: lambda flavors: spec.hints.get(FLAVOR_HINT) not in flavors,
        ONLY_WITH_TRAITS: lambda traits: any(TRAIT_PREFIX + trait not in spec.require for trait in traits),
    }
    rules: list[Rule] = [
        KeptForOthers(label, values) for label, test in refusing.items() if (values := _values(fleet, label, test))
    ]
    homes = _values(fleet, HOME_OF, lambda projects: request.project in projects)
    if homes or _values(fleet, NEEDS_HOME, bool):
        rules.append(IsHome(homes))
    return rules
