"""A* over every order of moves: the proof, on a small fleet, that no plan is shorter."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from typing import TypeAlias

import numpy as np

from scheduler.engine.relations import Relation
from scheduler.model import Claim, Request
from scheduler.planning.budget import Budget
from scheduler.planning.moves import affinity
from scheduler.planning.moves.plan import Plan, Step, Subject

MAX_CHOICES = 800  # Allocations by rows. Past it, the search would not get beyond its first few moves.
MAX_STATES = 200_000
MAX_GROUP_CHOICES = 256  # The ways to seat one group that moves at once.

State: TypeAlias = tuple[int, ...]  # A seat for each migrant. A seat stands for one claim.


def is_small(plan: Plan, migrants: int) -> bool:
    return migrants * sum(bool(plan.fleet.up[host_state.row]) for host_state in plan.fleet) <= MAX_CHOICES


class Shortest:
    """The engine's verdict on a move is cached by who is on the destination and where the migrant's relatives are."""

    def __init__(self, plan: Plan, migrants: list[int], budget: Budget) -> None:
        """The plan must have no steps."""
        self._plan = plan
        self._migrants = migrants
        self._budget = budget
        self._claims: list[Claim] = []
        self._rows: list[int] = []
        self._seats: dict[Hashable, int] = {}
        self._verdicts: dict[Hashable, int | None] = {}
        self._reach = [np.flatnonzero(plan.could_ever_host(number)).tolist() for number in migrants]
        self._relatives = [self._relatives_of(plan.request(number)) for number in migrants]
        self._has_every_move = True
        self._group_moves = list(self._moves_of_groups())
        self._group_verdicts: dict[Hashable, list[int] | None] = {}
        self._start = self._shown = tuple(self._seat(plan.claims[number]) for number in migrants)

    def emptying(self, rows: set[int], least_left: int, to_beat: tuple[int, int]) -> tuple[list[Step] | None, bool]:
        """As `_run`, to leave as few as can be on `rows`. It is known that `least_left` must stay."""
        left, moves = to_beat
        return self._run(
            lambda state: max(sum([self._rows[seat] in rows for seat in state]) - least_left, 0),
            (left - least_left, moves),
        )

    def fitting(self, request: Request, to_beat: int) -> tuple[list[Step] | None, bool]:
        """As `_run`, until some row admits the request, in fewer moves than `to_beat`."""
        rows = np.flatnonzero(self._plan.could_ever_host(request)).tolist()
        relatives = self._relatives_of(request)

        def left(state: State) -> int:
            company, kin = self._company(state), tuple([state[index] for index in relatives])
            return all(self._verdict(state, request, (-1, row, company.get(row), kin), row) is None for row in rows)

        return self._run(left, (0, to_beat)) if rows else (None, True)

    def _run(self, left: Callable[[State], int], best: tuple[int, int]) -> tuple[list[Step] | None, bool]:
        """Steps that beat `best`, if any were found, and whether nothing can beat the outcome.

        Outcomes compare by what is left to do, then by moves. One move lessens `left` by one at most.
        """
        came: dict[State, tuple[int, State | None]] = {self._start: (0, None)}
        queue = [(left(self._start), 0, self._start)]
        winner, proven = None, self._has_every_move
        while queue and (best[0] or queue[0][0] < best[1]):
            if self._budget.spent or len(came) > MAX_STATES:
                proven = False
                break
            _, depth, state = heapq.heappop(queue)
            if -depth > came[state][0]:  # Depth is negated, so that of equals the deepest is tried first.
                continue
            for after, count in self._successors(state):
                moves = count - depth
                if after not in came or moves < came[after][0]:
                    came[after] = (moves, state)
                    remaining = left(after)
                    self._budget.charge(4 + len(state) / 4)
                    heapq.heappush(queue, (moves + remaining, -moves, after))
                    if (remaining, moves) < best:
                        best, winner = (remaining, moves), after
        self._show(self._start)
        steps: list[Step] = []
        while winner and (before := came[winner][1]):
            moved = [one for one in zip(self._migrants, before, winner, strict=True) if one[1] != one[2]]
            together = next(self._plan.batch_numbers) if len(moved) > 1 else None
            for number, old, new in reversed(moved):
                steps.append(Step(number, self._claims[old], self._claims[new], "makes room", together))
            winner = before
        return steps[::-1] or None, proven

    def _successors(self, state: State) -> list[tuple[State, int]]:
        """Each with the number of moves that lead there."""
        company, found = self._company(state), []
        for index, number in enumerate(self._migrants):
            here = self._rows[state[index]]
            kin = (self._plan.fleet[here].host.cpu_level, *[state[other] for other in self._relatives[index]])
            self._budget.charge(1 + len(self._reach[index]))
            for row in self._reach[index]:
                if row != here:
                    seat = self._verdict(state, number, (index, row, company.get(row), kin), row)
                    if seat is not None:
                        found.append(((*state[:index], seat, *state[index + 1 :]), 1))
        for indices, rows in self._group_moves:
            if seats := self._group_verdict(state, indices, rows, company):
                moved = dict(zip(indices, seats, strict=True))
                found.append((tuple([moved.get(index, seat) for index, seat in enumerate(state)]), len(seats)))
        return found

    def _moves_of_groups(self) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
        """Each set of migrants that can move at once, with each choice of rows for them."""
        plan, index_of = self._plan, {number: index for index, number in enumerate(self._migrants)}
        groups = {tuple(numbers) for number in self._migrants for numbers in affinity.movable_groups(plan, number)}
        for numbers in sorted(groups):
            indices = tuple([index_of[number] for number in numbers])
            reaches = [self._reach[index] for index in indices]
            if affinity.shares_one_host(plan, list(numbers)):
                yield from ((indices, (row,) * len(indices)) for row in reaches[0])
            elif math.prod(map(len, reaches)) <= MAX_GROUP_CHOICES:
                yield from ((indices, rows) for rows in itertools.product(*reaches))
            else:
                self._has_every_move = False

    def _group_verdict(
        self, state: State, indices: tuple[int, ...], rows: tuple[int, ...], company: dict[int, int]
    ) -> list[int] | None:
        """The seats that these migrants would get on these rows."""
        self._budget.charge(3 * len(indices))
        kin = tuple([state[other] for index in indices for other in self._relatives[index]])
        key = indices, rows, tuple([company.get(row) for row in rows]), kin
        if key not in self._group_verdicts:
            self._show(state)
            claims = self._plan.claims_together(
                {self._migrants[at]: row for at, row in zip(indices, rows, strict=True)}
            )
            self._group_verdicts[key] = [self._seat(claim) for claim in claims] if claims else None
        return self._group_verdicts[key]

    def _company(self, state: State) -> dict[int, int]:
        """The seats taken on each row, as bits."""
        company: dict[int, int] = {}
        for seat in state:
            row = self._rows[seat]
            company[row] = company.get(row, 0) | 1 << seat
        return company

    def _verdict(self, state: State, subject: Subject, key: Hashable, row: int) -> int | None:
        """The seat that the subject would get on the row."""
        if key not in self._verdicts:
            self._show(state)
            if self._plan.broken_rules(subject, row):
                self._verdicts[key] = None
            else:
                self._verdicts[key] = self._seat(self._plan.claim_for(subject, row)) if isinstance(subject, int) else 0
        return self._verdicts[key]

    def _show(self, state: State) -> None:
        for number, old, new in zip(self._migrants, self._shown, state, strict=True):
            if old != new:
                self._plan.set_claim(number, self._claims[new])
        self._shown = state

    def _seat(self, claim: Claim) -> int:
        key = (claim.kind, claim.id, claim.host, claim.numa_nodes, claim.pci)
        if key not in self._seats:
            self._seats[key] = len(self._claims)
            self._claims.append(claim)
            self._rows.append(self._plan.row_of(claim))
        return self._seats[key]

    def _relatives_of(self, request: Request) -> list[int]:
        """The migrants whose places bear on its rules, even when they are on other hosts."""
        rules, near = self._plan.engine.rules(request), request.spec.near
        if not all(rule.reads_one_host or rule.is_modelled for rule in rules):
            return list(range(len(self._migrants)))
        groups = {rule.key for rule in rules if isinstance(rule, Relation)}
        return [
            index
            for index, claim in enumerate(self._plan.claims[number] for number in self._migrants)
            if any((claim.project, terms.name) in groups for terms in claim.groups)
            or (near and (near.kind, near.id) == (claim.kind, claim.id))
        ]
