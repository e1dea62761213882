"""The agent's threads, from its start to its stop."""

import logging
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from urllib.parse import quote

from oslo_config import cfg

from scheduler.conf import state_path
from scheduler.frontends.agent import presence
from scheduler.frontends.agent.hook import Hook
from scheduler.frontends.agent.journal import Journal
from scheduler.frontends.agent.links import open_link
from scheduler.frontends.agent.worker import LEAVING_SECONDS, Worker
from scheduler.model import Json

LOG = logging.getLogger(__name__)

_HEARTBEATS_A_DOWN_TIME = 6


def run(conf: cfg.ConfigOpts, host: Json, command: Sequence[str], timeout: float, jobs: int) -> None:
    """Until SIGTERM or SIGINT. Commands that are running then get to finish."""
    name, topic = host["host"], host["topic"]
    stopping = threading.Event()
    failures: list[Exception] = []

    def begin(job: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                job()
            except Exception as error:  # A host that still beats but takes no casts would swallow requests.
                failures.append(error)
                stopping.set()

        # A daemon, as oslo.messaging waits for a broker without end.
        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def stay_registered() -> None:
        presence.register(link, host, stopping)
        presence.keep_up(link, host, conf.service_down_time / _HEARTBEATS_A_DOWN_TIME, stopping)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: begin(stopping.set))  # A handler must not wait for the event's lock itself.
    link = open_link(conf)
    path = state_path(conf) / f"agent-{topic}-{quote(name, safe='')}.sqlite"
    with (
        closing(Journal(path, conf.history_retention)) as journal,
        closing(Worker(name, link, journal, Hook(command, timeout), jobs, stopping)) as worker,
    ):
        listener = begin(lambda: link.listen(topic, name, worker.receive, stopping))
        begin(stay_registered)
        stopping.wait()
        LOG.info("Stopping, once the commands that are running have ended")
        listener.join(LEAVING_SECONDS)
    if failures:
        raise failures[0]
