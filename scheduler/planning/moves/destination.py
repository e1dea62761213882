"""What a move asks of the engine. Plans and real moves both come through here, so that they agree."""

from msgspec.structs import replace

from scheduler.engine.engine import Engine
from scheduler.engine.numa_fit import fit_to_host, misplaced_devices, nodes_with_room
from scheduler.model import Claim, Request


def as_move(request: Request, source: str, cross_cell: bool, may_stay: bool = False) -> Request:
    """The request for a move off `source`. Ask the engine about it with the mover's own claim given back."""
    avoid = frozenset(() if may_stay else [source])
    return replace(request, avoid=avoid, stay_in_cell_of=None if cross_cell else source, moving=True)


def claim_at(engine: Engine, request: Request, row: int, old: Claim) -> Claim:
    """The claim at a named destination that passes the rules.

    Its NUMA nodes depend on that host's usage alone, never on what a policy has learnt, so a plan can foresee them. A
    resize in place keeps its nodes and devices if it can.
    """
    host_state, spec = engine.fleet[row], request.spec
    if not spec.numa_nodes and not spec.pci:
        return engine.claim_on(request, row)
    own = old.numa_nodes if old.host == host_state.name else ()
    untaught = type(engine.policy_for(request))()
    node_order = sorted(untaught.node_order(request, host_state), key=lambda node: node not in own)
    fitted = fit_to_host(host_state, spec, node_order)
    assert fitted
    claim = Claim(request.kind, request.id, host_state.name, spec.resources, request.project, *fitted, spec.groups)
    if old.host == host_state.name and all(
        host_state.free(("pci", one.kind, one.numa_node)) >= one.count for one in old.pci
    ):
        nodes_fit = len(own) == spec.numa_nodes and (
            not own or {*own} <= {*nodes_with_room(host_state, *spec.numa_share())}
        )
        kept = replace(claim, numa_nodes=own if nodes_fit else claim.numa_nodes, pci=old.pci)
        if not any(misplaced_devices(host_state, spec.pci, kept)):
            return kept
    return claim
