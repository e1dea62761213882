"""Which NUMA nodes a request takes on one host, so that its devices are within reach."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from scheduler.engine.device_fit import (
    REACH,
    Seating,
    free_by_node,
    needs,
    seatings,
    steps_of_one_fit,
    take_devices,
)
from scheduler.engine.host_state import HostState
from scheduler.exception import Undecided
from scheduler.model import DeviceSpec, HeldDevices, RequestSpec


def fit_to_host(
    host_state: HostState, spec: RequestSpec, node_order: Iterable[int]
) -> tuple[tuple[int, ...], tuple[HeldDevices, ...]] | None:
    """The nodes and devices to claim, or None. Among nodes that serve equally, earlier ones in `node_order` win."""
    fitting = nodes_with_room(host_state, *spec.numa_share()) if spec.numa_nodes else []
    candidates = [node for node in node_order if node in fitting]
    if not spec.pci:
        return (tuple(sorted(candidates[: spec.numa_nodes])), ()) if len(candidates) >= spec.numa_nodes else None
    for closest in REACH if spec.numa_nodes else ["preferred"]:
        wanted = [replace(one, numa_policy=closest) if one.numa_policy == "preferred" else one for one in spec.pci]
        try:
            if found := nodes_and_seating(host_state, candidates, spec.numa_nodes, wanted):
                nodes, seating = found
                return tuple(sorted(nodes)), take_devices(host_state, nodes, spec.pci, seating)
        except Undecided:
            if closest == "preferred":  # The others only try to do better than was asked.
                raise
    return None


def nodes_and_seating(
    host_state: HostState, candidates: list[int], count: int, wanted: Sequence[DeviceSpec]
) -> tuple[list[int], Seating] | None:
    if len(candidates) >= count:
        steps = steps_of_one_fit()
        for seating in seatings(host_state, wanted, steps, candidates):
            if (nodes := _pick_nodes(host_state, candidates, count, wanted, seating, steps)) is not None:
                return nodes, seating
    return None


def nodes_with_room(host_state: HostState, vcpus: int, memory_mb: int) -> list[int]:
    capacity, used, found = host_state.capacity, host_state.used, []
    for node in range(len(host_state.host.numa)):
        cpus, memory = ("numa", "vcpus", node), ("numa", "memory_mb", node)
        if (not vcpus or capacity[cpus] - used.get(cpus, 0) >= vcpus) and (
            not memory_mb or capacity[memory] - used.get(memory, 0) >= memory_mb
        ):
            found.append(node)
    return found


def _pick_nodes(
    host_state: HostState,
    candidates: list[int],
    count: int,
    wanted: Sequence[DeviceSpec],
    seating: Seating,
    steps: Iterator[None],
) -> list[int] | None:
    """The first `count` of `candidates` that reach the devices which must be on their nodes or sockets."""
    numa = host_state.host.numa
    if not seating and _are_all_on(host_state, candidates[:count], wanted):
        return candidates[:count]
    # One kind's nodes lie within its sockets, so meeting each running total is enough to serve all its entries.
    goals: list[tuple[int, Sequence[int], Counter[int]]] = []
    for policy, place_of in (("required", range(len(numa))), ("socket", [node.socket for node in numa])):
        demands = [(needed, free_by_node(host_state, kind, seating)) for kind, needed in needs(wanted, policy).items()]
        demands += [(1, {held.numa_node: 1}) for one, held in seating if one.numa_policy == policy]
        for needed, by_node in demands:
            free: Counter[int] = Counter()
            for node, devices in by_node.items():
                if node is not None and node < len(numa):
                    free[place_of[node]] += devices
            goals.append((needed, place_of, free))
    if not goals:
        return candidates[:count]

    by_socket = any(devices.numa_policy == "socket" for devices in wanted)
    shared_sockets = Counter(numa[node].socket for node in candidates if by_socket)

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
        next(steps)
        if len(chosen) + len(rest) < count or not within_reach(chosen, rest):
            return None
        if len(chosen) == count:
            return chosen
        first, *others = rest
        # If no choice with this node works, none with a node that offers the same does.
        return extend([*chosen, first], others) or extend(chosen, [n for n in others if offer(n) != offer(first)])

    return extend([], candidates)


def _are_all_on(host_state: HostState, nodes: list[int], wanted: Sequence[DeviceSpec]) -> bool:
    """Whether these nodes themselves have enough whole devices, which spares the search."""
    return all(
        sum(max(host_state.free(("pci", kind, node)), 0) for node in nodes) >= needed
        for kind, needed in needs(wanted).items()
    )
