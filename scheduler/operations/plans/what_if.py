"""Supposing hosts added to the fleet, or taken out of it."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace

from scheduler import limits
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.exception import InvalidRequest
from scheduler.model import SCOPES, Json
from scheduler.operations.plans.base import PlanningOperation, host_states_named, read_names
from scheduler.planning.budget import Budget
from scheduler.planning.capacity import survival
from scheduler.planning.moves.plan import Allocation
from scheduler.schema import fields
from scheduler.schema.hosts import parse_host


class WhatIf(PlanningOperation):
    """A question about the fleet as it is, or with hosts taken out or put in."""

    arguments: ClassVar[tuple[str, ...]] = ("without", "with")

    def read(self, args: Json) -> None:
        self.without = read_names(args.get("without", ()), "without")
        added = fields.items(args.get("with", ()), "with", limits.HOSTS_IN_FILE)
        self.added = [parse_host(item, where) for item, where in added]

    def rows_without(self, fleet: Fleet) -> list[int]:
        return [host_state.row for name in self.without for host_state in host_states_named(fleet, name)]

    def suppose(
        self, engine: Engine, allocations: Sequence[Allocation], budget: Budget
    ) -> tuple[Sequence[Allocation], Json]:
        fleet = engine.fleet
        rows = self.rows_without(fleet)
        for position, host in enumerate(self.added):
            if fleet.find(host.host, host.topic):
                raise InvalidRequest(f"with[{position}]: there is already a host {host.host!r} on topic {host.topic}")
            if others := fleet.named(host.host):
                host = replace(host, **{scope: getattr(others[0].host, scope) for scope in SCOPES[1:]})
            row = fleet.put(host).row
            fleet.up[row] = True
        if not rows:
            return allocations, {}
        kept, displaced = survival.retire(engine, allocations, rows, budget.part(0.5))
        return kept, {"displaced": displaced, "homeless": len(allocations) - len(kept)}
