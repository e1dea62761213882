"""Whether a fleet, as it stands, keeps its pools' headroom."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scheduler.engine.engine import Engine
from scheduler.engine.headroom.cells import Cells
from scheduler.engine.headroom.counting import Count
from scheduler.engine.headroom.rehearsal import Rehearsal, Steps
from scheduler.engine.instances import Instance
from scheduler.model import Claim, Request

MAX_STEPS = 500_000  # For each cell.


class Doubt(NamedTuple):
    """Hosts of one cell whose instances were not shown to restart, if all of them failed."""

    pool: str
    rows: tuple[int, ...]
    was_tried: bool  # False if the work ran out. It then stands for all of its cell's failures that are left.


def keeps_headroom(engine: Engine, placed: Iterable[tuple[Request, tuple[Claim, ...]]]) -> bool:
    """Whether each pool with `spare_hosts` is proven to survive the loss of that many hosts.

    `placed` holds each standing request with the claims that the engine's fleet holds for it, and the fleet holds their
    groups. Nothing restarts on a host that is down or disabled, so mark as down those that a plan would switch off. An
    instance that no other host could ever take is left out. `placed` is not read unless some pool has spare hosts.
    """
    return next(doubts(engine, placed), None) is None


def doubts(engine: Engine, placed: Iterable[tuple[Request, tuple[Claim, ...]]]) -> Iterator[Doubt]:
    """As `keeps_headroom`, with each failure that stands in the way. Leave the fleet as it is between them."""
    fleet = engine.fleet
    pools = fleet.pools_with_spares()
    if not pools:
        return
    tracked, fleet.instances = fleet.instances, None
    try:
        fleet.follow([row for pool in pools for row in fleet.compute_rows(pool)], map(Instance._make, placed))
        cells = Cells(fleet, engine.rules_but_headroom)
        found = [(pool, cell) for pool in pools for cell in cells.of(pool)]
        for _, cell in found:
            cell.update()
    finally:
        fleet.instances = tracked
    for pool, cell in found:
        if cell.shapes:
            steps = Steps(MAX_STEPS)
            rehearsal = Rehearsal(cell, fleet.spare_hosts(pool), steps)
            for failed in rehearsal.failures(Count(cell, fleet.spare_hosts(pool)).in_doubt()):
                if not rehearsal.survives(failed):
                    yield Doubt(pool, tuple(cell.rows[list(failed)].tolist()), steps.left >= 0)
                    if steps.left < 0:
                        break
