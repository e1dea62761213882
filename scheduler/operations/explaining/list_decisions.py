"""Listing the latest decisions."""

from typing import TypedDict, cast

from scheduler.datastore.record import STATES, decode_record
from scheduler.db import placements
from scheduler.model import TOPIC_OF, Json
from scheduler.operations.base import Runtime
from scheduler.operations.explaining.explanation import explain_record
from scheduler.operations.explaining.responses import Explanation, RecordState
from scheduler.operations.paging import Limit, Listing
from scheduler.schema.types import Id


class LatestDecisions(TypedDict):
    decisions: list[Explanation]


class ListDecisions(Listing):
    """List each id's latest decision, newest first, without fixes."""

    method = "list_decisions"
    get_route = "/v1/decisions"

    limit: Limit = 100
    id: Id | None = None
    outcome: RecordState | None = None

    def check(self, args: Json) -> None:
        self.states = [self.outcome] if self.outcome else STATES

    def run(self, runtime: Runtime) -> LatestDecisions:
        with runtime.store.database.reading() as connection:
            if self.id:
                bodies = list(placements.with_ids(connection, [self.id]))
            else:
                bodies = [body for state in self.states for body in placements.latest(connection, state, self.limit)]
        records = [one for one in map(decode_record, bodies) if one.state in self.states and one.kind in TOPIC_OF]
        records.sort(key=lambda record: -record.decided_at)
        return {
            "decisions": [
                cast(Explanation, explain_record(record, with_names=True)) for record in records[: self.limit]
            ]
        }
