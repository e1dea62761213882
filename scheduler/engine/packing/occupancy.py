"""Which hosts and racks hold anything. That seldom changes, so it is updated instead of computed for each request."""

import numpy as np

from scheduler.engine.fleet import Fleet, Mask


class Occupancy:
    """Callers must not write to its masks."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._busy: Mask = np.zeros(0, bool)
        self._in_idle_rack: Mask | None = None
        self._version = self._host_version = 0

    def busy(self) -> Mask:
        fleet, states = self._fleet, self._fleet.host_states
        changed = fleet.changed_since(self._version)
        if changed is None or len(self._busy) != fleet.size or self._host_version != fleet.host_version:
            self._busy, self._in_idle_rack = np.array([bool(state and state.used) for state in states], bool), None
        else:
            for row in changed:
                if (is_busy := bool(fleet[row].used)) != self._busy.item(row):
                    self._busy[row], self._in_idle_rack = is_busy, None
        self._version, self._host_version = fleet.version, fleet.host_version
        return self._busy

    def in_idle_rack(self) -> Mask:
        fleet, busy = self._fleet, self.busy()
        if self._in_idle_rack is None:
            is_idle = np.ones(fleet.domain_count("rack") + 1, bool)
            is_idle[fleet.domain("rack")[busy]] = False
            has_rack = fleet.column("has_rack", lambda host_state: host_state.host.rack is not None, bool)
            self._in_idle_rack = is_idle[fleet.domain("rack")] & has_rack
        return self._in_idle_rack
