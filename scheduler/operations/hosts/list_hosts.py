"""Listing hosts."""

import itertools
from typing import TypedDict

from scheduler.operations.base import Runtime
from scheduler.operations.hosts.base import HostUsage, usage_of
from scheduler.operations.paging import Listing, Marker, Next
from scheduler.schema.types import Name, Topic


class HostPage(TypedDict):
    hosts: list[HostUsage]
    next: Next


class ListHosts(Listing):
    """List hosts, in the order of registration."""

    method = "list_hosts"
    get_route = "/v1/hosts"

    marker: Marker = 0
    topic: Topic | None = None
    zone: Name | None = None

    def run(self, runtime: Runtime) -> HostPage:
        store = runtime.store
        with store.transaction():
            matching = (
                host_state
                for host_state in filter(None, store.fleet.host_states[self.marker :])
                if self.topic in (None, host_state.host.topic) and self.zone in (None, host_state.host.zone)
            )
            page = [host_state.copy() for host_state in itertools.islice(matching, self.limit + 1)]
            up = store.fleet.up.tolist()
        return {
            "hosts": [usage_of(host_state, up[host_state.row]) for host_state in page[: self.limit]],
            "next": page[-1].row if len(page) > self.limit else None,
        }
