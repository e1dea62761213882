"""Releasing a cluster, or some of its members."""

from scheduler import limits
from scheduler.datastore.record import RELEASED
from scheduler.exception import NotFound
from scheduler.model import Json
from scheduler.operations import deciding
from scheduler.operations.base import Runtime, own_record
from scheduler.operations.clusters.base import OnCluster, read_key
from scheduler.schema import fields


class ReleaseCluster(OnCluster):
    """All of it, or the members named. Releasing twice is harmless."""

    name = "release_cluster"
    arguments = ("cluster_id", "members")

    def read(self, args: Json) -> None:
        super().read(args)
        self.named: dict[tuple[str, str], None] | None = None
        if "members" in args:
            listed = fields.items(args["members"], "members", limits.CLUSTER_MEMBERS)
            known = ("kind", "id", "request_spec")
            self.named = dict.fromkeys(read_key(fields.record(item, where, known), where) for item, where in listed)

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        records = {(record.kind, record.id): record for record in self.standing(store)}
        for kind, id_ in self.named or ():
            other = None if (kind, id_) in records else own_record(store, self.caller, kind, id_)
            if (kind, id_) not in records and not (other and other.state == RELEASED):
                raise NotFound(f"{kind} {id_!r} is not a member of cluster {self.cluster!r}")
        going = [key for key in records if self.named is None or key in self.named]
        for key in going:
            store.records.save(deciding.without_claims(records[key], RELEASED, store.now))
        return {"released": [{"kind": kind, "id": id_} for kind, id_ in going]}
