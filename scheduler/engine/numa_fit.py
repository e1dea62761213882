"""Which NUMA nodes and PCI devices a request takes on one host.

Devices are counted by pool and never enumerated, so their number costs nothing. Only nodes are searched.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from scheduler.engine.host_state import HostState
from scheduler.exception import Undecided
from scheduler.model import Claim, Devices, DeviceSpec, RequestSpec

REACH = {"required": 0, "socket": 1, "preferred": 2}  # How far from the instance's nodes a device may be.
# Several kinds at once make the choice of nodes NP-hard. This is enough to try every choice among 10 nodes.
MAX_STEPS = 2048


def fit_to_host(
    host_state: HostState, spec: RequestSpec, node_order: Iterable[int]
) -> tuple[tuple[int, ...], tuple[Devices, ...]] | None:
    """The nodes and devices to claim, or None. Among nodes that serve equally, earlier ones in `node_order` win."""
    if shortage(host_state, spec.pci):
        return None
    nodes: list[int] | None = []
    if spec.numa_nodes:
        fitting = nodes_with_room(host_state, *spec.numa_share())
        candidates = [node for node in node_order if node in fitting]
        for closest in REACH if spec.pci else ["preferred"]:
            wanted = [replace(one, numa_policy=closest) if one.numa_policy == "preferred" else one for one in spec.pci]
            try:
                nodes = pick_nodes(host_state, candidates, spec.numa_nodes, wanted)
            except Undecided:
                if closest == "preferred":  # The others only try to do better than was asked.
                    raise
            if nodes:
                break
    if nodes is None:
        return None
    return tuple(sorted(nodes)), _take_devices(host_state, nodes, spec.pci) if spec.pci else ()


def nodes_with_room(host_state: HostState, vcpus: int, memory_mb: int) -> list[int]:
    return [
        node
        for node in range(len(host_state.host.numa))
        if max(0, host_state.free(("numa", "vcpus", node))) >= vcpus
        and max(0, host_state.free(("numa", "memory_mb", node))) >= memory_mb
    ]


def shortage(host_state: HostState, wanted: Sequence[DeviceSpec]) -> tuple[str, int, int] | None:
    """The first kind that the whole host has too few of, with the number needed and the number free."""
    for kind, needed in needs(wanted).items():
        free = sum(free_by_node(host_state, kind).values())
        if free < needed:
            return kind, needed, free
    return None


def pick_nodes(
    host_state: HostState, candidates: list[int], count: int, wanted: Sequence[DeviceSpec]
) -> list[int] | None:
    """The first `count` of `candidates` that reach the devices which must be on their nodes or sockets."""
    if len(candidates) < count:
        return None
    numa = host_state.host.numa
    # One kind's nodes lie within its sockets, so meeting each running total is enough to serve all its entries.
    goals: list[tuple[int, Sequence[int], Counter[int]]] = []
    for policy, place_of in (("required", range(len(numa))), ("socket", [node.socket for node in numa])):
        for kind, needed in needs(wanted, policy).items():
            free: Counter[int] = Counter()
            for node, devices in free_by_node(host_state, kind).items():
                if node is not None and node < len(numa):
                    free[place_of[node]] += devices
            goals.append((needed, place_of, free))
    if not goals:
        return candidates[:count]

    by_socket = any(devices.numa_policy == "socket" for devices in wanted)
    shared_sockets = Counter(numa[node].socket for node in candidates if by_socket)
    steps = itertools.count()

    def within_reach(chosen: list[int], rest: list[int]) -> bool:
        for needed, place_of, free in goals:
            held = {place_of[node] for node in chosen}
            more = sorted((free[place] for place in {place_of[node] for node in rest} - held), reverse=True)
            if sum(free[place] for place in held) + sum(more[: count - len(chosen)]) < needed:
                return False
        return True

    def offer(node: int) -> tuple[int, ...]:
        socket = numa[node].socket if shared_sockets[numa[node].socket] > 1 else -1
        return (socket, *(free[place_of[node]] for _, place_of, free in goals))

    def extend(chosen: list[int], rest: list[int]) -> list[int] | None:
        if next(steps) > MAX_STEPS:
            raise Undecided(
                "request_spec.pci: too many choices of NUMA nodes to try; tie fewer kinds of device to them"
            )
        if len(chosen) + len(rest) < count or not within_reach(chosen, rest):
            return None
        if len(chosen) == count:
            return chosen
        first, *others = rest
        # If no choice with this node works, none with a node that offers the same does.
        return extend([*chosen, first], others) or extend(chosen, [n for n in others if offer(n) != offer(first)])

    return extend([], candidates)


def needs(wanted: Sequence[DeviceSpec], policy: str = "preferred") -> dict[str, int]:
    """By kind, how many devices must be at least as close as `policy` asks."""
    counts: dict[str, int] = {}
    for devices in wanted:
        if REACH[devices.numa_policy] <= REACH[policy]:
            counts[devices.kind] = counts.get(devices.kind, 0) + devices.count
    return counts


def free_by_node(host_state: HostState, kind: str) -> dict[int | None, int]:
    pools = (pool for pool in host_state.host.pci if pool.kind == kind)
    return {pool.numa_node: max(0, host_state.free(("pci", kind, pool.numa_node))) for pool in pools}


def misplaced_devices(
    host_state: HostState, wanted: Sequence[DeviceSpec], claim: Claim
) -> Iterator[tuple[str, str, int, int]]:
    """Each kind and NUMA policy for which a claim has too few devices in reach, with the numbers held and needed."""
    numa = host_state.host.numa
    sockets = {numa[node].socket for node in claim.numa_nodes if node < len(numa)}
    on_sockets = {index for index, node in enumerate(numa) if node.socket in sockets}
    anywhere = {devices.numa_node for devices in claim.pci}
    for policy, reached in (("required", claim.numa_nodes), ("socket", on_sockets), ("preferred", anywhere)):
        for kind in sorted({devices.kind for devices in wanted if devices.numa_policy == policy}):
            needed = needs(wanted, policy)[kind]
            held = sum(one.count for one in claim.pci if one.kind == kind and one.numa_node in reached)
            if held < needed:
                yield kind, policy, held, needed


def _take_devices(host_state: HostState, nodes: list[int], wanted: Sequence[DeviceSpec]) -> tuple[Devices, ...]:
    """Taking the closest first gives every entry devices within its reach, if the nodes allow it at all."""
    numa = host_state.host.numa
    sockets = {numa[node].socket for node in nodes}

    def distance(node: int | None) -> int:
        if node is None or node >= len(numa):
            return 2  # Before far pools, which stricter requests could still use.
        return 0 if node in nodes else 1 if numa[node].socket in sockets else 3

    taken = []
    for kind, needed in needs(wanted).items():
        free = free_by_node(host_state, kind)
        for node in sorted(free, key=distance):
            if count := min(needed, free[node]):
                taken.append(Devices(kind, count, node))
                needed -= count
    return tuple(taken)
