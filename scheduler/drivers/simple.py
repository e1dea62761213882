from scheduler.drivers import Request, SchedulerDataStore
from scheduler.exception import NoValidHost

MAIN_RESOURCE = {"instance": "vcpus", "volume": "gigabytes", "network": "networks"}


class SimpleDriver:
    """The valid host that uses least: vCPUs, gigabytes or networks."""

    def schedule(self, request: Request, store: SchedulerDataStore) -> None:
        hosts = store.get_candidate_hosts(request)
        if not len(hosts):
            raise NoValidHost
        resource = MAIN_RESOURCE[request.kind]
        if resource not in request.spec.resources:  # Such requests would never spread.
            resource = next(iter(request.spec.resources))
        least_used = hosts.name(int(hosts.used(resource).argmin()))
        store.record_scheduled(request, least_used, reason=f"the first valid host that used fewest {resource}")
