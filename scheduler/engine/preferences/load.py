"""The least loaded host."""

from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, Reads
from scheduler.engine.fleet import Scores
from scheduler.engine.hosts import Hosts


class LeastLoaded(Preference, frozen=True):
    """The share that would stay free of whichever resource the request leaves least of. Rebalancing measures alike."""

    amounts: tuple[tuple[str, int], ...]
    name: ClassVar[str] = "load"
    reads: ClassVar[Reads] = Reads.USAGE
    is_vectorised: ClassVar[bool] = True

    def score(self, hosts: Hosts) -> Scores:
        least: Scores | None = None
        for resource, amount in self.amounts:
            left = (hosts.free(resource) - amount) * _score_of_a_unit(hosts, resource)
            least = left if least is None else np.minimum(least, left, out=least)
        return np.zeros(len(hosts)) if least is None else least


def _score_of_a_unit(hosts: Hosts, resource: str) -> Scores:
    return hosts.column(("load", resource), lambda state: SCALE / max(state.capacity.get(resource, 0), 1), np.float64)
