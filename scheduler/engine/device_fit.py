"""Which of a host's PCI devices a request takes, once its NUMA nodes are known or do not matter."""

from collections.abc import Collection, Iterator, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from scheduler import limits
from scheduler.engine.device_pools import DevicePools
from scheduler.engine.host_state import HostState
from scheduler.exception import Undecided
from scheduler.model import WHOLE_DEVICE, Claim, DeviceSpec, HeldDevices, device_amounts

REACH = {"required": 0, "socket": 1, "preferred": 2}  # How far from the instance's nodes a device may be.
# Several kinds or shares at once make the choice NP-hard. This is enough to try every choice among 10 nodes.
MAX_STEPS = 2048

Seating: TypeAlias = tuple[tuple[DeviceSpec, HeldDevices], ...]  # A device for each share of a request.


def steps_of_one_fit() -> Iterator[None]:
    """A budget for one search: call `next` for each step. It raises `Undecided` once the steps are used up."""
    yield from (None for _ in range(MAX_STEPS + 1))
    raise Undecided(
        "request_spec.pci: too many choices of NUMA nodes or devices to try; "
        "tie fewer kinds of device to them, or ask for fewer shares"
    )


def needs(wanted: Sequence[DeviceSpec], policy: str = "preferred", share: int = 0) -> dict[str, int]:
    """By kind, how many whole devices, or shares of that size, must be at least as close as `policy` asks."""
    counts: dict[str, int] = {}
    for devices in wanted:
        if devices.share == share and REACH[devices.numa_policy] <= REACH[policy]:
            counts[devices.kind] = counts.get(devices.kind, 0) + devices.count
    return counts


def free_by_node(host_state: HostState, kind: str, seating: Seating = ()) -> dict[int | None, int]:
    """The whole devices that the seating leaves."""
    seated = _seated_on(kind, seating)
    return {
        node: max(pool.free, 0) - sum(number in pool.numbers and number not in pool.used for number in seated)
        for node, pool in host_state.devices.of(kind).items()
    }


def shortage(host_state: HostState, wanted: Sequence[DeviceSpec]) -> tuple[str, int, int] | None:
    """The first kind that the host has too few whole devices of, with the number needed and the number free."""
    for kind, needed in needs(wanted).items():
        free = sum(free_by_node(host_state, kind).values())
        if free < needed:
            return kind, needed, free
    return None


def seatings(
    host_state: HostState, wanted: Sequence[DeviceSpec], steps: Iterator[None], node_order: Sequence[int] = ()
) -> Iterator[Seating]:
    """Each way to seat the shares that leaves enough whole devices, the tightest first."""
    shares = sorted((devices for devices in wanted if devices.share), key=lambda devices: -devices.share)
    whole, nodes_matter = needs(wanted), any(devices.numa_policy != "preferred" for devices in wanted)
    rank: dict[int | None, int] = {node: position for position, node in enumerate(node_order)}

    def extend(seating: Seating) -> Iterator[Seating]:
        if len(seating) == len(shares):
            yield seating
            return
        next(steps)
        one, tried = shares[len(seating)], set()
        offers = rooms(host_state, one.kind, seating, whole.get(one.kind, 0))
        for room, node, number in sorted(offers, key=lambda offer: (offer[0], rank.get(offer[1], len(rank)), offer[2])):
            likeness = room, node if nodes_matter else None
            if room >= one.share and likeness not in tried:
                tried.add(likeness)
                yield from extend((*seating, (one, HeldDevices(one.kind, 1, node, (number,), one.share))))

    return iter(()) if shortage(host_state, wanted) else extend(())


def rooms(host_state: HostState, kind: str, seating: Seating, kept_whole: int) -> list[tuple[int, int | None, int]]:
    """Where another share could go: the room, node and number of each shared device, and of a free one of each pool."""
    seated, free = _seated_on(kind, seating), free_by_node(host_state, kind, seating)
    may_open, found = sum(free.values()) > kept_whole, []
    for node, pool in host_state.devices.of(kind).items():
        opened = [number for number in seated if number in pool.numbers]
        for number, room in (dict.fromkeys(opened, WHOLE_DEVICE) | pool.rooms).items():
            found.append((room - seated.get(number, 0), node, number))
        if may_open and free[node] > 0:
            found += [(WHOLE_DEVICE, node, number) for number in pool.first_free(1, seated)]
    return found


def take_devices(
    host_state: HostState, nodes: Collection[int], wanted: Sequence[DeviceSpec], seating: Seating
) -> tuple[HeldDevices, ...]:
    """Taking the closest first gives every entry devices within its reach, if the nodes allow it at all."""
    numa = host_state.host.numa
    sockets = {numa[node].socket for node in nodes}

    def distance(node: int | None) -> int:
        if node is None or node >= len(numa):
            return 2  # Before far pools, which stricter requests could still use.
        return 0 if node in nodes else 1 if numa[node].socket in sockets else 3

    taken = []
    for kind, needed in needs(wanted).items():
        free, seated = free_by_node(host_state, kind, seating), _seated_on(kind, seating)
        for node in sorted(free, key=distance):
            if count := min(needed, free[node]):
                pool = host_state.devices.of(kind)[node]
                numbers = pool.first_free(count, seated) if count <= limits.NUMBERED_DEVICES else ()
                taken.append(HeldDevices(kind, count, node, numbers))
                needed -= count
    return (*taken, *[held for _, held in seating])


def with_numbers(host_state: HostState, pci: Sequence[HeldDevices]) -> tuple[HeldDevices, ...]:
    """Numbers for the entries that lack them. A share gets one even where it overbooks the device."""
    done = {position: held for position, held in enumerate(pci) if held.devices}
    for position, held in enumerate(pci):
        if position in done:
            continue
        pools = _pools_beside(host_state, list(done.values())).of(held.kind)
        pool, numbers = pools.get(held.numa_node), tuple[int, ...]()
        if pool and pool.free >= held.count <= limits.NUMBERED_DEVICES:
            numbers = pool.first_free(held.count)
        if held.share:
            shared = sorted((room, number) for number, room in pool.rooms.items()) if pool else []
            fitting = [number for room, number in shared if room >= held.share]
            roomiest = [number for _, number in shared[-1:]]
            numbers = ((*fitting, *numbers, *roomiest, pool.numbers.start if pool else 0)[0],)
        done[position] = replace(held, devices=numbers)
    return tuple([done[position] for position in range(len(pci))])


def are_free(host_state: HostState, pci: Sequence[HeldDevices]) -> bool:
    """Whether these very devices can be taken."""
    after = _pools_beside(host_state, pci)
    for held in pci:
        pool = ("pci", held.kind, held.numa_node)
        if after.free(pool) < min(host_state.free(pool), 0) or (not held.share and after.free(pool) < 0):
            return False
        if any(after.free(("device", held.kind, number)) < 0 for number in held.devices):
            return False
    return True


def misplaced_devices(host_state: HostState, wanted: Sequence[DeviceSpec], claim: Claim) -> Iterator[str]:
    """A phrase for each way in which a claim's devices are not those that were asked for."""
    numa = host_state.host.numa
    sockets = {numa[node].socket for node in claim.numa_nodes if node < len(numa)}
    on_sockets = {index for index, node in enumerate(numa) if node.socket in sockets}
    anywhere = {devices.numa_node for devices in claim.pci}
    for policy, reached in (("required", claim.numa_nodes), ("socket", on_sockets), ("preferred", anywhere)):
        for kind, share in sorted({(one.kind, one.share) for one in wanted if one.numa_policy == policy}):
            needed = needs(wanted, policy, share)[kind]
            alike = [one for one in claim.pci if (one.kind, one.share) == (kind, share)]
            held = sum(one.count for one in alike if one.numa_node in reached)
            if held < needed:
                what = f"shares of {share} in a {kind}" if share else kind
                yield f"has {held} of {needed} {what} where numa_policy {policy} allows"
    for one in claim.pci:
        for node, pool in host_state.devices.of(one.kind).items():
            if node != one.numa_node and (strays := [number for number in one.devices if number in pool.numbers]):
                yield f"holds {one.kind} {strays[0]}, which {claim.host} lists in another pool"


def _seated_on(kind: str, seating: Seating) -> dict[int, int]:
    """The thousandths that it takes of each device."""
    seated: dict[int, int] = {}
    for _, held in seating:
        if held.kind == kind:
            seated[held.devices[0]] = seated.get(held.devices[0], 0) + held.share
    return seated


def _pools_beside(host_state: HostState, pci: Sequence[HeldDevices]) -> DevicePools:
    """The host's pools, were these taken too."""
    used = host_state.used
    more = {key: used.get(key, 0) + amount for key, amount in device_amounts(pci).items()}
    return DevicePools(host_state.host.pci, used | more)
