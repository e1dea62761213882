"""Freeing what an id holds."""

from scheduler.datastore.record import RELEASED, Record
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Runtime, acts_for_all_projects, own_record
from scheduler.schema.types import Reason


class Release(OnRecord):
    """Free what an id holds. Releasing twice is harmless."""

    method = "release"

    reason: Reason | None = None

    def run(self, runtime: Runtime) -> None:
        store = runtime.store
        record = own_record(store, self.caller, self.kind, self.id, self.method)
        if record is None or record.released_for:
            # Its request may still be on the way, and must then find the id gone. Other projects may still use it.
            earlier, project = store.records.get(self.kind, self.id), self.caller.project
            projects = (
                () if acts_for_all_projects(self.caller) else (*(earlier.released_for if earlier else ()), project)
            )
            if record is None or not projects:
                store.records.save(Record(self.kind, self.id, RELEASED, store.now, project, released_for=projects))
        elif record.state != RELEASED:
            store.records.save(deciding.without_claims(record, RELEASED, store.now))
