"""How a record changes when its move begins or ends. Nothing here asks the rules."""

from collections.abc import Sequence

from msgspec.structs import replace

from scheduler.datastore.outbox import Cast
from scheduler.datastore.record import Move, Record, placement_of
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Decision, MoveTerms
from scheduler.model import Claim, Json
from scheduler.schema.placements import PlacementObject
from scheduler.schema.specs import spec_to_json


def begin(store: StateStore, record: Record, claim: Claim, why: Decision, context: Json) -> PlacementObject:
    """Hold room at the destination, and cast `move` to it."""
    move = Move(claim, record.generation + 1, store.now, why)
    moving = replace(record, move=move)
    store.records.save(moving)
    cast_move(store, moving, context)
    return placement_of(claim, move.generation)


def cast_move(store: StateStore, record: Record, context: Json) -> None:
    """Ask the destination to make the record's move. A mirror casts nothing: its record is the order for Nova."""
    assert record.claim and record.move
    if store.metadata.is_mirror:
        return
    move, dest = record.move, record.move.claim
    args: Json = {
        "kind": record.kind,
        "id": record.id,
        "source": record.claim.host,
        "placement": placement_of(dest, move.generation),
        "request_spec": spec_to_json(replace(record.current_spec(), resources=dest.resources)),
        "mode": "restart" if move.is_restart else "live",
    }
    store.records.send(Cast(dest.topic, dest.host, "move", args, context, store.now))


def confirmed(record: Record, now: float) -> Record:
    move = record.move
    assert move
    return replace(
        record, claim=move.claim, generation=move.generation, decision=move.decision, decided_at=now, move=None
    )


def reverted(record: Record, why: str = "") -> Record:
    """The generation passes the move's, which makes its cast stale."""
    assert record.move
    return replace(record, generation=record.move.generation + 1, move=None, why_reverted=why)


def settle_moves(store: StateStore, rows: Sequence[int], context: Json) -> None:
    """End the moves to hosts that are now fenced, and turn the moves from them into restarts.

    Such a restart keeps its destination. The guest may have arrived there already, and must not run on two hosts.
    """
    for record in store.records.on_rows(rows):
        if not (record.claim and (move := record.move)):
            continue
        if store.fleet.state_of(move.claim).host.fenced:
            with store.events.because(f"{move.claim.host} is fenced"):
                store.records.save(reverted(record))
        elif not move.is_restart:
            why = move.decision or Decision()
            terms = replace(why.move or MoveTerms(record.claim.host), restart=True)
            with store.events.because(f"{record.claim.host} is fenced"):
                store.records.save(reverted(record))
                begin(store, reverted(record), move.claim, replace(why, move=terms), context)
