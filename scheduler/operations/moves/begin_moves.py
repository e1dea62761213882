"""Beginning the moves of a plan."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Annotated, NamedTuple, TypedDict

from msgspec import Meta, field

from scheduler import limits
from scheduler.authorization import Caller
from scheduler.datastore.placement_store import RecordKey
from scheduler.datastore.record import Record, placement_of
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Decision
from scheduler.exception import InvalidRequest, NotFound, NoValidHost
from scheduler.model import Json
from scheduler.operations import deciding
from scheduler.operations.base import OnMirror, Operation, Runtime
from scheduler.operations.moves import transitions
from scheduler.operations.moves.base import MAX_MOVES, NAMED_AS_DEST, already_moving, placed_record, terms_of
from scheduler.planning.moves.destination import Migrant, RefusedMove, as_move_off, claims_together
from scheduler.schema.placements import PlacementObject
from scheduler.schema.reader import Input
from scheduler.schema.types import Amount, Id, Kind, Name, NodeNumber, Reason, doc, reference_to


class MoveObject(Input, kw_only=True):
    """A move of a plan."""

    dest: Name
    source: Annotated[Name | None, doc("If given, it must still be there.")] = None
    name: Annotated[str | None, doc("As a mirror's plan gives it. It is ignored.")] = None
    reason: str | None = None
    after: Annotated[list[Amount], Meta(max_length=MAX_MOVES)] | None = None
    together: Annotated[Amount | None, doc("The moves that share it begin all, or none.")] = None
    numa_nodes: Annotated[list[NodeNumber], Meta(max_length=limits.NUMA_NODES), doc("Taken if they have room.")] = []
    kind: Kind
    id: Id


class MovesBegun(TypedDict):
    begun: list[PlacementObject]
    waiting: list[Annotated[Json, Meta(extra_json_schema=reference_to(MoveObject))]]  # As they were sent.
    reason: Annotated[str | None, doc("Why the first of `waiting` could not begin.")]


class BeginMoves(Operation):
    """Begin those of a plan's moves that need not wait for another to be confirmed."""

    method = "begin_moves"
    on_mirror = OnMirror.ACTS
    rule = "force_host"

    moves: Annotated[list[MoveObject], Meta(max_length=MAX_MOVES)]
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")
    reason: Reason | None = None

    def check(self, args: Json) -> None:
        self.as_sent = [{name: value for name, value in move.items() if value is not None} for move in args["moves"]]
        first: dict[Hashable, int] = {}
        for position, move in enumerate(self.moves):
            if move.together is not None and first.setdefault((move.together, move.kind, move.id), position) < position:
                raise InvalidRequest(f"moves[{position}]: {move.kind} {move.id!r} moves twice in one `together`")

    def records_needed(self) -> Iterable[RecordKey]:
        return [(move.kind, move.id) for move in self.moves]

    def run(self, runtime: Runtime) -> MovesBegun:
        begun, waiting = begin_moves(runtime.store, self.caller, self.moves, self.cross_cell)
        return {
            "begun": list(begun.values()),
            "waiting": [self.as_sent[position] for position in waiting],
            "reason": next(iter(waiting.values()), None),
        }


class Beginning(NamedTuple):
    """By position, in order. A move that was confirmed before is in neither."""

    begun: dict[int, PlacementObject]  # Also those that were under way already.
    waiting: dict[int, str]  # Each with the reason.


def begin_moves(store: StateStore, caller: Caller, moves: Sequence[MoveObject], cross_cell: bool = False) -> Beginning:
    """Begin what can begin, inside a transaction. `MoveObject(**move)` reads a plan's move.

    Callers send any part of a plan, so the positions in `after` are not relied on. The rules judge each move, and one
    that has any `after` does not overtake a waiting move with which it shares a host, a placement or a group. One
    without the field overtakes none.
    """
    store.records.prefetch((move.kind, move.id) for move in moves)
    batches: dict[Hashable, list[int]] = {}
    for position, move in enumerate(moves):
        batches.setdefault(position if move.together is None else ("together", move.together), []).append(position)
    begun: dict[int, PlacementObject] = {}
    waiting: dict[int, str] = {}
    contested: set[Hashable] = set()
    for positions in batches.values():
        batch = {position: moves[position] for position in positions}
        touched = {thing for move in batch.values() for thing in _touched(store, move)}
        try:
            if any(waiting if move.after is None else move.after and touched & contested for move in batch.values()):
                raise InvalidRequest("an earlier move must begin first")
            begun |= _begin_together(store, caller, batch, cross_cell)
        except (InvalidRequest, NotFound, NoValidHost) as error:
            waiting |= dict.fromkeys(positions, str(error))
            contested |= touched
    return Beginning(dict(sorted(begun.items())), dict(sorted(waiting.items())))


def _touched(store: StateStore, move: MoveObject) -> Iterable[Hashable]:
    yield from (move.dest, move.source or move.dest, (move.kind, move.id))
    if (record := store.records.get(move.kind, move.id)) and (spec := record.spec):
        yield from (("group", record.project, terms.name) for terms in spec.groups)
        if spec.near:
            yield spec.near.kind, spec.near.id


def _begin_together(
    store: StateStore, caller: Caller, batch: dict[int, MoveObject], cross_cell: bool
) -> dict[int, PlacementObject]:
    begun: dict[int, PlacementObject] = {}
    records: dict[int, Record] = {}
    migrants: list[Migrant] = []
    for position, move in batch.items():
        record, claim = placed_record(store, caller, move.kind, move.id, "begin_move")
        if claim.host == move.dest:  # Made and confirmed since an earlier call.
            continue
        if move.source not in (None, claim.host):
            raise InvalidRequest(f"{move.kind} {move.id!r} is on {claim.host}, not on the move's source")
        if record.move:
            if (record.move.claim.host, record.move.claim.resources) != (move.dest, claim.resources):
                raise already_moving(record.move)
            begun[position] = placement_of(record.move.claim, record.move.generation)
            continue
        request = as_move_off(deciding.request_again(store, record), store.fleet, claim, cross_cell)
        migrants.append(Migrant(request, claim, store.hosts.get(move.dest, claim.topic).row, move.numa_nodes))
        records[position] = record
    claims = claims_together(store.engine, migrants)
    if isinstance(claims, RefusedMove):
        raise NoValidHost(
            f"No valid host to move {claims.migrant.source.kind} {claims.migrant.source.id} to: {claims.why}"
        )
    for (position, record), migrant, claim in zip(records.items(), migrants, claims, strict=True):
        why = Decision(note=NAMED_AS_DEST, move=terms_of(migrant.request, claim.host))
        with store.events.because(batch[position].reason):
            begun[position] = transitions.begin(store, record, claim, why, caller.context)
    return begun
