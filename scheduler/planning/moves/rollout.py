"""One attempt at a maintenance plan: wave after wave, the lightest hosts first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scheduler.planning.budget import Budget
from scheduler.planning.moves.emptying import Destinations, Emptier
from scheduler.planning.moves.forecast import Forecast
from scheduler.planning.moves.partitions import Partitions
from scheduler.planning.moves.plan import Plan, Step

MAX_FAILURES = 40  # In one pass over some hosts, of those that were part emptied before a guest was refused.


class Tactic(NamedTuple):
    fill: float  # As for `Forecast.hosts_needed_now`.
    first: Sequence[str] = ()  # Hosts to empty as early as can be, whatever it costs.
    waves: int = 0  # The number of waves to aim at. It makes no extra moves to get below that.


class Wave(NamedTuple):
    hosts: list[str]
    steps: list[Step]


class Maintenance(NamedTuple):
    waves: list[Wave]
    pinned: list[str]  # Hosts that hold something which no plan moves.
    given_up: list[str]  # Other hosts that are in no wave.
    stuck: list[tuple[int, str, str]]  # Allocations that cannot leave those hosts, each with its host and the reason.
    complete: bool  # False if the effort ran out before a host was proven impossible to empty.
    late: list[str]  # The hosts of the waves beyond the number forecast.

    @property
    def rank(self) -> tuple[int, int, int]:
        return len(self.given_up), len(self.waves), sum(len(wave.steps) for wave in self.waves)


class Rollout:
    def __init__(
        self, plan: Plan, hosts: Mapping[str, Sequence[int]], max_hosts: int, tactic: Tactic, searches: Budget
    ) -> None:
        """Only `searches` can run out: each host is tried without a search, whatever the plan's own budget."""
        self.plan = plan
        self.rows = hosts
        self.max_hosts = max_hosts
        self.tactic = tactic
        self.searches = searches
        self.partitions = Partitions(plan)
        self.emptier = Emptier(plan, self.partitions)
        self.found = Maintenance([], [], [], [], True, [])
        # A high `cpu_level` goes first, before guests of lower levels can take the room that only its own can use.
        load, level = self.partitions.load().tolist(), self.partitions.level.tolist()
        order = sorted(hosts, key=lambda name: max((-level[row], load[row]) for row in hosts[name]))
        self.pending = dict.fromkeys(order)
        self.turn = np.zeros(plan.fleet.size, np.int64)  # 0 once done, and otherwise lower for those that come later.
        for turn, name in enumerate(reversed(order), 1):
            self.turn[list(hosts[name])] = turn
        self._wave: list[str] = []
        self._receiving: set[int] = set()  # Rows that this wave has moved a guest onto.
        self._forecasts: dict[int, tuple[Forecast, list[str]]] = {}  # By partition, each with its hosts in order.
        self._oversized: list[str] = []
        self._snug = False

    def run(self, max_waves: int | None) -> Maintenance:
        plan, waves = self.plan, self.found.waves
        for name in [name for name in self.pending if self.emptier.is_pinned(self.rows[name])]:
            self._search(name, self.found.pinned)
        forecast = self._forecast()
        while self.pending and len(waves) != max_waves:
            mark = len(plan.steps)
            self._choose_hosts(max(self._forecast(), self.tactic.waves - len(waves)))
            if self._wave:
                waves.append(Wave(self._wave, plan.steps[mark:]))
                self.turn[[row for name in self._wave for row in self.rows[name]]] = 0
            self._wave, self._receiving = [], set()
            self.emptier.reopen()
        plan.undo_to(0)
        return self.found._replace(late=[name for wave in waves[forecast:] for name in wave.hosts])

    def _forecast(self) -> int:
        """The fewest waves that the pending hosts need."""
        partitions, members = self.partitions, defaultdict(list)
        used, free = partitions.used(), partitions.free()
        self.plan.budget.charge(200 + len(used))
        all_free, done_free = (np.zeros((partitions.count + 1, free.shape[1])) for _ in range(2))
        np.add.at(all_free, partitions.of, free)
        np.add.at(done_free, partitions.of, free * (self.turn == 0)[:, None])
        can_leave = set(np.flatnonzero((used <= all_free[partitions.of] - free).all(axis=1)).tolist())
        self._oversized = [name for name in self.pending if not can_leave.issuperset(self.rows[name])]
        for name in self.pending:
            for row in self.rows[name]:
                if row in can_leave:
                    members[partitions.of.item(row)].append(row)
        self._forecasts = {}
        for part, rows in members.items():
            self.plan.budget.charge(500)
            offered = partitions.capacity[rows] * partitions.is_usable[rows, None]
            forecast = Forecast(used[rows], free[rows], offered, done_free[part], self.max_hosts)
            self._forecasts[part] = forecast, [self.plan.fleet[row].name for row in rows]
        # Where room is short, the policy's choice would leave it in pieces.
        self._snug = any(
            (2 * used[rows[: 2 * self.max_hosts]].sum(axis=0) > done_free[part]).any() for part, rows in members.items()
        )
        by_room = max((forecast.fewest_waves for forecast, _ in self._forecasts.values()), default=0)
        return max(by_room, math.ceil(len(self.pending) / self.max_hosts))

    def _choose_hosts(self, waves_left: int) -> None:
        """Those that must go now if all are to be done in time, and then those whose guests need move only once."""
        can_wait = (waves_left - 1) * self.max_hosts
        needed_in_all = len(self.pending) - can_wait
        for name in self.tactic.first:
            if self._is_open_to(name) and not self._take([name], may_overflow=True):
                self._search(name)
        self._take(self._oversized, may_overflow=True)
        for forecast, names in sorted(self._forecasts.values(), key=lambda pair: -pair[0].fewest_waves):
            needed = forecast.hosts_needed_now(waves_left, self.tactic.fill) if self.tactic.fill else len(names)
            self._take(names, may_overflow=True, most=needed - sum(name not in self.pending for name in names))
        self._take(self.pending, may_overflow=False)
        self._take(self.pending, may_overflow=True, most=max(needed_in_all, 1) - len(self._wave))
        if not self._wave:
            for name in list(self.pending):
                if self._is_open_to(name):
                    self._search(name, None if self._wave else self.found.given_up)

    def _is_open_to(self, name: str) -> bool:
        return name in self.pending and len(self._wave) < self.max_hosts and self._receiving.isdisjoint(self.rows[name])

    def _take(self, names: Iterable[str], may_overflow: bool, most: float = math.inf) -> int:
        """Add to the wave those that can be emptied, in order. Returns how many."""
        plan, taken, failures = self.plan, 0, 0
        allowed = self.partitions.is_usable & (may_overflow | (self.turn == 0))
        for name in list(names):
            if taken >= most or len(self._wave) == self.max_hosts or (failures > MAX_FAILURES and self._wave):
                break
            if self._is_open_to(name) and self.emptier.has_room_in_sum(self.rows[name], allowed):
                mark = len(plan.steps)
                if self.emptier.empty(self.rows[name], Destinations(allowed, self.turn, self._snug)):
                    self._join(name, mark)
                    taken += 1
                else:
                    failures += 1
        return taken

    def _search(self, name: str, left_out: list[str] | None = None) -> None:
        """Add a host to the wave by a search. If that fails, and `left_out` is given, it goes there."""
        mark = len(self.plan.steps)
        budget = self.searches.part(max(0.1, 1 / (len(self.pending) + 1)))
        evacuation = self.emptier.search(self.rows[name], budget)
        if not evacuation.stuck:
            self._join(name, mark)
        elif left_out is not None:
            left_out.append(name)
            del self.pending[name]
            self.turn[list(self.rows[name])] = 0
            self.found.stuck.extend((number, name, reason) for number, reason in evacuation.stuck.items())
            if left_out is self.found.given_up and not evacuation.optimal:
                self.found = self.found._replace(complete=False)

    def _join(self, name: str, mark: int) -> None:
        self._wave.append(name)
        del self.pending[name]
        self._receiving.update(self.plan.row_of(step.after) for step in self.plan.steps[mark:])
