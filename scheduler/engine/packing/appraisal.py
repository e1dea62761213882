"""How well one shape packs into each state, and on which NUMA nodes."""

import numpy as np
from numpy.typing import NDArray

from scheduler.engine.criteria import SCALE
from scheduler.engine.fleet import Ints
from scheduler.engine.packing.mix import Shape
from scheduler.engine.packing.outlook import STATES_AT_ONCE, Outlook
from scheduler.engine.packing.states import Floats, Room, States

SLACK_PRICE = 0.002  # Of an average host's worth of free room: between equal losses, the tighter fit wins.
MOST_LAYOUTS = 4  # Sets of NUMA nodes tried on a host.


class Appraisal:
    """Each state is worked out when first asked about, and remembered."""

    def __init__(self, shape: Shape, outlook: Outlook, states: States, slack: Floats, node_slack: Floats) -> None:
        """`slack` and `node_slack` turn a host's and a node's free amounts into parts of an average host."""
        self._outlook = outlook
        self._states = states
        self._slack = SLACK_PRICE * slack[:, None]
        self._node_slack = SLACK_PRICE * node_slack[:, None, None]
        self._amounts = np.array(states.frame.amounts(shape), float)[:, None]
        self._share = np.array(shape.numa_share, float)[:, None, None]
        self._span = shape.numa_nodes if shape.numa_nodes <= states.frame.nodes else 0
        # Layouts are runs of nodes in order of tightness, known by where they start.
        self._starts = np.arange(min(MOST_LAYOUTS, states.frame.nodes - self._span + 1))[:, None]
        own = outlook.yardsticks.copies(states.frame.footprints([shape]))
        self._half_marks_at = 1 + float(self._cost(own)[0])
        self._scores: Floats = np.zeros(0)
        self._nodes: NDArray[np.bool_] = np.zeros((0, states.frame.nodes), bool)

    def scores(self, numbers: Ints) -> Floats:
        """From 0 to `SCALE` for each of the numbered states. It means nothing where the shape does not fit."""
        if extra := self._states.limit - len(self._scores):
            self._scores = np.concatenate([self._scores, np.full(extra, -1.0)])
            self._nodes = np.concatenate([self._nodes, np.zeros((extra, self._nodes.shape[1]), bool)])
        scores = self._scores[numbers]
        new = numbers[scores < 0]
        if not len(new):
            return scores
        if len(new) > 32:
            new = np.flatnonzero(np.bincount(new))
        for start in range(0, len(new), STATES_AT_ONCE):
            self._work_out(new[start : start + STATES_AT_ONCE])
        return self._scores[numbers]

    def nodes(self, number: int) -> list[bool]:
        """Whether the shape should take each NUMA node of a state."""
        if number >= len(self._scores) or self._scores[number] < 0:
            self.scores(np.array([number]))
        chosen: list[bool] = self._nodes[number].tolist()
        return chosen

    def _work_out(self, numbers: Ints) -> None:
        room, yardsticks = self._states.room(numbers), self._outlook.yardsticks
        if len(numbers) > 32:
            self._scores[numbers] = 0
            fits = (room.free >= self._amounts).all(axis=0)
            numbers, room = numbers[fits], room.select(fits)
        before = yardsticks.copies(room)
        after = np.minimum(before, yardsticks.on_host(np.maximum(room.free - self._amounts, 0)))
        if self._span:
            cost, self._nodes[numbers] = self._best_layout(room, before, after)
        else:
            cost = self._cost(before - after) + (room.free * self._slack).sum(axis=0)
        self._scores[numbers] = SCALE * self._half_marks_at / (self._half_marks_at + cost)

    def _best_layout(self, room: Room, before: Floats, after: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        yardsticks, left = self._outlook.yardsticks, room.nodes - self._share
        slack = np.where(np.minimum(left[0], left[1]) >= 0, (room.nodes * self._node_slack).sum(axis=0), np.inf)
        rank = slack.argsort(axis=0, kind="stable").argsort(axis=0)[:, None] - self._starts
        chosen = (rank >= 0) & (rank < self._span)  # By node, layout and state.
        nodes = np.where(chosen, left[:, :, None], room.nodes[:, :, None])
        shares = yardsticks.on_each_node(np.maximum(nodes, 0).reshape(2, len(chosen), -1))
        copies = yardsticks.across_nodes(shares).reshape(len(before), *chosen.shape[1:])
        lost = before[:, None] - np.minimum(after[:, None], copies)
        costs = (lost * self._outlook.prices[:, None, None]).sum(axis=0)
        costs += np.where(chosen, slack[:, None], 0).sum(axis=0)
        return costs.min(axis=0), chosen[:, costs.argmin(axis=0), np.arange(costs.shape[1])].T

    def _cost(self, copies: Floats) -> Floats:
        # Not a matrix product, whose rounding may differ from one processor to the next.
        cost: Floats = (copies * self._outlook.prices[:, None]).sum(axis=0)
        return cost
