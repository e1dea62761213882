"""How well one shape packs into each state, and on which NUMA nodes."""

import numpy as np

from scheduler.engine.criteria import SCALE
from scheduler.engine.fleet import Ints, Mask
from scheduler.engine.packing.frame import Floats, Room
from scheduler.engine.packing.mix import Shape
from scheduler.engine.packing.shadow_prices import STATES_AT_ONCE, ShadowPrices

MAX_LAYOUTS = 4  # Sets of NUMA nodes tried on a host.
FEW = 32  # States. Up to this many, sifting them costs more than it saves.
UNKNOWN = -1.0


class Appraisal:
    """Each state is worked out when first asked about, and remembered."""

    def __init__(self, shape: Shape, shadow_prices: ShadowPrices) -> None:
        frame = shadow_prices.states.frame
        amounts = frame.amounts(shape)
        self._shadow_prices = shadow_prices
        self._amounts = np.array(amounts, float)[:, None]
        self._none_or_one = self._amounts[:, None] * [[0], [1]]
        self._span = shape.numa_nodes if shape.numa_nodes <= frame.nodes else 0
        self._share = np.array(shape.numa_share, float)[:, None, None]
        # A layout is a run of nodes in order of tightness. The first run holds no node: it is the host as it stands.
        layouts = min(MAX_LAYOUTS, frame.nodes - self._span + 1) if self._span else 0
        places = np.arange(frame.nodes) - np.array([frame.nodes, *range(layouts)])[:, None]
        self._runs = (places >= 0) & (places < self._span)
        # Large requests cost more everywhere. Scaling by size keeps their scores as far apart as those of small ones.
        self._half_marks_at = 1 + max(
            amount / usual for amount, usual in zip(amounts, shadow_prices.usual, strict=True)
        )
        self._scores: Floats = np.zeros(0)
        self._nodes: Mask = np.zeros((0, frame.nodes if self._span else 0), bool)

    def scores(self, numbers: Ints) -> Floats:
        """From 0 to `SCALE` for each of the numbered states. It means nothing where the shape does not fit."""
        states = self._shadow_prices.states
        if extra := states.limit - len(self._scores):
            self._scores = np.concatenate([self._scores, np.full(extra, UNKNOWN)])
            self._nodes = np.concatenate([self._nodes, np.zeros((extra, self._nodes.shape[1]), bool)])
        scores = self._scores[numbers]
        new = numbers[scores == UNKNOWN]
        if not len(new):
            return scores
        new = np.bincount(new).nonzero()[0] if len(new) > 4 * FEW else np.array(list(set(new.tolist())))
        if len(new) > FEW:
            self._scores[new] = 0
            new = new[(states.room(new).free >= self._amounts).all(axis=0)]
        for start in range(0, len(new), STATES_AT_ONCE):
            self._work_out(new[start : start + STATES_AT_ONCE])
        return self._scores[numbers]

    def nodes(self, number: int) -> list[bool]:
        """Whether the shape should take each NUMA node of a state."""
        if number >= len(self._scores) or self._scores[number] == UNKNOWN:
            self.scores(np.array([number]))
        chosen: list[bool] = self._nodes[number].tolist()
        return chosen

    def _work_out(self, numbers: Ints) -> None:
        shadow_prices = self._shadow_prices
        room, prices = shadow_prices.states.room(numbers), shadow_prices.prices_in(numbers)
        if self._span:
            cost, self._nodes[numbers] = self._best_layout(room, prices)
        else:
            cost = self._losses(room, prices, room.nodes[:, :, None])[0]
            cost += np.add.reduce(room.free * shadow_prices.slack_prices)
        self._scores[numbers] = SCALE * self._half_marks_at / (self._half_marks_at + cost)

    def _best_layout(self, room: Room, prices: Floats) -> tuple[Floats, Mask]:
        left = room.nodes - self._share
        slack = np.add.reduce(room.nodes * self._shadow_prices.node_slack_prices)
        slack[np.minimum(left[0], left[1]) < 0] = np.inf
        rank = slack.argsort(axis=0, kind="stable").argsort(axis=0)
        chosen = self._runs.take(rank, axis=1).swapaxes(0, 1)  # By node, layout and state.
        costs = self._losses(room, prices, np.where(chosen, np.maximum(left, 0)[:, :, None], room.nodes[:, :, None]))
        costs += np.add.reduce(np.where(chosen, slack[:, None], 0))[1:]
        best, states = costs.argmin(axis=0), np.arange(costs.shape[1])
        return costs[best, states], chosen[:, best + 1, states].T

    def _losses(self, room: Room, prices: Floats, nodes: Floats) -> Floats:
        """By layout and state, the price of the copies lost. `nodes` has the hosts as they stand, then any layouts."""
        flavors, (_, width, variants, count) = self._shadow_prices.flavors, nodes.shape
        # Before and after are measured together, since with few states it is the calls that take the time.
        free = np.maximum(room.free[:, None] - self._none_or_one, 0)
        copies = flavors.on_host(free.reshape(-1, 2 * count)).reshape(-1, 2, count)
        before, after = copies[:, :1], copies[:, 1:]
        if width:
            copies = flavors.on_nodes(nodes.reshape(2, width, -1)).reshape(-1, variants, count)
            before, after = np.minimum(before, copies[:, :1]), np.minimum(after, copies[:, min(1, variants - 1) :])
        # Not a matrix product, whose rounding may differ from one processor to the next.
        losses: Floats = np.add.reduce((before - after) * prices[:, None])
        return losses
