"""Beginning the moves of a plan."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

from msgspec import Meta, field

from scheduler.datastore.placement_store import RecordKey
from scheduler.exception import InvalidRequest, NotFound, NoValidHost
from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.moves.base import MAX_MOVES
from scheduler.operations.moves.begin_move import BeginMove
from scheduler.schema.placements import PlacementObject
from scheduler.schema.reader import Input
from scheduler.schema.types import Id, Kind, Name, Reason, doc, reference_to


class MoveObject(Input, kw_only=True):
    """A move of a plan."""

    dest: Name
    source: Annotated[Name | None, doc("If given, it must still be there.")] = None
    reason: str | None = None
    kind: Kind
    id: Id


class MovesBegun(TypedDict):
    begun: list[PlacementObject]
    waiting: list[Annotated[Json, Meta(extra_json_schema=reference_to(MoveObject))]]  # As they were sent.
    reason: Annotated[str | None, doc("Why the first of `waiting` could not begin.")]


class BeginMoves(Operation):
    """Begin a plan's moves in order, up to the first that must wait for an earlier one to be confirmed."""

    method = "begin_moves"
    rule = "force_host"

    moves: Annotated[list[MoveObject], Meta(max_length=MAX_MOVES)]
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")
    reason: Reason | None = None

    def check(self, args: Json) -> None:
        self.as_sent = [{name: value for name, value in move.items() if value is not None} for move in args["moves"]]

    def records_needed(self) -> Iterable[RecordKey]:
        return [(move.kind, move.id) for move in self.moves]

    def run(self, runtime: Runtime) -> MovesBegun:
        begun = []
        for position, given in enumerate(self.moves):
            move = BeginMove(given.kind, given.id, given.dest, self.cross_cell)
            move.bind(self.caller)
            try:
                _, claim = move.placed(runtime.store)
                if claim.host == move.dest:  # Made and confirmed since an earlier call.
                    continue
                if given.source not in (None, claim.host):
                    raise InvalidRequest(f"{move.kind} {move.id!r} is on {claim.host}, not on the move's source")
                with runtime.store.events.because(given.reason):
                    begun.append(move.run(runtime))
            except (InvalidRequest, NotFound, NoValidHost) as error:
                return {"begun": begun, "waiting": self.as_sent[position:], "reason": str(error)}
        return {"begun": begun, "waiting": [], "reason": None}
