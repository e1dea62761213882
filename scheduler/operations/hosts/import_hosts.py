"""Registering many hosts, all or none."""

from typing import Annotated, TypedDict

from msgspec import Meta

from scheduler import limits
from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts.registration import Registration, RegistrationObject, register
from scheduler.schema.types import Count, doc


class HostsImported(TypedDict):
    added: Count
    updated: Count


class ImportHosts(Operation, kw_only=True):
    """Register all of the hosts, or none."""

    method = "import_hosts"
    rule = "change_hosts"
    takes_files = True

    static: Annotated[bool, doc("They send no heartbeats and are always up.")] = False
    hosts: Annotated[list[RegistrationObject], Meta(max_length=limits.HOSTS_IN_FILE)]
    dry_run: bool = False

    def check(self, args: Json) -> None:
        self.registrations = [Registration(given, self.static) for given in self.hosts]

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> HostsImported:
        fleet = runtime.store.fleet
        known = sum(fleet.find(one.host.host, one.host.topic) is not None for one in self.registrations)
        register(runtime.store, self.registrations, self.dry_run)
        return {"added": len(self.registrations) - known, "updated": known}
