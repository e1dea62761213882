from scheduler.drivers import Request, SchedulerDataStore


class ConstraintDriver:
    """Every rule and preference of the request at once."""

    def schedule(self, request: Request, store: SchedulerDataStore) -> None:
        store.record_scheduled(request, store.get_best_host(request))
