"""Recording that a host is off, and that it is back."""

from typing import ClassVar

from scheduler.datastore import cloud_orders
from scheduler.datastore.state_store import StateStore
from scheduler.exception import NotFound
from scheduler.model import Json
from scheduler.operations.base import OnMirror, Operation, Runtime
from scheduler.operations.moves.transitions import settle_moves
from scheduler.schema.types import Name, Reason


class FenceHost(Operation):
    """Vouch that a host is off, so that its instances may restart elsewhere. It stays down until unfence_host."""

    method = "fence_host"
    on_mirror = OnMirror.ACTS
    rule = "change_hosts"
    fenced: ClassVar[bool] = True

    host: Name
    reason: Reason | None = None

    def run(self, runtime: Runtime) -> None:
        set_fenced(runtime.store, self.host, self.fenced, self.caller.context)


class UnfenceHost(FenceHost):
    """Let a fenced host be up again."""

    method = "unfence_host"
    fenced: ClassVar[bool] = False


def set_fenced(store: StateStore, host: str, fenced: bool, context: Json) -> None:
    """On every topic of the host. `context` goes with the casts of moves that become restarts."""
    rows = [host_state.row for host_state in store.fleet.named(host)]
    if not rows:
        raise NotFound(f"host {host!r} is not registered")
    for row in rows:
        store.hosts.set_fenced(row, fenced)
    cloud_orders.fence(store, host)
    if fenced and not store.metadata.is_mirror:  # There, Nova says how moves end.
        settle_moves(store, rows, context)
