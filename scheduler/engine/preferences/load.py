"""The least loaded host."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, ScoresSingly
from scheduler.engine.fleet import Scores
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts


class LeastLoaded(ScoresSingly, frozen=True):
    """The share that would stay free of whichever resource the request leaves least of. Rebalancing measures alike."""

    amounts: tuple[tuple[str, int], ...]
    name: ClassVar[str] = "load"

    def score(self, hosts: Hosts) -> Scores:
        least: Scores | None = None
        for resource, amount in self.amounts:
            left = (hosts.free(resource) - amount) * _score_of_a_unit(hosts, resource)
            least = left if least is None else np.minimum(least, left, out=least)
        return np.zeros(len(hosts)) if least is None else least

    def rescore(self, scores: Scores, host_states: Sequence[HostState | None], rows: list[int], weight: float) -> None:
        amounts = self.amounts
        for row in rows:
            if host_state := host_states[row]:
                least, capacities, used = None, host_state.capacity, host_state.used
                for resource, amount in amounts:
                    capacity = capacities.get(resource, 0)
                    left = (capacity - used.get(resource, 0) - amount) * (SCALE / capacity if capacity > 1 else SCALE)
                    if least is None or left < least:
                        least = left
                scores[row] = round((least or 0) * weight)


def _score_of_a_unit(hosts: Hosts, resource: str) -> Scores:
    return hosts.column(("load", resource), lambda state: SCALE / max(state.capacity.get(resource, 0), 1), np.float64)
