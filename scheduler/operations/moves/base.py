"""What the move methods share."""

from typing import Annotated, NotRequired, TypedDict

from scheduler.datastore.record import RELEASED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.exception import NotFound
from scheduler.model import Claim
from scheduler.operations.base import OnRecord
from scheduler.schema.types import Kind, doc

MAX_MOVES = 10_000


class PlannedMove(TypedDict):
    kind: Kind
    id: str
    source: str
    dest: str
    reason: NotRequired[Annotated[str, doc("Why it moves. Only plan_rebalance gives one.")]]


class OnPlacement(OnRecord):
    def placed(self, store: StateStore) -> tuple[Record, Claim]:
        record = self.own_record(store)
        if record.claim is None:
            state = "has been released" if record.state == RELEASED else "is not placed"
            raise NotFound(f"{self.kind} {self.id!r} {state}")
        return record, record.claim
