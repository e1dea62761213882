"""The least loaded host."""

from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, Reads
from scheduler.engine.fleet import Scores
from scheduler.engine.hosts import Hosts
from scheduler.model import MAIN_RESOURCE, Request


class LeastLoaded(Preference, frozen=True):
    """The share of one resource that is free."""

    resource: str
    name: ClassVar[str] = "load"
    reads: ClassVar[Reads] = Reads.USAGE
    is_vectorised: ClassVar[bool] = True

    def score(self, hosts: Hosts) -> Scores:
        resource = self.resource
        unit = hosts.column(self, lambda host_state: SCALE / max(host_state.capacity.get(resource, 0), 1), np.float64)
        scores: Scores = hosts.free(resource) * unit
        return scores


def least_loaded(request: Request) -> LeastLoaded:
    """Load is counted in the topic's main resource, unless the request takes none of it and so would never spread."""
    main, resources = MAIN_RESOURCE[request.topic], request.spec.resources
    return LeastLoaded(main if main in resources else next(iter(resources), main))
