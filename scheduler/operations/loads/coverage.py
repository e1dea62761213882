"""Which placements have a measurement that is recent enough to plan by."""

from collections.abc import Collection
from typing import Annotated, NamedTuple, TypedDict

from scheduler.datastore import loads
from scheduler.model import TOPIC_OF
from scheduler.operations.base import Runtime
from scheduler.planning.moves.gauge import Measurements
from scheduler.planning.moves.plan import Plan
from scheduler.schema.types import Count, doc
from scheduler.wording import abridged


class LoadCoverage(TypedDict):
    measured: Count
    stale: Annotated[Count, doc("Placements whose last report is older than [planning] load_max_age.")]
    missing: Annotated[Count, doc("Placements with no report.")]


class Coverage(NamedTuple):
    fresh: Measurements
    stale: list[int]
    missing: list[int]

    def counts(self) -> LoadCoverage:
        return {"measured": len(self.fresh), "stale": len(self.stale), "missing": len(self.missing)}

    def notes(self, plan: Plan, max_age: int) -> list[str]:
        def note(numbers: list[int], lack: str) -> str:
            named = abridged([f"{plan.claims[number].kind} {plan.claims[number].id}" for number in numbers])
            return f"{lack} for {named}; each counts as its allocation, and is not moved to even out load"

        lacks = (self.stale, f"load is stale (over {max_age} s old)"), (self.missing, "load is missing")
        return [note(numbers, lack) for numbers, lack in lacks if numbers]


def read_coverage(runtime: Runtime, plan: Plan, topics: Collection[str]) -> Coverage:
    """Volumes and networks are seldom measured, so they count as missing only once one of their kind has been."""
    reports, now = loads.read(runtime.store.database), runtime.store.clock()
    kinds = {kind for kind, _ in reports} | {"instance"}
    fresh, stale, missing = {}, [], []
    for number, claim in enumerate(plan.claims):
        if TOPIC_OF[claim.kind] in topics and (claim.kind in kinds or len(topics) == 1):
            if (report := reports.get((claim.kind, claim.id))) is None:
                missing.append(number)
            elif abs(now - report.at) > runtime.conf.planning.load_max_age:  # A wrong clock may have put it ahead.
                stale.append(number)
            else:
                fresh[number] = report.use
    return Coverage(fresh, stale, missing)
