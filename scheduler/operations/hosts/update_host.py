"""Changing some fields of a host."""

from typing import Annotated, TypedDict

from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts import definitions
from scheduler.operations.hosts.base import named_host_state
from scheduler.operations.hosts.definitions import Definition, FieldChange, HostPatch
from scheduler.operations.hosts.registration import register
from scheduler.operations.runs.holding import keep_disabled, require_not_held
from scheduler.schema.types import Name, Reason, Topic, doc


class HostUpdated(TypedDict):
    definition: Definition
    changes: list[FieldChange]


class UpdateHost(Operation, kw_only=True):
    """Change some fields of a host. Nothing moves, and `audit` lists what its placements now break."""

    method = "update_host"
    rule = "change_hosts"

    host: Name
    topic: Annotated[Topic | None, doc("By default compute, or else the first that the host has.")] = None
    changes: Annotated[HostPatch, doc("A JSON merge patch of the host object. A new location holds for all topics.")]
    dry_run: bool = False
    reason: Reason | None = None

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> HostUpdated:
        store = runtime.store
        old = named_host_state(store, self.host, self.topic).host
        definitions.require_same_host(self.changes, old, "changes")
        registration = definitions.registration_for(old, self.changes, "changes")
        if registration.host.enabled:
            require_not_held(old)
        register(store, [registration, *definitions.on_other_topics(store, [registration])], self.dry_run)
        if self.changes.get("enabled") is False and not self.dry_run:
            keep_disabled(store, old)
        new = registration.host
        return {"definition": definitions.definition_of(new), "changes": definitions.host_changes(old, new)}
