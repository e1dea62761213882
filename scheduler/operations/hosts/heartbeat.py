"""Hearing that a host is up."""

from scheduler.operations.base import Runtime
from scheduler.operations.hosts.base import OnHost


class Heartbeat(OnHost):
    """Say that a host is up."""

    method = "heartbeat"
    is_for_agents = True

    def run(self, runtime: Runtime) -> None:
        store = runtime.store
        store.hosts.saw(store.hosts.get(self.host, self.topic).row, store.now)
        store.metadata.heartbeat_at = store.now
