"""Keeps a host registered and up."""

import logging
import random
import threading

from scheduler.exception import NotFound, SchedulerError, Unavailable
from scheduler.frontends.agent.links import Link
from scheduler.frontends.agent.worker import ADMIN, RETRY_SECONDS
from scheduler.model import Json

LOG = logging.getLogger(__name__)


def register(link: Link, host: Json, stopping: threading.Event) -> None:
    """Waits for a scheduler that is away. A refusal is raised, as asking again would not mend it."""
    while not stopping.is_set():
        try:
            link.call("register_host", {"host": host}, ADMIN)
        except Unavailable as error:
            LOG.warning("Waiting to register: %s", error)
            stopping.wait(RETRY_SECONDS)
        else:
            LOG.info("Registered %s on topic %s", host["host"], host["topic"])
            return


def keep_up(link: Link, host: Json, interval: float, stopping: threading.Event) -> None:
    # Uneven pauses part the hosts of a rack that was powered on at once.
    while not stopping.wait(interval * random.uniform(0.8, 1.0)):
        try:
            try:
                link.call("heartbeat", {"host": host["host"], "topic": host["topic"]}, ADMIN)
            except NotFound:
                register(link, host, stopping)
        except SchedulerError as error:
            LOG.warning("The heartbeat failed: %s", error)
