"""Listing the moves that are under way."""

from typing import Annotated, NotRequired, TypedDict

from scheduler.datastore.record import decode_record
from scheduler.db import placements
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.moves.base import MoveEnds
from scheduler.schema.types import Amount, Count, doc


class OpenMove(MoveEnds):
    age_seconds: Count
    reason: NotRequired[Annotated[str, doc("Left out here: the history has it.")]]  # The first release declared it.


class OpenMoves(TypedDict):
    moves: list[OpenMove]


class ListMoves(Operation):
    """List the moves that are neither confirmed nor reverted, oldest first."""

    method = "list_moves"
    rule = "see_fleet"
    get_route = "/v1/moves"
    is_read_only = True

    older_than: Annotated[Amount, doc("In seconds.")] = 0

    def run(self, runtime: Runtime) -> OpenMoves:
        store = runtime.store
        moves: list[OpenMove] = [
            {
                "kind": record.kind,
                "id": record.id,
                "source": record.claim.host,
                "dest": move.claim.host,
                "age_seconds": age,
            }
            for record in map(decode_record, placements.moving(store.connection))
            if record.claim
            and (move := record.move)
            and (age := max(int(store.now - move.began_at), 0)) >= self.older_than
        ]
        return {"moves": sorted(moves, key=lambda move: (-move["age_seconds"], move["kind"], move["id"]))}
