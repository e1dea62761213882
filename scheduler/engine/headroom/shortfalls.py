"""Whether a fleet, as it stands, keeps its pools' headroom."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from scheduler.engine.engine import Engine
from scheduler.engine.headroom.cell import Cell
from scheduler.engine.headroom.cells import Cells
from scheduler.engine.headroom.counting import CountingProof
from scheduler.engine.headroom.rehearsal import Rehearsal, Steps
from scheduler.engine.instances import Instance
from scheduler.model import Claim, Request

MAX_STEPS = 500_000  # For each cell.


Placed: TypeAlias = Iterable[tuple[Request, tuple[Claim, ...]]]


class Doubt(NamedTuple):
    """Hosts of one cell whose instances were not shown to restart, if all of them failed."""

    pool: str
    rows: list[int]


def doubts(engine: Engine, placed: Placed) -> Iterator[Doubt]:
    """One failure for each cell, in a pool with `spare_hosts`, that is not proven to survive the loss of that many.

    `placed` holds each standing request with the claims that the engine's fleet holds for it, and the fleet holds their
    groups. Nothing restarts on a host that is down or disabled, so mark as down those that a plan would switch off. An
    instance that no other host could ever take is left out. `placed` is not read unless some pool has spare hosts.
    """
    for pool, cell in cells_of(engine, placed):
        if rows := next(doubted_failures(cell), None) if cell.update() else cell.rows.tolist():
            yield Doubt(pool, rows)


def cells_of(engine: Engine, placed: Placed) -> list[tuple[str, Cell]]:
    """Each cell of each pool with spare hosts, as it stands now."""
    fleet = engine.fleet
    if not (pools := fleet.pools_with_spares()):
        return []
    followed, fleet.instances = fleet.instances, None
    try:
        fleet.follow([row for pool in pools for row in fleet.compute_rows(pool)], map(Instance._make, placed))
        cells = Cells(fleet, engine.rules_but_headroom)
        found = [(pool, cell) for pool in pools for cell in cells.of(pool)]
        for _, cell in found:
            cell.update()
    finally:
        fleet.instances = followed
    return found


def doubted_failures(cell: Cell, leaves_out_hopeless: bool = True) -> Iterator[list[int]]:
    """The rows of each set of hosts whose instances were not shown to restart, likeliest first. They may be many."""
    rehearsal = Rehearsal(cell, Steps(MAX_STEPS), leaves_out_hopeless)
    for failed in rehearsal.failures(CountingProof(cell).in_doubt() if cell.shapes else ()):
        if not rehearsal.survives(failed):
            yield cell.rows[list(failed)].tolist()
