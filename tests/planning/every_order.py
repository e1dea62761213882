"""Carries a plan's moves out in every order that their `after` allows, with the real methods, and then undoes them."""

import random

from scheduler.authorization import Caller
from scheduler.exception import SchedulerError
from scheduler.operations.registry import OPERATIONS
from tests.base import ADMIN

WAITING, BEGUN, CONFIRMED = range(3)


def try_every_order(manager, moves, check=None, cross_cell=False, max_states=2000):
    """Raises AssertionError, naming the order, if a move is refused in any. Returns how many states were tried.

    Moves begin and are confirmed one at a time, so any number can be under way at once. A move on its own is begun
    with `begin_move`, as a released caller would. After each beginning, `check(done, moving, begun)` gets the moves
    that are confirmed, those under way, and those just begun. Past `max_states`, the rest are left out.
    """
    for position, move in enumerate(moves):
        assert all(earlier < position for earlier in move["after"]), f"move {position} waits for a later one"
    runtime = manager._reading  # Its store can undo a confirmation, which no method can.
    with runtime.store.transaction():
        walk = _Walk(runtime, Caller(ADMIN, manager._authority), moves, check, cross_cell, max_states)
        walk.go_on([WAITING] * len(moves), [])
    return len(walk.seen)


def longest_chain(moves):
    """How many rounds the moves take if each begins as soon as it may."""
    depths = []
    for move in moves:
        depths.append(1 + max((depths[earlier] for earlier in move["after"]), default=0))
    return max(depths, default=0)


class _Walk:
    def __init__(self, runtime, caller, moves, check, cross_cell, max_states):
        self.runtime, self.caller, self.moves, self.check = runtime, caller, moves, check
        self.cross_cell, self.max_states = cross_cell, max_states
        self.seen, self.rng = set(), random.Random(0)
        self.keys = list(dict.fromkeys((move["kind"], move["id"]) for move in moves))
        batches = {}
        for position, move in enumerate(moves):
            batches.setdefault(move.get("together", -1 - position), []).append(position)
        self.batches = list(batches.values())

    def go_on(self, stages, history):
        records = self.runtime.store.records
        state = tuple(stages), repr([records.get(*key).claims for key in self.keys])
        if state in self.seen or len(self.seen) >= self.max_states:
            return
        self.seen.add(state)
        steps = [([position], CONFIRMED) for position, stage in enumerate(stages) if stage == BEGUN]
        steps += [(batch, BEGUN) for batch in self.batches if self.is_ready(batch, stages)]
        self.rng.shuffle(steps)
        for positions, stage in sorted(steps, key=lambda step: step[1]):  # The fullest states come first.
            mark, moves = records.mark(), [self.moves[position] for position in positions]
            so_far = [*history, f"{'begin' if stage == BEGUN else 'confirm'} {positions}"]
            try:
                if stage == BEGUN:
                    self.begin(moves, stages)
                else:
                    self.call("confirm_move", kind=moves[0]["kind"], id=moves[0]["id"])
            except (SchedulerError, AssertionError) as error:
                raise AssertionError(f"{', '.join(so_far)}: {error}\nin {self.moves}") from None
            self.go_on([stage if at in positions else old for at, old in enumerate(stages)], so_far)
            records.undo_to(mark)

    def is_ready(self, batch, stages):
        earlier = [one for position in batch for one in self.moves[position]["after"]]
        return stages[batch[0]] == WAITING and all(stages[one] == CONFIRMED for one in earlier)

    def begin(self, moves, stages):
        for move in moves:
            held = [claim.host for claim in self.runtime.store.records.get(move["kind"], move["id"]).claims]
            assert held == [move["source"]], f"{move['id']} is on {held}"
        if len(moves) == 1 and "numa_nodes" not in moves[0]:
            named = {name: moves[0][name] for name in ("kind", "id", "dest")}
            self.call("begin_move", **named, allow_cross_cell_move=self.cross_cell)
        else:
            answer = self.call("begin_moves", moves=moves, allow_cross_cell_move=self.cross_cell)
            assert not answer["waiting"], answer["reason"]
        if self.check:
            done, moving = (
                [move for move, stage in zip(self.moves, stages, strict=True) if stage == wanted]
                for wanted in (CONFIRMED, BEGUN)
            )
            self.check(done, moving, moves)

    def call(self, method, **args):
        return OPERATIONS[method].read(args, self.caller).run(self.runtime)
