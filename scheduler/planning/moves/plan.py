"""Moves tried out on a private fleet, each judged by the engine as it is made."""

import contextlib
import functools
import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from scheduler.engine import breaches
from scheduler.engine.criteria import Rule, fingerprint
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet, Ints, Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Relation, Together
from scheduler.model import SCOPES, Claim, Request
from scheduler.planning.budget import Budget
from scheduler.planning.clusters.greedy import cost_of_choosing
from scheduler.planning.moves.destination import Migrant, RefusedMove, as_move_off, claim_at, claims_together
from scheduler.planning.moves.holdings import Holdings

Subject: TypeAlias = int | Request  # An allocation, by number, or a newcomer.


class Allocation(Struct, frozen=True, gc=False):
    """A standing placement."""

    request: Request  # As it binds today.
    claim: Claim
    moving_to: Claim | None = None  # Until that move ends, it can begin no other.

    @property
    def claims(self) -> tuple[Claim, ...]:
        return (self.claim, self.moving_to) if self.moving_to else (self.claim,)


class Step(NamedTuple):
    allocation: int
    before: Claim
    after: Claim
    reason: str = ""
    together: int | None = None  # Shared by consecutive steps that are made at once.
    pinned: bool = False  # Its NUMA nodes are not those that a move would choose by itself.
    overbooks: bool = False  # Its destination lacks the room, but see `eases_overbooking`.


def batches(steps: Sequence[Step]) -> list[list[Step]]:
    """The steps in order, with those that are made at once in one list."""
    found: list[list[Step]] = []
    for step in steps:
        if step.together is None or not found or found[-1][-1].together != step.together:
            found.append([])
        found[-1].append(step)
    return found


class Plan:
    def __init__(
        self,
        engine: Engine,
        allocations: Sequence[Allocation],
        budget: Budget,
        cross_cell: bool = False,
        move_groups: bool = False,
    ) -> None:
        """The fleet already holds the allocations, and perhaps others, which stay put. The plan changes it."""
        self.engine = engine
        self.fleet = engine.fleet
        self.allocations = allocations
        self.budget = budget
        self.move_groups = move_groups  # Whether `relocate` may move an affinity group as one.
        self.steps: list[Step] = []
        self.claims = [allocation.claim for allocation in allocations]
        self.rows: Ints = np.array([self.row_of(claim) for claim in budget.paced(self.claims, 4)], np.int64)
        self.number = {(claim.kind, claim.id): number for number, claim in enumerate(self.claims)}
        self.on_row: defaultdict[int, set[int]] = defaultdict(set)
        self.target: dict[int, int] = {}  # Of each allocation whose `near` names another.
        for number, (allocation, row) in enumerate(zip(allocations, self.rows.tolist(), strict=True)):
            self.on_row[row].add(number)
            near = allocation.request.spec.near
            if near and (near.kind, near.id) in self.number:
                self.target[number] = self.number[near.kind, near.id]
        self.followed = set(self.target.values())
        self.movable: Mask = np.array([self._may_move(allocation) for allocation in allocations], bool)
        self.movable &= self.fleet.up[self.rows]  # What is on a down host is not moved.
        self.protected: set[int] = set()  # No move may make these break a rule. Only a repair fills it.
        self.cross_cell = cross_cell
        self._really_up = self.fleet.up.copy()  # Closing a host marks it down.
        self.batch_numbers = itertools.count()  # For `Step.together`.
        self._companions: dict[tuple[str, int], list[int] | None] = {}
        self._fingerprints: dict[int, Hashable] = {}
        self.holdings = Holdings(budget.paced(self.claims, 4))

    def row_of(self, claim: Claim) -> int:
        host_state = self.fleet.find(claim.host, claim.topic)
        assert host_state
        return host_state.row

    def close(self, rows: Collection[int]) -> list[int]:
        """Let nothing move onto these rows, and return who is on them."""
        up = self.fleet.up.copy()
        up[list(rows)] = False
        self.fleet.set_up(up)
        leaving = sorted(number for row in rows for number in self.on_row[row])
        self.movable[leaving] = [self._may_move(self.allocations[number]) for number in leaving]
        return leaving

    def allocation_claims(self, number: int) -> tuple[Claim, ...]:
        """What it holds at this point of the plan."""
        allocation = self.allocations[number]
        return allocation.claims if allocation.moving_to else (self.claims[number],)

    def outcome(self) -> list[Allocation]:
        """The allocations as they stand at this point of the plan."""
        return [
            replace(allocation, request=self._pointed(number), claim=self.claims[number])
            for number, allocation in enumerate(self.allocations)
        ]

    def likeness(self, number: int) -> Hashable:
        """A key that is equal for two allocations of one host if they are interchangeable in any move."""
        claim = self.claims[number]
        if claim.groups or number in self.target or number in self.followed:
            return number
        if number not in self._fingerprints:
            rules, preferences = self.engine.criteria(self.allocations[number].request)
            self._fingerprints[number] = fingerprint([*rules, *preferences])
        return self._fingerprints[number], claim.numa_nodes, claim.pci

    def distinct(self, numbers: Iterable[int]) -> list[int]:
        """Of the movable allocations among these, the first of each likeness."""
        first: dict[Hashable, int] = {}
        for number in numbers:
            if self.movable[number]:
                first.setdefault(self.likeness(number), number)
        return list(first.values())

    def rules(self, number: int) -> list[Rule]:
        """An allocation's own rules, without those that bind a move."""
        return self.engine.rules(self.allocations[number].request)

    def depends_on_other_hosts(self, number: int) -> bool:
        """Whether a host that refuses it may admit it once something has moved elsewhere."""
        return number in self.target or not all(rule.reads_one_host for rule in self.rules(number))

    def is_exposed(self, number: int) -> bool:
        """Whether a newcomer that keeps its own rules could make this allocation break one."""
        return not all(rule.is_modelled or rule.admission_only for rule in self.rules(number))

    def violations(self, number: int) -> list[breaches.Violation]:
        return breaches.violations(self.engine, self.allocations[number].request, self.allocation_claims(number))

    def harms(self, number: int, row: int) -> bool:
        """Whether moving it to a row that admits it would make a protected allocation there break a rule."""
        neighbours = self.protected & self.on_row[row]
        if not neighbours:
            return False
        self.budget.charge(100 * len(neighbours))
        sound, claim = [other for other in neighbours if not self.violations(other)], self.claims[number]
        self.set_claim(number, self.claim_for(number, row))
        harmed = any(map(self.violations, sound))
        self.set_claim(number, claim)
        return harmed

    def request(self, subject: Subject) -> Request:
        if isinstance(subject, Request):
            near = subject.spec.near
            target = self.number.get((near.kind, near.id)) if near else None
            return subject if target is None else replace(subject, near_host=self.claims[target].host)
        return self.leaving(self._pointed(subject), self.claims[subject])

    def leaving(self, request: Request, claim: Claim) -> Request:
        """The request for a move off the host of this claim."""
        return as_move_off(request, self.fleet, claim, self.cross_cell, up=self._really_up)

    def companions(self, number: int, scope: str = SCOPES[-1]) -> list[int] | None:
        """It and all that affinity at this scope or a narrower ties it to, or None if the plan lacks some of them."""
        if (scope, number) in self._companions:
            return self._companions[scope, number]
        scopes, found, waiting = SCOPES[: SCOPES.index(scope) + 1], {number}, [number]
        followed: set[tuple[str, str]] = set()
        has_all = True
        while waiting:
            claim = self.claims[waiting.pop()]
            for terms in claim.groups:
                key = claim.project, terms.name
                if terms.policy == "affinity" and terms.scope in scopes and key not in followed:
                    followed.add(key)
                    members = [self.number.get(member) for member in self.fleet.groups[key].rows]
                    self.budget.charge(len(members))
                    has_all &= None not in members
                    new = {member for member in members if member is not None} - found
                    waiting += new
                    found |= new
        numbers = sorted(found) if has_all else None
        self._companions.update({(scope, one): numbers for one in found})
        return numbers

    @contextlib.contextmanager
    def without(self, numbers: Iterable[int]) -> Iterator[None]:
        """Take these allocations off the fleet for a while."""
        with contextlib.ExitStack() as stack:
            for number in numbers:
                stack.enter_context(self.fleet.without(*self.allocation_claims(number)))
            yield

    @contextlib.contextmanager
    def judging(self, subject: Subject) -> Iterator[Request]:
        """The subject's request, with its own claim off the fleet meanwhile."""
        with self.fleet.without(*(() if isinstance(subject, Request) else (self.claims[subject],))):
            yield self.request(subject)

    def broken_rules(self, subject: Subject, row: int) -> list[Rule]:
        self.budget.charge(80)
        with self.judging(subject) as request:
            return self.engine.broken_rules(request, row)

    def best_row(self, subject: Subject, within: Mask | None = None, snug: bool = False) -> int | None:
        """Where the engine would send it, or if `snug`, where it leaves least room unused."""
        self.budget.charge(cost_of_choosing(self.fleet) + 100)
        with self.judging(subject) as request:
            evaluation = self.engine.filter(request) if snug else self.engine.evaluate(request)
            if not evaluation.eligible_count:
                return None
            if not snug and within is None:
                return evaluation.best()[0]
            rows = evaluation.ranked()
            rows = rows if within is None else rows[within[rows]]
            if not snug or not len(rows):
                return rows.item(0) if len(rows) else None
            hosts = Hosts(self.fleet, rows)
            spare = [hosts.free(resource) / amount for resource, amount in request.spec.resources.items()]
            return rows.item(np.sum(spare, axis=0).argmin())

    def could_ever_host(self, subject: Subject) -> Mask:
        """The rows that might admit it once others have moved. It may include some that never would."""
        self.budget.charge(cost_of_choosing(self.fleet))
        request = self.request(subject)
        near = request.spec.near
        if near and (near.kind, near.id) in self.number:
            request = replace(request, near_host=None)
        evaluation = self._empty_engine.filter(replace(request, avoid=frozenset()))
        mask = evaluation.eligible & self.fleet.up
        travels = self.move_groups and not isinstance(subject, Request)
        for rule in evaluation.rules:
            if isinstance(rule, Relation) and not (travels and isinstance(rule, Together)):
                mask &= rule.could_admit(Hosts(self.fleet))
        return mask

    def claim_for(self, number: int, row: int) -> Claim:
        with self.judging(number) as request:
            return claim_at(self.engine, request, row, self.claims[number])

    def move(self, number: int, row: int, reason: str = "") -> None:
        """To a row that the engine has admitted."""
        self.steps.append(Step(number, self.claims[number], self.claim_for(number, row), reason))
        self.set_claim(number, self.steps[-1].after)

    def claims_together(
        self, rows: Mapping[int, int], nodes: Mapping[int, Sequence[int]] | None = None
    ) -> list[Claim] | None:
        """What these allocations would hold if they moved to these rows at once, or None if a rule refuses that."""
        self.budget.charge(200 * len(rows))
        migrants = [Migrant(self.request(n), self.claims[n], row, (nodes or {}).get(n, ())) for n, row in rows.items()]
        claims = claims_together(self.engine, migrants)
        return None if isinstance(claims, RefusedMove) else claims

    def move_together(
        self, rows: Mapping[int, int], reason: str = "", nodes: Mapping[int, Sequence[int]] | None = None
    ) -> bool:
        """Move allocations to these rows at once, all or none, if the engine admits it and it harms nobody."""
        claims = self.claims_together(rows, nodes)
        if claims is None:
            return False
        neighbours = [other for row in set(rows.values()) for other in self.protected & self.on_row[row]]
        sound, mark = [other for other in neighbours if not self.violations(other)], len(self.steps)
        together = next(self.batch_numbers) if len(rows) > 1 else None
        self.redo(
            [
                Step(number, self.claims[number], claim, reason, together, bool(nodes and nodes.get(number)))
                for number, claim in zip(rows, claims, strict=True)
            ]
        )
        if harmed := any(map(self.violations, sound)):
            self.undo_to(mark)
        return not harmed

    def set_claim(self, number: int, claim: Claim) -> None:
        """Give an allocation another claim, without asking the rules or recording a step."""
        self.budget.charge(30)
        self.fleet.give_back(self.claims[number])
        self.fleet.take(claim)
        self.on_row[self.rows.item(number)].remove(number)
        self.claims[number], self.rows[number] = claim, self.row_of(claim)
        self.on_row[self.rows.item(number)].add(number)
        self.holdings.set(number, claim)

    def undo_to(self, count: int) -> None:
        while len(self.steps) > count:
            step = self.steps.pop()
            self.set_claim(step.allocation, step.before)

    def redo(self, steps: Sequence[Step]) -> None:
        """Put back steps that were undone, unchecked."""
        for step in steps:
            self.steps.append(step)
            self.set_claim(step.allocation, step.after)

    def _pointed(self, number: int) -> Request:
        """Its request, with `near` pointing at where its target is at this point of the plan."""
        request = self.allocations[number].request
        return replace(request, near_host=self.claims[self.target[number]].host) if number in self.target else request

    def _may_move(self, allocation: Allocation) -> bool:
        """A shortcut for the searches. The rules would refuse such a move anyway."""
        is_held = not allocation.request.spec.movable and not self.fleet.state_of(allocation.claim).host.fenced
        return not (allocation.moving_to or is_held)

    @functools.cached_property
    def _empty_engine(self) -> Engine:
        """An engine on the same hosts with nothing on them."""
        fleet = Fleet(defaults=self.fleet.defaults)
        fleet.pools = self.fleet.pools
        fleet.reserve(self.fleet.size)
        for host_state in self.fleet:
            fleet.put(host_state.host, host_state.row)
        return self.engine.on(fleet)
