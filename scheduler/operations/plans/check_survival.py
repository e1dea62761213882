"""Checking that the fleet can lose any one host, rack, cell or zone."""

from scheduler.model import SCOPES, Json
from scheduler.operations.base import Runtime
from scheduler.operations.plans.what_if import WhatIf
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.capacity import survival
from scheduler.schema import fields


class CheckSurvival(WhatIf):
    name = "check_survival"
    arguments = ("scope", *WhatIf.arguments)

    def read(self, args: Json) -> None:
        super().read(args)
        self.scope = fields.choice(args.get("scope", "rack"), "scope", SCOPES)

    def run(self, runtime: Runtime) -> Json:
        budget = search_budget(runtime.conf)
        engine, standing = take_snapshot(runtime.store)
        allocations, supposed = self.suppose(engine, standing, budget)
        domains = list(survival.survey(engine, allocations, self.scope, budget, set(self.without)))
        survives = all(domain.survives for domain in domains) and not supposed.get("homeless")
        return {"survives": survives, "domains": [domain._asdict() for domain in domains], **supposed}
