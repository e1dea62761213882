"""A run holds the hosts that it empties: they are disabled, and nothing but that run can enable them."""

from collections.abc import Iterable

from scheduler.datastore import cloud_orders, run_store
from scheduler.datastore.run import RUNNING, Run
from scheduler.datastore.state_store import StateStore
from scheduler.exception import InvalidRequest
from scheduler.model import Host
from scheduler.operations.runs.mover import Mover


def hold(store: StateStore, mover: Mover, run: Run) -> None:
    """Take each topic of the run's held hosts that it does not have yet."""
    for name in run.held:
        for host_state in store.fleet.named(name):
            if host_state.host.held_by != run.id:
                if host_state.host.enabled:
                    run.disabled.append((name, host_state.host.topic))
                    mover.set_enabled(host_state.host, False)
                store.hosts.set_holder(host_state.row, run.id)
                cloud_orders.switch(store, name)  # Even if it was disabled: that may be out of date.


def release(store: StateStore, mover: Mover, run: Run, names: Iterable[str], enable: bool = True) -> None:
    """Let go of hosts. Only the topics that the run disabled are enabled again."""
    released, disabled = dict.fromkeys(names), set(run.disabled)
    for name in released:
        for host_state in store.fleet.named(name):
            store.hosts.set_holder(host_state.row, None)
            if enable and (name, host_state.host.topic) in disabled:
                mover.set_enabled(store.fleet[host_state.row].host, True)
    run.disabled = [service for service in run.disabled if service[0] not in released]
    run.held = [name for name in run.held if name not in released]
    run.ready = [name for name in run.ready if name not in released]


def require_not_held(host: Host) -> None:
    if host.held_by:
        raise InvalidRequest(f"host {host.host!r} is held by run {host.held_by}; finish it there, or cancel that run")


def keep_disabled(store: StateStore, host: Host) -> None:
    """A held host that an operator disables stays so when the run lets go of it."""
    run = run_store.get(store, host.held_by) if host.held_by else None
    if run and (host.host, host.topic) in run.disabled:
        run.disabled.remove((host.host, host.topic))
        store.events.record("disabled", "host", host.host, host=host.host)
        run_store.save(store, run)


def occupied(store: StateStore, names: Iterable[str], topic: str | None = None) -> set[str]:
    """Those of the hosts that have something on them or arriving, on the topic or on any."""
    host_states = [one for name in names for one in store.fleet.named(name) if topic in (None, one.host.topic)]
    # On a mirror, use proves no guest: it may be a leaked allocation's.
    in_use = {one.name for one in host_states if any(one.used.values()) and not store.metadata.is_mirror}
    doubtful = [host_state for host_state in host_states if host_state.name not in in_use]
    records = store.records.on_rows([host_state.row for host_state in doubtful])
    claimed = {claim.host for record in records if not record.leftover for claim in record.claims}
    return in_use | {host_state.name for host_state in doubtful if host_state.name in claimed}


def is_fenced(store: StateStore, name: str) -> bool:
    return any(host_state.host.fenced for host_state in store.fleet.named(name))


def is_silent(store: StateStore, name: str) -> bool:
    """Whether a topic of the host is down, though nobody has vouched that it is off."""
    return not is_fenced(store, name) and not all(store.fleet.up[one.row] for one in store.fleet.named(name))


def awaited_hosts(store: StateStore, run: Run) -> list[str]:
    """The maintained hosts that must come back up before the run begins its next wave."""
    if run.state != RUNNING or run.held or not run.unfinished:
        return []
    return [name for name in sorted({*run.returning}.intersection(run.finished)) if is_silent(store, name)]
