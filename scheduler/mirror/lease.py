"""Lets one process at a time read a cloud and act on it.

Otherwise an older read could be stored over a newer one, and two processes could both send a move.
"""

import contextlib
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from scheduler.datastore.metadata import MirrorState
from scheduler.datastore.writable_store import WritableStore
from scheduler.exception import InvalidRequest, SchedulerError, Unavailable
from scheduler.operations.snapshots import in_transaction

Result = TypeVar("Result")

LEASE_SECONDS = 15


class Lease:
    def __init__(self, store: WritableStore, cloud: str) -> None:
        self._store = store
        self._cloud = cloud
        self._name = uuid.uuid4().hex[:20]

    @contextlib.contextmanager
    def held(self) -> Iterator[MirrorState | None]:
        """Gives the mirror's state, or None if another process has the lease."""
        state = in_transaction(self._store, self._take)
        if state is None:
            yield None
            return
        ended = threading.Event()
        renewer = threading.Thread(target=self._renew, args=(ended,), name="mirror-lease", daemon=True)
        renewer.start()
        try:
            yield state
        finally:
            ended.set()
            renewer.join()
            with contextlib.suppress(Unavailable):  # It then runs out by itself.
                self.commit(lambda: self.change(holder="", lease_until=0.0))

    def commit(self, work: Callable[[], Result]) -> Result:
        """Do the work in a transaction, unless the lease has gone to another process."""

        def checked() -> Result:
            if self.state.holder != self._name:
                raise Unavailable("another process has taken the mirror over, as this one was too slow")
            result = work()
            if self.state.holder:
                self.change(lease_until=self._store.clock() + LEASE_SECONDS)
            return result

        return in_transaction(self._store, checked)

    @property
    def state(self) -> MirrorState:
        """For use inside a transaction, as is `change`."""
        return self._store.metadata.mirror or MirrorState(self._cloud)

    def change(self, **fields: Any) -> None:
        self._store.metadata.mirror = replace(self.state, **fields)
        self._store.must_commit()

    def _take(self) -> MirrorState | None:
        store, state = self._store, self.state
        apart = "give this cloud a database of its own, by another state_path or [database] connection"
        if state.synced_at and state.cloud != self._cloud:
            raise InvalidRequest(f"this database mirrors the cloud {state.cloud!r}, not {self._cloud!r}; {apart}")
        if not state.synced_at and any(store.fleet):
            raise InvalidRequest(f"this database has hosts of its own, which a mirror would remove; {apart}")
        if store.now < state.lease_until <= store.now + 2 * LEASE_SECONDS:  # A later end is that of a wrong clock.
            return None
        self.change(cloud=self._cloud, holder=self._name, lease_until=store.now + LEASE_SECONDS)
        return self.state

    def _renew(self, ended: threading.Event) -> None:
        while not ended.wait(LEASE_SECONDS / 3):
            with contextlib.suppress(SchedulerError):  # The holder's own next commit meets the same, if it lasts.
                self.commit(lambda: None)
