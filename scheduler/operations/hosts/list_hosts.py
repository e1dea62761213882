"""Listing hosts."""

import itertools

from scheduler.model import Json
from scheduler.operations.base import Runtime, read_topic
from scheduler.operations.paging import Listing
from scheduler.schema import fields


class ListHosts(Listing):
    name = "list_hosts"
    get_route = "/v1/hosts"
    arguments = ("topic", "zone", "marker", "limit")

    def read(self, args: Json) -> None:
        super().read(args)
        self.topic = read_topic(args) if "topic" in args else None
        self.zone = fields.name(args["zone"], "zone") if "zone" in args else None

    def run(self, runtime: Runtime) -> Json:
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
            "hosts": [host_state.describe(up[host_state.row]) for host_state in page[: self.limit]],
            "next": page[-1].row if len(page) > self.limit else None,
        }
