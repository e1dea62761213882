"""A cloud's servers, migrations and allocations, as the records that should stand.

Every allocation on a host ends up in exactly one claim, so a host's use is Placement's.
"""

from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace
from oslo_config import cfg

from scheduler.datastore.mirrored import Cloud, Migration, Server
from scheduler.datastore.record import FOREIGN_MOVE, IMPORTED, LEAKED, PASSING, PLACED, Move, Record
from scheduler.engine.decision import Decision
from scheduler.mirror import allocations, flavors
from scheduler.mirror.allocations import Holdings
from scheduler.model import WHY_UNMOVABLE, Claim, RequestSpec

KIND = "instance"
OPEN_STATUSES = (
    *("accepted", "queued", "preparing", "pre-migrating", "running", "migrating", "post-migrating"),
    *("finished", "confirming", "reverting"),
)
FAILURES = ("error", "failed")
SUCCESSES = ("completed", "confirmed", "done")
LIVE_STATES, COLD_STATE = ("active", "paused"), "stopped"
_MOVABLE_STATES = (*LIVE_STATES, COLD_STATE, "building", "resized")  # The last two are temporary.
_ABANDONED_SECONDS = 600
_CLEAN_UP_SECONDS = 30


class Placements:
    """`now` is by the cloud's clock."""

    def __init__(
        self, options: cfg.ConfigOpts, cloud: Cloud, hosts: Collection[str], rules: flavors.FlavorRules, now: float
    ) -> None:
        self._options = options
        self._cloud = cloud
        self._hosts = hosts
        self._rules = rules
        self._now = now
        self._holdings = allocations.holdings_by_consumer(cloud)
        self._groups = {member: group.terms for group in cloud.groups.values() for member in group.members}

    def records(self, standing: Mapping[str, Record]) -> Iterator[Record]:
        """With no generation, pool or time. A move that was begun here is kept until Nova has ended it."""
        for server in self._cloud.servers.values():
            if record := self._of_server(server, standing.get(server.id)):
                yield record
        migrations = {migration.uuid: migration for migration in self._cloud.migrations.values()}
        for consumer, holdings in self._holdings.items():
            for host, amounts in holdings.items():
                yield self._of_leftover(consumer, migrations.get(consumer), host, amounts)

    def _of_server(self, server: Server, standing: Record | None) -> Record | None:
        """It takes the server's allocations out of the holdings."""
        held, migration = self._holdings.get(server.id, {}), self._under_way(server)
        ours = standing.move if standing and standing.move and not standing.move.is_foreign else None
        host, dest = server.host or next(iter(held), None), None
        if migration:
            host = migration.source or host
            dest = migration.dest or next((name for name in held if name != host), ours.claim.host if ours else None)
        elif ours and standing and self._is_open(server, standing.claims[0].host, ours):
            host, dest = standing.claims[0].host, ours.claim.host
        elif server.is_busy and host not in held:  # A migration that Nova has not listed.
            dest = next(iter(held), None)
        if host is None or host not in self._hosts:
            return None
        dest = dest if dest != host and dest in self._hosts else None
        kept_by_migration: Holdings = self._holdings.get(migration.uuid, {}) if migration else {}
        amounts = held.pop(host, None) or kept_by_migration.pop(host, {})
        if not amounts and (server.is_busy or dest):  # Its allocation is changing hands.
            amounts = self._rules.spec_of(server.flavor).resources
        spec = self._spec_of(server, flavors.counted(self._options, amounts), None if dest else host)
        claim = Claim(KIND, server.id, host, spec.resources, server.project, groups=spec.groups)
        record = Record(KIND, server.id, PLACED, 0.0, server.project, spec, claim, decision=IMPORTED)
        if dest is None:
            return record
        far_end = replace(claim, host=dest, resources=flavors.counted(self._options, held.pop(dest, amounts)))
        is_ours = ours and ours.claim.host == dest and ours.sent_at is not None if migration else True
        return replace(
            record, move=replace(ours, claim=far_end) if ours and is_ours else Move(far_end, 0, 0, FOREIGN_MOVE)
        )

    def _under_way(self, server: Server) -> Migration | None:
        """Old clouds have migrations that crashed long ago, and still say that they are running."""
        migration = self._cloud.migrations.get(server.id)
        if migration and migration.status in OPEN_STATUSES:
            return migration if server.is_busy or self._now - migration.changed_at < _ABANDONED_SECONDS else None
        return None

    def _is_open(self, server: Server, source: str, move: Move) -> bool:
        """Whether a move that was begun here is still to come, where Nova shows no migration under way."""
        migration = self._cloud.migrations.get(server.id)
        if move.sent_at is None:
            return server.host in (source, None)
        if migration and migration.number > move.after_migration:
            return migration.status in SUCCESSES and server.host == source and self._is_fresh(migration)
        return server.host == source or server.state == "resized"

    def _is_fresh(self, migration: Migration) -> bool:
        """Nova tidies up for a moment after a migration has ended."""
        return self._now - migration.changed_at < _CLEAN_UP_SECONDS

    def _spec_of(self, server: Server, resources: dict[str, int], resting_on: str | None) -> RequestSpec:
        terms = self._groups.get(server.id)
        spec = replace(
            self._rules.spec_of(server.flavor), resources=resources, zone=server.zone, groups=(terms,) if terms else ()
        )
        if terms and terms.policy == "affinity":  # Nova holds even a lone member to its host, also to evacuate it.
            why = "Nova moves no member of an affinity group"
            spec = replace(spec, require={"host": (resting_on,), **spec.require}) if resting_on else spec
        elif server.state not in _MOVABLE_STATES:
            why = f"Nova migrates no server in the state {server.state}"
        elif not resources:
            why = "Nova migrates no server that has no allocation"
        else:
            return spec
        return replace(spec, movable=False, hints={**spec.hints, WHY_UNMOVABLE: why})

    def _of_leftover(self, consumer: str, migration: Migration | None, host: str, amounts: dict[str, int]) -> Record:
        cloud, id_ = self._cloud, f"{consumer}@{host}"
        server = cloud.servers.get(migration.id if migration else consumer)
        migration = migration or cloud.migrations.get(consumer)
        spec = RequestSpec(dict(sorted(amounts.items())))
        if server and (server.is_busy or self._under_way(server) or (migration and self._is_fresh(migration))):
            leftover, note = PASSING, f"Nova is still at work on server {server.id}"
        elif server and migration and migration.type == "evacuation" and migration.source == host:
            leftover, note = PASSING, f"server {server.id} was evacuated, and Nova frees this when {host} is back"
        elif server:
            leftover, note = LEAKED, f"server {server.id} is on {server.host or 'no host'}, and is not migrating"
        elif consumer in cloud.orphans or migration:
            leftover, note = LEAKED, "Nova has no such server; `nova-manage placement audit` can delete it"
        else:
            leftover, note = "", "a cell does not answer, so nothing else is known of it"
            spec = replace(spec, movable=False, hints={WHY_UNMOVABLE: note})
        claim = Claim(KIND, id_, host, spec.resources)
        return Record(KIND, id_, PLACED, 0.0, "", spec, claim, decision=Decision(note=note), leftover=leftover)
