"""Checking that the fleet can lose any one host, rack, cell or zone."""

from typing import Annotated, TypedDict, cast

from scheduler.operations.base import Runtime
from scheduler.operations.plans.what_if import Displacement, WhatIf
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.capacity import survival
from scheduler.schema.types import Count, Scope, doc


class DomainSurvival(TypedDict):
    name: str
    hosts: Count
    instances: Count
    survives: Annotated[bool | None, doc("Null if the search could not tell.")]
    reason: str | None


class SurvivalReport(Displacement):
    survives: bool
    domains: list[DomainSurvival]


class CheckSurvival(WhatIf):
    """Check whether the rest of the fleet could take over from each host, rack, cell or zone."""

    method = "check_survival"

    scope: Scope = "rack"

    def run(self, runtime: Runtime) -> SurvivalReport:
        budget = search_budget(runtime.conf)
        engine, standing = take_snapshot(runtime.store)
        allocations, supposed = self.suppose(engine, standing, budget)
        domains = list(survival.survey(engine, allocations, self.scope, budget, set(self.without)))
        survives = all(domain.survives for domain in domains) and not supposed.get("homeless")
        return {
            "survives": survives,
            "domains": [cast(DomainSurvival, domain._asdict()) for domain in domains],
            **supposed,
        }
