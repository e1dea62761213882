"""Confirming or reverting a move."""

from msgspec.structs import replace

from scheduler.datastore.record import Move, Record
from scheduler.model import Json
from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import OnPlacement
from scheduler.schema import fields


class ConfirmMove(OnPlacement):
    """With no move under way it changes nothing, so a repeat is harmless."""

    name = "confirm_move"
    arguments = ("kind", "id", "generation")

    def read(self, args: Json) -> None:
        super().read(args)
        self.generation = fields.amount(args["generation"], "generation") if "generation" in args else None

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        record, _ = self.placed(store)
        if record.move and self.generation in (None, record.move.generation):
            record = self.ended(record, record.move, store.now)
            store.records.save(record)
        return record.placement()

    def ended(self, record: Record, move: Move, now: float) -> Record:
        return replace(
            record, claim=move.claim, generation=move.generation, decision=move.decision, decided_at=now, move=None
        )


class RevertMove(ConfirmMove):
    name = "revert_move"

    def ended(self, record: Record, move: Move, now: float) -> Record:
        """The generation passes the move's, which makes its cast stale."""
        return replace(record, generation=move.generation + 1, move=None)
