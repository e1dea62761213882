"""Migration and resize. Both ends are held from `begin_move` until the move is confirmed or reverted."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.outbox import Cast
from scheduler.datastore.placement_store import RecordKey
from scheduler.datastore.record import RELEASED, Move, Record, decode_record, placement_of
from scheduler.datastore.state_store import StateStore
from scheduler.db import placements
from scheduler.engine.decision import Choice, Decision
from scheduler.engine.rules.availability import IsEnabled
from scheduler.exception import InvalidRequest, NotFound, NoValidHost
from scheduler.model import Claim, Json, Request, RequestSpec
from scheduler.operations import deciding
from scheduler.operations.base import OnRecord, Operation, Runtime, read_dry_run
from scheduler.planning.moves.destination import as_move, claim_at
from scheduler.schema import fields
from scheduler.schema.specs import parse_spec, spec_to_json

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


class BeginMove(OnPlacement):
    arguments = ("kind", "id", "dest", "resources", "allow_cross_cell_move", "options")

    def read(self, args: Json) -> None:
        super().read(args)
        self.dest = fields.name(args["dest"], "dest") if "dest" in args else None
        self.cross_cell = read_cross_cell(args)
        self.dry_run = read_dry_run(args)
        self.resources = None
        if "resources" in args:
            given = fields.mapping(args["resources"], "resources", limits.RESOURCES)
            self.resources = {name: fields.amount(amount, f"resources.{name}") for name, amount in given.items()}
            if not given:
                raise InvalidRequest('resources is empty; give the amounts that change, such as {"vcpus": 8}')
        if self.dest:
            self.caller.require("force_host", "name the dest of a move")

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        record, source = self.placed(store)
        request = deciding.request_again(store, record)
        request = replace(request, spec=self._resized(request.spec))
        if move := record.move:
            if self.dest not in (None, move.claim.host) or move.claim.resources != request.spec.resources:
                raise InvalidRequest(
                    f"{self.kind} {self.id!r} is already moving to {move.claim.host}; confirm or revert that move first"
                )
            return placement_of(move.claim, move.generation)
        if self.dest == source.host and not self.resources:
            raise InvalidRequest(f"{self.kind} {self.id!r} is already on {source.host}; name another dest")
        store.fleet.give_back(source)  # It must not stand in its own way.
        try:
            choice = self._choose(runtime, as_move(request, source.host, self.cross_cell, bool(self.resources)), source)
        finally:
            store.fleet.take(source)
        if choice.claim is None:
            raise NoValidHost(f"No valid host to move {self.kind} {self.id} to: {choice.decision.summary()}")
        move = Move(choice.claim, record.generation + 1, store.now, choice.decision)
        placement = placement_of(move.claim, move.generation)
        if self.dry_run:
            return placement
        store.records.save(replace(record, move=move))
        args = {"kind": self.kind, "id": self.id, "source": source.host, "placement": placement}
        args["request_spec"] = spec_to_json(request.spec)
        store.records.send(Cast(source.topic, move.claim.host, "move", args, self.caller.context, store.now))
        return placement

    def _resized(self, spec: RequestSpec) -> RequestSpec:
        """A resource that is not named keeps its amount."""
        if not self.resources:
            return spec
        resized = {**spec_to_json(spec), "resources": {**spec.resources, **self.resources}}
        return replace(spec, resources=parse_spec(resized, self.kind, "the resized request_spec").resources)

    def _choose(self, runtime: Runtime, request: Request, source: Claim) -> Choice:
        """A resize stays where it is if it can, as that copies nothing."""
        store = runtime.store
        if host := self.dest or (self.resources and source.host):
            host_state = store.hosts.get(host, request.topic)
            broken = store.engine.broken_rules(request, host_state.row)
            grows = any(amount > source.resources.get(name, 0) for name, amount in request.spec.resources.items())
            if host == source.host and not grows:  # Giving some back is no new work for a disabled host.
                broken = [rule for rule in broken if not isinstance(rule, IsEnabled)]
            if not broken:
                note = "it was named as the dest of a move" if self.dest else "it was resized in place"
                return Choice(claim_at(store.engine, request, host_state.row, source), Decision(note=note))
            if self.dest:
                return Choice(None, Decision(note=f"{host} {'; '.join(rule.why_not(host_state) for rule in broken)}"))
        return deciding.decide(runtime, request)


class ConfirmMove(OnPlacement):
    """With no move under way it changes nothing, so a repeat is harmless."""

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
    def ended(self, record: Record, move: Move, now: float) -> Record:
        """The generation passes the move's, which makes its cast stale."""
        return replace(record, generation=move.generation + 1, move=None)


class BeginMoves(Operation):
    """A plan's moves, in order, up to the first that must wait for an earlier one to be confirmed."""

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


class ListMoves(Operation):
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
