"""The state of the whole service. It comes from the database, so every worker gives the same answer."""

import bisect
from typing import Annotated, TypedDict

import numpy as np

from scheduler.datastore.record import PLACED, REFUSED
from scheduler.datastore.run import PAUSED, RUNNING
from scheduler.datastore.state_store import StateStore
from scheduler.db import dead_letters, outbox, runs
from scheduler.engine.fleet import Fleet
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.availability import IsEnabled
from scheduler.engine.rules.pools import OnTopic
from scheduler.model import MAIN_RESOURCE
from scheduler.operations.base import Operation, Runtime
from scheduler.schema.types import Count, Kind, doc, one_of

LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
MAX_RESOURCES_SHOWN = 64
LATE_CAST_SECONDS = 60
TOTALS = ("conflicts", "build_failures", "set_aside", "purged", "failed_runs", "failed_run_moves")


def count_latency(store: StateStore, seconds: float, decisions: int) -> None:
    store.count(f"latency:{bisect.bisect_left(LATENCY_BOUNDS, seconds)}", decisions)
    store.count("latency_sum", seconds * decisions)


class ResourceTotals(TypedDict):
    capacity: Count
    used: Count
    free: Annotated[Count, doc("On hosts that are enabled and up.")]


class TopicStatus(TypedDict):
    hosts: Count
    up: Count
    down: Count
    disabled: Count
    busy: Annotated[Count, doc("Those that hold anything.")]
    resources: dict[str, ResourceTotals]


class DecisionCount(TypedDict):
    outcome: Annotated[str, one_of((PLACED, REFUSED))]
    kind: Kind
    cause: str
    count: Count


class LatencyHistogram(TypedDict):
    buckets: Annotated[list[list[float]], doc("Pairs of a bound in seconds, and the decisions that took no longer.")]
    count: Count
    sum: float


class OutboxStatus(TypedDict):
    casts: Count
    lag_seconds: float


class RunActivity(TypedDict):
    goal: str
    state: Annotated[str, one_of((RUNNING, PAUSED))]
    count: Count
    idle_seconds: Annotated[float, doc("The longest time for which one of them has not changed.")]


class ServiceStatus(TypedDict):
    driver: str
    policy: str
    serving: bool
    topics: dict[str, TopicStatus]
    decisions: list[DecisionCount]
    latency: LatencyHistogram
    totals: dict[str, Count]
    outbox: OutboxStatus
    late_hosts: Annotated[Count, doc("Hosts, other than static ones, that have left a cast untaken for a minute.")]
    set_aside: Count
    runs: list[RunActivity]


class Status(Operation):
    """Show the state of the whole service."""

    method = "status"
    rule = "see_fleet"
    get_route = "/v1/status"
    is_read_only = True
    is_search = True
    is_quick = True

    def run(self, runtime: Runtime) -> ServiceStatus:
        store = runtime.store
        with store.transaction():
            topics = {topic: _topic_status(store.fleet, topic) for topic in MAIN_RESOURCE}
            counters, listened_at, now = dict(store.metadata.counters), store.metadata.listened_at, store.now
            activity = runs.activity(store.connection, store.metadata.open_runs)
            late_hosts = _count_late_hosts(store)
        with store.database.reading() as connection:
            waiting, oldest = outbox.backlog(connection)
            dead_letter_count = dead_letters.count(connection)
        buckets = np.cumsum([counters.get(f"latency:{index}", 0) for index in range(len(LATENCY_BOUNDS) + 1)]).tolist()
        return {
            "driver": runtime.conf.scheduler_driver,
            "policy": runtime.conf.constraint.policy,
            "serving": now - listened_at < runtime.conf.service_down_time / 2,
            "topics": topics,
            "decisions": _decisions(counters),
            "latency": {
                "buckets": [[bound, int(count)] for bound, count in zip(LATENCY_BOUNDS, buckets, strict=False)],
                "count": int(buckets[-1]),
                "sum": counters.get("latency_sum", 0.0),
            },
            "totals": {name: int(counters.get(name, 0)) for name in TOTALS},
            "outbox": {"casts": waiting, "lag_seconds": max(0.0, now - oldest) if oldest else 0.0},
            "late_hosts": late_hosts,
            "set_aside": dead_letter_count,
            "runs": [
                {"goal": goal, "state": state, "count": count, "idle_seconds": max(0.0, now - changed_at)}
                for goal, state, count, changed_at in activity
                if state in (RUNNING, PAUSED)
            ],
        }


def _count_late_hosts(store: StateStore) -> int:
    """A static host often has no agent, so its casts may be expected to wait."""
    parked = outbox.hosts_parked_before(store.connection, store.now - LATE_CAST_SECONDS)
    return len({host for host, topic in parked if (state := store.fleet.find(host, topic)) and state.host.monitored})


def _topic_status(fleet: Fleet, topic: str) -> TopicStatus:
    hosts = Hosts(fleet)
    on_topic, enabled = OnTopic(topic).admits(hosts), IsEnabled().admits(hosts)
    usable = on_topic & enabled & fleet.up
    sizes = {id(host_state.total): host_state.total for host_state in fleet if host_state.host.topic == topic}
    names = sorted({str(name) for totals in sizes.values() for name in totals})[:MAX_RESOURCES_SHOWN]
    return {
        "hosts": int(on_topic.sum()),
        "up": int((on_topic & fleet.up).sum()),
        "down": int((on_topic & ~fleet.up).sum()),
        "disabled": int((on_topic & ~enabled).sum()),
        "busy": sum(bool(host_state.used) for host_state in fleet if host_state.host.topic == topic),
        "resources": {
            name: {
                "capacity": int(fleet.capacity(name)[on_topic].sum(dtype=float)),
                "used": int(fleet.used(name)[on_topic].sum(dtype=float)),
                "free": int(fleet.free(name)[usable].clip(0).sum(dtype=float)),
            }
            for name in names
        },
    }


def _decisions(counters: dict[str, float]) -> list[DecisionCount]:
    decisions: list[DecisionCount] = []
    for name, count in sorted(counters.items()):
        outcome, _, rest = name.partition(":")
        if outcome in ("placed", "refused"):
            kind, _, cause = rest.partition(":")
            decisions.append({"outcome": outcome, "kind": kind, "cause": cause, "count": int(count)})
    return decisions
