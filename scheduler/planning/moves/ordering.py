"""Works out which of a plan's moves must wait for which.

A plan's steps are valid one after another. Here a move waits only where it must. It has to be admitted at the worst
moment: when what it waits for is confirmed, and every earlier move that can holds both of its ends. Room and the limits
of groups bind all who share them alike, so that covers later moves too, each of which was checked against this one.

Some verdicts hang on the exact order, and not only on how much is held: `near`, affinity, the choice of NUMA nodes and
devices, and a plug-in's rule. Where those could go wrong, the moves concerned keep the plan's order.
"""

import bisect
import contextlib
import functools
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from scheduler.engine.criteria import Reads, Rule
from scheduler.engine.relations import Relation, Together
from scheduler.engine.rules.numa import FitsNuma
from scheduler.engine.rules.pci import HasDevices
from scheduler.model import SCOPES, Claim, Request
from scheduler.planning.moves.destination import claim_at
from scheduler.planning.moves.plan import Plan, Step, batches

MAX_SPARED = 16  # The waits of one move that are tried without.
MAX_CASES = 16  # Past it, a move waits as if all earlier ones could be under way at once.
MAX_STATES = 300  # Of one host's NUMA nodes and devices. Past it, the moves that use them keep their order.


class OrderedMove(NamedTuple):
    step: Step
    after: list[int]  # Positions of the moves that must be confirmed first.
    together: int | None  # Shared by the moves that must begin at once.


def order(plan: Plan, since: int = 0, keep_nodes: bool = False) -> list[OrderedMove]:
    """The plan's steps from `since` on, with positions counted from there. The plan ends as it began.

    With `keep_nodes`, every order also ends on the plan's own NUMA nodes and devices. Ask for that when later steps,
    such as those of another wave, build on these.
    """
    grouped = batches(plan.steps[since:])
    waits = _Ordering(plan, grouped, keep_nodes).run()
    moves: list[OrderedMove] = []
    positions: list[range] = []
    groups = 0
    for steps, earlier in zip(grouped, waits, strict=True):
        positions.append(range(len(moves), len(moves) + len(steps)))
        together = groups if len(steps) > 1 else None
        groups += len(steps) > 1
        moves += [OrderedMove(step, [at for one in earlier for at in positions[one]], together) for step in steps]
    return moves


class _Move(NamedTuple):
    step: Step
    batch: int
    hop: int  # How many moves its allocation has made before.
    source: int
    dest: int
    request: Request
    rules: list[Rule]  # Those whose verdict other moves can change.


class _Traffic(NamedTuple):
    """The earlier moves to and from a batch's destinations."""

    comers: list[_Move]
    leavers: list[_Move]


class _Ordering:
    """A batch is a move, or those that begin together. A set of batches is kept as the bits of an integer."""

    def __init__(self, plan: Plan, grouped: Sequence[Sequence[Step]], keep_nodes: bool) -> None:
        self.plan = plan
        self.fleet = plan.fleet
        self.keep_nodes = keep_nodes
        self.trails: dict[int, list[Claim]] = {}  # The claims that each migrant has, in order.
        self.batches = [[self._read(step, batch) for step in steps] for batch, steps in enumerate(grouped)]
        self.moves = [move for moves in self.batches for move in moves]
        self.held = {number: range(len(trail) - 1, len(trail)) for number, trail in self.trails.items()}
        self.waits: list[set[int]] = [set() for _ in grouped]
        self.ancestors = [0] * len(grouped)  # All that each waits for, directly or not.
        self.depth = [0] * len(grouped)

    def run(self) -> list[list[int]]:
        """For each batch, those that it waits for directly."""
        try:
            self._keep_order(self._sensitivities())
            self._wait_for_room()
            self._keep_order(self._node_choices())
        finally:
            for number, trail in self.trails.items():
                self._hold(number, range(len(trail) - 1, len(trail)))
        direct = []
        for batch, waits in enumerate(self.waits):
            self._trace(batch)
            implied = functools.reduce(operator.or_, [self.ancestors[one] for one in waits], 0)
            direct.append(sorted(one for one in waits if not implied >> one & 1))
        return direct

    def _read(self, step: Step, batch: int) -> _Move:
        plan = self.plan
        plan.budget.note(30)
        trail = self.trails.setdefault(step.allocation, [step.before])
        trail.append(step.after)
        request = plan.leaving(plan.allocations[step.allocation].request, step.before)
        rules = [rule for rule in plan.engine.rules(request) if rule.reads is not Reads.HOST]
        return _Move(step, batch, len(trail) - 2, plan.row_of(step.before), plan.row_of(step.after), request, rules)

    def _hold(self, number: int, hops: range) -> None:
        """Let the fleet hold these of a migrant's claims, and no others."""
        before, trail = self.held[number], self.trails[number]
        if hops != before:
            self.plan.budget.note(30)
            self.fleet.give_back(*trail[before.start : before.stop])
            self.fleet.take(*trail[hops.start : hops.stop])
            self.held[number] = hops

    @contextlib.contextmanager
    def _restoring(self, moves: Iterable[_Move]) -> Iterator[None]:
        before = {move.step.allocation: self.held[move.step.allocation] for move in moves}
        yield
        for number, hops in before.items():
            self._hold(number, hops)

    def _is_refused(self, move: _Move, rules: list[Rule]) -> bool:
        """It is left holding both of its ends."""
        self.plan.budget.note(60)
        self._hold(move.step.allocation, range(0))
        refused = bool(self.plan.engine.refusing(rules, move.dest))
        self._hold(move.step.allocation, range(move.hop, move.hop + 2))
        return refused

    def _trace(self, batch: int) -> None:
        self.ancestors[batch] = self._with_ancestors(self.waits[batch])
        self.depth[batch] = max([self.depth[one] + 1 for one in self.waits[batch]], default=0)

    def _with_ancestors(self, chosen: Iterable[int]) -> int:
        return functools.reduce(operator.or_, [self.ancestors[one] | 1 << one for one in chosen], 0)

    # Verdicts that hang on the exact order

    def _keep_order(self, uses: Iterable[tuple[int, set[Hashable], set[Hashable]]]) -> None:
        """From batches in order, with what each reads and writes: a reader and a writer of one thing stay in order."""
        readers: defaultdict[Hashable, list[int]] = defaultdict(list)
        writers: defaultdict[Hashable, list[int]] = defaultdict(list)
        for batch, reads, writes in uses:
            for key in reads:
                self.waits[batch].update(writers[key])
            for key in writes:
                self.waits[batch].update(readers[key])
            for key in reads & writes:  # Whoever comes later waits for the earlier ones through this one.
                readers[key], writers[key] = [], []
            for key in reads:
                readers[key].append(batch)
            for key in writes:
                writers[key].append(batch)

    def _sensitivities(self) -> Iterator[tuple[int, set[Hashable], set[Hashable]]]:
        if not all(rule.is_modelled for move in self.moves for rule in move.rules):
            for number, trail in self.trails.items():
                self._hold(number, range(len(trail)))
        for batch, moves in enumerate(self.batches):
            reads = {key for move in moves for key in self._reads(move)}
            yield batch, reads, {key for move in moves for key in self._writes(move)}

    def _reads(self, move: _Move) -> Iterator[Hashable]:
        """A plug-in's rule that admits the move while all others hold both ends admits it in any order."""
        number, near = move.step.allocation, move.request.spec.near
        yield "migrant", number
        if move.step.overbooks:
            yield from (("usage", move.source), ("usage", move.dest))
        if near and near.within and number in self.plan.target:
            yield "place", self.plan.target[number], near.within
        for rule in move.rules:
            if isinstance(rule, Together) and not self._joins_one_that_stays(move, rule):
                yield "group", rule.key
            elif not rule.is_modelled:
                with self._restoring([move]):
                    refused = self._is_refused(move, [rule])
                if refused:
                    yield ("usage", move.dest) if rule.reads_one_host else "anything"

    def _writes(self, move: _Move) -> Iterator[Hashable]:
        number = move.step.allocation
        yield from (("migrant", number), ("usage", move.source), ("usage", move.dest), "anything")
        for rule in move.rules:
            if isinstance(rule, Together) and self._changes(move, rule.terms.scope):
                yield "group", rule.key
        if number in self.plan.followed:
            yield from (("place", number, scope) for scope in SCOPES if self._changes(move, scope))

    def _changes(self, move: _Move, scope: str) -> bool:
        domain = self.fleet.domain(scope)
        return domain.item(move.source) != domain.item(move.dest)

    def _joins_one_that_stays(self, move: _Move, rule: Together) -> bool:
        present = self.fleet.groups[rule.key].domains.get(self.fleet.domain(rule.terms.scope).item(move.dest), ())
        return any(self.plan.number.get(member) not in self.trails for member in present)

    # Room, and the limits of groups

    def _wait_for_room(self) -> None:
        for number in self.trails:
            self._hold(number, range(1))
        arrivals: defaultdict[Hashable, list[_Move]] = defaultdict(list)
        departures: defaultdict[Hashable, list[_Move]] = defaultdict(list)
        for batch, moves in enumerate(self.batches):
            self._trace(batch)
            places = dict.fromkeys(place for move in moves for place in self._places(move, move.dest))
            if leavers := [leaver for place in places for leaver in departures[place]]:
                traffic = _Traffic([comer for place in places for comer in arrivals[place]], leavers)
                if not self._has_room(batch, traffic, ()):
                    self.waits[batch].update(self._fewest(batch, traffic))
                    self._trace(batch)
            for move in moves:
                self._hold(move.step.allocation, range(move.hop + 2))
                for place in self._places(move, move.source):
                    departures[place].append(move)
                for place in self._places(move, move.dest):
                    arrivals[place].append(move)

    def _places(self, move: _Move, row: int) -> Iterator[Hashable]:
        """What the migrant takes a share of while it is on a row."""
        yield row
        for rule in move.rules:
            if isinstance(rule, Relation) and not isinstance(rule, Together):
                yield rule.key, self.fleet.domain(rule.terms.scope).item(row)

    def _fewest(self, batch: int, traffic: _Traffic) -> list[int]:
        """Enough of the leavers' batches, less those that can then be spared. Those that begin soonest come first."""
        leavers = sorted(traffic.leavers, key=lambda move: (self.depth[move.batch], -_size(move.step.before)))
        ranked = list(dict.fromkeys(move.batch for move in leavers))
        count = bisect.bisect(
            range(len(ranked)), False, 1, key=lambda count: self._has_room(batch, traffic, ranked[:count])
        )
        chosen = ranked[:count]
        for one in chosen[-2::-1][:MAX_SPARED]:
            rest = [other for other in chosen if other != one]
            if self._has_room(batch, traffic, rest):
                chosen = rest
        return chosen

    def _has_room(self, batch: int, traffic: _Traffic, also_after: Iterable[int]) -> bool:
        """A comer that waits for a leaver is never there beside it, so each set of such leavers is a case to try."""
        confirmed = self.ancestors[batch] | self._with_ancestors(also_after)
        if self._is_admitted(batch, traffic.leavers, confirmed, []):
            return True
        in_doubt = functools.reduce(operator.or_, [1 << leaver.batch for leaver in traffic.leavers]) & ~confirmed
        awaited = [(comer, self.ancestors[comer.batch] & in_doubt) for comer in traffic.comers]
        cases = {0}
        for leavers in {leavers for _, leavers in awaited}:
            cases |= {case | leavers for case in cases}
            if len(cases) > MAX_CASES:
                return False
        return len(cases) > 1 and all(
            self._is_admitted(
                batch, traffic.leavers, confirmed | case, [one for one, needs in awaited if needs & ~case]
            )
            for case in sorted(cases)
        )

    def _is_admitted(self, batch: int, leavers: list[_Move], confirmed: int, not_begun: list[_Move]) -> bool:
        moves, gone = self.batches[batch], [leaver for leaver in leavers if confirmed >> leaver.batch & 1]
        with self._restoring([*gone, *not_begun, *moves]):
            for move in gone:
                held = self.held[move.step.allocation]
                self._hold(move.step.allocation, range(max(held.start, move.hop + 1), held.stop))
            for move in not_begun:
                held = self.held[move.step.allocation]
                self._hold(move.step.allocation, range(held.start, min(held.stop, move.hop + 1)))
            return not any(
                self._is_refused(move, [one for one in move.rules if one.is_modelled and not isinstance(one, Together)])
                for move in moves
            )

    # NUMA nodes and devices, which are chosen when a move begins

    def _node_choices(self) -> Iterator[tuple[int, set[Hashable], set[Hashable]]]:
        arrivals: defaultdict[int, list[_Move]] = defaultdict(list)
        departures: defaultdict[int, list[_Move]] = defaultdict(list)
        for move in self.moves:
            if _takes_nodes(move.step.after):
                arrivals[move.dest].append(move)
            if _takes_nodes(move.step.before):
                departures[move.source].append(move)
        shared = [row for row in arrivals if len(arrivals[row]) + len(departures[row]) > 1]
        for number in self.trails if shared else ():
            self._hold(number, range(1))
        delicate: set[Hashable] = {
            row for row in shared if not self._fits_in_any_order(row, arrivals[row], departures[row])
        }
        for batch, moves in enumerate(self.batches if delicate else ()):
            reads = delicate.intersection(move.dest for move in moves if _takes_nodes(move.step.after))
            yield (
                batch,
                reads,
                reads | delicate.intersection(move.source for move in moves if _takes_nodes(move.step.before)),
            )

    def _fits_in_any_order(self, row: int, arrivals: list[_Move], departures: list[_Move]) -> bool:
        """Tries every order of one host's comings and goings that the waits so far allow."""
        engine, fleet, events = self.plan.engine, self.fleet, [*arrivals, *departures]
        if len(events) > MAX_STATES / 4:
            return False
        leaving = {move.step.allocation for move in departures}
        needs = [
            sum(1 << at for at, other in enumerate(events) if self.ancestors[move.batch] >> other.batch & 1)
            for move in events
        ]
        needed = functools.reduce(operator.or_, needs)
        seen: set[Hashable] = set()

        def claim_of(move: _Move) -> Claim | None:
            after = move.step.after
            if engine.refusing([one for one in move.rules if isinstance(one, FitsNuma | HasDevices)], row):
                return None
            claim = claim_at(engine, move.request, row, move.step.before, after.numa_nodes if move.step.pinned else ())
            return None if claim != after and (self.keep_nodes or move.step.allocation in leaving) else claim

        def all_fit(done: int) -> bool:
            state = done, frozenset(fleet[row].used.items())
            if state in seen:
                return True
            seen.add(state)
            tried: list[object] = []
            for at, move in enumerate(events):
                if done >> at & 1 or needs[at] & ~done:
                    continue
                is_arrival = at < len(arrivals)
                if is_arrival and not needed >> at & 1 and move.step.allocation not in leaving:
                    likeness = move.request.spec, (self.keep_nodes or move.step.pinned) and move.step.after.amounts()
                    if likeness in tried:
                        continue
                    tried.append(likeness)
                self.plan.budget.note(100)
                claim = claim_of(move) if is_arrival else move.step.before
                if claim is None or len(seen) > MAX_STATES:
                    return False
                fleet.add_used(row, claim.amounts(), 1 if is_arrival else -1)
                fits = all_fit(done | 1 << at)
                fleet.add_used(row, claim.amounts(), -1 if is_arrival else 1)
                if not fits:
                    return False
            return True

        return all_fit(0)


def _takes_nodes(claim: Claim) -> bool:
    return bool(claim.numa_nodes or claim.pci)


def _size(claim: Claim) -> int:
    return sum(claim.resources.values())
