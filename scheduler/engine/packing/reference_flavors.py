"""Measures free capacity by how many copies of each common request shape would still fit in it."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.packing.features import Features, FeatureSchema, Floats
from scheduler.engine.packing.mix import Shape
from scheduler.model import WHOLE_DEVICE

UNLIMITED = 1e18  # Finite, so that sums and differences of counts stay numbers.


class ReferenceFlavors:
    """The common shapes. Adjacent ones that differ only in their constraints share a size, which is counted once.

    In every array the first index is the shape or the size, and the last is the class of host.
    """

    def __init__(self, shapes: Sequence[Shape], schema: FeatureSchema) -> None:
        self.shapes = tuple(shapes)
        self._required = schema.footprints(shapes).static_features[:, :, None]
        runs = [(size, len(list(run))) for size, run in groupby(replace(shape, constraints=()) for shape in shapes)]
        sizes = [size for size, _ in runs]
        self._run_lengths = np.array([length for _, length in runs])
        self._run_starts = self._run_lengths.cumsum() - self._run_lengths
        self._per_host = _inverse(schema.footprints(sizes).free)[:, :, None]
        self._per_node = _inverse(np.array([size.numa_share for size in sizes], float).T)[:, :, None, None]
        self._whole_rows = [schema.dimensions.index(("pci", kind)) for kind in schema.shared_kinds]
        self._per_room = _inverse(np.array([schema.shares(size) for size in sizes], float).T)[:, :, None]
        spans = np.array([max(size.numa_nodes, 1) for size in sizes], float)[:, None]
        self._per_span = [_inverse(spans - roomiest) for roomiest in range(int(spans.max()))]

    def copies(self, features: Features) -> Floats:
        """How many copies of each shape fit."""
        copies = self.on_host(features.free, features.rooms)
        if features.nodes.size:
            copies = np.minimum(copies, self.on_nodes(features.nodes))
        return copies.repeat(self._run_lengths, axis=0) * self.allowed(features.static_features)

    def allowed(self, static_features: Floats) -> Mask:
        """Whether each shape may use the host at all."""
        allowed: Mask = np.logical_and.reduce(static_features[:, None] >= self._required)
        return allowed

    def by_size(self, by_shape: Floats) -> Floats:
        """The sums over each size's shapes."""
        return np.add.reduceat(by_shape, self._run_starts)

    def on_host(self, free: Floats, rooms: Floats) -> Floats:
        """By size, the copies that fit in the host's own amounts and on its devices."""
        # The half keeps an exact fit from rounding down, and lets a resource that is not needed be absent.
        copies: Floats = np.floor(np.minimum.reduce((free + 0.5)[:, None] * self._per_host))
        for row, per_room, left in zip(self._whole_rows, self._per_room, rooms, strict=True):
            on_shared = np.add.reduce(np.floor((left + 0.5)[:, None] * per_room))
            np.minimum(copies, on_shared + free[row] * np.floor((WHOLE_DEVICE + 0.5) * per_room), out=copies)
        return copies

    def on_nodes(self, nodes: Floats) -> Floats:
        """By size, the copies that fit in the NUMA nodes, when each takes its shares from distinct ones."""
        shares = (nodes + 0.5)[:, None] * self._per_node
        shares = np.floor(np.minimum(shares[0], shares[1]))
        rest = np.add.reduce(shares, axis=1)
        copies: Floats = (rest + 0.5) * self._per_span[0]
        if len(self._per_span) > 1:
            # However roomy a node, it gives each copy one share, and the other nodes must give the rest.
            roomiest = shares.max(axis=1, keepdims=True) if len(self._per_span) == 2 else -np.sort(-shares, axis=1)
            for taken, per_span in enumerate(self._per_span[1 : roomiest.shape[1] + 1]):
                rest = np.maximum(rest - roomiest[:, taken], 0)
                np.minimum(copies, (rest + 0.5) * per_span, out=copies)
        return np.floor(copies)


def copies_by_row(fleet: Fleet, shape: Shape) -> Floats:
    schema = FeatureSchema.for_shapes([shape], fleet.numa_width)
    copies: Floats = ReferenceFlavors([shape], schema).copies(schema.unpack(schema.read(fleet)))[0]
    return copies


def _inverse(amounts: Floats) -> Floats:
    return np.where(amounts > 0, 1 / np.maximum(amounts, 1), UNLIMITED)
