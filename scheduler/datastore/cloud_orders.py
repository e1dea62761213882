"""Changes to a mirror's hosts that Nova must be told of. On any other fleet, there are none.

The host's definition says what is wanted. A sync leaves that alone until Nova shows the same, so an order outlives any
crash, and repeating it is harmless.
"""

from msgspec.structs import replace

from scheduler.datastore.state_store import StateStore
from scheduler.datastore.writable_store import WritableStore


def switch(store: StateStore, host: str) -> None:
    """Have the host's service enabled or disabled, as the host is."""
    _order(store, "to_switch", host)


def fence(store: StateStore, host: str) -> None:
    """Have the host's service forced down if the host is fenced, and otherwise no longer."""
    _order(store, "to_fence", host)


def unconfirmed(store: StateStore) -> set[str]:
    mirror = store.metadata.mirror
    return {*mirror.to_switch, *mirror.to_fence} if mirror else set()


def _order(store: StateStore, field: str, host: str) -> None:
    mirror = store.metadata.mirror
    if mirror and mirror.synced_at and host not in getattr(mirror, field) and isinstance(store, WritableStore):
        store.hosts.undo.append((setattr, store.metadata, "mirror", mirror))
        store.metadata.mirror = replace(mirror, **{field: (*getattr(mirror, field), host)})
        store.must_commit()
