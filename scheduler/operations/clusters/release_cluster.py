"""Releasing a cluster, or some of its members."""

from typing import TypedDict

from scheduler.datastore.record import RELEASED
from scheduler.exception import NotFound
from scheduler.model import Json
from scheduler.operations import deciding
from scheduler.operations.base import Runtime, own_record
from scheduler.operations.clusters.base import MemberList, OnCluster
from scheduler.schema.types import Kind, Reason


class ReleasedMember(TypedDict):
    kind: Kind
    id: str


class MembersReleased(TypedDict):
    released: list[ReleasedMember]


class ReleaseCluster(OnCluster):
    """Release a cluster, or the members named. Releasing twice is harmless."""

    method = "release_cluster"

    members: MemberList | None = None
    reason: Reason | None = None

    def check(self, args: Json) -> None:
        self.named = None if self.members is None else dict.fromkeys((one.kind, one.id) for one in self.members)

    def run(self, runtime: Runtime) -> MembersReleased:
        store = runtime.store
        records = {(record.kind, record.id): record for record in self.standing(store)}
        for kind, id_ in self.named or ():
            other = None if (kind, id_) in records else own_record(store, self.caller, kind, id_, self.method)
            if (kind, id_) not in records and not (other and other.state == RELEASED):
                raise NotFound(f"{kind} {id_!r} is not a member of cluster {self.cluster!r}")
        going = [key for key in records if self.named is None or key in self.named]
        for key in going:
            store.records.save(deciding.without_claims(records[key], RELEASED, store.now))
        return {"released": [{"kind": kind, "id": id_} for kind, id_ in going]}
