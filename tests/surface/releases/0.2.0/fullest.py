# fullest.py
from scheduler.exception import NoValidHost


class FullestDriver:
    def schedule(self, request, store):
        valid = set(store.get_eligible_hosts(request))
        services = [service for service in store.service_get_all_by_topic(request.topic) if service["host"] in valid]
        if not services:
            raise NoValidHost
        fullest = max(services, key=lambda service: sum(usage["used"] for usage in service["resources"].values()))
        store.record_scheduled(request, fullest["host"])
