"""Showing one host's capacity and usage."""

from typing import Annotated

from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts.base import HostUsage, named_service, usage_of
from scheduler.operations.hosts.definitions import Definition, definition_of
from scheduler.schema.types import Name, Time, Topic, doc


class HostDetails(HostUsage):
    seen_at: Annotated[Time | None, doc("Its last heartbeat.")]
    recent_failures: float
    definition: Definition


class ShowHostResources(Operation):
    """Show one host, with its capacity and usage."""

    method = "show_host_resources"
    rule = "see_fleet"
    is_read_only = True

    host: Name
    topic: Annotated[Topic | None, doc("By default compute, or else the first that the host has.")] = None

    def run(self, runtime: Runtime) -> HostDetails:
        store = runtime.store
        host_state = named_service(store, self.host, self.topic)
        return {
            **usage_of(host_state, bool(store.fleet.up[host_state.row])),
            "seen_at": store.hosts.seen_at(host_state.row) or None,
            "recent_failures": round(store.hosts.failures(host_state.row, store.now), 1),
            "definition": definition_of(host_state.host),
        }
