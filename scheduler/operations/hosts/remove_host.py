"""Removing an empty host."""

from typing import Annotated, TypedDict

from scheduler.datastore.record import Record
from scheduler.exception import InvalidRequest, NotFound
from scheduler.operations.base import Operation, Runtime
from scheduler.schema.types import Name, Reason, Topic, doc
from scheduler.wording import abridged

MAX_NAMED = 20


class RemovedHost(TypedDict):
    host: str
    topic: Topic


class HostsRemoved(TypedDict):
    removed: list[RemovedHost]


class RemoveHost(Operation):
    """Forget an empty host."""

    method = "remove_host"
    rule = "change_hosts"

    host: Name
    topic: Annotated[Topic | None, doc("By default all of the host's topics.")] = None
    dry_run: bool = False
    reason: Reason | None = None

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> HostsRemoved:
        store = runtime.store
        host_states = [store.hosts.get(self.host, self.topic)] if self.topic else store.fleet.named(self.host)
        if not host_states:
            raise NotFound(f"host {self.host!r} is not registered")
        held = store.records.on_rows([host_state.row for host_state in host_states])
        if held:
            raise InvalidRequest(f"host {self.host!r} still holds {names_of(held)}; move or release them first")
        if not self.dry_run:
            for host_state in host_states:
                store.hosts.remove(host_state.row)
        return {"removed": [{"host": self.host, "topic": host_state.host.topic} for host_state in host_states]}


def names_of(records: list[Record]) -> str:
    return abridged([f"{record.kind} {record.id}" for record in records], MAX_NAMED)
