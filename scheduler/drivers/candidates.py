"""What the drivers that rank nothing choose from."""

from scheduler.drivers import Request, SchedulerDataStore
from scheduler.engine.fleet import Fleet, Ints
from scheduler.exception import NoValidHost


def candidates(request: Request, store: SchedulerDataStore) -> tuple[Fleet, Ints]:
    """The rows that pass every hard rule, less those that fail more builds than others do."""
    evaluation = store.filter(request)
    fleet, rows = evaluation.fleet, evaluation.ranked()
    if not len(rows):
        raise NoValidHost
    if fleet.penalised:
        rows = rows[fleet.penalty[rows] == fleet.penalty[rows].min()]
    return fleet, rows
