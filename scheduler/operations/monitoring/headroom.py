"""Finding the pools that have lost the room which their spare hosts should keep."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from scheduler.datastore.state_store import StateStore
from scheduler.engine.criteria import Breach
from scheduler.engine.fleet import Fleet
from scheduler.engine.headroom.cell import MAX_SHAPES_HELD
from scheduler.engine.headroom.shortfalls import cells_of, doubted_failures
from scheduler.operations.snapshots import take_snapshot
from scheduler.planning.budget import Budget
from scheduler.planning.capacity.survival import try_losing
from scheduler.planning.moves.plan import Allocation

MAX_SEARCHES = 20  # For each cell.


def lost_headroom(store: StateStore, budget: Budget) -> Iterator[Breach]:
    """For each cell, the first failure that the search of `check_survival` proves it would not survive."""
    with store.transaction():
        if not store.fleet.pools_with_spares():
            return
    engine, allocations = take_snapshot(store, _rows_with_spares)
    fleet, on_row = engine.fleet, defaultdict[int, list[Allocation]](list)
    for allocation in allocations:
        on_row[fleet.state_of(allocation.claim).row].append(allocation)
    for pool, cell in cells_of(engine, [(allocation.request, allocation.claims) for allocation in allocations]):
        if not cell.update():
            name = "/".join(filter(None, fleet[cell.rows.item(0)].host.domain("cell")))
            detail = f"cannot be checked, as {name} has more than {MAX_SHAPES_HELD} shapes of instance"
            yield Breach("headroom", f"pool {pool}", detail)
            continue
        for rows in itertools.islice(doubted_failures(cell, leaves_out_hopeless=False), MAX_SEARCHES):
            lost = [allocation for row in rows for allocation in on_row[row]]
            restart = try_losing(engine, rows, lost, budget.part(0.2))
            if restart.verdict is False:
                names = " and ".join(fleet[row].name for row in rows)
                yield Breach("headroom", f"pool {pool}", f"would not survive the loss of {names}: {restart.reason}")
                break


def _rows_with_spares(fleet: Fleet) -> list[int]:
    return [row for pool in fleet.pools_with_spares() for row in fleet.compute_rows(pool)]
