"""How many more of one request would place, one after another."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from scheduler.engine import device_fit
from scheduler.engine.criteria import Rule
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.headroom.rule import KeepsHeadroom
from scheduler.engine.host_state import HostState
from scheduler.engine.policies import Spread
from scheduler.engine.relations import Limit, Together
from scheduler.model import NUMA_RESOURCES, SCOPES, WHOLE_DEVICE, Request, RequestSpec
from scheduler.planning.budget import UNITS, Budget
from scheduler.planning.clusters.greedy import cost_of_choosing

HEADROOM_COST = 4  # How many times as long a copy takes to place in a pool with spare hosts.


class Count(NamedTuple):
    by_zone: dict[str, int]  # Every zone with a host on the topic.
    exact: bool  # False when the budget ended the count, or choices that it cannot foresee would change it.


def count_room(engine: Engine, request: Request, budget: Budget, by_ranking: bool = True) -> Count:
    """It may change the engine's fleet. `by_ranking` says that the driver chooses hosts as the engine does."""
    fleet = engine.fleet
    zones = {host_state.host.zone for host_state in fleet if host_state.host.topic == request.topic}
    by_zone = dict.fromkeys(sorted(zones), 0)
    rules = engine.rules(request)
    choices_matter = any(
        rule.key not in fleet.groups if isinstance(rule, Together) else not (rule.is_modelled or rule.reads_one_host)
        for rule in rules
    )
    if estimate := _less_spare_hosts(engine, request, rules, budget):
        by_row, exact = estimate, False
    elif not all(rule.is_modelled for rule in rules):
        by_row, exact = _by_placing(engine, request, budget), True
    elif _depends_on_learning(engine, request):
        trial = budget.part(0.5)
        by_row = _by_placing(engine.on(fleet.copy(), engine.policies.fork()), request, trial)
        if not (exact := not trial.spent):
            by_row = _by_arithmetic(engine.on(fleet), request, budget)
    else:
        by_row, exact = _by_arithmetic(engine, request, budget), True
    for row, count in by_row.items():
        by_zone[fleet[row].host.zone] += count
    return Count(by_zone, exact and not budget.spent and (by_ranking or not choices_matter))


def _less_spare_hosts(engine: Engine, request: Request, rules: list[Rule], budget: Budget) -> dict[int, int]:
    """An estimate, where a pool with spare hosts has room for too many copies to place them one by one."""
    fleet, spares = engine.fleet, engine.fleet.spare_hosts(request.pool)
    if [type(rule) for rule in rules if not rule.is_modelled] != [KeepsHeadroom]:
        return {}
    followed, fleet.instances = fleet.instances, None
    counts = _by_arithmetic(engine, request, budget)
    fleet.instances = followed
    if sum(counts.values()) * cost_of_choosing(fleet) * HEADROOM_COST < budget.effort_left * UNITS:
        return {}
    # Each cell keeps back as many copies as its largest hosts would hold.
    held: defaultdict[int, dict[int, int]] = defaultdict(dict)
    is_limited = any(isinstance(rule, Limit) for rule in rules)
    for row, count in counts.items():
        used = max(fleet[row].used.get(name, 0) // amount for name, amount in request.spec.resources.items())
        held[fleet.domain("cell").item(row)][row] = count + (0 if is_limited else used)
    for by_row in held.values():
        kept_back = sum(sorted(by_row.values())[-spares:])
        for row in by_row:
            counts[row], kept_back = max(counts[row] - kept_back, 0), max(kept_back - counts[row], 0)
    return counts


def _depends_on_learning(engine: Engine, request: Request) -> bool:
    """Which nodes of a host one copy takes decides how many more fit, and a policy that learns may change its mind."""
    spec = request.spec
    picks_nodes = 1 < spec.numa_nodes < engine.fleet.numa_width or bool(spec.numa_nodes and spec.pci)
    return picks_nodes and not isinstance(engine.policy_for(request), Spread)


def _by_placing(engine: Engine, request: Request, budget: Budget) -> dict[int, int]:
    """Only the engine can say what a rule that is not modelled allows, or what a policy will choose."""
    counts: Counter[int] = Counter()
    placed = 0
    while not budget.spent:
        copy = _numbered(request, placed)
        engine.observe(copy)
        if not (rows := engine.evaluate(copy).best()):
            break
        budget.charge(cost_of_choosing(engine.fleet))
        engine.fleet.take(engine.claim_on(copy, rows[0]))
        placed += 1
        counts[rows[0]] += 1
    return counts


def _by_arithmetic(engine: Engine, request: Request, budget: Budget) -> dict[int, int]:
    fleet, spec = engine.fleet, request.spec
    evaluation = engine.evaluate(request)
    eligible = evaluation.eligible.copy()
    first = evaluation.best()
    for rule in evaluation.rules:
        if isinstance(rule, Together) and first:  # All follow the first.
            eligible &= fleet.domain(rule.terms.scope) == fleet.domain(rule.terms.scope)[first[0]]
    rows = np.flatnonzero(eligible)
    copies = np.min([fleet.free(resource)[rows] // amount for resource, amount in spec.resources.items()], axis=0)
    counts = dict(zip(rows.tolist(), copies.tolist(), strict=True))
    if spec.numa_nodes or spec.pci:
        known: dict[Hashable, int] = {}
        for row, most in counts.items():
            host_state = fleet[row]
            state = (most, host_state.host.numa, host_state.host.pci, frozenset(host_state.used.items()))
            if state not in known:
                known[state] = _on_nodes_and_devices(engine, request, host_state, most, budget)
            counts[row] = known[state]
    # Scopes nest, so trimming to each limit from the narrowest up leaves the most that all of them allow.
    limits = [rule for rule in evaluation.rules if isinstance(rule, Limit)]
    for limit in sorted(limits, key=lambda limit: SCOPES.index(limit.terms.scope)):
        _trim_to_limit(fleet, limit, counts)
    return counts


def _on_nodes_and_devices(engine: Engine, request: Request, host_state: HostState, most: int, budget: Budget) -> int:
    spec = request.spec
    for kind, needed in device_fit.needs(spec.pci).items():
        most = min(most, sum(device_fit.free_by_node(host_state, kind).values()) // needed)
    kinds = Counter(devices.kind for devices in spec.pci)
    shares = [devices for devices in spec.pci if devices.share]
    for wanted in shares:
        pools = host_state.devices.of(wanted.kind).values()
        on_shared = sum(room // wanted.share for pool in pools for room in pool.rooms.values())
        most = min(most, on_shared + sum(max(pool.free, 0) for pool in pools) * (WHOLE_DEVICE // wanted.share))
    if any(kinds[wanted.kind] > 1 for wanted in shares) and not budget.spent:
        return _by_placing_alone(engine, request, host_state, budget)
    if not spec.numa_nodes:
        return most
    nodes = range(len(host_state.host.numa))
    slots = [_slots(host_state, spec, node, most) for node in nodes]
    # Taking the nodes with most slots first fits most copies, and `spread` does so when vCPUs are what runs out.
    vcpus = spec.numa_share()[0]
    by_vcpus = bool(vcpus) and slots == [max(host_state.free(("numa", "vcpus", node)), 0) // vcpus for node in nodes]
    any_order = spec.numa_nodes in (1, len(nodes)) and all(one.numa_policy == "preferred" for one in spec.pci)
    if any_order or (by_vcpus and not host_state.host.pci) or budget.spent:
        slots.sort()
        # However roomy a node, it gives each copy one share, and the other nodes must give the rest.
        spans = range(spec.numa_nodes)
        return min(most, *(sum(slots[: len(slots) - taken]) // (spec.numa_nodes - taken) for taken in spans))
    return _by_placing_alone(engine, request, host_state, budget)


def _by_placing_alone(engine: Engine, request: Request, host_state: HostState, budget: Budget) -> int:
    spec = request.spec
    alone = Engine(Fleet([host_state.host], engine.fleet.defaults), engine.policies)
    alone.fleet.pools = engine.fleet.pools
    alone.fleet.add_used(0, host_state.used)
    plain = Request(
        request.kind,
        "",
        RequestSpec(spec.resources, forced_host=host_state.name, numa_nodes=spec.numa_nodes, pci=spec.pci),
        pool=request.pool,
    )
    count = 0
    while not budget.spent and not alone.broken_rules(plain, 0):
        budget.charge(200)
        alone.fleet.take(alone.claim_on(plain, 0))
        count += 1
    return count


def _slots(host_state: HostState, spec: RequestSpec, node: int, most: int) -> int:
    shares = zip(NUMA_RESOURCES, spec.numa_share(), strict=True)
    return min(
        (max(host_state.free(("numa", name, node)), 0) // share for name, share in shares if share), default=most
    )


def _trim_to_limit(fleet: Fleet, limit: Limit, counts: dict[int, int]) -> None:
    group, domain_of = fleet.groups.get(limit.key), fleet.domain(limit.terms.scope)
    seats: dict[int, int] = {}
    for row, count in counts.items():
        domain = domain_of.item(row)
        if domain not in seats:
            seats[domain] = limit.places_left(group, domain)
        counts[row] = min(count, seats[domain])
        seats[domain] -= counts[row]


def _numbered(request: Request, number: int) -> Request:
    """A name that no real id can have, as groups count their members by name."""
    return replace(request, id=f"\n{number}")
