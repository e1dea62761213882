"""Freeing what an id holds."""

from scheduler.datastore.record import RELEASED, Record
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Runtime, own_record


class Release(OnRecord):
    """Free what an id holds. Releasing twice is harmless."""

    method = "release"

    def run(self, runtime: Runtime) -> None:
        store = runtime.store
        record = own_record(store, self.caller, self.kind, self.id, self.method)
        if record is None:
            # Its request may still be on the way, and must then find the id gone.
            store.records.save(Record(self.kind, self.id, RELEASED, store.now, self.caller.project))
        elif record.state != RELEASED:
            store.records.save(deciding.without_claims(record, RELEASED, store.now))
