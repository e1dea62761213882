"""An import too long for one transaction: planned on a snapshot, stored in stages, and committed in one short step."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from scheduler.datastore.placement_store import GroupKey, RecordKey
from scheduler.datastore.project_store import Usage, add_to, quota_usage
from scheduler.datastore.record import Record
from scheduler.datastore.staged_import import StagedImport
from scheduler.datastore.state_store import StateStore
from scheduler.datastore.writable_store import WritableStore
from scheduler.engine.host_state import HostState
from scheduler.engine.rules.groups import check_groups
from scheduler.exception import InvalidRequest
from scheduler.model import Amounts, Key
from scheduler.operations.placing.adoption import Entry, check_usage, take_in
from scheduler.operations.snapshots import in_transaction


class ImportEffect:
    """What importing would do to the fleet as it is now."""

    def __init__(self, store: StateStore, entries: Sequence[Entry]) -> None:
        reader = store.private_reader()
        self.entries: dict[RecordKey, Entry] = {}  # The new ones.
        self.records: dict[RecordKey, Record] = {}
        self.row_by_id: dict[RecordKey, int] = {}
        self.ids_by_row: defaultdict[int, list[RecordKey]] = defaultdict(list)
        self.first_member: dict[GroupKey, Entry] = {}
        with reader.transaction():
            self.hosts_before = {host_state.row: host_state.copy() for host_state in reader.fleet}
            for entry in reader.keeping_alive(take_in(reader, entries)):
                key, row = entry.key, reader.fleet.state_of(entry.claim).row
                record = reader.records.get(*key)
                assert record
                self.entries[key], self.records[key], self.row_by_id[key] = entry, record, row
                self.ids_by_row[row].append(key)
                for terms in entry.claim.groups:
                    self.first_member.setdefault((entry.claim.project, terms.name), entry)
            self.added = {
                row: _difference(reader.fleet[row].used, self.hosts_before[row].used) for row in self.ids_by_row
            }
            self.project_usage = self.usage_by_project(reader.keeping_alive(self.records))
            reader.cache.clear()  # Quicker than undoing each save.

    def usage_by_project(self, keys: Iterable[RecordKey]) -> dict[str, Usage]:
        totals: defaultdict[str, Usage] = defaultdict(dict)
        for key in keys:
            add_to(totals[self.records[key].project], quota_usage(self.records[key].claims))
        return totals

    def usage_of(self, keys: Iterable[RecordKey]) -> Amounts:
        total: Counter[Key] = Counter()
        for key in keys:
            total.update(self.records[key].claims[0].amounts())
        return total


def import_in_stages(store: WritableStore, entries: Sequence[Entry]) -> int:
    """Returns how many were new."""
    staged = StagedImport(store)
    with staged.pending():
        plan = ImportEffect(store, entries)
        left_out = staged.stage(list(plan.records.values()), plan.row_by_id)
        return in_transaction(store, lambda: _commit(store, staged, plan, left_out))


def _commit(store: WritableStore, staged: StagedImport, plan: ImportEffect, left_out: list[RecordKey]) -> int:
    """Check what may have changed since the plan. The few entries that it does not cover are taken in afresh."""
    watch = staged.groups_changed
    changed = [key for key in plan.first_member if watch.missed_some or key in watch.keys]
    store.records.load_groups(changed)
    for entry in map(plan.first_member.__getitem__, changed):
        try:
            check_groups(store.fleet, entry.claim.project, entry.claim.groups)
        except InvalidRequest as error:
            raise InvalidRequest(f"{entry.field}: {error}") from None
    afresh: defaultdict[int, set[RecordKey]] = defaultdict(set)
    for key in left_out:
        afresh[plan.row_by_id[key]].add(key)
    for row, added in store.keeping_alive(plan.added.items()):
        before = plan.hosts_before[row]
        host_state = store.hosts.get(before.name, before.host.topic)
        if _has_other_nodes_or_devices(host_state, before, added):
            afresh[row].update(
                key for key in plan.ids_by_row[row] if plan.entries[key].needs_guess or host_state.host != before.host
            )
        amounts = _difference(added, plan.usage_of(afresh[row])) if row in afresh else added
        check_usage(host_state, amounts)
        store.hosts.add_used(row, amounts)
    keys = [key for row in afresh for key in plan.ids_by_row[row] if key in afresh[row]]
    for totals, sign in ((plan.project_usage, 1), (plan.usage_by_project(keys), -1)):
        for project, usage in totals.items():
            store.records.projects.add_usage(project, usage, sign)
            store.hosts.undo.append((store.records.projects.add_usage, project, usage, -sign))
    staged.withdraw(keys)
    taken_afresh = take_in(store, [plan.entries[key] for key in keys])
    staged.commit()
    return len(plan.entries) - len(keys) + len(taken_afresh)


def _has_other_nodes_or_devices(now: HostState, before: HostState, added: Amounts) -> bool:
    """Whether the NUMA nodes or devices that the plan counted on have been redefined, or taken."""
    if (now.host.numa, now.host.pci) != (before.host.numa, before.host.pci):
        return True
    if any(key[:1] == ("device",) for key in added) and _device_use(now) != _device_use(before):
        return True
    return now.used != before.used and any(
        not isinstance(key, str) and now.free(key) < min(amount, before.free(key)) for key, amount in added.items()
    )


def _device_use(host_state: HostState) -> Amounts:
    return {key: amount for key, amount in host_state.used.items() if key[:1] in (("pci",), ("device",))}


def _difference(amounts: Amounts, less: Amounts) -> Amounts:
    return {key: rest for key, amount in amounts.items() if (rest := amount - less.get(key, 0))}
