"""Importing hosts, their stated use and their placements together."""

import time
from collections.abc import Iterable
from typing import Annotated, TypedDict

from msgspec import Meta, to_builtins

from scheduler import limits
from scheduler.datastore.record import Record, RecordKey
from scheduler.datastore.staged_import import ROWS_A_TRANSACTION
from scheduler.datastore.state_store import StateStore
from scheduler.exception import InvalidRequest
from scheduler.model import TOPIC_OF, UNLISTED_USE, Claim, Host, Json
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.hosts import definitions
from scheduler.operations.hosts.definitions import HostPatch
from scheduler.operations.hosts.registration import Registration, RegistrationObject, register
from scheduler.operations.hosts.remove_host import names_of
from scheduler.operations.inventory import changes, placements, unlisted_use
from scheduler.operations.inventory.changes import InventoryChange
from scheduler.operations.inventory.unlisted_use import StatedUse
from scheduler.operations.placing.adoption import take_in
from scheduler.operations.placing.import_placements import RunningPlacement, entries_of
from scheduler.operations.snapshots import in_transaction
from scheduler.schema import fields
from scheduler.schema.reader import read_object
from scheduler.schema.types import Count, Kind, Reason, Topic, doc


class InventoryImported(TypedDict):
    added: Annotated[Count, doc("The listed hosts that were new.")]
    updated: Annotated[Count, doc("The listed hosts that were known.")]
    imported: Annotated[Count, doc("The listed placements that were new, or were corrected.")]
    unchanged: Annotated[Count, doc("The other listed placements.")]
    overbooked: Annotated[list[str], doc("The listed hosts that now hold more than their capacity.")]
    changes: Annotated[
        list[InventoryChange], doc("Listed hosts and placements that are new are here only in a dry run.")
    ]


class ImportInventory(Operation, kw_only=True):
    """Import hosts, their stated use and placements, all or none, and say what changed.

    With `merge` or `sync_kinds`, a known placement is corrected, and a released id is used again. Nothing is cast.
    """

    method = "import_inventory"
    rule = "change_hosts"
    is_search = True
    takes_files = True

    hosts: Annotated[list[HostPatch], Meta(max_length=limits.HOSTS_IN_FILE), doc("Host objects.")] = []
    use: Annotated[list[StatedUse], Meta(max_length=limits.HOSTS_IN_FILE)] = []
    placements: Annotated[list[RunningPlacement], Meta(max_length=limits.PLACEMENTS_IN_FILE)] = []
    merge: Annotated[bool, doc("Each of `hosts` is a merge patch, and no longer replaces a known host.")] = False
    static: Annotated[bool, doc("The hosts send no heartbeats and are always up.")] = False
    sync_topics: Annotated[
        list[Topic], Meta(max_length=len(TOPIC_OF)), doc("Remove the hosts of these topics that are not listed.")
    ] = []
    sync_kinds: Annotated[
        list[Kind], Meta(max_length=len(TOPIC_OF)), doc("Release the placements of these kinds that are not listed.")
    ] = []
    dry_run: bool = False
    reason: Reason | None = None

    def check(self, args: Json) -> None:
        if self.placements or self.use or self.sync_kinds:
            self.caller.require("import_placements")
        if self.sync_topics:
            self.caller.require("remove_host")
        self.entries = entries_of(self.placements, self)
        self.replacements: list[Registration] = []
        self.host_keys = []
        for index, given in enumerate(self.hosts):
            if index % ROWS_A_TRANSACTION == 0:
                time.sleep(0)  # Nothing else lets other green threads run.
            field, topic = f"hosts[{index}]", given.get("topic")
            topic = "compute" if topic is None else fields.choice(topic, f"{field}.topic", TOPIC_OF.values())
            self.host_keys.append((fields.name(given.get("host"), f"{field}.host"), topic))
            if not self.merge:
                self.replacements.append(Registration(read_object(RegistrationObject, given, field), self.static))

    def changes_nothing(self) -> bool:
        return self.dry_run

    def run(self, runtime: Runtime) -> InventoryImported:
        store = runtime.store.private_reader() if self.dry_run else runtime.store
        return in_transaction(store, lambda: self._apply(store))

    def _apply(self, store: StateStore) -> InventoryImported:
        fleet = store.fleet
        before = {(one.name, one.host.topic): (one.host, bool(fleet.up[one.row])) for one in fleet}
        # Queried before anything is saved, as a query first writes what was saved, and a dry run must not write.
        stand_ins, synced = _keys_of(store.records.in_cluster(UNLISTED_USE)), _keys_of(self._on_synced_hosts(store))
        register(store, self._patched(store) if self.merge else self.replacements)
        placed, arrived = self._import_placements(store)
        found = [one for one in placed if self.dry_run or one["action"] != "add"]
        found += self._release_unlisted(store, _standing(store, synced))
        found += unlisted_use.settle(store, _standing(store, stand_ins), self.use, arrived)
        if self.sync_topics:
            changed = [(one["kind"], one["id"]) for one in placed + found]
            found += self._remove_unlisted_hosts(store, _standing(store, dict.fromkeys(synced + changed)))
        known = sum(key in before for key in self.host_keys)
        imported = len({(one["kind"], one["id"]) for one in placed})
        listed = (store.hosts.get(*key) for key in self.host_keys)
        return {
            "added": len(self.hosts) - known,
            "updated": known,
            "imported": imported,
            "unchanged": len(self.entries) - imported,
            "overbooked": [one.name for one in listed if any(one.free(key) < 0 for key in one.used)],
            "changes": self._host_changes(store, before) + found,
        }

    def _patched(self, store: StateStore) -> list[Registration]:
        registrations = []
        for index, (key, patch) in store.keeping_alive(enumerate(zip(self.host_keys, self.hosts, strict=True))):
            known = store.fleet.find(*key)
            patch = patch | {"topic": key[1]}
            registrations.append(
                definitions.registration_for(known.host if known else None, patch, f"hosts[{index}]", self.static)
            )
        return registrations + definitions.on_other_topics(store, registrations)

    def _import_placements(self, store: StateStore) -> tuple[list[InventoryChange], list[Claim]]:
        """The changes, and the claims that are new to their hosts."""
        store.records.prefetch(store.keeping_alive(self.entries))
        correcting, only_adding = [], []
        for given, entry in store.keeping_alive(zip(self.placements, self.entries.values(), strict=True)):
            earlier = store.records.get(*entry.key)
            if not (self.merge or entry.claim.kind in self.sync_kinds):
                only_adding.append(entry)
            elif earlier and earlier.claim:
                correcting.append(placements.completed(entry, earlier, given.project is not None, self.merge))
            else:
                correcting.append(entry)
        found, arrived = placements.record_as_listed(store, correcting)
        added = [entry.claim for entry in take_in(store, only_adding)]
        return found + list(map(placements.addition, added)), arrived + added

    def _on_synced_hosts(self, store: StateStore) -> list[Record]:
        listed, topics = set(self.host_keys), {TOPIC_OF[kind] for kind in self.sync_kinds}
        rows = [one.row for one in store.fleet if one.host.topic in topics or self._is_gone(one.host, listed)]
        return store.records.on_rows(rows) if rows else []

    def _is_gone(self, host: Host, listed: set[tuple[str, str]]) -> bool:
        return host.topic in self.sync_topics and (host.host, host.topic) not in listed

    def _release_unlisted(self, store: StateStore, records: list[Record]) -> list[InventoryChange]:
        unlisted = [one for one in records if one.kind in self.sync_kinds and (one.kind, one.id) not in self.entries]
        return placements.release(store, [one for one in unlisted if one.cluster != UNLISTED_USE])

    def _remove_unlisted_hosts(self, store: StateStore, records: list[Record]) -> list[InventoryChange]:
        listed = set(self.host_keys)
        gone = [one for one in store.fleet if self._is_gone(one.host, listed)]
        rows = {one.row for one in gone}
        standing = [one for one in records if any(store.fleet.state_of(claim).row in rows for claim in one.claims)]
        if held := [record for record in standing if record.cluster != UNLISTED_USE]:
            raise InvalidRequest(
                f"the hosts that are no longer listed still hold {names_of(held)}; "
                "move or release them first, or also import a list of what runs now"
            )
        found = placements.release(store, standing)
        for host_state in store.keeping_alive(gone):
            found.append(changes.whole("remove", host_state.host, _summary(host_state.host)))
            store.hosts.remove(host_state.row)
        return found

    def _host_changes(
        self, store: StateStore, before: dict[tuple[str, str], tuple[Host, bool]]
    ) -> list[InventoryChange]:
        found = []
        for host_state in store.keeping_alive(store.fleet):
            host, up = host_state.host, bool(store.fleet.up[host_state.row])
            if known := before.get((host.host, host.topic)):
                found += changes.of_fields(host, definitions.host_changes(known[0], host))
                if up != known[1]:
                    found += changes.of_fields(host, [{"field": "up", "old": known[1], "new": up}])
            elif self.dry_run:
                found.append(changes.whole("add", host, _summary(host) | ({} if up else {"up": False})))
        return found


def _keys_of(records: list[Record]) -> list[RecordKey]:
    return [(record.kind, record.id) for record in records]


def _standing(store: StateStore, keys: Iterable[RecordKey]) -> list[Record]:
    return [record for key in keys if (record := store.records.get(*key)) and record.claim]


def _summary(host: Host) -> Json:
    """The fields that are not at their defaults, apart from its name and topic."""
    stated = to_builtins(host)
    return {
        name: value
        for name, value in definitions.definition_of(host).items()
        if name in stated and name not in ("host", "topic")
    }
