"""Use that a host states and that no placement explains.

Stand-in placements, tied to their host, hold it. So it takes room, shows in listings and keeps the host from being
removed, with no rule of its own. They shrink as the placements that they stand for are imported.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scheduler import limits
from scheduler.datastore.record import Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.host_state import HostState
from scheduler.exception import InvalidRequest
from scheduler.model import KIND_OF, UNLISTED_USE, Claim, Host, Request, RequestSpec
from scheduler.operations.inventory import placements
from scheduler.operations.inventory.changes import InventoryChange
from scheduler.operations.placing.adoption import Entry
from scheduler.schema.reader import Input
from scheduler.schema.types import Name, Resources, Topic

MAX_STAND_INS = 100  # On one host.
_INCLUDES_RESERVED = {"includes_reserved": "true"}  # A stand-in's hints, so that a later import knows it too.


class StatedUse(Input):
    """What a host says is used of it. With `includes_reserved`, that counts its reserved amounts, as Nova's does."""

    host: Name
    topic: Topic = "compute"
    resources: Resources = {}
    includes_reserved: bool = False


def settle(
    store: StateStore, standing: Iterable[Record], stated: Iterable[StatedUse], arrived: Iterable[Claim]
) -> list[InventoryChange]:
    """Size the stand-ins of the hosts that state their use, and shrink those of the others by what has `arrived`."""
    stand_ins: defaultdict[int, list[Record]] = defaultdict(list)
    for record in standing:
        stand_ins[store.fleet.state_of(record.claims[0]).row].append(record)
    held = {row: _sum(record.claims[0] for record in records) for row, records in stand_ins.items()}
    wanted: dict[int, tuple[Counter[str], bool]] = {}
    for claim in arrived:
        row = store.fleet.state_of(claim).row
        if row in held and not any(claim.id == record.id for record in stand_ins[row]):
            includes_reserved = stand_ins[row][0].current_spec().hints == _INCLUDES_RESERVED
            wanted.setdefault(row, (held[row].copy(), includes_reserved))[0].subtract(claim.resources)
    for use in store.keeping_alive(stated):
        host_state = store.hosts.get(use.host, use.topic)
        own = held.get(host_state.row, Counter())
        rest = wanted[host_state.row][0] if host_state.row in wanted else own.copy()
        for name, amount in use.resources.items():
            inventory = host_state.host.resources.get(name)
            reserved = inventory.reserved if inventory and use.includes_reserved else 0
            rest[name] = amount - reserved - (host_state.used.get(name, 0) - own[name])
        wanted[host_state.row] = rest, use.includes_reserved and "vcpus" in use.resources
    found, entries = [], []
    for row, (rest, includes_reserved) in store.keeping_alive(wanted.items()):
        rest = +rest
        if includes_reserved and rest.keys() == {"memory_mb"} and _reserve(store, store.fleet[row].host, rest):
            rest.clear()
        of_host = list(_stand_ins(store.fleet[row], rest, includes_reserved))
        ids = {entry.claim.id for entry in of_host}
        found += placements.release(store, [record for record in stand_ins[row] if record.id not in ids])
        entries += of_host
    store.records.prefetch(entry.key for entry in entries)
    return found + placements.record_as_listed(store, entries)[0]


def _reserve(store: StateStore, host: Host, rest: Counter[str]) -> bool:
    """Every instance has a vCPU, so memory that is used with none is the host's own. Says whether it has that much."""
    memory = host.resources.get("memory_mb")
    if memory is None or memory.reserved + rest["memory_mb"] > memory.total:
        return False
    memory = replace(memory, reserved=memory.reserved + rest["memory_mb"])
    store.hosts.register(replace(host, resources=host.resources | {"memory_mb": memory}), None)
    return True


def _stand_ins(host_state: HostState, rest: Counter[str], includes_reserved: bool) -> Iterator[Entry]:
    """As few as can hold `rest`, since no one placement may take more than the host's total."""
    name, kind = host_state.name, KIND_OF[host_state.host.topic]
    too_long = len(name) > limits.NAME_LENGTH - len(f"unlisted::{MAX_STAND_INS}")
    prefix = f"unlisted:{hashlib.sha256(name.encode()).hexdigest() if too_long else name}"
    for number in range(1, MAX_STAND_INS + 1):
        if not rest:
            return
        share = {resource: min(amount, host_state.total.get(resource) or amount) for resource, amount in rest.items()}
        rest = rest - Counter(share)
        spec = RequestSpec(share, require={"host": (name,)}, hints=_INCLUDES_RESERVED if includes_reserved else {})
        id_ = f"{prefix}:{number}"
        yield Entry(Request(kind, id_, spec), Claim(kind, id_, name, share), 1, UNLISTED_USE, f"host {name!r}")
    if rest:
        raise InvalidRequest(f"host {name!r} states a use of {min(rest)} that is over {MAX_STAND_INS} times its total")


def _sum(claims: Iterable[Claim]) -> Counter[str]:
    total: Counter[str] = Counter()
    for claim in claims:
        total.update(claim.resources)
    return total
