import random

from scheduler.drivers import Request, SchedulerDataStore
from scheduler.exception import NoValidHost


class ZoneDriver:
    """A random valid host, within the requested availability zone if there is one."""

    def schedule(self, request: Request, store: SchedulerDataStore) -> None:
        hosts = store.get_candidate_hosts(request)
        if not len(hosts):
            raise NoValidHost
        store.record_scheduled(request, hosts.name(random.randrange(len(hosts))), reason="a valid host at random")
