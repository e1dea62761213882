from scheduler.drivers import Request, SchedulerDataStore
from scheduler.drivers.candidates import candidates
from scheduler.engine.hosts import Hosts
from scheduler.engine.preferences.load import least_loaded


class SimpleDriver:
    """The valid host that uses least: vCPUs, gigabytes or networks."""

    def schedule(self, request: Request, store: SchedulerDataStore) -> None:
        fleet, rows = candidates(request, store)
        used = Hosts(fleet, rows).used(least_loaded(request).resource)
        store.record_scheduled(request, fleet[rows.item(used.argmin())].name)
