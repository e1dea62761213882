"""The smallest changes that would let a refused request in."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from scheduler.engine.criteria import Change
from scheduler.engine.decision import distances
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.model import Json, Request, RequestSpec

MAX_FIXES = 5
MAX_CHANGES = 16  # In one fix. More would make it another request altogether.
MAX_HOSTS_TRIED = 200


class Fix(Struct, frozen=True):
    summary: str
    spec: RequestSpec
    messages: list[Json] = []
    start_hosts: list[str] = []
    last_resort: bool = False
    changes: int = 0


def find_fixes(
    engine: Engine, request: Request, may_change_hosts: bool, places: Callable[[Request], bool]
) -> list[Fix]:
    """One fix for each way in which hosts fall short, smallest first. None holds another's changes and more.

    Each is applied to the fleet for a moment, and offered only if `places` then says that the request would be placed.
    """
    evaluation = engine.filter(request)
    if evaluation.eligible_count:
        return [Fix("ask again: a host can take it now", request.spec)] if places(request) else []
    refusals = [~mask for mask in evaluation.masks if not mask.all()]
    broken_count = sum(refusals, np.zeros(engine.fleet.size, np.int16))
    distance = broken_count + distances(evaluation)
    open_rows = np.isfinite(distance) & (broken_count <= MAX_CHANGES)
    fixes: list[Fix] = []
    for _ in range(MAX_HOSTS_TRIED):
        if not open_rows.any() or sum(not fix.last_resort for fix in fixes) == MAX_FIXES:
            break
        row = int(np.where(open_rows, distance, np.inf).argmin())
        with _restoring(engine.fleet, row):
            fix = _fix_for(engine, request, row, may_change_hosts, places)
        breaks_the_same = np.all([refused for refused in refusals if refused[row]], axis=0)
        if fix is None:  # A host that falls short by another amount may still do.
            breaks_the_same &= distance == distance[row]
        elif all(fix.summary != other.summary for other in fixes):
            fixes.append(fix)
        open_rows &= ~breaks_the_same
    # Among fixes of one size, those that need no admin come first.
    return sorted(fixes, key=lambda fix: (fix.last_resort, fix.changes, bool(fix.messages)))[:MAX_FIXES]


def _fix_for(
    engine: Engine, request: Request, row: int, may_change_hosts: bool, places: Callable[[Request], bool]
) -> Fix | None:
    """Relax one rule after another, until none refuses the row. It may leave the host changed."""
    fleet = engine.fleet
    changes: list[Change] = []
    while broken := engine.broken_rules(replace(request, tolerant=True), row):
        change = broken[0].relax(request.spec, fleet[row])
        if change is None or len(changes) == MAX_CHANGES:
            return None
        if (change.host or change.starts_host) and not may_change_hosts:
            return None
        changes.append(change)
        request = replace(request, spec=change.spec)
        if change.host:
            fleet.put(change.host)
        if change.starts_host:
            fleet.set_row_up(row, True)
    if not places(request):
        return None
    return Fix(
        ", and ".join(change.summary for change in changes),
        request.spec,
        [change.message for change in changes if change.message],
        [fleet[row].name for change in changes if change.starts_host],
        any(change.last_resort for change in changes),
        len(changes),
    )


@contextlib.contextmanager
def _restoring(fleet: Fleet, row: int) -> Iterator[None]:
    host, up = fleet[row].host, bool(fleet.up[row])
    try:
        yield
    finally:
        if fleet[row].host is not host:
            fleet.put(host)
        fleet.set_row_up(row, up)
