"""Confirming or reverting a move."""

from typing import Annotated

from scheduler.datastore.record import Record
from scheduler.operations.base import OnMirror, Runtime
from scheduler.operations.moves import transitions
from scheduler.operations.moves.base import OnPlacement
from scheduler.schema.placements import PlacementObject
from scheduler.schema.types import Amount, Reason, doc


class ConfirmMove(OnPlacement):
    """End a move at its destination. With no move under way it changes nothing."""

    method = "confirm_move"
    is_for_agents = True

    generation: Annotated[Amount | None, doc("End only the move of this generation.")] = None
    reason: Reason | None = None

    def run(self, runtime: Runtime) -> PlacementObject:
        store = runtime.store
        record, _ = self.placed(store)
        if record.move and self.generation in (None, record.move.generation):
            record = self.ended(record, store.now)
            store.records.save(record)
        return record.placement()

    def ended(self, record: Record, now: float) -> Record:
        return transitions.confirmed(record, now)


class RevertMove(ConfirmMove):
    """End a move at its source. With no move under way it changes nothing."""

    method = "revert_move"
    on_mirror = OnMirror.LOCAL

    def ended(self, record: Record, now: float) -> Record:
        return transitions.reverted(record)
