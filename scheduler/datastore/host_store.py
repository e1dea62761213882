"""The cached hosts, with their usage, their health and their pools' settings."""

import logging
from collections.abc import Callable, Iterable, Mapping

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from scheduler.datastore import failures
from scheduler.datastore.failures import Failures
from scheduler.datastore.record import to_text
from scheduler.datastore.undo_log import UndoLog
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.exception import NotFound
from scheduler.model import Host, Key, Pool

LOG = logging.getLogger(__name__)

NEVER = 0.0


class ServiceState(Struct, omit_defaults=True, gc=False):
    """What changes about a host while its definition stays. A stored format."""

    used: list[tuple[Key, int]] = []
    seen_at: float = NEVER
    failures: Failures = {}


_decode_host = msgspec.json.Decoder(Host).decode


class HostStore:
    """A host's row in the fleet is its id in `services`, so every worker breaks ties alike."""

    def __init__(self, defaults: Mapping[str, int], failure_half_life: float) -> None:
        self.fleet = Fleet(defaults=defaults)
        self.undo = UndoLog()
        self.changed: set[int] = set()  # The rows whose state this transaction must store.
        self.reallocated: set[int] = set()  # Those of them whose instances other workers must read again.
        self.on_change: Callable[[Host | None, Host | None], None]  # Each transaction sets it. It gets old and new.
        self._redefined: dict[int, Host] = {}
        self.changed_pools: set[str] = set()
        self._half_life = failure_half_life
        self._seen_at = np.zeros(0)
        self._monitored = np.zeros(0, bool)
        self._fenced = np.zeros(0, bool)
        self._up_if_seen_after = NEVER
        self._failures: dict[int, Failures] = {}
        self._failure_counts: dict[int, dict[str, float]] = {}  # As of this transaction.
        self._failing_projects: set[str] = set()
        self._penalised_for: str | None = None
        self._removed: dict[tuple[str, str], int] = {}
        self._row_count = 0

    def get(self, host: str, topic: str) -> HostState:
        host_state = self.fleet.find(host, topic)
        if host_state is None:
            raise NotFound(f"host {host!r} is not registered on topic {topic}")
        return host_state

    def seen_at(self, row: int) -> float:
        return float(self._seen_at[row])

    def failures(self, row: int, now: float) -> float:
        """The recent failed builds of all projects."""
        return sum(failures.counts_at(self._failures.get(row, {}), now, self._half_life).values(), 0.0)

    # Changes, each of which can be undone

    def register(self, host: Host, seen_at: float | None) -> None:
        """Add or redefine a host. Without `seen_at`, its liveness stays as it is. Its name stays fenced, or not."""
        fenced = any(host_state.host.fenced for host_state in self.fleet.named(host.host))
        known = self.fleet.find(host.host, host.topic)
        if known and known.host.held_by:
            host = replace(host, enabled=False, held_by=known.host.held_by)
        self._define(host if host.fenced == fenced else replace(host, fenced=fenced), seen_at)

    def set_holder(self, row: int, run: int | None) -> None:
        """No registration enables a host while a run holds it."""
        self._define(replace(self.fleet[row].host, held_by=run), None)

    def set_fenced(self, row: int, fenced: bool) -> None:
        self._define(replace(self.fleet[row].host, fenced=fenced), None)
        seen_at = self._seen_at.item(row)
        self.undo.append((self._set_seen, row, seen_at, self.fleet.up.item(row)))
        self._set_seen(row, seen_at, not fenced and (seen_at > self._up_if_seen_after or not self._monitored[row]))

    def _define(self, host: Host, seen_at: float | None) -> None:
        known = self.fleet.find(host.host, host.topic)
        row = known.row if known else self._removed.get((host.host, host.topic), self._row_count)
        if not known or known.host != host:
            is_new = row == self._row_count
            self._put(row, host)
            self.undo.append((self._restore, row, known and known.host, self._redefined.get(row), is_new))
            self._redefined[row] = host
            self.on_change(known.host if known else None, host)
        if seen_at is not None:
            self.saw(row, seen_at)

    def remove(self, row: int) -> None:
        host = self.fleet[row].host
        self.undo.append((self._set_failures, row, self._failures.get(row, {})))
        self.undo.append((self._restore, row, host, self._redefined.get(row), False))
        self._redefined[row] = host
        self._drop(row, host.host, host.topic)
        self.on_change(host, None)

    def saw(self, row: int, seen_at: float) -> None:
        self.undo.append((self._set_seen, row, self._seen_at.item(row), self.fleet.up.item(row)))
        self._set_seen(row, seen_at, (seen_at != NEVER or not self._monitored[row]) and not self._fenced[row])
        self.changed.add(row)

    def count_failure(self, row: int, project: str, now: float) -> None:
        before = self._failures.get(row, {})
        self.undo.append((self._count_failures, now))
        self.undo.append((self._set_failures, row, before))
        self._set_failures(row, failures.with_one_more(before, project, now, self._half_life))
        self._count_failures(now)
        self.changed.add(row)

    def set_pool(self, name: str, pool: Pool) -> None:
        before = self.fleet.pools
        if pool != before.get(name, Pool()):
            self.undo.append((setattr, self.fleet, "pools", before))
            self.fleet.pools = {other: one for other, one in {**before, name: pool}.items() if one != Pool()}
            self.changed_pools.add(name)
            if not pool.spare_hosts and name in before and before[name].spare_hosts:
                self.fleet.instances = None

    def add_used(self, row: int, amounts: Mapping[Key, int]) -> None:
        """For claims that are not saved one by one."""
        self.fleet.add_used(row, amounts)
        self.undo.append((self.fleet.add_used, row, amounts, -1))
        self.changed.add(row)
        self.note_reallocated(row)
        self._forget_instances(row)

    def note_reallocated(self, row: int) -> None:
        host = self.fleet[row].host
        if host.topic == "compute" and self.fleet.spare_hosts(host.pool):
            self.changed.add(row)
            self.reallocated.add(row)

    # Health, which depends on the time and on who asks

    def judge_health(self, now: float, up_if_seen_after: float, clock_skew: float) -> None:
        if (ahead := self._seen_at.max(initial=NEVER) - now) > clock_skew:  # A clock has been set back.
            rows = np.flatnonzero(self._seen_at > now + clock_skew)
            self._seen_at[rows] -= ahead
            self.changed.update(rows.tolist())
        for row, counts in self._failures.items():
            if any(since > now + clock_skew for _, since in counts.values()):
                self._failures[row] = {project: (count, min(since, now)) for project, (count, since) in counts.items()}
                self.changed.add(row)
        self._up_if_seen_after = up_if_seen_after
        self.fleet.set_up(((self._seen_at > up_if_seen_after) | ~self._monitored) & ~self._fenced)
        if self._failures or self._failure_counts:
            self._count_failures(now)

    def penalise_for(self, project: str) -> None:
        """Make the fleet's penalties for failed builds those that apply to this project's requests."""
        viewer = project if project in self._failing_projects else None
        if viewer != self._penalised_for:
            self._penalise(viewer)

    # Stored forms

    def state_of(self, row: int) -> ServiceState:
        return ServiceState(list(self.fleet[row].used.items()), self._seen_at.item(row), self._failures.get(row, {}))

    def changed_definitions(self, revision: int) -> list[tuple[int, int, str, str, str | None]]:
        """Rows for the table `services`."""
        host_states = self.fleet.host_states
        return [
            (row, revision, host.host, host.topic, to_text(host) if host_states[row] else None)
            for row, host in self._redefined.items()
        ]

    def has_changes(self) -> bool:
        return bool(self.changed or self._redefined or self.changed_pools)

    def end_transaction(self) -> None:
        """What has not been undone by now is in the database."""
        self.undo.clear()
        self.reallocated = set()
        if self.fleet.instances:
            self.fleet.instances.expected.clear()
        self.changed, self._redefined, self.changed_pools = set(), {}, set()

    def load_definitions(self, rows: Iterable[tuple[int, str, str, str | None]]) -> None:
        rows = sorted(rows)
        if rows and not self.fleet.size:
            self.fleet.reserve(1 + rows[-1][0])
        for row, name, topic, definition in rows:
            if definition:
                self._put_stored(row, _decode_host(definition))
            else:
                self._drop(row, name, topic)
        self._fit_columns()

    def load_states(self, states: Mapping[int, ServiceState]) -> None:
        fleet = self.fleet
        for row, state in states.items():
            if row < fleet.size and fleet.host_states[row]:
                fleet.set_used(row, dict(state.used))
                self._seen_at[row] = state.seen_at
                if state.failures or self._failures:
                    self._set_failures(row, state.failures)

    def _put(self, row: int, host: Host) -> None:
        self.fleet.put(host, row)
        self._forget_instances(row)
        self._removed.pop((host.host, host.topic), None)
        self._row_count = max(self._row_count, row + 1)
        self._fit_columns()
        self._monitored[row], self._fenced[row] = host.monitored, host.fenced

    def _forget_instances(self, row: int) -> None:
        if self.fleet.instances:
            self.fleet.instances.forget([row])

    def _put_stored(self, row: int, host: Host) -> None:
        """The database has this host already, so a plug-in that cannot read it must not keep it out of the cache."""
        try:
            self._put(row, host)
        except Exception:
            LOG.exception("A plug-in fails on host %r, and so will the requests that use the plug-in", host.host)
            self.fleet.drop_columns()
            self._put(row, host)

    def _drop(self, row: int, name: str, topic: str) -> None:
        self._removed[name, topic] = row
        self._row_count = max(self._row_count, row + 1)
        self._failures.pop(row, None)
        if self.fleet.find(name, topic):
            self.fleet.remove(row)

    def _restore(self, row: int, host: Host | None, redefined: Host | None, was_new: bool) -> None:
        if host:
            self._put_stored(row, host)
        else:
            added = self.fleet[row].host
            self._drop(row, added.host, added.topic)
            if was_new:
                del self._removed[added.host, added.topic]
                self._row_count = row
        if redefined:
            self._redefined[row] = redefined
        else:
            del self._redefined[row]

    def _set_seen(self, row: int, seen_at: float, up: bool) -> None:
        self._seen_at[row] = seen_at
        self.fleet.set_row_up(row, up)

    def _set_failures(self, row: int, counts: Failures) -> None:
        if counts:
            self._failures[row] = counts
        else:
            self._failures.pop(row, None)

    def _fit_columns(self) -> None:
        if extra := self.fleet.size - len(self._seen_at):
            self._seen_at = np.pad(self._seen_at, (0, extra))
            self._monitored = np.pad(self._monitored, (0, extra))
            self._fenced = np.pad(self._fenced, (0, extra))

    def _count_failures(self, now: float) -> None:
        counts = {row: failures.counts_at(stored, now, self._half_life) for row, stored in self._failures.items()}
        self._failure_counts = {row: recent for row, recent in counts.items() if recent}
        self._failures = {row: self._failures[row] for row in self._failure_counts}
        self._failing_projects = {project for recent in counts.values() for project in recent}
        self._penalise(None)

    def _penalise(self, project: str | None) -> None:
        penalties = np.zeros(self.fleet.size, np.int64)
        for row, counts in self._failure_counts.items():
            penalties[row] = failures.penalty(counts, project)
        self.fleet.set_penalties(penalties)
        self._penalised_for = project
