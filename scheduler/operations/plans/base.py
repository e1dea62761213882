"""What the planning methods share."""

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.state_store import StateStore
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.exception import NotFound
from scheduler.model import MAIN_RESOURCE, TOPIC_OF, Json, Request
from scheduler.operations import deciding
from scheduler.operations.base import Operation
from scheduler.operations.snapshots import short_transaction
from scheduler.planning.moves.plan import Step
from scheduler.schema import fields
from scheduler.schema.specs import parse_spec


class PlanningOperation(Operation):
    rule = "see_fleet"
    is_search = True

    def read_request(self, args: Json, field: str) -> Request:
        kind = fields.choice(args.get("kind", _likely_kind(args.get(field))), "kind", TOPIC_OF)
        spec = parse_spec(args.get(field), kind, field)
        if spec.forced_host:
            self.caller.require("force_host", "force a host through availability_zone")
        return Request(kind, "", spec, self.caller.project)

    def pointed(self, store: StateStore, request: Request) -> Request:
        with short_transaction(store):
            return replace(request, near_host=deciding.find_near(store, self.caller, request.spec.near))


def _likely_kind(spec: object) -> str:
    resources = spec.get("resources") if isinstance(spec, dict) else None
    names = resources.keys() if isinstance(resources, dict) else ()
    return next((kind for kind, topic in TOPIC_OF.items() if MAIN_RESOURCE[topic] in names), "instance")


def read_names(value: object, field: str) -> list[str]:
    return list(dict.fromkeys(fields.name(*item) for item in fields.items(value, field, limits.HOSTS_IN_FILE)))


def host_states_named(fleet: Fleet, name: str) -> list[HostState]:
    services = fleet.named(name)
    if not services:
        raise NotFound(f"host {name!r} is not registered")
    return services


def move_of(step: Step) -> Json:
    return {"kind": step.after.kind, "id": step.after.id, "source": step.before.host, "dest": step.after.host}
