"""The fleet as of one commit, and how it catches up with later ones."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import msgspec
from oslo_config import cfg

from scheduler.datastore.change_log import ChangeLog, Changes, Membership
from scheduler.datastore.host_store import HostStore, ServiceState
from scheduler.datastore.metadata import FleetMetadata
from scheduler.db import fleet as queries
from scheduler.db import placements, sharing
from scheduler.db.database import Connection
from scheduler.engine.instances import Instance
from scheduler.model import GroupSpec, Pool

GroupKey: TypeAlias = tuple[str, str]  # project, name

UNREAD = -1
MAX_LOADED_GROUPS = 20_000

_decode_metadata = msgspec.json.Decoder(FleetMetadata).decode
_decode_state = msgspec.json.Decoder(ServiceState).decode
_decode_terms = msgspec.json.Decoder(GroupSpec).decode


def read_pools(connection: Connection) -> dict[str, Pool]:
    return {name: msgspec.json.decode(body, type=Pool) for name, body in sharing.all_pools(connection)}


def latest_commit(connection: Connection) -> tuple[int, dict[str, int]]:
    """Its revision, and the writers that tell it from another of that revision, as after a restore."""
    revision, body = queries.read_metadata(connection, False)
    return revision, _decode_metadata(body).writers


class GroupWatch:
    """The groups that have changed since it was added to a cache's `watches`."""

    def __init__(self) -> None:
        self.keys: set[GroupKey] = set()
        self.missed_some = False


class FleetCache:
    """It holds every host, and the groups that have been asked for."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self.watches: list[GroupWatch] = []
        self._defaults = {"vcpus": conf.max_cores, "gigabytes": conf.max_gigabytes, "networks": conf.max_networks}
        self._failure_half_life = conf.failure_half_life
        self.clear()

    def clear(self) -> None:
        self.revision = UNREAD
        self.metadata = FleetMetadata()
        self.log = ChangeLog()
        self.hosts = HostStore(self._defaults, self._failure_half_life)
        self._loaded_groups: set[GroupKey] = set()
        self._lose_track_of_groups()

    @property
    def lacks_instances(self) -> bool:
        fleet = self.hosts.fleet
        return bool(fleet.pools and not fleet.instances and fleet.pools_with_spares())

    def catch_up(self, connection: Connection, lock: bool = False) -> bool:
        """Read what has been committed since, and say whether hosts or groups changed under a cache in use."""
        if len(self._loaded_groups) > MAX_LOADED_GROUPS + self._groups_of_instances:
            self._forget_groups()
        revision, body = queries.read_metadata(connection, lock)
        metadata = _decode_metadata(body)
        if not metadata.descends_from(self.metadata, self.revision):
            self.clear()
        if revision == self.revision:
            return False
        # All is read before any is applied, so a lost connection leaves the cache at one commit.
        since, is_behind_log = self.revision, self.revision < metadata.log_start
        definitions = queries.services_since(connection, since) if since < metadata.hosts_revision else ()
        pools = read_pools(connection) if since < metadata.pools_revision else self.hosts.fleet.pools
        states = queries.states_since(connection, since) if is_behind_log else ()
        log, changes = self.log.with_stored(metadata.log_start, queries.changes_since(connection, since))
        try:
            if is_behind_log or any(definition is None for *_, definition in definitions):
                self._lose_track_of_groups()
            self.hosts.load_definitions(definitions)
            if pools is not self.hosts.fleet.pools:  # A pool's changes were not logged while it kept no spare hosts.
                self.hosts.fleet.pools, self.hosts.fleet.instances = pools, None
            self._apply(states, changes)
        except BaseException:
            self.clear()
            raise
        self.revision, self.metadata, self.log = revision, metadata, log
        return since != UNREAD and bool(definitions or states or changes)

    def advance(self, metadata: FleetMetadata, log: ChangeLog, memberships: Sequence[Membership] | None) -> None:
        """Note this worker's own commit, whose changes the fleet has already."""
        self.revision, self.metadata, self.log = self.revision + 1, metadata, log
        self.hosts.end_transaction()
        if memberships is None:
            self._lose_track_of_groups()
        else:
            self._tell_watches(memberships)

    def load_groups(self, connection: Connection, keys: Iterable[GroupKey]) -> None:
        missing = [key for key in set(keys) if key not in self._loaded_groups]
        if missing:
            members = list(placements.members_of(connection, missing))
            terms = {text: _decode_terms(text) for text in {member[-1] for member in members}}
            for id_, kind, _, row, project, text in members:
                self.hosts.fleet.seat(project, (kind, id_), terms[text], row)
            self._loaded_groups.update(missing)

    def follow(self, connection: Connection, rows: Iterable[int], held: Sequence[Instance]) -> None:
        """As `Fleet.follow`, with the groups that the instances are in."""
        before = len(self._loaded_groups)
        self.load_groups(connection, [(one.project, terms.name) for one, _ in held for terms in one.spec.groups])
        self._groups_of_instances += len(self._loaded_groups) - before
        self.hosts.fleet.follow(rows, held)

    def _apply(self, states: Iterable[tuple[int, str]], changes: Sequence[Changes]) -> None:
        fleet, loaded = self.hosts.fleet, self._loaded_groups
        latest: dict[int, str | msgspec.Raw] = dict(states)
        for commit in changes:
            latest.update(commit.states)
            if fleet.instances:
                fleet.instances.forget(commit.reallocated)
            self._tell_watches(commit.memberships)
            for change in commit.memberships if loaded else ():
                project, member = change.project, (change.kind, change.id)
                for name in change.left:
                    fleet.unseat(project, member, name)
                for terms in change.groups:
                    if (project, terms.name) in loaded:
                        for row in change.rows:
                            fleet.seat(project, member, terms, row)
        self.hosts.load_states({row: _decode_state(body) for row, body in latest.items()})

    def _tell_watches(self, memberships: Sequence[Membership]) -> None:
        for watch in tuple(self.watches):
            watch.keys.update((change.project, terms.name) for change in memberships for terms in change.groups)

    def _lose_track_of_groups(self) -> None:
        self._forget_groups()
        for watch in tuple(self.watches):
            watch.missed_some = True

    def _forget_groups(self) -> None:
        self._loaded_groups.clear()
        self.hosts.fleet.groups.clear()
        self.hosts.fleet.instances, self._groups_of_instances = None, 0
