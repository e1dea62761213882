"""What the cluster methods share."""

from typing import Annotated, TypeAlias, TypedDict

from msgspec import Meta, field

from scheduler import limits
from scheduler.datastore.record import Record
from scheduler.datastore.state_store import StateStore
from scheduler.operations.base import OWNER_RULE, Operation
from scheduler.schema.placements import PlacementObject
from scheduler.schema.reader import Input
from scheduler.schema.specs import SpecJson
from scheduler.schema.types import Id, Kind


class MemberObject(Input, kw_only=True):
    kind: Kind = "instance"
    id: Id
    request_spec: SpecJson | None = None


MemberList: TypeAlias = Annotated[list[MemberObject], Meta(max_length=limits.CLUSTER_MEMBERS)]


class ClusterPlacements(TypedDict):
    placements: list[PlacementObject]


class OnCluster(Operation):
    rule = OWNER_RULE

    cluster: Id = field(name="cluster_id")

    def standing(self, store: StateStore) -> list[Record]:
        """The cluster's members, provided that the caller may use them."""
        rule, records = self.owner_rule, store.records.in_cluster(self.cluster)
        for project in {record.project for record in records}:
            self.caller.require(rule, f"use cluster {self.cluster!r}, which is another project's", project)
        if not records:
            self.caller.require_without_owner(rule)
        return records
