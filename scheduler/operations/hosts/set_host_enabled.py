"""Enabling or disabling a host."""

from msgspec.structs import replace

from scheduler.model import Json
from scheduler.operations.base import Runtime
from scheduler.operations.hosts.base import OnHost
from scheduler.schema import fields


class SetHostEnabled(OnHost):
    name = "set_host_enabled"
    arguments = ("host", "topic", "enabled")

    def read(self, args: Json) -> None:
        super().read(args)
        self.enabled = fields.flag(args.get("enabled"), "enabled")

    def run(self, runtime: Runtime) -> None:
        services = runtime.store.hosts
        services.register(replace(services.get(self.host, self.topic).host, enabled=self.enabled), None)
