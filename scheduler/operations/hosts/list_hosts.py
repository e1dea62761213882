"""Listing hosts."""

import itertools
from typing import Annotated, NotRequired, TypedDict, cast

from scheduler.operations.base import Runtime
from scheduler.operations.hosts.base import HostUsage, usage_of
from scheduler.operations.hosts.definitions import Definition, definition_of
from scheduler.operations.paging import Listing, Marker, Next
from scheduler.schema.types import HostNames, Name, Topic, doc


class ListedHost(HostUsage):
    definition: NotRequired[Definition]


class HostPage(TypedDict):
    hosts: list[ListedHost]
    next: Next


class ListHosts(Listing):
    """List hosts, in the order of registration."""

    method = "list_hosts"
    get_route = "/v1/hosts"

    marker: Marker = 0
    topic: Topic | None = None
    zone: Name | None = None
    names: Annotated[HostNames | None, doc("Only these hosts.")] = None
    definitions: Annotated[bool, doc("Also give each host's `definition`.")] = False

    def run(self, runtime: Runtime) -> HostPage:
        store, names = runtime.store, None if self.names is None else set(self.names)
        with store.transaction():
            matching = (
                host_state
                for host_state in filter(None, store.fleet.host_states[self.marker :])
                if self.topic in (None, host_state.host.topic) and self.zone in (None, host_state.host.zone)
                if names is None or host_state.name in names
            )
            page = [host_state.copy() for host_state in itertools.islice(matching, self.limit + 1)]
            up = store.fleet.up.tolist()
        hosts: list[ListedHost] = []
        for host_state in page[: self.limit]:
            hosts.append(cast(ListedHost, usage_of(host_state, up[host_state.row])))
            if self.definitions:
                hosts[-1]["definition"] = definition_of(host_state.host)
        return {"hosts": hosts, "next": page[-1].row if len(page) > self.limit else None}
