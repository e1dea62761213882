"""The three ways in which a rule can relate a placement to the other members of its group.

Placing, the audit, repair, eviction, capacity counts and the solvers all read them from here.
"""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from scheduler import limits
from scheduler.engine.criteria import Breach, Change, Rule
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.group import Group, Member
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.model import Claim, GroupSpec, RequestSpec

MAX_NAMED = 10
MAX_HOMES_TRIED = 3


class Cure(NamedTuple):
    """Members whose moving would mend or lessen a breach."""

    members: list[Member]
    rank: int  # Lower is better.
    home: int | None = None  # The domain that they must move to, if any.


class Relation(Rule, frozen=True):
    project: str
    terms: GroupSpec
    cause: ClassVar[str] = "group"
    is_modelled: ClassVar[bool] = True

    @property
    def key(self) -> tuple[str, str]:
        return self.project, self.terms.name

    @property
    def title(self) -> str:
        return f"group {self.terms.name} ({self.terms.policy} by {self.terms.scope})"

    @property
    def cure_reason(self) -> str:
        """Why a repair moves a member."""
        return f"breaks group {self.terms.name} where it is"

    def admits(self, hosts: Hosts) -> Mask:
        group = hosts.fleet.groups.get(self.key)
        if group is None:
            return hosts.constant(True)
        if hosts.is_whole_fleet:
            return self._admits(hosts, group, group.domains)
        asked = set(hosts.domain(group.scope).tolist())
        return self._admits(hosts, group, [domain for domain in asked if domain in group.domains])

    def relax(self, spec: RequestSpec, host_state: HostState) -> Change:
        others = tuple(terms for terms in spec.groups if terms != self.terms)
        return Change(f"leave group {self.terms.name}", replace(spec, groups=others))

    def describe_breach(self, fleet: Fleet, host_state: HostState, claim: Claim, why_not: str) -> Breach | None:
        group, domain = self._group_at(fleet, host_state.row)
        present = group.domains[domain]
        members = sorted(itertools.islice(present, MAX_NAMED))
        named = ", ".join(f"{kind} {id_} on {fleet[group.rows[kind, id_][0]].name}" for kind, id_ in members)
        return self._breach(f"breaks {group.policy} with {len(present)} members in one {group.scope}: {named}")

    def breach_identity(self, fleet: Fleet, row: int) -> Hashable:
        """Equal for the members that share one breach."""
        return self.key, fleet.domain(self.terms.scope).item(row)

    def could_admit(self, hosts: Hosts) -> Mask:
        """The hosts that it might admit after other members have moved, one at a time."""
        return hosts.constant(True)

    def rivals(self, fleet: Fleet, row: int) -> list[Member]:
        """The members whose leaving could open a row that it refuses."""
        return []

    def cures(self, fleet: Fleet, row: int) -> list[Cure]:
        """The ways to mend its breach by a member on this row."""
        raise NotImplementedError

    def _admits(self, hosts: Hosts, group: Group, occupied: Iterable[int]) -> Mask:
        """`occupied` holds the domains of `hosts` that have members."""
        raise NotImplementedError

    def _group_at(self, fleet: Fleet, row: int) -> tuple[Group, int]:
        return fleet.groups[self.key], fleet.domain(self.terms.scope).item(row)

    def _breach(self, detail: str) -> Breach:
        owner = f" of project {self.project}" if self.project else ""
        return Breach("group", f"group {self.terms.name}{owner}", detail)


class Together(Relation, frozen=True):
    """All members share one domain."""

    # A split group has no home for a newcomer, but a member that moves towards others helps to mend it.
    moving: bool = False

    @property
    def cure_reason(self) -> str:
        return f"rejoins group {self.terms.name}"

    def why_not(self, host_state: HostState) -> str:
        return f"is not the {self.terms.scope} that holds all of group {self.terms.name}"

    def breach_identity(self, fleet: Fleet, row: int) -> Hashable:
        return self.key

    def could_admit(self, hosts: Hosts) -> Mask:
        group = hosts.fleet.groups.get(self.key)
        if group is None or len(group.rows) == 1:  # A lone member may go anywhere.
            return hosts.constant(True)
        return hosts.in_domains(group.scope, list(group.domains))

    def is_split(self, fleet: Fleet) -> bool:
        group = fleet.groups.get(self.key)
        return group is not None and len(group.domains) > 1

    def describe_breach(self, fleet: Fleet, host_state: HostState, claim: Claim, why_not: str) -> Breach | None:
        group, domain_of = fleet.groups[self.key], fleet.domain(self.terms.scope)
        # A member that is moving sits in two domains, and is with the others if either is theirs.
        if any(len(group.domains[domain_of.item(row)]) == len(group.rows) for row in group.rows[claim.kind, claim.id]):
            return None
        return self._breach(f"is split over {len(group.domains)} {group.scope}s")

    def cures(self, fleet: Fleet, row: int) -> list[Cure]:
        group = fleet.groups[self.key]
        homes = sorted(group.domains, key=lambda domain: (-len(group.domains[domain]), domain))[:MAX_HOMES_TRIED]
        return [
            Cure(sorted(group.rows.keys() - group.domains[home].keys()), rank, home) for rank, home in enumerate(homes)
        ]

    def _admits(self, hosts: Hosts, group: Group, occupied: Iterable[int]) -> Mask:
        return hosts.in_domains(group.scope, list(occupied) if self.moving or len(group.domains) == 1 else [])


class Apart(Relation, frozen=True):
    """Members of different partitions never share a domain."""

    def why_not(self, host_state: HostState) -> str:
        return f"is in a {self.terms.scope} that holds another partition of group {self.terms.name}"

    def rivals(self, fleet: Fleet, row: int) -> list[Member]:
        return self._outside(*self._group_at(fleet, row), self.terms.partition)

    def cures(self, fleet: Fleet, row: int) -> list[Cure]:
        group, domain = self._group_at(fleet, row)
        sizes = Counter(terms.partition for terms in group.domains[domain].values())
        keepers = sorted(sizes, key=lambda partition: (-sizes[partition], partition))
        return [Cure(self._outside(group, domain, keeper), rank) for rank, keeper in enumerate(keepers)]

    def _admits(self, hosts: Hosts, group: Group, occupied: Iterable[int]) -> Mask:
        own = {self.terms}
        return ~hosts.in_domains(group.scope, [domain for domain in occupied if group.terms[domain].keys() != own])

    @staticmethod
    def _outside(group: Group, domain: int, partition: str | None) -> list[Member]:
        return sorted(member for member, terms in group.domains[domain].items() if terms.partition != partition)


class Limit(Relation, frozen=True):
    """A domain holds no more members than any member in it allows."""

    def why_not(self, host_state: HostState) -> str:
        return f"is in a {self.terms.scope} that holds its limit of members of group {self.terms.name}"

    def occupancy(self, group: Group | None, domain: int) -> tuple[int, int]:
        """How many members a domain holds, and how many they allow."""
        if group is None or domain not in group.domains:
            return 0, limits.AMOUNT
        return len(group.domains[domain]), min([terms.max_per_domain for terms in group.terms[domain]])

    def places_left(self, group: Group | None, domain: int) -> int:
        """How many more members with this rule the domain takes."""
        taken, allowed = self.occupancy(group, domain)
        return min(allowed, self.terms.max_per_domain) - taken

    def rivals(self, fleet: Fleet, row: int) -> list[Member]:
        group, domain = self._group_at(fleet, row)
        return list(group.domains[domain])

    def cures(self, fleet: Fleet, row: int) -> list[Cure]:
        group, domain = self._group_at(fleet, row)
        return [Cure([member], terms.max_per_domain) for member, terms in group.domains[domain].items()]

    def _admits(self, hosts: Hosts, group: Group, occupied: Iterable[int]) -> Mask:
        if self.terms.max_per_domain > 1:  # Otherwise any member fills its domain.
            occupied = (domain for domain in occupied if self.places_left(group, domain) < 1)
        return ~hosts.in_domains(group.scope, list(occupied))
