"""Telling callers who they are, and what they may do."""

from typing import Annotated, TypedDict

from scheduler.operations.base import OnMirror, Operation, Runtime
from scheduler.schema.types import doc


class CallerObject(TypedDict):
    actor: Annotated[str, doc("What the history calls it.")]
    project: str | None
    methods: Annotated[list[str], doc("Those that it may call, on its own ids. Some arguments need further rights.")]


class ShowCaller(Operation):
    """Show who the caller is, and which methods policy and a mirror's settings let it call."""

    method = "show_caller"
    rule = "read"
    get_route = "/v1/caller"
    is_read_only = True

    def run(self, runtime: Runtime) -> CallerObject:
        from scheduler.operations.registry import OPERATIONS  # The registry is filled by importing this module.

        allowed = [name for name, method in OPERATIONS.items() if self._may_call(method) and _is_on(method, runtime)]
        return {"actor": self.caller.actor, "project": self.caller.project or None, "methods": sorted(allowed)}

    def _may_call(self, method: type[Operation]) -> bool:
        return self.caller.may("read" if method.is_read_only else "write") and self.caller.may(method.method)


def _is_on(method: type[Operation], runtime: Runtime) -> bool:
    settings = runtime.conf.openstack
    if method.is_read_only or not (settings.cloud or runtime.store.metadata.is_mirror):
        return True
    return method.on_mirror is OnMirror.LOCAL or (method.on_mirror is OnMirror.ACTS and bool(settings.execute))
