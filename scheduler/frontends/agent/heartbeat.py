"""Registers a host and sends its heartbeats."""

import logging
import random
import threading

from scheduler.exception import NotFound, SchedulerError, Unavailable
from scheduler.frontends.agent.connections import SchedulerConnection
from scheduler.frontends.agent.runner import ADMIN, RETRY_SECONDS
from scheduler.model import Json

LOG = logging.getLogger(__name__)


def register(connection: SchedulerConnection, host: Json, stopping: threading.Event) -> None:
    """Waits for a scheduler that is away. A refusal is raised, as asking again would not help."""
    while not stopping.is_set():
        try:
            connection.call("register_host", {"host": host}, ADMIN)
        except Unavailable as error:
            LOG.warning("Waiting to register: %s", error)
            stopping.wait(RETRY_SECONDS)
        else:
            LOG.info("Registered %s on topic %s", host["host"], host["topic"])
            return


def send_until_stopped(connection: SchedulerConnection, host: Json, interval: float, stopping: threading.Event) -> None:
    # Jitter spreads out the heartbeats of hosts that were powered on together.
    while not stopping.wait(interval * random.uniform(0.8, 1.0)):
        try:
            try:
                connection.call("heartbeat", {"host": host["host"], "topic": host["topic"]}, ADMIN)
            except NotFound:
                register(connection, host, stopping)
        except SchedulerError as error:
            LOG.warning("The heartbeat failed: %s", error)
