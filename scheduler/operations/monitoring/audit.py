"""Checking the stored usage and every rule."""

import msgspec

from scheduler.model import Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.monitoring.recount import recount


class Audit(Operation):
    name = "audit"
    rule = "see_fleet"
    is_search = True

    def run(self, runtime: Runtime) -> Json:
        hosts, count, found = recount(runtime.store)
        return {"ok": not found, "hosts": hosts, "placements": count, "breaches": msgspec.to_builtins(found)}
