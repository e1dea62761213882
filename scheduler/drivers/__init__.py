"""Drivers pick a host. An outside package adds one under the entry point group `scheduler.drivers`."""

from typing import Protocol

from scheduler.datastore.driver_store import SchedulerDataStore
from scheduler.model import Request

__all__ = ["Driver", "Request", "SchedulerDataStore"]


class Driver(Protocol):
    def schedule(self, request: Request, store: SchedulerDataStore) -> None:
        """Record one host for the request, or raise `NoValidHost`."""
