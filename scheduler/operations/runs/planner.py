"""The plans that runs ask for. They are made on snapshots, with no lock held."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scheduler.datastore.run import CONSOLIDATE, MAINTENANCE, REBALANCE, RECOVER, Run, Stuck
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.operations.base import Runtime
from scheduler.operations.moves.base import MAX_MOVES, PlannedMove
from scheduler.operations.plans.base import moves_of
from scheduler.operations.plans.plan_consolidation import plan_consolidation
from scheduler.operations.plans.plan_maintenance import plan_maintenance
from scheduler.operations.plans.plan_rebalance import plan_rebalance
from scheduler.operations.snapshots import search_budget, take_snapshot
from scheduler.planning.moves.evacuation import evacuate
from scheduler.planning.moves.plan import Allocation, Plan

MAX_STUCK = 1000


class PlanTask(Struct, frozen=True):
    run: Run
    hosts: list[str]  # Those to empty, or for a new wave those to choose from.
    is_new_wave: bool


class Proposal(Struct, frozen=True):
    moves: list[PlannedMove]
    hosts: list[str] = []  # For the run to hold.
    stuck: list[Stuck] = []


class _Restriction(NamedTuple):
    elsewhere: bool  # Nothing goes to a host where its move has failed.
    not_done: tuple[str, ...] = ()  # Nothing goes from a held host to these, from which it would have to move again.


def plan(runtime: Runtime, task: PlanTask) -> Proposal:
    """The plan under the strictest restriction that leaves no more stuck than a looser one."""
    run = task.run
    if run.goal == REBALANCE:
        search = _rebalance
    elif run.goal == CONSOLIDATE and not run.hosts:
        search = _consolidate
    else:
        search = _next_wave if task.is_new_wave else _evacuate
    final = {(setback.kind, setback.id) for setback in run.setbacks if setback.is_final}
    moving = {move.key for move in run.under_way}
    proposals = []
    for restriction in _restrictions(task):
        found = search(runtime, task, restriction)
        stuck = [one for one in found.stuck if (one.kind, one.id) not in final and (one.kind, one.id) not in moving]
        proposals.append(replace(found, stuck=stuck))
        if (found.moves or found.hosts) and not stuck:
            break
    best = min(proposals, key=lambda one: (len(one.stuck), not one.moves))
    return replace(best, stuck=proposals[-1].stuck[:MAX_STUCK])  # The loosest plan's reasons name no restriction.


def _restrictions(task: PlanTask) -> Iterator[_Restriction]:
    run = task.run
    if run.goal == MAINTENANCE and not task.is_new_wave and (not_done := {*run.unfinished} - {*run.held}):
        yield _Restriction(True, tuple(sorted(not_done)))
    if any(setback.failed_at and not setback.is_final for setback in run.setbacks):
        yield _Restriction(True)
    yield _Restriction(False)


def _evacuate(runtime: Runtime, task: PlanTask, restriction: _Restriction) -> Proposal:
    """Most need no bystander moved, so the first try reads only these hosts' placements."""

    def rows(fleet: Fleet) -> list[int]:
        host_states = (one for name in task.hosts for one in fleet.named(name))
        return [one.row for one in host_states if task.run.goal != RECOVER or one.host.topic == "compute"]

    for rows_wanted, share in ((rows, 0), (None, 1)):
        plan = _start(runtime, task.run, restriction, take_snapshot(runtime.store, rows_wanted), share)
        evacuation = evacuate(plan, rows(plan.fleet))
        if evacuation.optimal:
            break
    claims = [(plan.allocations[number].claim, reason) for number, reason in evacuation.stuck.items()]
    return Proposal(moves_of(plan), stuck=[Stuck(claim.kind, claim.id, claim.host, why) for claim, why in claims])


def _next_wave(runtime: Runtime, task: PlanTask, restriction: _Restriction) -> Proposal:
    plan = _start(runtime, task.run, restriction, take_snapshot(runtime.store))
    hosts = [name for name in task.hosts if plan.fleet.named(name)]
    found = plan_maintenance(plan, hosts, task.run.max_hosts, max_waves=1)
    stuck = [Stuck(**one) for one in found["stuck"]]
    return next((Proposal(wave["moves"], wave["hosts"], stuck) for wave in found["waves"]), Proposal([], [], stuck))


def _rebalance(runtime: Runtime, task: PlanTask, restriction: _Restriction) -> Proposal:
    plan = _start(runtime, task.run, restriction, take_snapshot(runtime.store))
    return Proposal(plan_rebalance(runtime, plan, _moves_left(task.run), by=task.run.by)["moves"])


def _consolidate(runtime: Runtime, task: PlanTask, restriction: _Restriction) -> Proposal:
    plan = _start(runtime, task.run, restriction, take_snapshot(runtime.store))
    found = plan_consolidation(plan, _moves_left(task.run))
    to_switch_off = {move["source"] for move in found["moves"]} - {*found["keep_on"]}
    return Proposal(found["moves"], [name for name in found["emptied"] if name in to_switch_off])


def _start(
    runtime: Runtime, run: Run, restriction: _Restriction, snapshot: tuple[Engine, list[Allocation]], share: float = 1
) -> Plan:
    """A plan with no steps yet, in which each placement forbids the hosts that it must not go to."""
    engine, allocations = snapshot
    setbacks, held = {(setback.kind, setback.id): setback for setback in run.setbacks}, set(run.held)
    for position, allocation in enumerate(allocations):
        request, claim = allocation.request, allocation.claim
        setback = setbacks.get((claim.kind, claim.id))
        if setback and setback.is_final:  # `movable` spares the searches work, but does not bind a restart.
            spec = replace(request.spec, movable=False, require={**request.spec.require, "host": (claim.host,)})
        else:
            avoided = restriction.not_done if claim.host in held else ()
            avoided += tuple(setback.failed_at) if setback and restriction.elsewhere else ()
            if not avoided:
                continue
            forbid = request.spec.forbid
            spec = replace(request.spec, forbid={**forbid, "host": forbid.get("host", ()) + avoided})
        allocations[position] = replace(allocation, request=replace(request, spec=spec))
    return Plan(engine, allocations, search_budget(runtime.conf).part(share), run.cross_cell, move_groups=True)


def _moves_left(run: Run) -> int:
    made = run.confirmed + len(run.under_way)
    return MAX_MOVES if run.max_moves is None else min(max(run.max_moves - made, 0), MAX_MOVES)
