"""Registering many hosts, all or none."""

from scheduler import limits
from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts.registration import Registration, register
from scheduler.schema import fields


class ImportHosts(Operation):
    name = "import_hosts"
    arguments = ("hosts", "static", "dry_run")
    takes_files = True
    rule = "change_hosts"

    def read(self, args: Json) -> None:
        static = fields.flag(args.get("static", False), "static")
        listed = fields.items(args.get("hosts"), "hosts", limits.HOSTS_IN_FILE)
        self.registrations = [Registration(item, where, static) for item, where in listed]
        self.dry_run = fields.flag(args.get("dry_run", False), "dry_run")

    def run(self, runtime: Runtime) -> Json:
        fleet = runtime.store.fleet
        known = sum(fleet.find(one.host.host, one.host.topic) is not None for one in self.registrations)
        register(runtime.store, self.registrations, self.dry_run)
        return {"added": len(self.registrations) - known, "updated": known}
