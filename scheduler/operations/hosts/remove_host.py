"""Removing an empty host."""

from scheduler.exception import InvalidRequest, NotFound
from scheduler.model import Json
from scheduler.operations.base import Runtime
from scheduler.operations.hosts.base import OnHost
from scheduler.schema import fields

MAX_NAMED = 20


class RemoveHost(OnHost):
    """Without a `topic`, on all of them."""

    name = "remove_host"
    arguments = ("host", "topic", "dry_run")

    def read(self, args: Json) -> None:
        super().read(args)
        self.dry_run = fields.flag(args.get("dry_run", False), "dry_run")

    def run(self, runtime: Runtime) -> Json:
        store = runtime.store
        services = [store.hosts.get(self.host, self.topic)] if self.topic_given else store.fleet.named(self.host)
        if not services:
            raise NotFound(f"host {self.host!r} is not registered")
        held = store.records.on_rows([host_state.row for host_state in services])
        if held:
            names = ", ".join(f"{record.kind} {record.id}" for record in held[:MAX_NAMED])
            more = f" and {len(held) - MAX_NAMED} more" if len(held) > MAX_NAMED else ""
            raise InvalidRequest(f"host {self.host!r} still holds {names}{more}; move or release them first")
        if not self.dry_run:
            for host_state in services:
                store.hosts.remove(host_state.row)
        return {"removed": [{"host": self.host, "topic": host_state.host.topic} for host_state in services]}
