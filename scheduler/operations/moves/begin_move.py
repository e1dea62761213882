"""Beginning one migration or resize."""

from typing import Annotated

from msgspec import field
from msgspec.structs import replace

from scheduler.datastore.record import placement_of
from scheduler.engine.decision import Choice, Decision
from scheduler.engine.rules.availability import IsEnabled
from scheduler.exception import InvalidRequest, NoValidHost
from scheduler.model import Claim, Json, Request, RequestSpec
from scheduler.operations import deciding
from scheduler.operations.base import MethodOptions, OnMirror, Runtime
from scheduler.operations.moves import transitions
from scheduler.operations.moves.base import NAMED_AS_DEST, OnPlacement, already_moving, terms_of
from scheduler.operations.sharing import admission
from scheduler.planning.moves.destination import as_move_off, claim_at, eases_overbooking
from scheduler.schema.placements import PlacementObject
from scheduler.schema.specs import parse_spec, spec_to_json
from scheduler.schema.types import Name, Reason, Resources, doc


class BeginMove(OnPlacement):
    """Hold room for a migration or resize, and cast move to the destination."""

    method = "begin_move"
    on_mirror = OnMirror.ACTS

    dest: Name | None = None
    cross_cell: bool = field(default=False, name="allow_cross_cell_move")
    options: MethodOptions = MethodOptions()
    resources: Annotated[Resources | None, doc("For a resize, the amounts that change.")] = None
    reason: Reason | None = None

    def check(self, args: Json) -> None:
        if self.resources == {}:
            raise InvalidRequest('resources is empty; give the amounts that change, such as {"vcpus": 8}')
        if self.dest:
            self.caller.require("force_host", "name the dest of a move")

    def changes_nothing(self) -> bool:
        return self.options.dry_run

    def run(self, runtime: Runtime) -> PlacementObject:
        store = runtime.store
        record, source = self.placed(store)
        if self.resources and store.metadata.is_mirror and not self.options.dry_run:
            raise InvalidRequest("a mirror resizes nothing; use `openstack server resize`")
        request = deciding.request_again(store, record)
        request = replace(request, spec=self._resized(request.spec))
        if move := record.move:
            if self.dest not in (None, move.claim.host) or move.claim.resources != request.spec.resources:
                raise already_moving(move)
            return placement_of(move.claim, move.generation)
        if self.dest == source.host and not self.resources:
            raise InvalidRequest(f"{self.kind} {self.id!r} is already on {source.host}; name another dest")
        if self.resources:
            growth = {name: amount - source.resources.get(name, 0) for name, amount in request.spec.resources.items()}
            admission.check_growth(store, record.project, growth)
        request = as_move_off(request, store.fleet, source, self.cross_cell, bool(self.resources))
        with store.fleet.without(source):
            choice = self._choose(runtime, request, source)
        if choice.claim is None:
            raise NoValidHost(f"No valid host to move {self.kind} {self.id} to: {choice.decision.summary()}")
        if self.options.dry_run:
            return placement_of(choice.claim, record.generation + 1)
        why = replace(choice.decision, move=terms_of(request, self.dest))
        return transitions.begin(store, record, choice.claim, why, self.caller.context)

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
            if not (self.resources or request.restart):
                broken = [rule for rule in broken if not eases_overbooking(store.fleet, rule, source, host_state.row)]
            if not broken:
                note = NAMED_AS_DEST if self.dest else "it was resized in place"
                return Choice(claim_at(store.engine, request, host_state.row, source), Decision(note=note))
            if self.dest:
                return Choice(None, Decision(note=f"{host} {'; '.join(rule.why_not(host_state) for rule in broken)}"))
        return deciding.decide(runtime, request)
