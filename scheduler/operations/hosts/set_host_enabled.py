"""Enabling or disabling a host."""

from msgspec.structs import replace

from scheduler.datastore import cloud_orders
from scheduler.operations.base import OnMirror, Runtime
from scheduler.operations.hosts.base import OnHost
from scheduler.operations.runs.holding import keep_disabled, require_not_held
from scheduler.schema.types import Reason


class SetHostEnabled(OnHost, kw_only=True):
    """Let a host take placements, or stop it."""

    method = "set_host_enabled"
    on_mirror = OnMirror.ACTS

    enabled: bool
    reason: Reason | None = None

    def run(self, runtime: Runtime) -> None:
        hosts = runtime.store.hosts
        host = hosts.get(self.host, self.topic).host
        if self.enabled:
            require_not_held(host)
        else:
            keep_disabled(runtime.store, host)
        hosts.register(replace(host, enabled=self.enabled), None)
        cloud_orders.switch(runtime.store, self.host)
