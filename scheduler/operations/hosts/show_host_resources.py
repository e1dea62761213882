"""Showing one host's capacity and usage."""

from scheduler.model import Json
from scheduler.operations.base import Runtime
from scheduler.operations.hosts.base import OnHost


class ShowHostResources(OnHost):
    name = "show_host_resources"
    rule = "see_fleet"

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        if not self.topic_given and not store.fleet.find(self.host, self.topic):
            self.topic = next((host_state.host.topic for host_state in store.fleet.named(self.host)), self.topic)
        host_state = store.hosts.get(self.host, self.topic)
        return {
            **host_state.describe(bool(store.fleet.up[host_state.row])),
            "seen_at": store.hosts.seen_at(host_state.row) or None,
            "recent_failures": round(store.hosts.failures(host_state.row, store.now), 1),
        }
