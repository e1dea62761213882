"""Showing where a cluster's members are."""

from scheduler.exception import NotFound
from scheduler.operations.base import Runtime
from scheduler.operations.clusters.base import ClusterPlacements, OnCluster


class ShowCluster(OnCluster):
    """Show the placements of a cluster's members."""

    method = "show_cluster"
    is_read_only = True

    def run(self, runtime: Runtime) -> ClusterPlacements:
        records = self.standing(runtime.store)
        if not records:
            raise NotFound(f"cluster {self.cluster!r} has no members")
        return {"placements": [record.placement() for record in records]}
