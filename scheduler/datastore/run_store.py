"""Reading and saving runs inside a transaction, whose lock on the fleet covers them too."""

from scheduler.datastore.record import to_text
from scheduler.datastore.run import Run, decode_run
from scheduler.datastore.state_store import StateStore
from scheduler.datastore.writable_store import WritableStore
from scheduler.db import runs as queries


def get(store: StateStore, id_: int) -> Run | None:
    return next(map(decode_run, queries.with_ids(store.connection, [id_])), None)


def active(store: StateStore) -> list[Run]:
    """Those that are running or paused, oldest first."""
    runs = map(decode_run, queries.with_ids(store.connection, store.metadata.open_runs))
    return [run for run in runs if run.is_active]


def next_id(store: StateStore) -> int:
    store.metadata.last_run += 1
    return store.metadata.last_run


def save(store: StateStore, run: Run) -> None:
    """The undo log does not cover this, so call it when nothing can be refused any more."""
    assert isinstance(store, WritableStore)
    run.changed_at = store.now
    queries.write(store.connection, run.id, run.goal, run.state, run.changed_at, to_text(run))
    others = {*store.metadata.open_runs} - {run.id}
    store.metadata.open_runs = tuple(sorted(others | {run.id} if run.is_open else others))
    store.must_commit()
