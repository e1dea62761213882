"""Affinity, anti-affinity and partitions, hard and soft."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from scheduler.engine.criteria import SCALE, Change, Preference, Rule
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.group import Group
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.exception import InvalidRequest
from scheduler.model import GroupSpec, Request, RequestSpec


class GroupRule(Rule, frozen=True):
    terms: GroupSpec
    domains: list[int]
    cause: ClassVar[str] = "group"

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        others = tuple(terms for terms in spec.groups if terms != self.terms)
        return Change(f"leave group {self.terms.name}", replace(spec, groups=others))


class JoinsGroup(GroupRule, frozen=True):
    def admits(self, hosts: Hosts) -> Mask:
        return hosts.in_domains(self.terms.scope, self.domains)

    def why_not(self, host_state: HostState) -> str:
        return f"is not the {self.terms.scope} that holds all of group {self.terms.name}"


class AvoidsGroup(GroupRule, frozen=True):
    def admits(self, hosts: Hosts) -> Mask:
        return ~hosts.in_domains(self.terms.scope, self.domains)

    def why_not(self, host_state: HostState) -> str:
        holds = "another partition" if self.terms.policy == "partition" else "its limit of members"
        return f"is in a {self.terms.scope} that holds {holds} of group {self.terms.name}"


class WithMembers(Preference, frozen=True):
    """Half the scale for any member, the rest for holding most of them."""

    scope: str
    counts: dict[int, int]
    name: ClassVar[str] = "soft_affinity"
    weight: ClassVar[float] = 2.0

    def score(self, hosts: Hosts) -> Scores:
        most = max(self.counts.values())
        scores = {domain: SCALE * (most + count) // (2 * most) for domain, count in self.counts.items()}
        return hosts.by_domain(self.scope, scores)


class AwayFromMembers(Preference, frozen=True):
    """Each member costs the whole scale, so that the tenth is spread as firmly as the first."""

    scope: str
    counts: dict[int, int]
    name: ClassVar[str] = "soft_anti_affinity"
    weight: ClassVar[float] = 2.0

    def score(self, hosts: Hosts) -> Scores:
        return SCALE - SCALE * hosts.by_domain(self.scope, self.counts)


def for_request(request: Request, fleet: Fleet) -> Iterator[Rule | Preference]:
    for terms in request.spec.groups:
        group = fleet.groups.get((request.project, terms.name))
        if group is None:
            continue
        check_terms(terms, group)
        if terms.policy == "affinity":
            # A split group has no home for a newcomer, but a move towards other members helps to mend it.
            yield JoinsGroup(terms, list(group.domains) if len(group.domains) == 1 or request.moving else [])
        elif terms.policy in ("anti-affinity", "partition"):
            yield AvoidsGroup(terms, closed_domains(terms, group))
        else:
            counts = {domain: len(present) for domain, present in group.domains.items()}
            yield (WithMembers if terms.policy == "soft-affinity" else AwayFromMembers)(terms.scope, counts)


def check_terms(terms: GroupSpec, group: Group) -> None:
    if (group.policy, group.scope) != (terms.policy, terms.scope):
        raise InvalidRequest(
            f"request_spec.groups: {terms.name!r} has members under the policy {group.policy} at {group.scope} scope, "
            f"not {terms.policy} at {terms.scope} scope"
        )


def closed_domains(terms: GroupSpec, group: Group) -> list[int]:
    """Where one more member would break its own terms, or those of a member already there."""
    domains = group.domains
    if terms.policy == "partition":
        return [domain for domain, present in group.terms.items() if len(present) > 1 or terms not in present]
    if terms.max_per_domain == 1:
        return list(domains)
    return [
        domain
        for domain, present in domains.items()
        if any(len(present) >= other.max_per_domain for other in (terms, *group.terms[domain]))
    ]
