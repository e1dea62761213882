"""Taking in placements that already run, whether or not they keep the rules."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.placement_store import RecordKey
from scheduler.datastore.record import IMPORTED, PLACED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.device_fit import with_numbers
from scheduler.engine.host_state import HostState
from scheduler.engine.numa_fit import fit_to_host
from scheduler.engine.policies import Spread
from scheduler.engine.rules.groups import check_groups
from scheduler.exception import InvalidRequest, NotFound, WillNotSchedule
from scheduler.model import Amounts, Claim, HeldDevices, Request, RequestSpec
from scheduler.operations import deciding

MAX_USED = limits.AMOUNT * limits.RATIO  # Usage must stay within 64 bits.


class Entry(NamedTuple):
    request: Request
    claim: Claim  # Its NUMA nodes and devices are empty unless they were stated.
    generation: int
    cluster: str | None
    field: str
    corrects: Record | None = None  # Its record on the same host, whose generation and pool it keeps.

    @property
    def key(self) -> RecordKey:
        return self.claim.kind, self.claim.id

    @property
    def needs_guess(self) -> bool:
        return needs_guess(self.request.spec, self.claim)


def needs_guess(spec: RequestSpec, claim: Claim) -> bool:
    """Whether the spec asks for NUMA nodes or devices that the claim does not state."""
    return bool(
        (spec.numa_nodes and not claim.numa_nodes)
        or (spec.pci and not claim.pci)
        or not all(held.devices for held in claim.pci)
    )


def take_in(store: StateStore, entries: Sequence[Entry]) -> list[Entry]:
    """Save those that are new, and return them."""
    store.records.prefetch(entry.key for entry in store.keeping_alive(entries))
    store.records.load_groups({(entry.claim.project, terms.name) for entry in entries for terms in entry.claim.groups})
    new = []
    # Stated nodes and devices go first, so that those which must be guessed keep out of their way.
    for entry in store.keeping_alive(sorted(entries, key=lambda entry: (entry.needs_guess, not entry.claim.pci))):
        try:
            if _take_in(store, entry):
                new.append(entry)
        except (InvalidRequest, NotFound, WillNotSchedule) as error:
            raise type(error)(f"{entry.field}: {error}") from None
    return new


def check_usage(host_state: HostState, amounts: Amounts) -> None:
    if any(host_state.used.get(key, 0) + amount > MAX_USED for key, amount in amounts.items()):
        raise InvalidRequest(f"{host_state.name} would use more than the limit of {MAX_USED} of a resource")


def _take_in(store: StateStore, entry: Entry) -> bool:
    """Whether it was new."""
    request, claim = entry.request, entry.claim
    host_state = store.hosts.get(claim.host, claim.topic)
    earlier = store.records.get(claim.kind, claim.id)
    if earlier and earlier.claim:
        same_spec = request.spec in (earlier.spec, earlier.current_spec())
        if not same_spec or (earlier.claim.host, earlier.project) != (claim.host, claim.project):
            raise InvalidRequest(f"{claim.kind} {claim.id!r} is already placed, with another host, project or spec")
        return False
    deciding.already_placed(earlier if earlier and earlier.binds(claim.project) else None, request.spec)
    check_groups(store.fleet, claim.project, claim.groups)
    if claim.numa_nodes and claim.numa_nodes[-1] >= len(host_state.host.numa):
        raise InvalidRequest(f"numa_nodes names node {claim.numa_nodes[-1]}, which {claim.host} does not list")
    claim = replace(claim, pci=in_their_pools(host_state, claim.pci)) if claim.pci else claim
    if entry.needs_guess:
        claim = with_guesses(host_state, request, claim)
    check_usage(host_state, claim.amounts())
    generation = max(entry.generation, earlier.generation + 1 if earlier else 1)
    record = entry.corrects or Record(
        claim.kind, claim.id, PLACED, store.now, generation=generation, decision=IMPORTED, pool=host_state.host.pool
    )
    pool = request.spec.pool or record.pool
    store.records.save(
        replace(record, project=claim.project, spec=request.spec, claim=claim, cluster=entry.cluster, pool=pool)
    )
    return True


def with_guesses(host_state: HostState, request: Request, claim: Claim) -> Claim:
    """What the engine would take. Failing that, the emptiest nodes and the first pools, which the audit will report."""
    spec = request.spec
    order = list(claim.numa_nodes or Spread().node_order(request, host_state))
    found = fit_to_host(host_state, replace(spec, pci=()) if claim.pci else spec, order)
    if found is None:
        first_pool = {pool.kind: pool.numa_node for pool in reversed(host_state.host.pci)}
        devices = tuple(HeldDevices(one.kind, one.count, first_pool.get(one.kind), share=one.share) for one in spec.pci)
        with_room = fit_to_host(host_state, replace(spec, pci=()), order)
        anywhere = fit_to_host(host_state, replace(spec, numa_nodes=0), ())
        found = (
            with_room[0] if with_room else tuple(sorted(order[: spec.numa_nodes])),
            anywhere[1] if anywhere else devices,
        )
    pci = with_numbers(host_state, in_their_pools(host_state, claim.pci or found[1]))
    return replace(claim, numa_nodes=claim.numa_nodes or found[0], pci=pci)


def in_their_pools(host_state: HostState, pci: Sequence[HeldDevices]) -> tuple[HeldDevices, ...]:
    """One entry for the whole devices of each pool. A device that is given by number alone is put in its pool."""

    def node_of(held: HeldDevices, number: int) -> int | None:
        pools = host_state.devices.of(held.kind).items() if held.numa_node is None else ()
        return next((node for node, pool in pools if number in pool.numbers), held.numa_node)

    whole: dict[tuple[str, int | None, bool], HeldDevices] = {}
    shares = []
    for held in pci:
        singles = [replace(held, count=1, numa_node=node_of(held, one), devices=(one,)) for one in held.devices]
        for part in singles or [held]:
            key = part.kind, part.numa_node, bool(part.devices)
            if part.share:
                shares.append(part)
            elif other := whole.get(key):
                whole[key] = replace(part, count=other.count + part.count, devices=other.devices + part.devices)
            else:
                whole[key] = part
    return (*whole.values(), *shares)
