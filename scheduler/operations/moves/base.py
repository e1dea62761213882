"""What the move methods share."""

from scheduler.datastore.record import RELEASED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.exception import NotFound
from scheduler.model import Claim, Json
from scheduler.operations.base import OnRecord
from scheduler.schema import fields

MAX_MOVES = 10_000


def read_cross_cell(args: Json) -> bool:
    return fields.flag(args.get("allow_cross_cell_move", False), "allow_cross_cell_move")


class OnPlacement(OnRecord):
    def placed(self, store: StateStore) -> tuple[Record, Claim]:
        record = self.own_record(store)
        if record.claim is None:
            state = "has been released" if record.state == RELEASED else "is not placed"
            raise NotFound(f"{self.kind} {self.id!r} {state}")
        return record, record.claim
