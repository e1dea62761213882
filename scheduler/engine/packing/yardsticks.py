"""Measures room by how many copies of each common shape would still fit in it."""

from collections.abc import Sequence

import numpy as np

from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.packing.frame import Floats, Frame, Room
from scheduler.engine.packing.mix import Shape

UNLIMITED = 1e18  # Finite, so that sums and differences of counts stay numbers.


class Yardsticks:
    """Some shapes. In every array of copies the first index is the shape, and the last is the state."""

    def __init__(self, shapes: Sequence[Shape], frame: Frame) -> None:
        self.shapes = tuple(shapes)
        needs = frame.footprints(shapes)
        self._gates = needs.gates[:, :, None]
        self._per_host = _inverse(needs.free)[:, :, None]
        self._per_node = _inverse(np.array([shape.numa_share for shape in shapes], float).T)[:, :, None, None]
        spans = np.array([max(shape.numa_nodes, 1) for shape in shapes], float)[:, None]
        self._per_span = [_inverse(spans - roomiest) for roomiest in range(int(spans.max()))]

    def copies(self, room: Room) -> Floats:
        copies: Floats = self.that_fit(room.free, room.nodes) * self.allowed(room.gates)
        return copies

    def allowed(self, gates: Floats) -> Mask:
        return np.logical_and.reduce(gates[:, None] >= self._gates)  # type: ignore[no-any-return]

    def that_fit(self, free: Floats, nodes: Floats) -> Floats:
        # The half keeps an exact fit from rounding down, and lets a resource that is not needed be absent.
        copies: Floats = np.minimum.reduce((free + 0.5)[:, None] * self._per_host)
        if nodes.size:
            shares = (nodes + 0.5)[:, None] * self._per_node
            np.minimum(copies, self._across_nodes(np.floor(np.minimum(shares[0], shares[1]))), out=copies)
        return np.floor(copies, out=copies)

    def _across_nodes(self, shares: Floats) -> Floats:
        """From the shares that each node could give. A copy takes its shares from distinct nodes."""
        rest = np.add.reduce(shares, axis=1)
        copies: Floats = (rest + 0.5) * self._per_span[0]
        if len(self._per_span) > 1:
            # However roomy a node, it gives each copy one share, and the other nodes must give the rest.
            roomiest = shares.max(axis=1, keepdims=True) if len(self._per_span) == 2 else -np.sort(-shares, axis=1)
            for taken, per_span in enumerate(self._per_span[1 : roomiest.shape[1] + 1]):
                rest = np.maximum(rest - roomiest[:, taken], 0)
                np.minimum(copies, (rest + 0.5) * per_span, out=copies)
        return copies


def copies_by_row(fleet: Fleet, shape: Shape) -> Floats:
    frame = Frame.around([shape], fleet.numa_width)
    copies: Floats = Yardsticks([shape], frame).copies(frame.unpack(frame.read(fleet)))[0]
    return copies


def _inverse(amounts: Floats) -> Floats:
    return np.where(amounts > 0, 1 / np.maximum(amounts, 1), UNLIMITED)
