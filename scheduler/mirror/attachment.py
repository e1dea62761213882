"""Keeps the mirror fresh, and its orders going."""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from oslo_config import cfg

from scheduler import limits
from scheduler.datastore import cloud_orders, mirrored
from scheduler.datastore.event import Origin
from scheduler.datastore.event_log import ORIGIN
from scheduler.datastore.metadata import MirrorState, read_metadata
from scheduler.datastore.mirrored import Cloud
from scheduler.datastore.writable_store import WritableStore
from scheduler.exception import SchedulerError, Unavailable
from scheduler.mirror import settings
from scheduler.mirror.allocations import providers_by_host
from scheduler.mirror.api import CloudApi
from scheduler.mirror.lease import Lease
from scheduler.mirror.orders import Orders, own_moves
from scheduler.mirror.reader import Depth, Progress, Reader
from scheduler.mirror.reconcile import reconcile

FOLLOW_SECONDS = 2  # Between reads, while an order is under way.
_POLL_SECONDS = 0.25


class Synced(NamedTuple):
    hosts: int
    servers: int
    requests: int
    refusals: list[str]


def _silently(_what: str, _done: int, _total: int | None) -> None:
    pass


class Attachment:
    """Safe to share between threads. Any number of processes may have one."""

    def __init__(self, conf: cfg.ConfigOpts, store: WritableStore) -> None:
        self._conf = conf
        self._options = conf.openstack
        self._store = store
        self._lease = Lease(store, conf.openstack.cloud)
        self._api: CloudApi | None = None
        self._listed_at = 0.0  # When this process last read the short lists.

    def sync(self, everything: bool = False, progress: Progress = _silently) -> Synced:
        """Read the cloud and carry out the orders, after any other process that is at it."""
        return self._wait_and_sync(Depth.EVERYTHING if everything else Depth.CHANGES, progress)

    def sync_if_due(self, progress: Progress = _silently, only_for_orders: bool = False) -> Synced | None:
        """As `sync`, unless some process has done that lately or is at it."""
        store = self._store.reader
        with store.transaction():
            state = store.metadata.mirror or MirrorState("")
            has_orders = self._options.execute and bool(cloud_orders.unconfirmed(store) or own_moves(store))
            pause = abs(store.now - state.tried_at)
        if pause < (FOLLOW_SECONDS if has_orders else self._options.interval) or (only_for_orders and not has_orders):
            return None
        has_fresh_lists = abs(self._store.clock() - self._listed_at) < self._options.interval
        return self._try(Depth.MOVES if has_orders and has_fresh_lists else Depth.CHANGES, progress)

    def send_new_orders(self) -> list[str]:
        """Returns Nova's refusals of changes to services."""
        store = self._store.reader
        with store.transaction():
            moves = [record.move for record in own_moves(store)]
            has_new = cloud_orders.unconfirmed(store) or any(move and move.sent_at is None for move in moves)
        return self._wait_and_sync(Depth.MOVES, _silently).refusals if has_new else []

    def _wait_and_sync(self, depth: Depth, progress: Progress) -> Synced:
        while (synced := self._try(depth, progress)) is None:
            progress("waiting for another process's sync", 0, None)
            time.sleep(_POLL_SECONDS)
        return synced

    def _try(self, depth: Depth, progress: Progress) -> Synced | None:
        with _as_mirror(), self._lease.held() as state:
            if state is None:
                return None
            try:
                api = self._api = self._api or CloudApi(self._conf)
                requests, refusals = api.requests, list[str]()
                cloud = self._read(api, depth, progress)
                # One round for services, and one for the moves that waited for those.
                for _ in range(2 if self._options.execute else 0):
                    orders = Orders(self._conf, api, self._store, self._lease, cloud)
                    orders.carry_out()
                    refusals += orders.refusals
                    if not orders.has_acted:
                        break
                    cloud = self._read(api, Depth.MOVES, progress)
            except Exception as error:
                self._api = None  # So that a corrected clouds.yaml needs no restart.
                with contextlib.suppress(Unavailable):
                    self._finish(str(error) if isinstance(error, SchedulerError) else f"unexpected {error!r}")
                raise
            self._finish("; ".join(dict.fromkeys(refusals)))
            return Synced(len(providers_by_host(cloud)), len(cloud.servers), api.requests - requests, refusals)

    def _finish(self, error: str) -> None:
        self._lease.commit(
            lambda: self._lease.change(tried_at=self._store.now, error=error[: 2 * limits.REASON_LENGTH])
        )

    def _read(self, api: CloudApi, depth: Depth, progress: Progress) -> Cloud:
        store = self._store
        with store.database.reading() as connection:
            before, state = mirrored.load(connection), read_metadata(connection).mirror
        assert state
        began, cloud = store.clock(), before.copy()
        if not state.synced_at or (depth > Depth.MOVES and began - state.read_all_at > self._options.full_interval):
            depth = Depth.EVERYTHING
        reader = Reader(self._conf, api, cloud, progress)
        since = reader.read(depth, state.changes_since)
        if depth > Depth.MOVES:
            self._listed_at = began

        unknown = (*reader.unknown, *settings.unknowns(self._options, cloud))

        def save() -> None:
            reconcile(self._options, store, cloud, api.time)
            mirrored.save_changes(store.connection, before, cloud)
            self._lease.change(
                synced_at=began,
                read_all_at=began if depth is Depth.EVERYTHING else state.read_all_at,
                changes_since=since,
                unknown=unknown if depth > Depth.MOVES else state.unknown,
            )

        progress("storing", 0, None)
        self._lease.commit(save)
        return cloud


@contextlib.contextmanager
def _as_mirror() -> Iterator[None]:
    outer = ORIGIN.set(Origin("mirror", method="sync"))
    try:
        yield
    finally:
        ORIGIN.reset(outer)
