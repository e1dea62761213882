"""One run of a requests file through the real manager, driver and store."""

import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from oslo_config import cfg

from scheduler import conf as configuration
from scheduler.exception import NoValidHost, OverQuota
from scheduler.frontends.cli.files.requests import Line, Requests
from scheduler.frontends.cli.files.source import Entries
from scheduler.frontends.cli.replay.timetable import DEPARTURE, Timetable
from scheduler.frontends.cli.scratch import scratch_conf
from scheduler.manager import ADMIN_CONTEXT, Message, Outcome, SchedulerManager
from scheduler.model import Json

START = 2e9
NEVER_DOWN = 10**9  # As service_down_time: longer than any run, and shorter than the silence of a host that is not up.
BATCH = 1000
BATCH_AFTER_A_FAILURE = 20  # Time stands still within a batch, and a host's failures must fade as it passes.
MAX_ERRORS_SHOWN = 10


@dataclass
class Tally:
    requests: int = 0
    seconds: float = 0.0
    before_first_refusal: int | None = None
    errors: Counter[str] = field(default_factory=Counter)  # Other than refusals.
    first_errors: list[str] = field(default_factory=list)
    timeline: list[Json] = field(default_factory=list)  # Only where requests are timed.


class Replay:
    """A manager on a temporary database. Its clock moves one second a request, so runs are repeatable."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self.tally = Tally()
        self._batch_size = BATCH
        self.manager = SchedulerManager.from_config(conf, clock=lambda: START + self.tally.requests)

    @classmethod
    @contextlib.contextmanager
    def on(
        cls, hosts: Entries, config_files: Sequence[str], driver: str | None, policy: str | None
    ) -> Iterator["Replay"]:
        with scratch_conf(configuration.load(config_files)) as conf:
            conf.set_override("service_down_time", NEVER_DOWN)
            if driver is not None:
                conf.set_override("scheduler_driver", driver.replace("$", "$$"))
            if policy:
                conf.set_override("policy", policy, "constraint")
            replay = cls(conf)
            with contextlib.closing(replay.manager):
                with hosts.sent_as("hosts"):
                    replay.manager.call("import_hosts", {"hosts": hosts.values})
                yield replay

    def play(self, requests: Requests) -> Iterator[list[tuple[Line, Outcome]]]:
        """Every line with its outcome, a batch at a time."""
        started, timetable = time.perf_counter(), Timetable.of(requests)
        for moment, lines in timetable.periods() if timetable else [(None, requests)]:
            yield from self._play(requests, iter(lines))
            if moment is not None:
                self._sample(moment)
        self.tally.seconds = time.perf_counter() - started

    def _play(self, requests: Requests, lines: Iterator[Line]) -> Iterator[list[tuple[Line, Outcome]]]:
        while batch := list(_next_batch(lines, self._batch_size)):
            self._batch_size = min(self._batch_size, _size_after(batch[-1]))
            handled = self.manager.handle([_message(line) for line in batch])
            if handled.outbox_batch:
                self.manager.outbox.settle([handled.outbox_batch.id])
            answered = [pair for pair in zip(batch, handled.outcomes, strict=True) if pair[0].number != DEPARTURE]
            self._count(requests, answered)
            yield answered

    def _sample(self, moment: float) -> None:
        status = self.manager.call("status")
        busy = sum(topic["busy"] for topic in status["topics"].values())
        refused = sum(one["count"] for one in status["decisions"] if one["outcome"] == "refused")
        self.tally.timeline.append({"at": moment, "busy_hosts": busy, "refused": refused})

    def summary(self) -> Json:
        status, tally = self.manager.call("status"), self.tally
        refused: Counter[str] = Counter()
        for decisions in status["decisions"]:
            if decisions["outcome"] == "refused":
                refused[decisions["cause"]] += decisions["count"]
        topics = status["topics"].values()
        used: dict[str, Counter[str]] = {}
        for name, amounts in (item for topic in topics for item in topic["resources"].items()):
            used.setdefault(name, Counter()).update(amounts)
        return {
            "driver": status["driver"],
            "policy": status["policy"] if status["driver"] == "constraint" else None,
            "hosts": sum(topic["hosts"] for topic in topics),
            "requests": tally.requests,
            "placed": sum(one["count"] for one in status["decisions"] if one["outcome"] == "placed"),
            "refused": refused.total(),
            "refused_by": dict(refused.most_common()),
            "before_first_refusal": tally.before_first_refusal,
            "errors": dict(tally.errors.most_common()),
            "resources": {name: {"used": one["used"], "capacity": one["capacity"]} for name, one in used.items()},
            **_over_time(tally.timeline),
            "seconds": round(tally.seconds, 3),
            "per_second": round(tally.requests / tally.seconds),
        }

    def _count(self, requests: Requests, answered: list[tuple[Line, Outcome]]) -> None:
        tally = self.tally
        for earlier, (line, outcome) in enumerate(answered, tally.requests):
            if isinstance(outcome.error, NoValidHost | OverQuota):
                if tally.before_first_refusal is None:
                    tally.before_first_refusal = earlier
            elif outcome.error:
                tally.errors[type(outcome.error).__name__] += 1
                if len(tally.first_errors) < MAX_ERRORS_SHOWN:
                    located = f"{requests.file}, {requests.unit} {line.number}: {outcome.error}"
                    tally.first_errors.append(line.fault or located)
        tally.requests += len(answered)


def _over_time(timeline: list[Json]) -> Json:
    if not timeline:
        return {}
    busy = [sample["busy_hosts"] for sample in timeline]
    return {"mean_busy_hosts": round(sum(busy) / len(busy), 1), "peak_busy_hosts": max(busy), "timeline": timeline}


def _next_batch(lines: Iterator[Line], size: int) -> Iterator[Line]:
    """It ends at a line after which batches must be smaller."""
    for line in itertools.islice(lines, size):
        yield line
        if _size_after(line) < size:
            return


def _size_after(line: Line) -> int:
    if line.method == "start_run":  # A run advances only between batches.
        return 1
    return BATCH_AFTER_A_FAILURE if line.method == "report_failure" else BATCH


def _message(line: Line) -> Message:
    return Message(line.method, line.args, ADMIN_CONTEXT if line.context is None else line.context, fault=line.fault)
