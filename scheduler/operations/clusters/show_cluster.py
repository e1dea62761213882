"""Showing where a cluster's members are."""

from scheduler.exception import NotFound
from scheduler.model import Json
from scheduler.operations.base import Runtime
from scheduler.operations.clusters.base import OnCluster


class ShowCluster(OnCluster):
    name = "show_cluster"

    def run(self, runtime: Runtime) -> Json:
        records = self.standing(runtime.store)
        if not records:
            raise NotFound(f"cluster {self.cluster!r} has no members")
        return {"placements": [record.placement() for record in records]}
