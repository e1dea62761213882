"""What the planning methods share."""

from typing import Annotated, TypeAlias

from scheduler.datastore.state_store import StateStore
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.exception import NotFound
from scheduler.model import MAIN_RESOURCE, TOPIC_OF, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import Operation
from scheduler.operations.moves.base import PlannedMove
from scheduler.planning.moves.plan import Step
from scheduler.schema import fields
from scheduler.schema.reader import CHECKED_LATER
from scheduler.schema.specs import parse_spec
from scheduler.schema.types import Kind, doc

SpecKind: TypeAlias = Annotated[
    Kind | None, CHECKED_LATER, doc("What the spec is for. By default, what its resources suggest.")
]


class PlanningOperation(Operation):
    rule = "see_fleet"
    is_read_only = True
    is_search = True

    def read_request(self, kind: str | None, given: Json | None, field: str) -> Request:
        kind = _likely_kind(given) if kind is None else fields.choice(kind, "kind", TOPIC_OF)
        spec = parse_spec(given, kind, field)
        self.authorize_forced_host(spec)
        return Request(kind, "", spec, self.caller.project)

    def pointed(self, store: StateStore, request: Request) -> Request:
        """The request, with its pool and the host that its `near` points to."""
        with store.transaction():
            return deciding.new_request(store, self.caller, request.kind, request.id, request.spec, request.project)


def _likely_kind(spec: object) -> str:
    resources = spec.get("resources") if isinstance(spec, dict) else None
    names = resources.keys() if isinstance(resources, dict) else ()
    return next((kind for kind, topic in TOPIC_OF.items() if MAIN_RESOURCE[topic] in names), "instance")


def host_states_named(fleet: Fleet, name: str) -> list[HostState]:
    services = fleet.named(name)
    if not services:
        raise NotFound(f"host {name!r} is not registered")
    return services


def move_of(step: Step) -> PlannedMove:
    return {"kind": step.after.kind, "id": step.after.id, "source": step.before.host, "dest": step.after.host}
