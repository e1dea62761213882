"""The agent's threads, from its start to its stop."""

import logging
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from urllib.parse import quote

from oslo_config import cfg

from scheduler.conf import state_path
from scheduler.frontends.agent import heartbeat
from scheduler.frontends.agent.connections import connect
from scheduler.frontends.agent.hook import Hook
from scheduler.frontends.agent.journal import Journal
from scheduler.frontends.agent.runner import SHUTDOWN_SECONDS, JobRunner
from scheduler.model import Json

LOG = logging.getLogger(__name__)

_HEARTBEATS_PER_DOWN_TIME = 6


def run(conf: cfg.ConfigOpts, host: Json, command: Sequence[str], timeout: float, jobs: int) -> None:
    """Run the agent until SIGTERM or SIGINT. Commands that are running then get to finish."""
    name, topic = host["host"], host["topic"]
    stopping = threading.Event()
    failures: list[Exception] = []

    def start_thread(job: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                job()
            except Exception as error:  # A host that sends heartbeats but takes no casts would lose requests.
                failures.append(error)
                stopping.set()

        # A daemon, as oslo.messaging waits for a broker without end.
        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def stay_registered() -> None:
        heartbeat.register(connection, host, stopping)
        heartbeat.send_until_stopped(connection, host, conf.service_down_time / _HEARTBEATS_PER_DOWN_TIME, stopping)

    for number in (signal.SIGTERM, signal.SIGINT):
        # A handler must not wait for the event's lock itself.
        signal.signal(number, lambda *_: start_thread(stopping.set))
    connection = connect(conf)
    path = state_path(conf) / f"agent-{topic}-{quote(name, safe='')}.sqlite"
    with (
        closing(Journal(path, conf.history_retention)) as journal,
        closing(JobRunner(name, connection, journal, Hook(command, timeout), jobs, stopping)) as runner,
    ):
        listener = start_thread(lambda: connection.listen(topic, name, runner.receive, stopping))
        start_thread(stay_registered)
        stopping.wait()
        LOG.info("Stopping, once the commands that are running have ended")
        listener.join(SHUTDOWN_SECONDS)
    if failures:
        raise failures[0]
