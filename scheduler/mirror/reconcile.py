"""Bringing the fleet into line with what was read, inside one transaction."""

from collections.abc import Iterable

from msgspec.structs import replace
from oslo_config import cfg

from scheduler.datastore.mirrored import Cloud
from scheduler.datastore.record import RELEASED, Record
from scheduler.datastore.state_store import StateStore
from scheduler.engine.decision import Decision
from scheduler.mirror.flavors import FlavorRules
from scheduler.mirror.hosts import hosts_of
from scheduler.mirror.servers import KIND, Placements
from scheduler.model import Host
from scheduler.operations import deciding
from scheduler.operations.moves import transitions
from scheduler.operations.runs.holding import keep_disabled

OUR_REASON = "constraint-scheduler"  # How the reason of a service that was disabled from here begins.
_CLOCK_NOISE_SECONDS = 30
_GONE = Decision(note="the cloud no longer has it on any host")


def reconcile(options: cfg.ConfigOpts, store: StateStore, cloud: Cloud, cloud_time: float) -> None:
    """It also gives the cloud's flavors their specs."""
    hosts = hosts_of(options, cloud)
    rules = FlavorRules(options, cloud, hosts.values())
    cloud.flavors = {id_: rules.translated(flavor) for id_, flavor in cloud.flavors.items()}
    standing = {record.id: record for record in store.records.on_rows([one.row for one in store.fleet])}
    if not store.fleet.size:
        store.fleet.reserve(len(hosts))
    _update_hosts(store, cloud, hosts, cloud_time)
    wanted = {record.id: record for record in Placements(options, cloud, hosts, rules, cloud_time).records(standing)}
    store.records.prefetch((KIND, id_) for id_ in wanted)
    store.records.load_groups(_groups_of([*wanted.values(), *standing.values()]))
    for id_ in store.keeping_alive(standing.keys() - wanted.keys()):
        store.records.save(deciding.without_claims(standing[id_], RELEASED, store.now, _GONE))
    for record in store.keeping_alive(wanted.values()):
        _update_record(store, cloud, record)
    for host_state in [one for one in store.fleet if one.name not in hosts]:
        store.hosts.remove(host_state.row)


def _groups_of(records: Iterable[Record]) -> set[tuple[str, str]]:
    return {(record.project, terms.name) for record in records for terms in record.claims[0].groups}


def _update_hosts(store: StateStore, cloud: Cloud, hosts: dict[str, Host], cloud_time: float) -> None:
    """Register the hosts as Nova shows them, but keep each change ordered here until Nova shows it too."""
    mirror = store.metadata.mirror
    assert mirror
    to_switch, to_fence = [], []
    for name, seen in store.keeping_alive(hosts.items()):
        service, known = cloud.services[name], store.fleet.find(name)
        ours = known.host if known else seen
        if ours.held_by and service.disabled and not service.disabled_reason.startswith(OUR_REASON):
            keep_disabled(store, ours)
        if (name in mirror.to_switch or ours.held_by) and (ours.enabled != seen.enabled or service.in_down_cell):
            to_switch.append(name)
            seen = replace(seen, enabled=ours.enabled)
        if name in mirror.to_fence and (ours.fenced != seen.fenced or service.in_down_cell):
            to_fence.append(name)
            seen = replace(seen, fenced=ours.fenced)
        store.hosts.register(seen, None)
        row = store.hosts.get(name, seen.topic).row
        if store.fleet[row].host.fenced != seen.fenced:
            store.hosts.set_fenced(row, seen.fenced)
        # Automatic recovery goes by this time. Nobody knows that the hosts of a down cell are silent.
        if service.in_down_cell:
            store.hosts.saw(row, store.now)
        elif service.silent_since is not None:
            heard_at = store.now - (cloud_time - service.silent_since)
            if abs(heard_at - store.hosts.seen_at(row)) > _CLOCK_NOISE_SECONDS:
                store.hosts.saw(row, heard_at)
    store.metadata.mirror = replace(mirror, to_switch=tuple(to_switch), to_fence=tuple(to_fence))
    if not all(host.monitored for host in hosts.values()):
        store.metadata.heartbeat_at = store.now


def _update_record(store: StateStore, cloud: Cloud, wanted: Record) -> None:
    """Each end and each beginning of a move is saved by itself, so that the history has them all."""
    record, claim, move = store.records.get(KIND, wanted.id), wanted.claims[0], wanted.move
    pool = store.fleet.state_of(claim).host.pool
    if record is None or record.claim is None:
        generation = record.generation + 1 if record else 1
        record = replace(wanted, decided_at=store.now, generation=generation, pool=pool, move=None)
        store.records.save(record)
    elif record.move and not (
        move and (move.claim.host, move.is_foreign) == (record.move.claim.host, record.move.is_foreign)
    ):
        record = _end_move(store, cloud, record, claim.host)
    if move and record.move:
        move = replace(record.move, claim=move.claim)
    decision = wanted.decision if wanted.leftover or record.claims[0].host != claim.host else record.decision
    corrected = replace(
        wanted,
        decided_at=record.decided_at,
        generation=record.generation,
        decision=decision,
        pool=pool,
        why_reverted=record.why_reverted,
        move=record.move and move,
    )
    if corrected != record:
        store.records.save(corrected)
    if move and not record.move:
        store.records.save(replace(corrected, move=replace(move, generation=record.generation + 1, began_at=store.now)))


def _end_move(store: StateStore, cloud: Cloud, record: Record, host: str) -> Record:
    assert record.move
    migration, has_arrived = cloud.migrations.get(record.id), host == record.move.claim.host
    why = ""
    if migration and not has_arrived and migration.number > record.move.after_migration:
        why = f"Nova's {migration.type} ended as {migration.status}" + f" ({migration.fault})" * bool(migration.fault)
    ended = transitions.confirmed(record, store.now) if has_arrived else transitions.reverted(record, why)
    with store.events.because(why):
        store.records.save(ended)
    return ended
