"""Supposing hosts added to the fleet, or taken out of it."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from msgspec import Meta, field
from msgspec.structs import replace

from scheduler import limits
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.exception import InvalidRequest
from scheduler.model import SCOPES
from scheduler.operations.plans.base import PlanningOperation, host_states_named
from scheduler.planning.budget import Budget
from scheduler.planning.capacity import survival
from scheduler.planning.moves.plan import Allocation
from scheduler.schema.hosts import HostObject
from scheduler.schema.types import Count, HostNames, doc


class Displacement(TypedDict, total=False):
    displaced: Annotated[Count, doc("With `without`: the placements on those hosts.")]
    homeless: Annotated[Count, doc("With `without`: the displaced that fit nowhere else.")]


class WhatIf(PlanningOperation):
    """A search on the fleet as it is, or with hosts taken out or put in."""

    without: Annotated[HostNames, doc("Suppose these hosts gone.")] = []
    added: Annotated[list[HostObject], Meta(max_length=limits.HOSTS_IN_FILE), doc("Suppose these hosts added.")] = (
        field(default=[], name="with")
    )

    def rows_without(self, fleet: Fleet) -> list[int]:
        return [host_state.row for name in dict.fromkeys(self.without) for host_state in host_states_named(fleet, name)]

    def suppose(
        self, engine: Engine, allocations: Sequence[Allocation], budget: Budget
    ) -> tuple[Sequence[Allocation], Displacement]:
        fleet = engine.fleet
        rows = self.rows_without(fleet)
        for position, host in enumerate(map(HostObject.to_host, self.added)):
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
