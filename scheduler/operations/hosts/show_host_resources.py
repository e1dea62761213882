"""Showing one host's capacity and usage."""

from typing import Annotated

from scheduler.datastore.placement_store import bodies_on_rows
from scheduler.datastore.record import decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.host_state import HostState
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts.base import HostUsage, named_host_state, usage_of
from scheduler.operations.hosts.definitions import Definition, definition_of
from scheduler.operations.moves.base import MoveEnds
from scheduler.schema.types import Count, Name, Time, Topic, doc


class Arrival(MoveEnds):
    project: str
    resources: dict[str, Count]


class HostDetails(HostUsage):
    seen_at: Annotated[Time | None, doc("Its last heartbeat.")]
    recent_failures: float
    definition: Definition
    arriving: Annotated[list[Arrival], doc("Moves to it that are under way. They count as used.")]


class ShowHostResources(Operation):
    """Show one host, with its capacity and usage."""

    method = "show_host_resources"
    rule = "see_fleet"
    is_read_only = True

    host: Name
    topic: Annotated[Topic | None, doc("By default compute, or else the first that the host has.")] = None

    def run(self, runtime: Runtime) -> HostDetails:
        store = runtime.store
        host_state = named_host_state(store, self.host, self.topic)
        return {
            **usage_of(host_state, bool(store.fleet.up[host_state.row])),
            "seen_at": store.hosts.seen_at(host_state.row) or None,
            "recent_failures": round(store.hosts.failures(host_state.row, store.now), 1),
            "definition": definition_of(host_state.host),
            "arriving": _arriving(store, host_state),
        }


def _arriving(store: StateStore, host_state: HostState) -> list[Arrival]:
    records = map(decode_record, bodies_on_rows(store.connection, store.fleet, [host_state.row]))
    return [
        Arrival(kind=new.kind, id=new.id, source=old.host, dest=new.host, project=new.project, resources=new.resources)
        for old, new in (record.claims for record in records if record.move)
        if old.host != host_state.name
    ]
