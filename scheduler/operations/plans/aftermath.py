"""Whether the fleet could still lose a host once a plan is carried out."""

from collections.abc import Collection
from typing import Annotated, TypedDict

from scheduler.operations.base import Runtime
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.capacity import survival
from scheduler.planning.moves.plan import Plan, Step
from scheduler.schema.types import Count, doc

MAX_CHECKED = 200
MAX_SAMPLED = 10  # Of more hosts than that, N+1 cannot be confirmed anyway. It fails first on the fullest.


class Aftermath(TypedDict):
    """Whether the instances of any one host could restart afterwards, in the cells and pools that lose hosts."""

    survives: Annotated[bool | None, doc("Null if none is known to be at risk, but not all were settled.")]
    at_risk: Annotated[list[str], doc("The hosts whose instances could not all restart elsewhere.")]
    hosts: Annotated[Count, doc("Those that would hold instances.")]
    checked: Annotated[Count, doc(f"All of those, or of over {MAX_CHECKED} the {MAX_SAMPLED} that would hold most.")]


def aftermath(runtime: Runtime, plan: Plan, closed: Collection[int]) -> Aftermath:
    """The plan may have read only the placements that it moves, so this reads the others that it needs."""
    fleet, cells = plan.fleet, plan.fleet.domain("cell")
    parts = {(cells.item(row), fleet[row].host.pool) for row in closed if fleet[row].host.topic == "compute"}
    in_use = [
        host_state
        for host_state in fleet
        if host_state.host.topic == "compute" and host_state.used and fleet.up[host_state.row]
        if (cells.item(host_state.row), host_state.host.pool) in parts
    ]
    fullest = sorted(in_use, key=lambda one: (-one.used.get("memory_mb", 0), -one.used.get("vcpus", 0)))
    if len(fullest) > MAX_CHECKED:
        del fullest[MAX_SAMPLED:]
    verdicts = _lose_each(runtime, plan, closed, sorted(one.row for one in fullest)) if fullest else {}
    at_risk = [name for name, survives in verdicts.items() if survives is False]
    is_settled = at_risk or sum(map(bool, verdicts.values())) == len(in_use)
    return {
        "survives": not at_risk if is_settled else None,
        "at_risk": at_risk,
        "hosts": len(in_use),
        "checked": len(verdicts),
    }


def _lose_each(runtime: Runtime, plan: Plan, closed: Collection[int], rows: list[int]) -> dict[str, bool | None]:
    wanted = {*rows, *(plan.row_of(step.before) for step in plan.steps)}
    engine, allocations = take_snapshot(runtime.store, lambda fleet: [row for row in wanted if fleet.host_states[row]])
    later, fleet = Plan(engine, allocations, search_budget(runtime.conf).part(0.25)), engine.fleet
    for step in plan.steps:
        number = later.number.get((step.before.kind, step.before.id))
        is_as_planned = number is not None and later.allocation_claims(number) == (step.before,)
        if number is not None and is_as_planned and fleet.find(step.after.host, step.after.topic):
            later.redo([Step(number, step.before, step.after)])
    later.close(closed)
    hosts = [(fleet[row].name, [row]) for row in rows if fleet.host_states[row]]
    return {one.name: one.survives for one in survival.lose_each(engine, later.outcome(), hosts, later.budget)}
