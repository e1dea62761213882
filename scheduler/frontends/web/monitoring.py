"""Health, readiness and Prometheus metrics."""

import itertools
import logging
import math
from collections.abc import Iterator

import falcon
import msgspec
from falcon import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from scheduler.datastore.run import GOALS, PAUSED, RUNNING
from scheduler.exception import Unavailable
from scheduler.frontends.rpc.status import BusStatus
from scheduler.frontends.web import errors
from scheduler.frontends.web.contexts import token_context
from scheduler.frontends.web.database_check import DatabaseCheck
from scheduler.manager import SchedulerManager
from scheduler.model import TOPIC_OF, Json

LOG = logging.getLogger(__name__)

_ALIVE = msgspec.json.encode({"alive": True})
_TOTALS = {
    "conflicts": "Batches before which a worker had to catch up with another's changes.",
    "build_failures": "Failures that hosts reported.",
    "set_aside": "Messages that could not be handled or delivered.",
    "purged": "Rows of history deleted after their retention.",
    "failed_runs": "Runs that ended with something stuck.",
    "failed_run_moves": "Runs' moves that were reverted, or given up as overdue.",
}
_AMOUNTS = {
    "capacity": "What all hosts of the topic offer.",
    "used": "What placements hold.",
    "free": "What is left on hosts that are enabled and up.",
}


class Monitoring:
    def __init__(self, manager: SchedulerManager, bus: BusStatus, database: DatabaseCheck) -> None:
        self._manager = manager
        self._bus = bus
        self._database = database
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def on_get_health(self, _request: Request, response: Response) -> None:
        response.data = _ALIVE

    def on_get_readiness(self, _request: Request, response: Response) -> None:
        response.status, response.data = _readiness(bus=self._bus.ready, database=self._database.is_writable)

    def on_get_metrics(self, request: Request, response: Response) -> None:
        self._manager.authorize("see_metrics", "read the metrics", token_context(request.context.token))
        response.content_type = CONTENT_TYPE_PLAIN_0_0_4
        response.data = generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status = None if self._database.is_stalled else self._status()
        is_up = status is not None and self._database.is_writable
        yield GaugeMetricFamily("scheduler_database_up", "1 if the database takes commits.", is_up)
        yield GaugeMetricFamily("scheduler_bus_up", "1 if this worker is taking requests.", self._bus.ready)
        if (depth := self._bus.queue_depth) is not None:
            yield GaugeMetricFamily("scheduler_queue_messages", "Requests that wait in the broker.", depth)
        if status is not None:
            yield from _work(status)
            yield from _runs(status["runs"])
            yield from _fleet(status["topics"])
            if "mirror" in status:
                yield from _mirror(status["mirror"])

    def _status(self) -> Json | None:
        try:
            answer: Json = self._manager.call("status")
        except Unavailable as error:
            LOG.warning("The database does not answer: %s", error)
            return None
        return answer


def while_starting() -> falcon.App[Request, Response]:
    """The application of a service that is waiting for its database: alive, and not ready."""
    answers = {"/healthz": (200, _ALIVE), "/readyz": _readiness(bus=False, database=False)}
    otherwise = errors.answer_to(Unavailable("the scheduler is waiting for its database"))

    def answer(req: Request, resp: Response, **_: object) -> None:
        resp.status, resp.data = answers.get(req.path, otherwise)

    application = falcon.App()
    application.add_sink(answer)
    return application


def _readiness(**checks: bool) -> tuple[int, bytes]:
    is_ready = all(checks.values())
    return 200 if is_ready else 503, msgspec.json.encode({"ready": is_ready, **checks})


def _work(status: Json) -> Iterator[Metric]:
    decisions = CounterMetricFamily(
        "scheduler_decisions", "Requests placed and refused.", labels=["outcome", "kind", "cause"]
    )
    counts = {("placed", kind, ""): 0 for kind in TOPIC_OF}  # Or rate() would miss the first ones.
    counts |= {(row["outcome"], row["kind"], row["cause"]): row["count"] for row in status["decisions"]}
    for labels, count in counts.items():
        decisions.add_metric(labels, count)
    yield decisions
    latency = status["latency"]
    yield HistogramMetricFamily(
        "scheduler_decision_seconds",
        "How long a request's batch took to decide.",
        buckets=[*((str(bound), count) for bound, count in latency["buckets"]), ("+Inf", latency["count"])],
        sum_value=latency["sum"],
    )
    for name, meaning in _TOTALS.items():
        yield CounterMetricFamily(f"scheduler_{name}", meaning, status["totals"][name])
    outbox = status["outbox"]
    yield GaugeMetricFamily("scheduler_outbox_casts", "Onward casts not yet delivered.", outbox["casts"])
    yield GaugeMetricFamily("scheduler_outbox_lag_seconds", "The age of the oldest of them.", outbox["lag_seconds"])
    meaning = "Hosts, other than static ones, that have left a cast untaken for a minute."
    yield GaugeMetricFamily("scheduler_late_hosts", meaning, status["late_hosts"])


def _runs(activity: list[Json]) -> Iterator[Metric]:
    found = {(row["goal"], row["state"]): row for row in activity}
    for name, field, meaning in [
        ("scheduler_runs", "count", "Runs that are running, and paused."),
        ("scheduler_run_idle_seconds", "idle_seconds", "The longest time for which one of them has not changed."),
    ]:
        gauge = GaugeMetricFamily(name, meaning, labels=["goal", "state"])
        for labels in itertools.product(GOALS, (RUNNING, PAUSED)):
            gauge.add_metric(labels, found[labels][field] if labels in found else 0)
        yield gauge


def _fleet(topics: Json) -> Iterator[Metric]:
    hosts = GaugeMetricFamily("scheduler_hosts", "Hosts that are up, and down.", labels=["topic", "state"])
    disabled = GaugeMetricFamily("scheduler_hosts_disabled", "Hosts, up or down, that are disabled.", labels=["topic"])
    for topic, fleet in topics.items():
        hosts.add_metric([topic, "up"], fleet["up"])
        hosts.add_metric([topic, "down"], fleet["down"])
        disabled.add_metric([topic], fleet["disabled"])
    yield from (hosts, disabled)
    for name, meaning in _AMOUNTS.items():
        amounts = GaugeMetricFamily(f"scheduler_resource_{name}", meaning, labels=["topic", "resource"])
        for topic, fleet in topics.items():
            for resource, amount in fleet["resources"].items():
                amounts.add_metric([topic, resource], amount[name])
        yield amounts


def _mirror(mirror: Json) -> Iterator[Metric]:
    age = math.inf if mirror["age_seconds"] is None else mirror["age_seconds"]
    yield GaugeMetricFamily("scheduler_mirror_age_seconds", "The time since the cloud was last read.", age)
    yield GaugeMetricFamily("scheduler_mirror_failing", "1 if the last sync met an error.", bool(mirror["error"]))
