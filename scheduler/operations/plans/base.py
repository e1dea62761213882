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
from scheduler.planning.moves.ordering import order
from scheduler.planning.moves.plan import Plan
from scheduler.schema import fields
from scheduler.schema.reader import CHECKED_LATER
from scheduler.schema.specs import parse_spec
from scheduler.schema.types import Kind, doc

SpecKind: TypeAlias = Annotated[
    Kind | None, CHECKED_LATER, doc("What the spec is for. By default, what its resources suggest.")
]
MoveGroups: TypeAlias = Annotated[bool, doc("Let an affinity group move as one, in moves that share `together`.")]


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
    host_states = fleet.named(name)
    if not host_states:
        raise NotFound(f"host {name!r} is not registered")
    return host_states


def moves_of(plan: Plan, since: int = 0, reasons: bool = False, keep_nodes: bool = False) -> list[PlannedMove]:
    """The plan's steps from `since` on, as a response's `moves`. `order` says what `keep_nodes` is for."""
    moves = []
    for step, after, together in order(plan, since, keep_nodes):
        old, new = step.before, step.after
        move: PlannedMove = {"kind": new.kind, "id": new.id, "source": old.host, "dest": new.host, "after": after}
        if together is not None:
            move["together"] = together
        if step.pinned:
            move["numa_nodes"] = list(new.numa_nodes)
        if reasons:
            move["reason"] = step.reason
        moves.append(move)
    return moves
