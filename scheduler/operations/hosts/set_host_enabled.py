"""Enabling or disabling a host."""

from msgspec.structs import replace

from scheduler.operations.base import Runtime
from scheduler.operations.hosts.base import OnHost
from scheduler.schema.types import Reason


class SetHostEnabled(OnHost, kw_only=True):
    """Let a host take placements, or stop it."""

    method = "set_host_enabled"

    enabled: bool
    reason: Reason | None = None

    def run(self, runtime: Runtime) -> None:
        services = runtime.store.hosts
        services.register(replace(services.get(self.host, self.topic).host, enabled=self.enabled), None)
