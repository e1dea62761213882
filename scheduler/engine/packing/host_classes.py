"""Groups hosts with equal feature vectors into equivalence classes, so that each class is scored once."""

import numpy as np

from scheduler.engine.fleet import Fleet, Ints
from scheduler.engine.packing.features import Features, FeatureSchema, FeatureVector, Floats

MAX_ROW_UPDATES = 64  # Up to this many rows are quicker to read one by one.


class HostClasses:
    """Gives each distinct feature vector a class id, and keeps the class id of each row of the fleet."""

    def __init__(self, fleet: Fleet, schema: FeatureSchema) -> None:
        self.fleet = fleet
        self.schema = schema
        self.generation = 0  # Rises when the ids are assigned again.
        self._version = fleet.version
        self._rebuild()

    @property
    def limit(self) -> int:
        """A bound above every class id in use."""
        return int(self._vectors.shape[1])

    def by_row(self) -> Ints:
        fleet = self.fleet
        if fleet.size != len(self._by_row) or len(self._ids) > 4096 + 2 * fleet.size:
            self._rebuild()
        elif self._version != fleet.version:
            changed = fleet.changed_since(self._version)
            if changed is None or len(changed) > MAX_ROW_UPDATES or not all(map(self._update_row, set(changed))):
                self._read_fleet()
        self._version = fleet.version
        return self._by_row

    def features(self, class_ids: Ints) -> Features:
        return self.schema.unpack(self._vectors.take(class_ids, axis=1))

    def _rebuild(self) -> None:
        self.generation += 1
        self._ids: dict[FeatureVector, int] = {}
        self.static_ids: dict[FeatureVector, int] = {}  # An id for each distinct set of static features.
        self.static_id_of: Ints = np.zeros(64, np.int64)  # By class.
        self._vector_by_id: list[FeatureVector] = []
        self._vectors: Floats = np.zeros((self.schema.width, 64))
        self._by_row: Ints = np.full(self.fleet.size, self._class_of((0,) * self.schema.width))
        self._read_fleet()

    def _class_of(self, vector: FeatureVector) -> int:
        class_id = self._ids.get(vector)
        if class_id is None:
            class_id = self._ids[vector] = len(self._ids)
            self._vector_by_id.append(vector)
            if class_id == self.limit:
                self._vectors = np.hstack([self._vectors, np.zeros_like(self._vectors)])
                self.static_id_of = np.hstack([self.static_id_of, np.zeros_like(self.static_id_of)])
            self._vectors[:, class_id] = vector
            self.static_id_of[class_id] = self.static_ids.setdefault(
                self.schema.static_features(vector), len(self.static_ids)
            )
        return class_id

    def _update_row(self, row: int) -> bool:
        """Reclassify a row after its usage changed. Returns False if its host was replaced or removed."""
        host_state = self.fleet.host_states[row]
        if host_state is None or host_state is not self._host_states[row]:
            return False
        self._by_row[row] = self._class_of(
            self.schema.reread_usage(host_state, self._vector_by_id[self._by_row.item(row)])
        )
        return True

    def _read_fleet(self) -> None:
        self._host_states = self.fleet.host_states.copy()
        vectors = self.schema.read(self.fleet)
        changed = np.flatnonzero((vectors != self._vectors.take(self._by_row, axis=1)).any(axis=0))
        self._by_row[changed] = [self._class_of(vector) for vector in zip(*vectors[:, changed].tolist(), strict=True)]
