"""How fast each pool fills, and when it will be full."""

import itertools
from collections.abc import Sequence
from typing import Annotated, TypedDict

from msgspec import Meta

from scheduler.datastore import pool_samples
from scheduler.datastore.pool_samples import Sample
from scheduler.operations.base import Operation, Runtime
from scheduler.schema.types import Count, Time, doc

MIN_DAYS = 3
HORIZON_DAYS = 3650
DAY_SECONDS = 24 * 3600


class ResourceTrend(TypedDict):
    resource: Annotated[str, doc("A resource or a device kind.")]
    used: Count
    capacity: Annotated[Count, doc("Of the enabled hosts.")]
    daily_use: Annotated[list[Count], doc("What was used at this hour of each day, ending with today.")]
    growth_per_day: Annotated[float | None, doc("Null with too little history.")]
    runs_out_at: Annotated[Time | None, doc("Now if it is full. Null unless it fills within ten years.")]


class PoolTrend(TypedDict):
    pool: str
    days: Annotated[Count, doc("The whole days of history that the trend rests on.")]
    enough_history: bool
    resources: list[ResourceTrend]


class Trends(TypedDict):
    pools: list[PoolTrend]
    min_days: Annotated[Count, doc("The days of history that a trend needs.")]


class ShowTrends(Operation):
    """Show how fast each pool's use grows, and when it runs out at that rate."""

    method = "show_trends"
    rule = "see_fleet"
    get_route = "/v1/trends"
    is_read_only = True
    is_search = True
    is_quick = True

    days: Annotated[int, Meta(ge=MIN_DAYS, le=pool_samples.DAYS_KEPT), doc("How far to look back.")] = 30

    def run(self, runtime: Runtime) -> Trends:
        store = runtime.store
        with store.transaction():
            now, current = store.now, pool_samples.measure(store.fleet)
            hours = [pool_samples.hour_of(now) - 24 * day for day in range(self.days, -1, -1)]
            samples = pool_samples.read(store.connection, hours, current)
        return {"pools": [_trend(pool, samples, current, now) for pool in sorted(current)], "min_days": MIN_DAYS}


def daily_growth(amounts: Sequence[int]) -> float:
    """The winsorised mean of the daily changes: the few largest rises and falls count only as much as the next.

    An import is a step, which tilts any line fitted to the amounts, but is one outlier among the changes. Their
    median would miss growth that comes on fewer than half of the days.
    """
    changes = sorted(later - earlier for earlier, later in itertools.pairwise(amounts))
    outliers = 1 + len(changes) // 20
    low, high = changes[outliers], changes[-1 - outliers]
    return sum(min(max(change, low), high) for change in changes) / len(changes)


def _trend(pool: str, samples: Sequence[Sample], current: Sample, now: float) -> PoolTrend:
    history = [sample.get(pool, {}) for sample in itertools.dropwhile(lambda sample: pool not in sample, samples)]
    days = max(0, len(history) - 1)
    resources: list[ResourceTrend] = []
    for name, (used, capacity) in sorted(current[pool].items()):
        daily_use = [day.get(name, [0])[0] for day in history]
        growth = daily_growth(daily_use) if days >= MIN_DAYS else None
        runs_out_at = None
        if used and used >= capacity:
            runs_out_at = now
        elif growth and growth > 0 and capacity - used <= growth * HORIZON_DAYS:
            runs_out_at = now + (capacity - used) / growth * DAY_SECONDS
        resources.append(
            {
                "resource": name,
                "used": used,
                "capacity": capacity,
                "daily_use": daily_use,
                "growth_per_day": growth,
                "runs_out_at": runs_out_at,
            }
        )
    return {"pool": pool, "days": days, "enough_history": days >= MIN_DAYS, "resources": resources}
