"""Carrying out, through Nova, what has been ordered here: changes to services, and moves.

A move is sent once. Before that, its record is committed with the number of the server's latest migration. Whoever goes
on after a crash takes any later migration for this move's, and asks again only if none has come for a whole time-out.
No destination is forced, so Nova's own scheduler checks each.
"""

import logging

from msgspec.structs import replace
from oslo_config import cfg

from scheduler.datastore import run_store
from scheduler.datastore.mirrored import Cloud, Server, Service
from scheduler.datastore.record import Move, Record, decode_record
from scheduler.datastore.state_store import StateStore
from scheduler.db import placements
from scheduler.exception import WillNotSchedule
from scheduler.mirror import parsing
from scheduler.mirror.api import COMPUTE, CloudApi, changed_since
from scheduler.mirror.errors import Refused
from scheduler.mirror.lease import Lease
from scheduler.mirror.reconcile import OUR_REASON
from scheduler.mirror.servers import COLD_STATE, LIVE_STATES
from scheduler.model import Host, Json
from scheduler.operations.moves import transitions

LOG = logging.getLogger(__name__)

_SYNC_MARGIN_SECONDS = 10


def own_moves(store: StateStore) -> list[Record]:
    """Those that were begun here, oldest first."""
    records = map(decode_record, placements.moving(store.connection))
    return sorted((one for one in records if not _move_of(one).is_foreign), key=lambda one: _move_of(one).began_at)


def _move_of(record: Record) -> Move:
    assert record.move
    return record.move


def _action_for(server: Server, source: Service, move: Move) -> Json:
    dest = {"host": move.claim.host}
    if source.forced_down:
        return {"evacuate": dest}
    if move.is_restart:
        raise WillNotSchedule(f"{source.id} is no longer fenced")
    if server.state in LIVE_STATES:
        return {"os-migrateLive": {**dest, "block_migration": "auto"}}
    if server.state == COLD_STATE:
        return {"migrate": dest}
    raise WillNotSchedule(f"Nova migrates no server in the state {server.state}")


class Orders:
    """Sends the pending orders to Nova. `cloud` must have just been read and stored."""

    def __init__(self, conf: cfg.ConfigOpts, api: CloudApi, store: StateStore, lease: Lease, cloud: Cloud) -> None:
        self.has_acted = False
        self.refusals: list[str] = []  # Of changes to services. That of a move is in the history.
        self._options = conf.openstack
        self._api = api
        self._store = store
        self._lease = lease
        self._cloud = cloud

    def carry_out(self) -> None:
        """Services come first, as Nova takes no move to a disabled host, nor an evacuation from one that is up."""
        store = self._store.reader
        with store.transaction():
            mirror, moves, now = store.metadata.mirror, own_moves(store), store.now
            hosts = {host_state.name: host_state.host for host_state in store.fleet}
            reasons = {run.id: f"{OUR_REASON}: {run}" for run in run_store.active(store)}
        assert mirror
        for host in (hosts[name] for name in mirror.to_switch):
            disabled = {"status": "disabled", "disabled_reason": reasons.get(host.held_by or 0, OUR_REASON)}
            if host.enabled == self._cloud.services[host.host].disabled:
                self._change_service(host, "to_switch", {"status": "enabled"} if host.enabled else disabled)
        for host in (hosts[name] for name in mirror.to_fence):
            self._change_service(host, "to_fence", {"forced_down": host.fenced})
        changing = {*mirror.to_switch, *mirror.to_fence}
        for record in moves:
            if changing.isdisjoint(claim.host for claim in record.claims):
                self._advance(record, now)

    def _change_service(self, host: Host, field: str, body: Json) -> None:
        service = self._cloud.services[host.host]
        if service.in_down_cell:
            return
        LOG.info("Asking Nova to set %s on %r", body, host.host)
        self.has_acted = True
        try:
            self._api.change("PUT", f"/os-services/{service.uuid}", body)
        except Refused as refusal:
            self.refusals.append(f"{host.host}: {refusal}")
            self._lease.commit(lambda: self._withdraw(host.host, field))

    def _withdraw(self, name: str, field: str) -> None:
        """The next sync then shows the host as Nova has it. A run that holds the host orders it disabled again."""
        self._lease.change(**{field: tuple(other for other in getattr(self._lease.state, field) if other != name)})

    def _advance(self, record: Record, now: float) -> None:
        move, server = _move_of(record), self._cloud.servers.get(record.id)
        migration = self._cloud.migrations.get(record.id)
        if server is None or self._cloud.services[record.claims[0].host].in_down_cell:
            return
        if move.sent_at is not None and migration and migration.number > move.after_migration:
            if (migration.type, migration.status, server.state, server.task) == (
                "migration",
                "finished",
                "resized",
                None,
            ):
                self._confirm(server)
        elif move.sent_at is None or now - move.sent_at > self._options.timeout:
            try:
                self._send(record)
            except (Refused, WillNotSchedule) as refusal:
                self._revert(record, str(refusal))

    def _confirm(self, server: Server) -> None:
        self.has_acted = True
        try:
            self._api.change("POST", f"/servers/{server.id}/action", {"confirmResize": None})
        except Refused as refusal:  # Its owner may have been quicker. The next sync shows that.
            LOG.warning("%s", refusal)

    def _send(self, record: Record) -> None:
        move, source = _move_of(record), self._cloud.services[record.claims[0].host]

        def must_wait(server: Server) -> bool:
            """A task on a fenced host will never end."""
            return server.host != source.id or (server.is_busy and not source.forced_down)

        if must_wait(self._cloud.servers[record.id]) or self._was_just_refused(record.id):
            return
        if self._has_a_member_just_left(record.id, move.claim.host):
            return
        migrations = self._api.get(COMPUTE, "/os-migrations", {"instance_uuid": record.id})["migrations"]
        latest = max((migration["id"] for migration in migrations), default=0)
        server = parsing.server(self._api.get(COMPUTE, f"/servers/{record.id}")["server"])
        if must_wait(server) or (move.sent_at is not None and latest > move.after_migration):
            return
        action = _action_for(server, source, move)
        if self._lease.commit(lambda: self._mark_sent(record, latest)):
            LOG.info("Asking Nova for %s of server %s", action, record.id)
            self.has_acted = True
            self._api.change("POST", f"/servers/{record.id}/action", action)

    def _was_just_refused(self, server: str) -> bool:
        """Nova's scheduler lags behind its hosts' reports. Tries in quick succession would all meet the same lag."""
        migration, pause = self._cloud.migrations.get(server), self._options.scheduler_instance_sync_interval / 2
        return bool(migration and "No valid host" in migration.fault and self._api.time < migration.changed_at + pause)

    def _has_a_member_just_left(self, server: str, dest: str) -> bool:
        """Nova's scheduler learns of a live migration only from the source's next list of its servers."""
        interval = self._options.scheduler_instance_sync_interval
        groups = (group for group in self._cloud.groups.values() if group.terms.policy == "anti-affinity")
        others = {member for group in groups if server in group.members for member in group.members} - {server}
        if not (others and interval):
            return False
        query = {"source_compute": dest, "migration_type": "live-migration", "status": "completed"}
        query |= changed_since(self._api.time - interval - _SYNC_MARGIN_SECONDS)
        return any(
            one["instance_uuid"] in others for one in self._api.get(COMPUTE, "/os-migrations", query)["migrations"]
        )

    def _mark_sent(self, record: Record, number: int) -> bool:
        if current := self._with_same_move(record):
            move = replace(_move_of(current), sent_at=self._store.now, after_migration=number)
            self._store.records.save(replace(current, move=move))
        return current is not None

    def _revert(self, record: Record, why: str) -> None:
        def revert() -> None:
            if current := self._with_same_move(record):
                with self._store.events.because(why):
                    self._store.records.save(transitions.reverted(current, why))

        LOG.warning("The move of server %s has failed: %s", record.id, why)
        self.has_acted = True
        self._lease.commit(revert)

    def _with_same_move(self, record: Record) -> Record | None:
        """The record as it is now, unless its move has been given up since it was read."""
        current = self._store.records.get(record.kind, record.id)
        return current if current and current.move and current.move.generation == _move_of(record).generation else None
