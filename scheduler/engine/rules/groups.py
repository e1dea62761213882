"""Affinity, anti-affinity and partitions, hard and soft."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, Rule
from scheduler.engine.fleet import Fleet, Ints, Scores
from scheduler.engine.group import Group
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Apart, Limit, Together
from scheduler.exception import InvalidRequest
from scheduler.model import GroupSpec, Request

EXAMPLES = {
    "hosts": [{"rack": "r1"}, {"rack": "r1"}, {"rack": "r2"}],
    "request_specs": [
        {"groups": [{"name": "pair", "policy": "affinity"}]},
        {"groups": [{"name": "racked", "policy": "affinity", "scope": "rack"}]},
        {"groups": [{"name": "web", "policy": "anti-affinity"}]},
        {"groups": [{"name": "web", "policy": "anti-affinity", "max_per_domain": 2}]},
        {"groups": [{"name": "db", "policy": "partition", "scope": "rack", "partition": "primary"}]},
        {"groups": [{"name": "db", "policy": "partition", "scope": "rack", "partition": "standby"}]},
    ],
}


class SoftGroup(Preference, frozen=True):
    key: tuple[str, str]
    scope: str
    weight: ClassVar[float] = 2.0

    def member_counts(self, hosts: Hosts) -> Ints:
        domains = hosts.fleet.groups[self.key].domains
        return hosts.by_domain(self.scope, dict(zip(domains, map(len, domains.values()), strict=True)))


class WithMembers(SoftGroup, frozen=True):
    """Half the scale for a domain with any member, and the rest for holding most of them."""

    name: ClassVar[str] = "soft_affinity"

    def score(self, hosts: Hosts) -> Scores:
        counts = self.member_counts(hosts)
        most = int(counts.max())
        return np.where(counts > 0, SCALE * (most + counts) // (2 * most), 0)


class AwayFromMembers(SoftGroup, frozen=True):
    """Each member costs the whole scale, so that the tenth is spread as firmly as the first."""

    name: ClassVar[str] = "soft_anti_affinity"

    def score(self, hosts: Hosts) -> Scores:
        return SCALE - SCALE * self.member_counts(hosts)


def for_request(request: Request, fleet: Fleet) -> list[Rule | Preference]:
    criteria: list[Rule | Preference] = []
    for terms in request.spec.groups:
        group = fleet.groups.get((request.project, terms.name))
        if group:
            check_terms(terms, group)
        if terms.policy == "affinity":
            criteria.append(Together(request.project, terms, request.moving))
        elif terms.policy == "anti-affinity":
            criteria.append(Limit(request.project, terms))
        elif terms.policy == "partition":
            criteria.append(Apart(request.project, terms))
        elif group:
            preference = WithMembers if terms.policy == "soft-affinity" else AwayFromMembers
            criteria.append(preference((request.project, terms.name), terms.scope))
    return criteria


def check_groups(fleet: Fleet, project: str, groups: Iterable[GroupSpec]) -> None:
    """Raise `InvalidRequest` if one of these groups has members under another policy or scope."""
    for terms in groups:
        if group := fleet.groups.get((project, terms.name)):
            check_terms(terms, group)


def check_terms(terms: GroupSpec, group: Group) -> None:
    if (group.policy, group.scope) != (terms.policy, terms.scope):
        raise InvalidRequest(
            f"request_spec.groups: {terms.name!r} has members under the policy {group.policy} at {group.scope} scope, "
            f"not {terms.policy} at {terms.scope} scope"
        )
