"""Journals each cast, runs the operator's command for it, and reports the result to the scheduler."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from oslo_context.context import RequestContext

from scheduler.exception import InvalidRequest, NotFound, NoValidHost, SchedulerError, Unavailable
from scheduler.frontends.agent.connections import SchedulerConnection
from scheduler.frontends.agent.hook import Hook
from scheduler.frontends.agent.journal import Job, Journal
from scheduler.model import TOPIC_OF, Json
from scheduler.schema import fields

LOG = logging.getLogger(__name__)

ADMIN: Json = {"is_admin": True}
RETRY_SECONDS = 2.0
SHUTDOWN_SECONDS = 5.0
_LOCKS = 1024


class _Stopping(Exception):
    """The job stays in the journal for the next start."""


class JobRunner:
    def __init__(
        self, host: str, connection: SchedulerConnection, journal: Journal, hook: Hook, jobs: int, stop: threading.Event
    ) -> None:
        self._host = host
        self._connection = connection
        self._journal = journal
        self._hook = hook
        self._stopping = stop
        self._waiting: queue.Queue[Job | None] = queue.Queue()
        self._commands = threading.Semaphore(jobs)
        self._locks = [threading.Lock() for _ in range(_LOCKS)]
        for job in journal.unfinished():
            self._waiting.put(job)
        # Daemons, as oslo.messaging waits for a broker without end.
        self._threads = [threading.Thread(target=self._take_jobs, daemon=True) for _ in range(jobs)]
        for thread in self._threads:
            thread.start()

    def receive(self, method: str, args: Json, context: Json) -> None:
        """Returns once the cast is on disk."""
        if method == "move":
            args = {"mode": "live", **args}  # An earlier release's scheduler sends none.
        try:
            job = Job(*_identity(args.get("placement")), method, args, context)
        except InvalidRequest as error:
            LOG.warning("Ignored a %r cast: %s", method, error)
            return
        if self._journal.add(job):
            self._waiting.put(job)
        else:
            LOG.info("Ignored a duplicate: %s", job)

    def close(self) -> None:
        """Wait for the commands that are running, and a little longer for their reports."""
        self._stopping.set()
        for _ in self._threads:
            self._waiting.put(None)
            self._commands.acquire()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _take_jobs(self) -> None:
        while (job := self._waiting.get()) and not self._stopping.is_set():
            self._work(job)

    def _work(self, job: Job) -> None:
        RequestContext(request_id=job.context.get("request_id"))  # For oslo.log, on this thread.
        try:
            with self._locks[hash((job.kind, job.id)) % _LOCKS]:  # A resize must wait for the build before it.
                self._run_and_report(job)
            self._journal.finish(job)
        except _Stopping:
            pass
        except Exception:
            LOG.exception("Left for the next start: %s", job)

    def _run_and_report(self, job: Job) -> None:
        if not job.has_run:
            decided_at = self._with_retries(self._decided_at, job)
            if decided_at is None:
                LOG.info("Ignored what has since been released, moved or reverted: %s", job)
                return
            if job.method != "move" and decided_at == job.built_for:  # A move that has been made stands no longer.
                LOG.info("Ignored a duplicate: %s", job)
                return
            self._run(job, decided_at)
        if job.failure or job.method == "move":
            self._with_retries(self._report, job)

    def _run(self, job: Job, decided_at: float) -> None:
        with self._commands:
            if self._stopping.is_set():
                raise _Stopping
            job.failure = self._hook.run({"method": job.method, "args": job.args, "context": job.context})
            job.has_run = True
            if not job.failure:
                job.built_for = decided_at
            self._journal.save(job)
        if job.failure:
            LOG.warning("Failed: %s: %r", job, job.failure)
        else:
            LOG.info("Done: %s", job)

    def _decided_at(self, job: Job) -> float | None:
        """When the id was last placed, or None if what the cast asks for no longer stands."""
        try:
            explanation = self._connection.call("explain", {"kind": job.kind, "id": job.id}, ADMIN)
        except NotFound:
            return None
        current = explanation.get("moving_to" if job.method == "move" else "placement") or {}
        stands = (current.get("host"), current.get("generation")) == (self._host, job.generation)
        if stands and not job.has_run and job.method != "move" and explanation.get("host_is_fenced"):
            raise Unavailable(f"{self._host} is fenced, so this may be restarted elsewhere")
        return float(explanation["decided_at"]) if stands else None

    def _report(self, job: Job) -> None:
        """Send the job's result, in the caller's context, which the scheduler passes on to the next host."""
        if self._decided_at(job) is None:
            LOG.warning("Released, moved or reverted while the command ran: %s", job)
            return
        args: dict[str, Any] = {"kind": job.kind, "id": job.id}
        if job.method == "move":
            args["generation"] = job.generation
            method = "revert_move" if job.failure else "confirm_move"
        else:
            method, args = "report_failure", {**args, "host": self._host, "reason": job.failure or ""}
        try:
            self._connection.call(method, args, job.context)
        except Unavailable:
            raise
        except SchedulerError as error:
            LOG.log(logging.WARNING if isinstance(error, NoValidHost) else logging.ERROR, "%s: %s", method, error)

    def _with_retries(self, step: Callable[[Job], Any], job: Job) -> Any:
        while True:
            try:
                return step(job)
            except SchedulerError as error:
                LOG.warning("Waiting for the scheduler, with %s: %s", job, error)
                if self._stopping.wait(RETRY_SECONDS):
                    raise _Stopping from None


def _identity(placement: object) -> tuple[str, str, int]:
    if not isinstance(placement, dict):
        raise fields.refuse("placement", placement, "only the scheduler should send this cast")
    return (
        fields.choice(placement.get("kind"), "placement.kind", TOPIC_OF),
        fields.identifier(placement.get("id"), "placement.id"),
        fields.amount(placement.get("generation"), "placement.generation"),
    )
