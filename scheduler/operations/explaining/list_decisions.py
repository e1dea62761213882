"""Listing the latest decisions."""

from scheduler.datastore.record import STATES, decode_record
from scheduler.db import placements
from scheduler.model import TOPIC_OF, Json
from scheduler.operations.base import Operation, Runtime, read_limit
from scheduler.operations.explaining.explanation import explain_record
from scheduler.schema import fields


class ListDecisions(Operation):
    """Each id's latest decision, newest first."""

    name = "list_decisions"
    get_route = "/v1/decisions"
    arguments = ("id", "outcome", "limit")
    rule = "see_fleet"
    is_search = True

    def read(self, args: Json) -> None:
        self.limit = read_limit(args, 100)
        self.id = fields.identifier(args["id"], "id") if "id" in args else None
        self.states = [fields.choice(args["outcome"], "outcome", STATES)] if "outcome" in args else STATES

    def run(self, runtime: Runtime) -> Json:
        with runtime.store.database.reading() as connection:
            if self.id:
                bodies = list(placements.with_ids(connection, [self.id]))
            else:
                bodies = [body for state in self.states for body in placements.latest(connection, state, self.limit)]
        records = [one for one in map(decode_record, bodies) if one.state in self.states and one.kind in TOPIC_OF]
        records.sort(key=lambda record: -record.decided_at)
        return {"decisions": [explain_record(record, with_names=True) for record in records[: self.limit]]}
