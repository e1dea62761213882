"""The cached fleet: its hosts, their usage and their health, kept in step with the database."""

from collections.abc import Mapping

import msgspec
import numpy as np
from msgspec import Struct

from scheduler.datastore.record import to_text
from scheduler.db import fleet as queries
from scheduler.db.database import Connection
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.engine.preferences.failures import WORST_PENALTY
from scheduler.exception import NotFound
from scheduler.model import Host, Key

NEVER = 0.0


class ServiceState(Struct, omit_defaults=True, gc=False):
    """A stored format."""

    used: list[tuple[Key, int]] = []
    seen_at: float = NEVER
    failures: tuple[float, float] | None = None  # A count, and the time from which it decays.


_decode_host = msgspec.json.Decoder(Host).decode
_decode_state = msgspec.json.Decoder(ServiceState).decode


class HostStore:
    """A service's row in the fleet is its id in the database, so every worker breaks ties alike."""

    def __init__(self, defaults: Mapping[str, int], failure_half_life: float) -> None:
        self.fleet = Fleet(defaults=defaults)
        self._half_life = failure_half_life
        self._seen_at = np.zeros(0)
        self._monitored = np.zeros(0, bool)
        self._failures: dict[int, tuple[float, float]] = {}
        self._removed: dict[tuple[str, str], int] = {}
        self._row_count = 0
        self._redefined: dict[int, Host] = {}
        self._changed: set[int] = set()

    def get(self, host: str, topic: str) -> HostState:
        host_state = self.fleet.find(host, topic)
        if host_state is None:
            raise NotFound(f"host {host!r} is not registered on topic {topic}")
        return host_state

    def seen_at(self, row: int) -> float:
        return float(self._seen_at[row])

    def failures(self, row: int, now: float) -> float:
        count, since = self._failures.get(row, (0.0, now))
        return float(count * 0.5 ** (max(0.0, now - since) / self._half_life))

    def register(self, host: Host, seen_at: float | None) -> None:
        """Add or redefine a service. Without `seen_at`, its liveness stays as it is."""
        known = self.fleet.find(host.host, host.topic)
        row = known.row if known else self._removed.get((host.host, host.topic), self._row_count)
        if not known or known.host != host:
            self._put(row, host)
            self._redefined[row] = host
        if seen_at is not None:
            self.saw(row, seen_at)

    def remove(self, row: int) -> None:
        host = self._redefined[row] = self.fleet[row].host
        self._drop(row, host.host, host.topic)

    def saw(self, row: int, seen_at: float) -> None:
        self._seen_at[row] = seen_at
        self._changed.add(row)
        up = seen_at != NEVER or not self._monitored[row]
        if self.fleet.up[row] != up:
            self.fleet.up[row] = up
            self.fleet.touch(row)

    def count_failure(self, row: int, now: float) -> None:
        self._failures[row] = (self.failures(row, now) + 1, now)
        self._changed.add(row)
        self._penalise(now)

    def usage_changed(self, row: int) -> None:
        self._changed.add(row)

    def judge_health(self, now: float, up_if_seen_after: float) -> None:
        self.fleet.set_up((self._seen_at > up_if_seen_after) | ~self._monitored)
        if self._failures or self.fleet.penalised:
            self._penalise(now)

    def read(self, connection: Connection, since: int) -> None:
        """Take in what changed after revision `since`."""
        definitions = queries.services_since(connection, since)
        if definitions and not self.fleet.size:
            self.fleet.reserve(1 + max(row for row, *_ in definitions))
        for row, name, topic, definition in definitions:
            if definition:
                self._put(row, _decode_host(definition))
            else:
                self._drop(row, name, topic)
        self._fit_columns()
        for row, body in queries.states_since(connection, since):
            if row < self.fleet.size and self.fleet.host_states[row]:
                state = _decode_state(body)
                self.fleet.set_used(row, dict(state.used))
                self._seen_at[row] = state.seen_at
                if state.failures:
                    self._failures[row] = state.failures
                else:
                    self._failures.pop(row, None)

    def write(self, connection: Connection, revision: int) -> bool:
        """Store what changed here, and say whether anything had."""
        services = self.fleet.host_states
        definitions = [
            (row, revision, host.host, host.topic, to_text(host) if services[row] else None)
            for row, host in self._redefined.items()
        ]
        states = [
            (
                row,
                revision,
                to_text(ServiceState(list(host_state.used.items()), self._seen_at.item(row), self._failures.get(row))),
            )
            for row in sorted(self._changed)
            if (host_state := services[row])
        ]
        queries.write_services(connection, definitions)
        queries.write_states(connection, states)
        self._redefined, self._changed = {}, set()
        return bool(definitions or states)

    def _put(self, row: int, host: Host) -> None:
        self._removed.pop((host.host, host.topic), None)
        self._row_count = max(self._row_count, row + 1)
        self.fleet.put(host, row)
        self._fit_columns()
        self._monitored[row] = host.monitored

    def _drop(self, row: int, name: str, topic: str) -> None:
        self._removed[name, topic] = row
        self._row_count = max(self._row_count, row + 1)
        self._failures.pop(row, None)
        if self.fleet.find(name, topic):
            self.fleet.remove(row)

    def _fit_columns(self) -> None:
        if extra := self.fleet.size - len(self._seen_at):
            self._seen_at = np.pad(self._seen_at, (0, extra))
            self._monitored = np.pad(self._monitored, (0, extra))

    def _penalise(self, now: float) -> None:
        penalties = np.zeros(self.fleet.size, np.int64)
        for row in list(self._failures):
            count = self.failures(row, now)
            if count < 0.05:
                del self._failures[row]
            # One failure may be the request's fault, and costs the host nothing.
            penalties[row] = min(WORST_PENALTY, max(0, int(count - 0.5)))
        self.fleet.set_penalties(penalties)
