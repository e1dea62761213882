"""What a move asks of the engine. Plans and real moves both come through here, so that they agree."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler.engine.criteria import Rule
from scheduler.engine.device_fit import are_free, misplaced_devices
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet, Mask
from scheduler.engine.hosts import Hosts
from scheduler.engine.numa_fit import fit_to_host, nodes_with_room
from scheduler.engine.rules.pools import OnTopic
from scheduler.engine.rules.room import HasRoom
from scheduler.model import Claim, Request


class Migrant(NamedTuple):
    request: Request  # From `as_move`.
    source: Claim
    row: int  # Its destination.
    nodes: Sequence[int] = ()  # The NUMA nodes to take there, if they have room.


class RefusedMove(NamedTuple):
    migrant: Migrant
    why: str


def as_move(request: Request, source: str, cross_cell: bool, may_stay: bool = False, restart: bool = False) -> Request:
    """The request for a move off `source`. Ask the engine about it with the migrant's own claim given back."""
    avoid = frozenset(() if may_stay else [source])
    cell_of = None if cross_cell else source
    return replace(request, avoid=avoid, stay_in_cell_of=cell_of, moving=True, source=source, restart=restart)


def as_move_off(
    request: Request, fleet: Fleet, claim: Claim, cross_cell: bool, may_stay: bool = False, up: Mask | None = None
) -> Request:
    """As `as_move`, and a restart if the claim's host is fenced. `up` stands in for the fleet's own."""
    source = fleet.state_of(claim)
    if restart := source.host.fenced:
        cross_cell = cross_cell or cell_is_lost(fleet, fleet.up if up is None else up, source.row, request.pool)
    return as_move(request, claim.host, cross_cell, may_stay, restart)


def cell_is_lost(fleet: Fleet, up: Mask, row: int, pool: str) -> bool:
    """Whether the pool has no host up in the cell of this row. Only then may a restart leave its cell."""
    hosts = Hosts(fleet)
    in_cell = hosts.in_domains("cell", [fleet.domain("cell").item(row)])
    return not (up & in_cell & hosts.in_pool(pool) & OnTopic(fleet[row].host.topic).admits(hosts)).any()


def claims_together(engine: Engine, migrants: Sequence[Migrant]) -> list[Claim] | RefusedMove:
    """The far ends of moves that begin at once, if the rules admit them all. The fleet ends as it began.

    Each is judged with both ends of the earlier ones held. But affinity and `near` see the migrants where they will be.
    """
    fleet, claims = engine.fleet, []
    dests = {(migrant.source.kind, migrant.source.id): fleet[migrant.row].name for migrant in migrants}
    held = [[_unbound(migrant.source)] for migrant in migrants]
    for migrant, ends in zip(migrants, held, strict=True):
        fleet.give_back(migrant.source)
        fleet.take(*ends)
    try:
        for migrant, ends in zip(migrants, held, strict=True):
            request, near = migrant.request, migrant.request.spec.near
            if near and (near.kind, near.id) in dests and (near.kind, near.id) != (request.kind, request.id):
                request = replace(request, near_host=dests[near.kind, near.id])
            with fleet.without(*ends):
                broken = engine.broken_rules(request, migrant.row)
                if len(migrants) == 1 and not request.restart:
                    broken = [
                        rule for rule in broken if not eases_overbooking(fleet, rule, migrant.source, migrant.row)
                    ]
                if broken:
                    dest = fleet[migrant.row]
                    return RefusedMove(migrant, f"{dest.name} {'; '.join(rule.why_not(dest) for rule in broken)}")
                claims.append(claim_at(engine, request, migrant.row, migrant.source, migrant.nodes))
            fleet.give_back(*ends)
            ends.append(claims[-1])
            fleet.take(*ends)
        return claims
    finally:
        for migrant, ends in zip(migrants, held, strict=True):
            fleet.give_back(*ends)
            fleet.take(migrant.source)


def eases_overbooking(fleet: Fleet, rule: Rule, source: Claim, row: int) -> bool:
    """Whether a move to a named destination may break this rule. Its own claim is off the fleet.

    It may lack room only where both ends are overbooked already, and the destination ends less so than the source was.
    """
    if not isinstance(rule, HasRoom):
        return False
    name, ends = rule.resource, (fleet.state_of(source), fleet[row])
    if ends[0].free(name) > 0 or ends[1].free(name) >= 0 or rule.amount > ends[1].total.get(name, 0):
        return False
    at_source, at_dest = (end.used.get(name, 0) + rule.amount for end in ends)
    return at_dest * ends[0].capacity.get(name, 0) < at_source * ends[1].capacity[name]


def _unbound(claim: Claim) -> Claim:
    return replace(claim, groups=tuple([terms for terms in claim.groups if terms.policy != "affinity"]))


def claim_at(engine: Engine, request: Request, row: int, old: Claim, nodes: Sequence[int] = ()) -> Claim:
    """The claim at a named destination that passes the rules.

    Its NUMA nodes depend on that host's usage alone, never on what a policy has learnt, so a plan can foresee them. A
    resize in place keeps its nodes and devices if it can.
    """
    host_state, spec = engine.fleet[row], request.spec
    if not spec.numa_nodes and not spec.pci:
        return engine.claim_on(request, row)
    own = old.numa_nodes if old.host == host_state.name else ()
    fresh_policy = type(engine.policy_for(request))()
    node_order = sorted(fresh_policy.node_order(request, host_state), key=lambda node: node not in (nodes or own))
    fitted = fit_to_host(host_state, spec, node_order)
    assert fitted
    claim = Claim(request.kind, request.id, host_state.name, spec.resources, request.project, *fitted, spec.groups)
    if old.host == host_state.name and are_free(host_state, old.pci):
        nodes_fit = len(own) == spec.numa_nodes and (
            not own or {*own} <= {*nodes_with_room(host_state, *spec.numa_share())}
        )
        kept = replace(claim, numa_nodes=own if nodes_fit else claim.numa_nodes, pci=old.pci)
        if not any(misplaced_devices(host_state, spec.pci, kept)):
            return kept
    return claim
