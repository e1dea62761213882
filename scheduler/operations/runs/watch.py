"""Automatic recovery: a run for each host that has been silent for long, which fences it before anything restarts.

When the silence may have another cause than a dead host, the run starts paused. It then says why, raises an alert,
and needs only `resume_run` from an operator who has looked.
"""

import logging

import numpy as np

from scheduler.datastore import run_store
from scheduler.datastore.event import Origin
from scheduler.datastore.run import RECOVER, Run, decode_run
from scheduler.datastore.state_store import StateStore
from scheduler.db import runs
from scheduler.operations.base import Runtime
from scheduler.operations.runs.lifecycle import start
from scheduler.wording import abridged

LOG = logging.getLogger(__name__)

ACTOR = "automatic recovery"
WINDOW_SECONDS = 3600  # Hosts that were fenced this recently count as having gone down together with the next.


def unattended(runtime: Runtime) -> dict[str, float]:
    """The hosts to recover, each with the time at which it was last heard."""
    store, conf = runtime.store, runtime.conf
    metadata = store.metadata
    if store.now < metadata.grace_until or store.now - metadata.listened_at > conf.service_down_time / 2:
        return {}  # Nobody is listening, or hosts have not yet had time to be heard again.
    heard_before = store.now - conf.service_down_time - conf.recovery.delay
    due = {name: heard_at for name, heard_at in _silent(store).items() if heard_at < heard_before}
    if due:
        for run in (*run_store.active(store), *_recent(store, min(due.values()))):
            # A cancelled one must not be started again.
            if run.goal == RECOVER and (run.is_active or run.is_automatic):
                for name in run.hosts:
                    if name in due and (run.is_active or run.started_at > due[name]):
                        del due[name]
    return due


def start_recovery(runtime: Runtime) -> None:
    store = runtime.store
    if not (due := unattended(runtime)):
        return
    doubt = _doubt(runtime, due)
    if doubt:
        LOG.error("Automatic recovery leaves %s to an operator: %s", abridged(sorted(due)), doubt)
    # A run each, so that one fence command's failure holds up no other host.
    for names in [sorted(due)] if doubt else [[name] for name in sorted(due)]:
        origin = Origin(ACTOR, method="start_run", reason=f"{abridged(names)} fell silent")
        run = Run(0, RECOVER, origin, store.now, is_automatic=True, hosts=names, to_fence=list(names))
        start(runtime, run, doubt and f"{doubt}; resume this run to fence and recover {abridged(names)}")


def _silent(store: StateStore) -> dict[str, float]:
    """The hosts with instances that are down on every topic. One that an operator has disabled is the operator's."""
    fleet, found = store.fleet, {}
    for row in np.flatnonzero(~fleet.up).tolist():
        host_state = fleet.host_states[row]
        if not host_state or host_state.host.topic != "compute" or not any(host_state.used.values()):
            continue
        host, topics = host_state.host, [one for one in fleet.named(host_state.name) if one.host.monitored]
        if (host.enabled or host.held_by) and not host.fenced and not any(fleet.up[one.row] for one in topics):
            found[host.host] = max(store.hosts.seen_at(one.row) for one in topics)
    return found


def _recent(store: StateStore, since: float) -> list[Run]:
    return [decode_run(body) for body in runs.changed_since(store.connection, RECOVER, since)]


def _doubt(runtime: Runtime, due: dict[str, float]) -> str:
    store, conf = runtime.store, runtime.conf
    metadata, limit = store.metadata, conf.recovery.max_hosts
    if store.now - metadata.heartbeat_at > conf.service_down_time:
        return "the scheduler hears no host at all, so it may itself be cut off"
    if min(due.values()) < metadata.grace_until - conf.service_down_time:
        return "the scheduler was not listening for a time, and the silence began before it listened again"
    recent = _recent(store, store.now - WINDOW_SECONDS)
    down = {*_silent(store), *(name for run in recent if run.is_automatic for name in run.hosts)}
    if len(down) > limit:
        return f"{len(down)} hosts have gone down within an hour, and [recovery] max_hosts is {limit}"
    return ""
