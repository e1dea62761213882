"""Counting how many more of a request would place."""

from typing import Annotated, NotRequired, cast

from scheduler.model import Json, Request
from scheduler.operations.base import Runtime
from scheduler.operations.mirroring import flavored
from scheduler.operations.mirroring.flavored import FlavorName, GroupName, Unknown
from scheduler.operations.plans.base import SpecKind
from scheduler.operations.plans.what_if import Displacement, WhatIf
from scheduler.operations.sharing.admission import copies_within_quota
from scheduler.operations.snapshots import Snapshot, search_budget, take_snapshot
from scheduler.planning.capacity.count import count_room
from scheduler.planning.moves.plan import Allocation
from scheduler.schema.specs import SpecJson
from scheduler.schema.types import Count, doc


class CapacityCount(Displacement):
    count: Count
    by_zone: dict[str, Count]
    exact: Annotated[bool, doc("If false, `count` is an estimate.")]
    unknown: NotRequired[Unknown]
    without_quota: NotRequired[
        Annotated[Count, doc("If the caller's quota cut `count` short, what the hosts could take.")]
    ]


class CountCapacity(WhatIf):
    """Count how many more of a request would place."""

    method = "capacity"
    rule = "place"

    kind: SpecKind = None
    request_spec: SpecJson | None = None
    flavor: FlavorName = None
    server_group: GroupName = None

    def check(self, args: Json) -> None:
        if any(args.get(name) is not None for name in WhatIf.__struct_encode_fields__):
            self.caller.require("see_fleet", "suppose hosts added or removed")
        flavored.check_arguments(self.flavor, self.server_group, self.kind, self.request_spec)
        if not self.flavor:
            self.request = self.read_request(self.kind, self.request_spec, "request_spec")

    def run(self, runtime: Runtime) -> CapacityCount:
        store, budget = runtime.store, search_budget(runtime.conf)
        unknown: list[str] = []
        if self.flavor:
            with store.transaction():
                spec, project, unknown = flavored.of_flavor(
                    store, self.caller, self.flavor, self.server_group, self.request_spec
                )
            self.authorize_forced_host(spec)
            self.request = Request("instance", "", spec, project)
        request, allocations = self.pointed(store, self.request), list[Allocation]()
        if self.without:
            engine, allocations = take_snapshot(store, self.rows_without, [request])
        else:
            with store.transaction():
                snapshot = Snapshot(store, [request])
            engine = snapshot.engine
        _, supposed = self.suppose(engine, allocations, budget)
        by_zone, exact = count_room(engine, request, budget, runtime.conf.scheduler_driver == "constraint")
        with store.transaction():
            allowed = copies_within_quota(store, request)
        count = sum(by_zone.values())
        answer = cast(CapacityCount, {"count": count, "by_zone": by_zone, "exact": exact, **supposed})
        if unknown:
            answer["exact"], answer["unknown"] = False, unknown
        if allowed is not None and allowed < count:
            answer["count"], answer["without_quota"] = allowed, count
            answer["by_zone"] = {zone: min(room, allowed) for zone, room in by_zone.items()}
        return answer
