"""Private copies of the fleet, for searches to work on while placements go on."""

import functools
import time
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

import msgspec
from oslo_config import cfg

from scheduler.datastore.fleet_cache import latest_commit
from scheduler.datastore.placement_store import GroupKey, bodies_on_rows
from scheduler.datastore.record import Record, decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.db import placements
from scheduler.db.database import Connection, retry_conflicts
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.instances import Instance
from scheduler.model import GroupSpec, Request
from scheduler.planning.budget import Budget
from scheduler.planning.moves.plan import Allocation

Result = TypeVar("Result")

_decode_terms = msgspec.json.Decoder(GroupSpec).decode


def in_transaction(store: StateStore, work: Callable[[], Result]) -> Result:
    """Run `work` in a transaction of its own, whole or not at all, and again after a conflict."""

    def attempt() -> Result:
        with store.transaction(), store.records.all_or_nothing():
            return work()

    return retry_conflicts(attempt)


def search_budget(conf: cfg.ConfigOpts) -> Budget:
    """A search that pauses often lets placements run at once, under threads as under eventlet."""
    return Budget(conf.planning.effort, pause=_pause)


def _pause() -> None:
    time.sleep(0)  # Looked up each time, as eventlet may replace it.


def groups_of(requests: Iterable[Request]) -> list[GroupKey]:
    return sorted({(request.project, terms.name) for request in requests for terms in request.spec.groups})


def pools_with_spares(fleet: Fleet, requests: Iterable[Request]) -> list[str]:
    return sorted(
        {request.pool for request in requests if request.kind == "instance" and fleet.spare_hosts(request.pool)}
    )


class Snapshot:
    """The cached fleet as some requests need it. It is taken quickly inside a transaction, and built outside."""

    def __init__(self, store: StateStore, requests: Collection[Request]) -> None:
        fleet, groups = store.fleet, groups_of(requests)
        store.records.load_groups(groups)
        self._instances = None
        if pools := pools_with_spares(fleet, requests):
            for pool in pools:
                store.records.load_instances(pool)
            self._instances, groups = fleet.instances and fleet.instances.copy(), list(fleet.groups)
        self._engine, self._policies = store.engine, store.engine.policies.fork()
        self._hosts = fleet.copy_hosts()
        self._seats = [(key[0], fleet.groups[key].seats()) for key in groups if key in fleet.groups]

    @functools.cached_property
    def engine(self) -> Engine:
        fleet = self._hosts
        for project, seats in self._seats:
            for seat in seats:
                fleet.seat(project, *seat)
        fleet.instances = self._instances
        return self._engine.on(fleet, self._policies)


def take_snapshot(
    store: StateStore, rows_wanted: Callable[[Fleet], list[int]] | None = None, newcomers: Iterable[Request] = ()
) -> tuple[Engine, list[Allocation]]:
    """The fleet with the allocations of some rows, or of all, from one consistent read that holds up no writer."""
    newcomers = list(newcomers)
    with store.transaction():
        if newcomers:
            store.hosts.penalise_for(newcomers[0].project)
        live, up, penalty = store.engine, store.fleet.up.copy(), store.fleet.penalty.copy()
        policies, fleet = live.policies.fork(), store.fleet.copy_hosts()
        commit = store.cache.revision, store.cache.metadata.writers
    with store.database.reading() as connection:
        if latest_commit(connection) != commit:
            fleet = store.read_hosts(connection).fleet
        followed = [row for pool in pools_with_spares(fleet, newcomers) for row in fleet.compute_rows(pool)]
        rows = rows_wanted and [*rows_wanted(fleet), *followed]
        bodies = placements.standing(connection) if rows is None else bodies_on_rows(connection, fleet, rows)
        records = map(decode_record, Budget(0, pause=_pause).paced(bodies, 15))
        allocations = _pointed(connection, fleet, [_allocation(record) for record in records if not record.leftover])
        groups = groups_of([*newcomers, *(allocation.request for allocation in allocations)])
        for id_, kind, _, row, project, terms in sorted(placements.members_of(connection, groups)):
            fleet.seat(project, (kind, id_), _decode_terms(terms), row)
    if pools_with_spares(fleet, newcomers):
        fleet.follow(followed, (Instance(one.request, one.claims) for one in allocations))
    known = min(fleet.size, len(up))
    fleet.up[:known], fleet.penalty[:known] = up[:known], penalty[:known]
    fleet.up &= ~fleet.column("fenced", lambda host_state: host_state.host.fenced, bool)  # If fenced since.
    fleet.set_penalties(fleet.penalty)
    return live.on(fleet, policies), allocations


def _allocation(record: Record) -> Allocation:
    assert record.claim
    return Allocation(record.standing_request(), record.claim, record.move.claim if record.move else None)


def _pointed(connection: Connection, fleet: Fleet, allocations: list[Allocation]) -> list[Allocation]:
    """With each `near` resolved. One whose target is gone binds no longer."""
    nears = {near for allocation in allocations if (near := allocation.request.spec.near)}
    targets = map(
        decode_record, placements.with_ids(connection, list({near.id for near in nears if near.kind != "host"}))
    )
    hosts = {(record.kind, record.id): record.claim.host for record in targets if record.claim}
    hosts |= {("host", near.id): near.id for near in nears if fleet.named(near.id)}
    for position, allocation in enumerate(allocations):
        if near := allocation.request.spec.near:
            request = msgspec.structs.replace(allocation.request, near_host=hosts.get((near.kind, near.id)))
            allocations[position] = msgspec.structs.replace(allocation, request=request)
    return allocations
