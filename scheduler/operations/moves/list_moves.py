"""Listing the moves that are under way."""

from typing import ClassVar

from scheduler.datastore.record import decode_record
from scheduler.db import placements
from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.schema import fields


class ListMoves(Operation):
    name = "list_moves"
    get_route = "/v1/moves"
    arguments: ClassVar[tuple[str, ...]] = ("older_than",)
    rule = "see_fleet"

    def read(self, args: Json) -> None:
        self.older_than = fields.amount(args.get("older_than", 0), "older_than")

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        store.records.write()
        moves = [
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
