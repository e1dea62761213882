"""Correcting the record of a placement."""

from typing import Annotated

from msgspec.structs import replace

from scheduler.datastore.event import correctable
from scheduler.datastore.record import Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.rules.groups import check_groups
from scheduler.exception import InvalidRequest
from scheduler.model import Claim, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import Runtime
from scheduler.operations.hosts.definitions import FieldChange, field_changes
from scheduler.operations.moves.base import OnPlacement
from scheduler.operations.placing.adoption import check_usage, needs_guess, with_guesses
from scheduler.operations.placing.import_placements import Project
from scheduler.schema.placements import PlacementObject
from scheduler.schema.specs import SpecJson, parse_spec
from scheduler.schema.types import Reason, doc


class UpdatedPlacement(PlacementObject):
    changes: list[FieldChange]


class UpdatePlacement(OnPlacement):
    """Correct a placement's request spec or project. Nothing moves, and `audit` lists what it then breaks."""

    method = "update_placement"
    rule = "import_placements"

    request_spec: Annotated[SpecJson | None, doc("Its whole spec. `resources` and `pool` stay if left out.")] = None
    project: Project | None = None
    dry_run: bool = False
    reason: Reason | None = None

    def check(self, args: Json) -> None:
        if not isinstance(self.request_spec, dict | None):
            parse_spec(self.request_spec, self.kind)  # For its refusal.

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> UpdatedPlacement:
        store = runtime.store
        record, claim = self.placed(store)
        if record.move:
            raise InvalidRequest(f"{self.kind} {self.id!r} is moving; confirm or revert the move first")
        spec = record.current_spec()
        if self.request_spec is not None:
            given = {name: value for name, value in self.request_spec.items() if value is not None}
            spec = parse_spec({"resources": claim.resources, **given}, self.kind)
            self.authorize_steering(spec)
            deciding.find_near(store, self.caller, spec.near if spec.near != record.current_spec().near else None)
        project = record.project if self.project is None else self.project
        corrected = replace(
            record,
            project=project,
            spec=record.spec if self.request_spec is None else spec,
            claim=_corrected_claim(store, record, Request(self.kind, self.id, spec, project)),
            pool=spec.pool or record.pool,
        )
        if corrected != record:
            store.records.save(corrected)
        changes = field_changes(correctable(record), correctable(corrected))
        return {**corrected.placement(), "changes": list(changes)}


def _corrected_claim(store: StateStore, record: Record, request: Request) -> Claim:
    """It keeps its NUMA nodes and devices, unless the spec now asks for others."""
    assert record.claim
    spec, before = request.spec, record.current_spec()
    claim = replace(
        record.claim,
        resources=spec.resources,
        project=request.project,
        groups=spec.groups,
        numa_nodes=record.claim.numa_nodes if spec.numa_nodes == before.numa_nodes else (),
        pci=record.claim.pci if spec.pci == before.pci else (),
    )
    store.records.load_groups([(one.project, terms.name) for one in (record.claim, claim) for terms in one.groups])
    host_state = store.fleet.state_of(claim)
    with store.fleet.without(record.claim):
        check_groups(store.fleet, claim.project, claim.groups)
        if needs_guess(spec, claim):
            claim = with_guesses(host_state, request, claim)
        check_usage(host_state, claim.amounts())
    return claim
