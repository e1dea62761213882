import random

from scheduler.drivers import Request, SchedulerDataStore
from scheduler.drivers.candidates import candidates


class ZoneDriver:
    """A random valid host, within the requested availability zone if there is one."""

    def schedule(self, request: Request, store: SchedulerDataStore) -> None:
        fleet, rows = candidates(request, store)
        store.record_scheduled(request, fleet[rows.item(random.randrange(len(rows)))].name)
