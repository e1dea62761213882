"""What the cluster methods share."""

from typing import ClassVar

from scheduler.datastore.record import Record
from scheduler.datastore.state_store import StateStore
from scheduler.model import TOPIC_OF, Json
from scheduler.operations.base import Operation
from scheduler.schema import fields


def read_key(given: Json, field: str) -> tuple[str, str]:
    kind = fields.choice(given.get("kind", "instance"), f"{field}.kind", TOPIC_OF)
    return kind, fields.identifier(given.get("id"), f"{field}.id")


class OnCluster(Operation):
    arguments: ClassVar[tuple[str, ...]] = ("cluster_id",)

    def read(self, args: Json) -> None:
        self.cluster = fields.identifier(args.get("cluster_id"), "cluster_id")

    def standing(self, store: StateStore) -> list[Record]:
        """Its members, provided that the caller may touch them."""
        records = store.records.in_cluster(self.cluster)
        for project in {record.project for record in records}:
            self.caller.require("use_placement", f"use cluster {self.cluster!r}, which is another project's", project)
        return records
