"""Scores one request shape on each class of host, and picks the NUMA nodes that it should take there."""

import numpy as np

from scheduler.engine.criteria import SCALE
from scheduler.engine.fleet import Ints, Mask
from scheduler.engine.packing.features import Features, Floats
from scheduler.engine.packing.mix import Shape
from scheduler.engine.packing.shadow_prices import CLASSES_PER_CHUNK, ShadowPrices
from scheduler.model import WHOLE_DEVICE

MAX_NODE_SETS = 4  # Sets of NUMA nodes tried on a host.
PREFILTER_THRESHOLD = 32  # With more new classes than this, those that lack room are dropped before scoring.
UNKNOWN = -1.0


class ShapeScorer:
    """Each class is scored when first asked about, and cached."""

    def __init__(self, shape: Shape, shadow_prices: ShadowPrices) -> None:
        schema = shadow_prices.host_classes.schema
        amounts = schema.amounts(shape)
        self._shadow_prices = shadow_prices
        self._amounts = np.array(amounts, float)[:, None]
        self._none_or_one = self._amounts[:, None] * [[0], [1]]
        self._shares = [
            (position, schema.dimensions.index(("pci", kind)), share)
            for position, (kind, share) in enumerate(zip(schema.shared_kinds, schema.shares(shape), strict=True))
            if share
        ]
        self._span = shape.numa_nodes if shape.numa_nodes <= schema.nodes else 0
        self._share = np.array(shape.numa_share, float)[:, None, None]
        # Each node set is a run of nodes in order of tightness. The first is empty, and stands for the host as it is.
        node_sets = min(MAX_NODE_SETS, schema.nodes - self._span + 1) if self._span else 0
        places = np.arange(schema.nodes) - np.array([schema.nodes, *range(node_sets)])[:, None]
        self._runs = (places >= 0) & (places < self._span)
        # Large requests cost more everywhere. Scaling by size keeps their scores as far apart as those of small ones.
        self._cost_at_half_score = 1 + max(
            amount / average for amount, average in zip(amounts, shadow_prices.average_request, strict=True)
        )
        self._scores: Floats = np.zeros(0)
        self._nodes: Mask = np.zeros((0, schema.nodes if self._span else 0), bool)

    def scores(self, class_ids: Ints) -> Floats:
        """A score from 0 to `SCALE` for each class. It is meaningless where the shape does not fit."""
        host_classes = self._shadow_prices.host_classes
        if extra := host_classes.limit - len(self._scores):
            self._scores = np.concatenate([self._scores, np.full(extra, UNKNOWN)])
            self._nodes = np.concatenate([self._nodes, np.zeros((extra, self._nodes.shape[1]), bool)])
        scores = self._scores[class_ids]
        new = class_ids[scores == UNKNOWN]
        if not len(new):
            return scores
        new = np.bincount(new).nonzero()[0] if len(new) > 4 * PREFILTER_THRESHOLD else np.array(list(set(new.tolist())))
        if len(new) > PREFILTER_THRESHOLD:
            self._scores[new] = 0
            new = new[(host_classes.features(new).free >= self._amounts).all(axis=0)]
        for start in range(0, len(new), CLASSES_PER_CHUNK):
            self._compute(new[start : start + CLASSES_PER_CHUNK])
        return self._scores[class_ids]

    def nodes(self, class_id: int) -> list[bool]:
        """Whether the shape should take each NUMA node, on hosts of this class."""
        if class_id >= len(self._scores) or self._scores[class_id] == UNKNOWN:
            self.scores(np.array([class_id]))
        chosen: list[bool] = self._nodes[class_id].tolist()
        return chosen

    def _compute(self, class_ids: Ints) -> None:
        shadow_prices = self._shadow_prices
        features, prices = shadow_prices.host_classes.features(class_ids), shadow_prices.prices_in(class_ids)
        if self._span:
            cost, self._nodes[class_ids] = self._best_node_set(features, prices)
        else:
            cost = self._losses(features, prices, features.nodes[:, :, None])[0]
            cost += np.add.reduce(features.free * shadow_prices.slack_prices)
        self._scores[class_ids] = SCALE * self._cost_at_half_score / (self._cost_at_half_score + cost)

    def _best_node_set(self, features: Features, prices: Floats) -> tuple[Floats, Mask]:
        left = features.nodes - self._share
        slack = np.add.reduce(features.nodes * self._shadow_prices.node_slack_prices)
        slack[np.minimum(left[0], left[1]) < 0] = np.inf
        rank = slack.argsort(axis=0, kind="stable").argsort(axis=0)
        chosen = self._runs.take(rank, axis=1).swapaxes(0, 1)  # By node, node set and class.
        costs = self._losses(
            features, prices, np.where(chosen, np.maximum(left, 0)[:, :, None], features.nodes[:, :, None])
        )
        costs += np.add.reduce(np.where(chosen, slack[:, None], 0))[1:]
        best, host_classes = costs.argmin(axis=0), np.arange(costs.shape[1])
        return costs[best, host_classes], chosen[:, best + 1, host_classes].T

    def _losses(self, features: Features, prices: Floats, nodes: Floats) -> Floats:
        """The price of the copies lost, by node set and class. `nodes` has the hosts as they are, then each set."""
        flavors, (_, width, variants, count) = self._shadow_prices.flavors, nodes.shape
        # Before and after are measured together, since with few classes it is the calls that take the time.
        free = np.maximum(features.free[:, None] - self._none_or_one, 0)
        rooms = self._seat_shares(features.rooms, free[:, 1]) if features.rooms.size else features.rooms
        copies = flavors.on_host(free.reshape(-1, 2 * count), rooms).reshape(-1, 2, count)
        before, after = copies[:, :1], copies[:, 1:]
        if width:
            copies = flavors.on_nodes(nodes.reshape(2, width, -1)).reshape(-1, variants, count)
            before, after = np.minimum(before, copies[:, :1]), np.minimum(after, copies[:, min(1, variants - 1) :])
        # Not a matrix product, whose rounding may differ from one processor to the next.
        losses: Floats = np.add.reduce((before - after) * prices[:, None])
        return losses

    def _seat_shares(self, rooms: Floats, free_after: Floats) -> Floats:
        """The rooms before, and then after each share has gone to the tightest. It takes any device that one opens."""
        after, classes = rooms.copy(), np.arange(rooms.shape[2])
        for kind, whole_row, share in self._shares:
            tightest = (rooms[kind] >= share).sum(axis=0) - 1  # Or -1, the least room, which a new device replaces.
            opens = tightest < 0
            after[kind, tightest, classes] = np.where(opens, WHOLE_DEVICE, rooms[kind, tightest, classes]) - share
            free_after[whole_row] = np.maximum(free_after[whole_row] - opens, 0)
        return np.concatenate([rooms, after], axis=2)
