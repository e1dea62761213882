"""Requests that are placed together, and how they depend on one another."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from scheduler.engine.criteria import Rule, fingerprint
from scheduler.engine.device_fit import are_free
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Relation, Together
from scheduler.exception import InvalidRequest
from scheduler.model import Claim, GroupSpec, Request
from scheduler.wording import abridged

NAMES_SHOWN = 8
MAX_REORDERING_PASSES = 16


class Tie(NamedTuple):
    """Members that must share a domain."""

    scope: str
    members: list[int]
    name: str


class Refusal(NamedTuple):
    """Members that cannot all be placed where their claims say."""

    members: list[int]
    causes: frozenset[str] = frozenset()  # Of the rules that prove it in every order. Without any, it is no proof.


class InDomains(Rule, frozen=True):
    """Steers one member during a search."""

    scope: str
    domains: list[int]
    cause: ClassVar[str] = "near"

    def admits(self, hosts: Hosts) -> Mask:
        return hosts.in_domains(self.scope, self.domains)


class Members:
    """A `near` that names another member is settled here. Any other must come with its `near_host`."""

    def __init__(self, engine: Engine, requests: Sequence[Request]) -> None:
        self.requests = requests
        self._check_groups()
        self.rules = [engine.rules(request) for request in requests]
        self.are_modelled = all(rule.is_modelled for rules in self.rules for rule in rules)
        position = {(request.kind, request.id): member for member, request in enumerate(requests)}
        self.target: dict[int, int] = {}
        self.followers: defaultdict[int, list[int]] = defaultdict(list)
        self.relations: dict[tuple[str, str], dict[int, Relation]] = {}  # By group, then by member.
        self.ties: list[Tie] = []
        for member, request in enumerate(requests):
            near = request.spec.near
            if near and not request.near_host and (target := position.get((near.kind, near.id), member)) != member:
                self.target[member] = target
                self.followers[target].append(member)
                if near.within:
                    self.ties.append(Tie(near.within, [target, member], f"near within a {near.within}"))
            for rule in self.rules[member]:
                if isinstance(rule, Relation):
                    self.relations.setdefault(rule.key, {})[member] = rule
        for group in self.relations.values():
            relation = next(iter(group.values()))
            if isinstance(relation, Together) and len(group) > 1:
                self.ties.append(Tie(relation.terms.scope, list(group), relation.title))
        self.units = self._units()
        self.order = [member for unit in self.units for member in unit]

    def __len__(self) -> int:
        return len(self.requests)

    def request(self, member: int, claims: Mapping[int, Claim]) -> Request:
        """With `near` pointing at its target, if that has a claim."""
        target = claims.get(self.target.get(member, -1))
        return replace(self.requests[member], near_host=target.host) if target else self.requests[member]

    def likeness(self, member: int) -> Hashable:
        """Equal for members that the same hosts admit."""
        return fingerprint(self.rules[member])

    def names(self, members: Iterable[int]) -> str:
        names = [f"{self.requests[member].kind} {self.requests[member].id}" for member in sorted(members)]
        return abridged(names, NAMES_SHOWN)

    def replay(self, engine: Engine, claims: Mapping[int, Claim]) -> Refusal | None:
        """None if the engine admits the claims one after another. The fleet ends as it began."""
        fleet, taken = engine.fleet, []
        if any(fleet.find(claim.host, claim.topic) is None for claim in claims.values()):
            return Refusal(self.order)
        try:
            for member in self.order:
                if self._refusing(engine, member, claims) is not None:
                    break
                fleet.take(claims[member])
                taken.append(claims[member])
            else:
                return None
        finally:
            for claim in taken:
                fleet.give_back(claim)
        return Refusal([member]) if self.are_modelled else self._replay_in_any_order(engine, claims)

    def _replay_in_any_order(self, engine: Engine, claims: Mapping[int, Claim]) -> Refusal | None:
        """Under a rule that reads usage, the order matters. A member that is admitted beside all others can go last."""
        fleet = engine.fleet
        waiting: dict[int, list[Rule]] = {member: [] for member in reversed(self.order)}
        for member in waiting:
            fleet.take(claims[member])
        try:
            for _ in range(MAX_REORDERING_PASSES):
                count = len(waiting)
                for member in list(waiting):
                    del waiting[member]
                    fleet.give_back(claims[member])
                    if (rules := self._refusing(engine, member, claims)) is not None:
                        fleet.take(claims[member])
                        waiting[member] = rules
                if not waiting:
                    return None
                if len(waiting) == count:
                    return _deadlock(waiting, claims)
            return Refusal(list(waiting))
        finally:
            for member in waiting:
                fleet.give_back(claims[member])

    def _refusing(self, engine: Engine, member: int, claims: Mapping[int, Claim]) -> list[Rule] | None:
        """None if its claim can be taken. Empty if only the NUMA nodes or devices that it names are taken."""
        claim = claims[member]
        host_state = engine.fleet.state_of(claim)
        if broken := engine.broken_rules(self.request(member, claims), host_state.row):
            return broken
        if claim.numa_nodes or claim.pci:
            amounts = replace(claim, pci=()).amounts().items()
            is_free = all(host_state.free(key) >= amount for key, amount in amounts) and are_free(host_state, claim.pci)
            return None if is_free else []
        return None

    def _check_groups(self) -> None:
        first: dict[tuple[str, str], tuple[int, GroupSpec]] = {}
        for member, request in enumerate(self.requests):
            for terms in request.spec.groups:
                other, theirs = first.setdefault((request.project, terms.name), (member, terms))
                if (terms.policy, terms.scope) != (theirs.policy, theirs.scope):
                    raise InvalidRequest(
                        f"{self.names([other, member])} give the group {terms.name!r} different policies or scopes"
                    )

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


def _deadlock(refusing: Mapping[int, list[Rule]], claims: Mapping[int, Claim]) -> Refusal:
    """From members of which none can go last. Where their rules read one host alone, those on it are proof enough."""
    host = claims[next(iter(refusing))].host
    members = [member for member in refusing if claims[member].host == host]
    if not all(any(rule.reads_one_host for rule in refusing[member]) for member in members):
        members = list(refusing)
    if not all(refusing[member] for member in members):
        return Refusal(members)
    return Refusal(members, frozenset(rule.cause for member in members for rule in refusing[member]))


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
