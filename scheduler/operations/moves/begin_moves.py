"""Beginning the moves of a plan."""

from collections.abc import Iterable

from scheduler.datastore.placement_store import RecordKey
from scheduler.exception import InvalidRequest, NotFound, NoValidHost
from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.moves.base import MAX_MOVES, read_cross_cell
from scheduler.operations.moves.begin_move import BeginMove
from scheduler.schema import fields


class BeginMoves(Operation):
    """A plan's moves, in order, up to the first that must wait for an earlier one to be confirmed."""

    name = "begin_moves"
    arguments = ("moves", "allow_cross_cell_move")
    rule = "force_host"

    def read(self, args: Json) -> None:
        self.moves: list[tuple[Json, BeginMove]] = []
        for item, where in fields.items(args.get("moves"), "moves", MAX_MOVES):
            given = fields.record(item, where, ("kind", "id", "source", "dest", "reason"))
            begin = {name: given.get(name) for name in ("kind", "id", "dest")}
            begin["allow_cross_cell_move"] = read_cross_cell(args)
            try:
                fields.name(given.get("dest"), "dest")
                if "source" in given:
                    fields.name(given["source"], "source")
                if not isinstance(given.get("reason", ""), str):
                    raise fields.refuse("reason", given["reason"], "give a string")
                self.moves.append((given, BeginMove("begin_move", begin, self.caller)))
            except InvalidRequest as error:
                raise InvalidRequest(f"{where}.{error}") from None

    def records_needed(self) -> Iterable[RecordKey]:
        return [(move.kind, move.id) for _, move in self.moves]

    def run(self, runtime: Runtime) -> Json:
        begun = []
        for position, (given, move) in enumerate(self.moves):
            try:
                _, claim = move.placed(runtime.store)
                if claim.host == move.dest:  # Made and confirmed since an earlier call.
                    continue
                if given.get("source", claim.host) != claim.host:
                    raise InvalidRequest(f"{move.kind} {move.id!r} is on {claim.host}, not on the move's source")
                begun.append(move.run(runtime))
            except (InvalidRequest, NotFound, NoValidHost) as error:
                return {"begun": begun, "waiting": [given for given, _ in self.moves[position:]], "reason": str(error)}
        return {"begun": begun, "waiting": [], "reason": None}
