"""How a run acts on the cloud: through casts to the hosts' agents, or on a mirror through orders for Nova.

A run calls a mover inside the transaction of a step, so a mover only records what must happen. It tells the run
nothing but refusals: the run learns how a move ended from the placement's record.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from scheduler.authorization import Caller
from scheduler.datastore import cloud_orders
from scheduler.datastore.record import Record
from scheduler.datastore.run import Run, RunMove
from scheduler.datastore.state_store import StateStore
from scheduler.model import Host
from scheduler.operations.hosts.fence_host import set_fenced
from scheduler.operations.moves import transitions
from scheduler.operations.moves.begin_moves import MoveObject, begin_moves


class _RunAsCaller(Caller):
    """Policy was asked when the run was started. Its starter's token is not kept, as the run outlives it."""

    def __init__(self, run: Run) -> None:
        self.project = ""
        self.context = {"is_admin": True, "user_name": run.origin.actor, "request_id": run.origin.request_id or None}

    def require(self, rule: str, doing: str = "", project: str | None = None) -> None:
        pass

    def require_without_owner(self, rule: str) -> None:
        pass


class Mover:
    def __init__(self, store: StateStore, run: Run) -> None:
        self._store = store
        self._caller = _RunAsCaller(run)
        self._cross_cell = run.cross_cell

    def begin(self, moves: Sequence[RunMove]) -> str | None:
        """Begin all of these moves, or none and say why."""
        objects = [
            MoveObject(
                kind=one.kind, id=one.id, dest=one.dest, together=0, numa_nodes=one.numa_nodes, reason=one.reason
            )
            for one in moves
        ]
        return next(iter(begin_moves(self._store, self._caller, objects, self._cross_cell).waiting.values()), None)

    def repeat(self, record: Record) -> None:
        """Ask again for a move that is late. An agent ignores a cast that it has, but it may have lost the first."""
        transitions.cast_move(self._store, record, self._caller.context)

    def abandon(self, record: Record) -> None:
        """Give up an overdue move. An agent that has not started it yet never will."""
        self._store.records.save(transitions.reverted(record))

    def set_enabled(self, host: Host, enabled: bool) -> None:
        self._store.hosts.register(replace(host, enabled=enabled), None)
        cloud_orders.switch(self._store, host.host)

    def mark_fenced(self, name: str) -> None:
        set_fenced(self._store, name, True, self._caller.context)
