"""What keeps a run's hosts from being empty, and what the run has to wait for. Nothing here changes the run."""

from scheduler.datastore import cloud_orders, run_store
from scheduler.datastore.record import decode_record
from scheduler.datastore.run import (
    MAINTENANCE,
    RECOVER,
    Run,
)
from scheduler.db import placements
from scheduler.operations.base import Runtime
from scheduler.operations.runs.holding import is_fenced, occupied
from scheduler.wording import abridged


class Obstacles:
    def __init__(self, runtime: Runtime, run: Run) -> None:
        self._run = run
        self._conf = runtime.conf
        self._store = runtime.store

    def not_clear(self, names: list[str]) -> list[str]:
        """The hosts that may still hold something. A recovery looks only at instances, as nothing else restarts."""
        found = occupied(self._store, names, "compute" if self._run.goal == RECOVER else None) | self.doubted()
        found |= cloud_orders.unconfirmed(self._store)
        return [name for name in names if name in found]

    def doubted(self) -> set[str]:
        """The hosts where an overdue move may have left a guest, until that guest has been moved or released."""
        store = self._store
        return {name for setback in self._run.setbacks for name in setback.may_be_on if not is_fenced(store, name)}

    def has_silent_load(self, name: str) -> bool:
        """Whether something is on a topic of the host that is down. Nothing moves off there until it is fenced."""
        fleet = self._store.fleet
        loaded = (one for one in fleet.named(name) if not fleet.up[one.row] and not one.host.fenced)
        return any(any(host_state.used.values()) for host_state in loaded)

    def pending_change(self, hosts: list[str]) -> str:
        """A reason to wait if these hosts will soon change, by an order for Nova or somebody else's move."""
        store, names, own = self._store, set(hosts), {move.key for move in self._run.under_way}
        if ordered := sorted(names & cloud_orders.unconfirmed(store)):
            return f"waiting for Nova to show the change to {abridged(ordered)}"
        store.records.write()
        for record in map(decode_record, placements.moving(store.connection)):
            assert record.move
            is_timely = store.now - record.move.began_at < self._conf.runs.move_timeout
            if is_timely and (record.kind, record.id) not in own and any(one.host in names for one in record.claims):
                return f"waiting for the move of {record.kind} {record.id} to {record.move.claim.host}"
        return ""

    def passing_obstacle(self, hosts: list[str]) -> str:
        """A reason to wait if these hosts cannot be emptied now, but may be later."""
        if silent := [name for name in hosts if self.has_silent_load(name)]:
            return f"waiting for {abridged(silent)} to come back up or be fenced"
        for other in self.other_runs():
            if other.goal == MAINTENANCE and other.held:
                return f"waiting for room, which {other} gives back with {abridged(other.held)}"
        return ""

    def other_runs(self) -> list[Run]:
        if self._store.metadata.open_runs == (self._run.id,):
            return []
        return [run for run in run_store.active(self._store) if run.id != self._run.id]
