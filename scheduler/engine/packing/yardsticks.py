"""Measures room by how many copies of each common shape would still fit in it."""

from collections.abc import Sequence

import numpy as np

from scheduler.engine.fleet import Fleet
from scheduler.engine.packing.mix import Shape
from scheduler.engine.packing.states import Floats, Frame, Room

UNLIMITED = 1e18  # Finite, so that sums and differences of counts stay numbers.


class Yardsticks:
    """Some shapes. In every array of copies the first index is the shape, and the last is the state."""

    def __init__(self, shapes: Sequence[Shape], frame: Frame) -> None:
        self.shapes = tuple(shapes)
        needs = frame.footprints(shapes)
        self._gates = needs.gates[:, :, None]
        self._per_host = _inverse(needs.free)[:, :, None]
        self._per_node = _inverse(np.array([shape.numa_share for shape in shapes], float).T)[:, :, None, None]
        spans = np.array([shape.numa_nodes for shape in shapes])
        self._spans = [(span, np.flatnonzero(spans == span)) for span in sorted(set(spans.tolist()) - {0})]

    def copies(self, room: Room) -> Floats:
        copies = self.on_host(room.free)
        if self._spans:
            copies = np.minimum(copies, self.across_nodes(self.on_each_node(room.nodes)))
        return np.where((room.gates[:, None] >= self._gates).all(axis=0), copies, 0)

    def on_host(self, free: Floats) -> Floats:
        # The half keeps an exact fit from rounding down, and lets a resource that is not needed be absent.
        copies: Floats = np.floor(((free + 0.5)[:, None] * self._per_host).min(axis=0))
        return copies

    def on_each_node(self, nodes: Floats) -> Floats:
        """By shape, node and state: how many times a node could give its share."""
        shares = (nodes + 0.5)[:, None] * self._per_node
        return np.floor(np.minimum(shares[0], shares[1]))

    def across_nodes(self, shares: Floats) -> Floats:
        """Whole copies from `on_each_node`, given that each takes its shares from distinct nodes."""
        total = shares.sum(axis=1)
        copies = np.full(total.shape, UNLIMITED)
        for span, shapes in self._spans:
            rest = total[shapes]
            most = rest / span
            if span > 1:
                # A roomy node gives each copy one share at most, so the nodes without it must give the others.
                own = shares[shapes]
                roomiest = own.max(axis=1, keepdims=True, initial=0) if span == 2 else -np.sort(-own, axis=1)
                for taken in range(min(span - 1, roomiest.shape[1])):
                    rest = rest - roomiest[:, taken]
                    most = np.minimum(most, rest / (span - 1 - taken))
            copies[shapes] = np.floor(most)
        return copies


def copies_by_row(fleet: Fleet, shape: Shape) -> Floats:
    frame = Frame.around([shape], fleet.numa_width)
    copies: Floats = Yardsticks([shape], frame).copies(frame.unpack(frame.read(fleet)))[0]
    return copies


def _inverse(amounts: Floats) -> Floats:
    return np.where(amounts > 0, 1 / np.maximum(amounts, 1), UNLIMITED)
