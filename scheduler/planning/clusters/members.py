"""Requests that are placed together, and how they hang on one another."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import msgspec
from msgspec.structs import replace

from scheduler.engine.criteria import Rule
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Mask
from scheduler.engine.hosts import Hosts
from scheduler.exception import InvalidRequest
from scheduler.model import Claim, GroupSpec, Request

NAMES_SHOWN = 8


class Tie(NamedTuple):
    """Members that must share a domain."""

    scope: str
    members: list[int]
    name: str


class Refusal(NamedTuple):
    member: int
    rule: Rule | None  # None when the NUMA nodes or devices that its claim names are taken.


class InDomains(Rule, frozen=True):
    scope: str
    domains: list[int]
    cause: ClassVar[str] = "near"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.in_domains(self.scope, self.domains)


class Members:
    """A `near` that names another member is settled here. Any other must come with its `near_host`."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self.requests = requests
        position = {(request.kind, request.id): member for member, request in enumerate(requests)}
        self.target: dict[int, int] = {}
        self.followers: defaultdict[int, list[int]] = defaultdict(list)
        self.groups: dict[tuple[str, str], dict[int, GroupSpec]] = {}
        self.ties: list[Tie] = []
        for member, request in enumerate(requests):
            near = request.spec.near
            if near and not request.near_host and (target := position.get((near.kind, near.id), member)) != member:
                self.target[member] = target
                self.followers[target].append(member)
                if near.within:
                    self.ties.append(Tie(near.within, [target, member], f"near within a {near.within}"))
            for terms in request.spec.groups:
                self._join(member, terms)
        for group in self.groups.values():
            terms = next(iter(group.values()))
            if terms.policy == "affinity" and len(group) > 1:
                self.ties.append(Tie(terms.scope, list(group), group_name(terms)))
        self.units = self._units()
        self.order = [member for unit in self.units for member in unit]

    def __len__(self) -> int:
        return len(self.requests)

    def request(self, member: int, claims: Mapping[int, Claim]) -> Request:
        """With `near` pointing at its target, if that has a claim."""
        target = claims.get(self.target.get(member, -1))
        return replace(self.requests[member], near_host=target.host) if target else self.requests[member]

    def likeness(self, member: int, engine: Engine) -> Hashable:
        """Equal for members that the same hosts admit. A plug-in may tell any two apart."""
        request = self.requests[member]
        if engine.plugins:
            return member
        spec = replace(request.spec, near=None) if member in self.target else request.spec
        return msgspec.json.encode(replace(request, id="", spec=spec, avoid=frozenset())), request.avoid

    def names(self, members: Iterable[int]) -> str:
        names = [f"{self.requests[member].kind} {self.requests[member].id}" for member in sorted(members)]
        more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
        return ", ".join(names[:NAMES_SHOWN]) + more

    def replay(self, engine: Engine, claims: Mapping[int, Claim]) -> Refusal | None:
        """Put each claim to the engine's own rules in turn. The fleet ends as it began."""
        fleet, taken = engine.fleet, []
        try:
            for member in self.order:
                claim = claims[member]
                host_state = fleet.find(claim.host, claim.topic)
                if host_state is None:
                    return Refusal(member, None)
                if broken := engine.broken_rules(self.request(member, claims), host_state.row):
                    return Refusal(member, broken[0])
                if (claim.numa_nodes or claim.pci) and any(
                    host_state.free(key) < amount for key, amount in claim.amounts().items()
                ):
                    return Refusal(member, None)
                fleet.take(claim)
                taken.append(claim)
        finally:
            for claim in taken:
                fleet.give_back(claim)
        return None

    def _join(self, member: int, terms: GroupSpec) -> None:
        group = self.groups.setdefault((self.requests[member].project, terms.name), {})
        other, theirs = next(iter(group.items()), (member, terms))
        if (terms.policy, terms.scope) != (theirs.policy, theirs.scope):
            raise InvalidRequest(
                f"{self.names([other, member])} give the group {terms.name!r} different policies or scopes"
            )
        group[member] = terms

    def _units(self) -> list[list[int]]:
        """Members joined by ties or `near`, in placing order: the hardest first, but a target before its followers."""
        totals: defaultdict[str, int] = defaultdict(int)
        for request in self.requests:
            for resource, amount in request.spec.resources.items():
                totals[resource] += amount

        def difficulty(request: Request) -> tuple[bool, bool, bool, float]:
            spec = request.spec
            size = sum(amount / totals[resource] for resource, amount in spec.resources.items())
            return bool(spec.forced_host), bool(spec.pci or spec.require), bool(spec.numa_nodes), size

        ordered: dict[int, None] = {}
        for first in sorted(range(len(self)), key=lambda member: difficulty(self.requests[member]), reverse=True):
            chain: dict[int, None] = {}
            member: int | None = first
            while member is not None and member not in ordered and member not in chain:
                chain[member] = None
                member = self.target.get(member)
            ordered.update(dict.fromkeys(reversed(chain)))
        return connected(ordered, [*(tie.members for tie in self.ties), *self.target.items()])


def group_name(terms: GroupSpec) -> str:
    return f"group {terms.name} ({terms.policy} by {terms.scope})"


def connected(nodes: Iterable[int], joins: Iterable[Sequence[int]]) -> list[list[int]]:
    """The nodes in the sets that `joins` makes of them, all in their given order."""
    parent = {node: node for node in nodes}

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    for first, *others in joins:
        for other in others:
            parent[root(other)] = root(first)
    sets: dict[int, list[int]] = {}
    for node in parent:
        sets.setdefault(root(node), []).append(node)
    return list(sets.values())
