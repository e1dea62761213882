"""Counting how many more of a request would place."""

from scheduler.model import Json
from scheduler.operations.base import Runtime
from scheduler.operations.plans.what_if import WhatIf
from scheduler.operations.snapshots import Snapshot, groups_of, search_budget, short_transaction, take_snapshot
from scheduler.planning.capacity.count import count_room
from scheduler.planning.moves.plan import Allocation


class CountCapacity(WhatIf):
    name = "capacity"
    arguments = ("request_spec", "kind", *WhatIf.arguments)
    rule = "place"

    def read(self, args: Json) -> None:
        if args.keys() & WhatIf.arguments:
            self.caller.require("see_fleet", "suppose hosts added or removed")
        super().read(args)
        self.request = self.read_request(args, "request_spec")

    def run(self, runtime: Runtime) -> Json:
        store, budget = runtime.store, search_budget(runtime.conf)
        request, allocations = self.pointed(store, self.request), list[Allocation]()
        if self.without:
            engine, allocations = take_snapshot(store, self.rows_without, [request])
        else:
            with short_transaction(store):
                snapshot = Snapshot(store, groups_of([request]))
            engine = snapshot.engine()
        _, supposed = self.suppose(engine, allocations, budget)
        groups = set(engine.fleet.groups)
        by_zone, exact = count_room(engine, request, budget)
        if runtime.conf.scheduler_driver != "constraint":  # It may open an affinity group in another domain.
            founding = [terms for terms in request.spec.groups if (request.project, terms.name) not in groups]
            exact = exact and all(terms.policy != "affinity" for terms in founding)
        return {"count": sum(by_zone.values()), "by_zone": by_zone, "exact": exact, **supposed}
