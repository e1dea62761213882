"""Telling callers who they are, and what they may do."""

from typing import Annotated, TypedDict

from scheduler.operations.base import Operation, Runtime
from scheduler.operations.mirroring.gate import why_refused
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

        allowed = [
            one.method for one in OPERATIONS.values() if self._may_call(one) and not _mirror_refuses(one, runtime)
        ]
        return {"actor": self.caller.actor, "project": self.caller.project or None, "methods": sorted(allowed)}

    def _may_call(self, method: type[Operation]) -> bool:
        return self.caller.may("read" if method.is_read_only else "write") and self.caller.may(method.method)


def _mirror_refuses(method: type[Operation], runtime: Runtime) -> bool:
    is_mirror = runtime.conf.openstack.cloud or runtime.store.metadata.is_mirror
    return bool(is_mirror and not method.is_read_only and why_refused(runtime.conf, method))
