"""The sets of hosts that moves stay within, and their room as sums. Those only guide: the engine has the last word."""

from collections.abc import Hashable

import numpy as np

from scheduler.engine.fleet import Ints, Mask, Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.availability import IsEnabled
from scheduler.model import Key
from scheduler.planning.moves.plan import Plan


class Partitions:
    """A partition is the hosts of one topic, pool, cell and `cpu_level`. Arrays have a row for each of the fleet's."""

    def __init__(self, plan: Plan) -> None:
        fleet = self._fleet = plan.fleet
        scope = "anywhere" if plan.cross_cell else "cell"

        def reach(state: HostState) -> Hashable:
            return state.host.topic, state.host.pool, None if plan.cross_cell else state.host.domain("cell")

        self.reach = fleet.coded(("reach", scope), reach)  # Equal for hosts that differ at most in `cpu_level`.
        self.of = fleet.coded(("partition", scope), lambda state: (reach(state), state.host.cpu_level))
        self.count = int(self.of.max(initial=-1)) + 1
        self.level: Ints = fleet.column("cpu_level or 0", lambda state: state.host.cpu_level or 0)
        self.is_usable: Mask = fleet.up & IsEnabled().admits(Hosts(fleet))
        self._resources: list[Key] = sorted({key for state in fleet for key in state.used if isinstance(key, str)})
        self.capacity = self._stacked([fleet.capacity(name) for name in self._resources])

    def used(self) -> Scores:
        return self.capacity - self._stacked([self._fleet.free(name) for name in self._resources])

    def free(self) -> Scores:
        """What each row could still take in."""
        free: Scores = (self.capacity - self.used()).clip(0) * self.is_usable[:, None]
        return free

    def load(self) -> Scores:
        """The share used of each row's fullest resource."""
        load: Scores = (self.used() / self.capacity.clip(1)).max(axis=1, initial=0)
        return load

    def _stacked(self, columns: list[Ints]) -> Scores:
        return np.array(columns, float).reshape(len(columns), self._fleet.size).T
