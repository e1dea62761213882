"""What the move methods share."""

from typing import Annotated, NotRequired, TypedDict

from scheduler.authorization import Caller
from scheduler.datastore.record import RELEASED, Move, Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import MoveTerms
from scheduler.exception import InvalidRequest, NotFound
from scheduler.model import Claim, Request
from scheduler.operations.base import OnRecord, own_record
from scheduler.schema.types import Count, Kind, doc

MAX_MOVES = 10_000
NAMED_AS_DEST = "it was named as the dest of a move"


class MoveEnds(TypedDict):
    kind: Kind
    id: str
    source: str
    dest: str


class PlannedMove(MoveEnds):
    after: Annotated[list[Count], doc("The positions of the moves that must be confirmed first.")]
    together: NotRequired[Annotated[Count, doc("Shared by moves that one begin_moves must begin.")]]
    numa_nodes: NotRequired[Annotated[list[Count], doc("Where only these would leave room for the other moves.")]]
    reason: NotRequired[Annotated[str, doc("Why it moves. An evacuation gives none.")]]


class OnPlacement(OnRecord):
    def placed(self, store: StateStore) -> tuple[Record, Claim]:
        return placed_record(store, self.caller, self.kind, self.id, self.owner_rule)


def placed_record(store: StateStore, caller: Caller, kind: str, id_: str, rule: str) -> tuple[Record, Claim]:
    record = own_record(store, caller, kind, id_, rule)
    if record is None:
        raise NotFound(f"{kind} {id_!r} is unknown")
    if record.claim is None:
        raise NotFound(f"{kind} {id_!r} {'has been released' if record.state == RELEASED else 'is not placed'}")
    return record, record.claim


def already_moving(move: Move) -> InvalidRequest:
    claim = move.claim
    return InvalidRequest(
        f"{claim.kind} {claim.id!r} is already moving to {claim.host}; confirm or revert that move first"
    )


def terms_of(request: Request, dest: str | None) -> MoveTerms:
    """What to store of a move's request, so that it can be asked again."""
    assert request.source
    return MoveTerms(request.source, not request.stay_in_cell_of, not request.avoid, dest, request.restart)
