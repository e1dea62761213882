"""Checking the stored usage and every rule."""

from typing import TypedDict

import msgspec

from scheduler.operations.base import Operation, Runtime
from scheduler.operations.monitoring.headroom import lost_headroom
from scheduler.operations.monitoring.recount import recount
from scheduler.operations.snapshots import search_budget
from scheduler.schema.types import Count


class BreachObject(TypedDict):
    check: str
    subject: str
    detail: str


class AuditReport(TypedDict):
    ok: bool
    hosts: Count
    placements: Count
    breaches: list[BreachObject]


class Audit(Operation):
    """Recount usage from the placements, and check every rule."""

    method = "audit"
    rule = "see_fleet"
    is_read_only = True
    is_search = True

    def run(self, runtime: Runtime) -> AuditReport:
        hosts, count, found = recount(runtime.store)
        if not any(breach.check == "usage" for breach in found):  # A search cannot start from wrong books.
            found += lost_headroom(runtime.store, search_budget(runtime.conf))
        return {"ok": not found, "hosts": hosts, "placements": count, "breaches": msgspec.to_builtins(found)}
