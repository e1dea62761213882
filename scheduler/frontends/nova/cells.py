"""Reads the rows that have changed in the cell databases. It never writes."""

from __future__ import annotations

import functools
import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import nova.conf
from nova import context as nova_context
from nova import objects
from nova.db.main import api as nova_db
from nova.db.main import models
from oslo_utils import timeutils

from scheduler.exception import InvalidRequest, Unavailable

CONF = nova.conf.CONF
LOG = logging.getLogger(__name__)

# A row's time stamp comes from its writer's clock, some time before the commit.
OVERLAP = timedelta(seconds=10)
PROBE_SECONDS = 10
NODES = models.ComputeNode.__table__
SERVICES = models.Service.__table__
INSTANCES = models.Instance.__table__
COMPUTE_SERVICES = SERVICES.select().where(SERVICES.c.binary == "nova-compute", SERVICES.c.deleted == 0)
# MySQL stamps whole seconds, so two writes in one second are told apart by what they wrote.
FINGERPRINT_COLUMNS = ("uuid", "deleted", "host", "updated_at", "free_ram_mb", "free_disk_gb", "vcpus_used", "stats")

ServiceRow = dict[str, Any]


class CellChanges(NamedTuple):
    """What one read of a cell found."""

    read_at: datetime
    fingerprints: dict[str, tuple[Any, ...]]
    computes: list[objects.ComputeNode]
    gone: set[str]
    services: dict[str, ServiceRow | None]  # None for a host that has lost its service.


@dataclass
class CellCursor:
    """How far one cell has been read."""

    reachable: bool = False
    asked_at: float = -1.0
    paused_until: float = 0.0
    read_at: datetime | None = None
    fingerprints: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    unhealthy: set[str] = field(default_factory=set)  # Hosts last seen disabled or down: watched until they recover.


class CellReader:
    """Not thread-safe: the cloud lets one thread read at a time."""

    def __init__(self, *, every_service: bool) -> None:
        self.cells: dict[str, CellCursor] = {}
        # Only the database driver keeps heartbeats where a query can pick out the late ones.
        self._every_service = every_service or CONF.servicegroup_driver != "db"

    def read(
        self,
        context: nova_context.RequestContext,
        mappings: Sequence[objects.CellMapping],
        since: float,
        *,
        whole: bool,
    ) -> dict[str, CellChanges]:
        """Read the cells that nobody has asked since `since`. `whole` compares every row, ignoring time stamps."""
        now = time.monotonic()
        due = []
        for mapping in mappings:
            cell = self.cells.setdefault(mapping.uuid, CellCursor())
            if (whole or cell.asked_at <= since) and cell.paused_until <= now:
                cell.asked_at = now
                due.append(mapping)
        found = {}
        answers = nova_context.scatter_gather_cells(context, due, nova_context.CELL_TIMEOUT, self._read_changes, whole)
        for uuid, changes in answers.items():
            cell = self.cells[uuid]
            cell.reachable = isinstance(changes, CellChanges)
            if cell.reachable:
                found[uuid] = changes
                cell.read_at = changes.read_at
                cell.fingerprints.update(changes.fingerprints)
                for node in changes.gone:
                    del cell.fingerprints[node]
            else:
                LOG.warning("Cell %s did not answer; its hosts are skipped", uuid)
                if changes is nova_context.did_not_respond_sentinel:  # Spare the next requests the same wait.
                    cell.paused_until = time.monotonic() + nova_context.CELL_TIMEOUT
        return found

    def resume(self, context: nova_context.RequestContext, mappings: Sequence[objects.CellMapping]) -> None:
        """Unlike `read`, any thread may call this."""
        now = time.monotonic()
        if paused := [it for it in mappings if it.uuid in self.cells and self.cells[it.uuid].paused_until > now]:
            probe = _InstanceReader([]).read
            for uuid, answer in nova_context.scatter_gather_cells(context, paused, PROBE_SECONDS, probe).items():
                if not nova_context.is_cell_failure_sentinel(answer):
                    self.cells[uuid].paused_until = 0.0

    def _read_changes(self, context: nova_context.RequestContext, whole: bool) -> CellChanges:
        cell = self.cells[context.cell_uuid]
        now = timeutils.utcnow().replace(microsecond=0)  # Building a query costs more than running it, so reuse them.
        since = None if whole or cell.read_at is None else min(cell.read_at, now) - OVERLAP
        with nova_db.get_context_manager(context).reader.connection.using(context) as connection:
            rows = connection.execute(_node_fingerprints(since)).all()
            live = {row.uuid: row for row in rows if not row.deleted}
            changed = {uuid: row for uuid, row in live.items() if cell.fingerprints.get(uuid) != tuple(row)}
            hosts = cell.unhealthy | {row.host for row in (live if since is None else changed).values()}
            everyone = since is None or self._every_service
            query = COMPUTE_SERVICES if everyone else _services_to_check(now, frozenset(hosts))
            services = dict.fromkeys(hosts) | {row["host"]: dict(row) for row in connection.execute(query).mappings()}
        looked_for = (
            cell.fingerprints.keys() if since is None else cell.fingerprints.keys() & {row.uuid for row in rows}
        )
        computes = objects.ComputeNodeList.get_all_by_uuids(context, list(changed)).objects if changed else []
        fingerprints = {uuid: tuple(row) for uuid, row in changed.items()}
        return CellChanges(now, fingerprints, computes, looked_for - live.keys(), services)


@functools.lru_cache(maxsize=8)
def _node_fingerprints(since: datetime | None) -> Any:
    query = NODES.select().with_only_columns(*(NODES.c[name] for name in FINGERPRINT_COLUMNS))
    if since is None:
        return query.where(NODES.c.deleted == 0)
    return query.where((NODES.c.updated_at >= since) | (NODES.c.created_at >= since) | (NODES.c.deleted_at >= since))


@functools.lru_cache(maxsize=8)
def _services_to_check(now: datetime, hosts: frozenset[str]) -> Any:
    """Every service that may be disabled or down, which in a healthy cloud is few, and those of `hosts`."""
    service, grace = SERVICES.c, timedelta(seconds=CONF.service_down_time - 1)  # `now` was rounded down.
    silent = service.last_seen_up.is_(None) & (service.created_at < now - grace)
    late = ~service.last_seen_up.between(now - grace, now + grace)
    unhealthy = service.disabled.is_(True) | service.forced_down.is_(True) | silent | late
    return COMPUTE_SERVICES.where(unhealthy | service.host.in_(sorted(hosts)) if hosts else unhealthy)


class InstanceLocation(NamedTuple):
    """Where the cell databases say that an instance is."""

    host: str | None
    settled: bool  # False while it is being built or moved, when only Placement knows where it is heading.


class _InstanceReader(NamedTuple):
    uuids: list[str]

    def read(self, context: nova_context.RequestContext) -> dict[str, InstanceLocation]:
        columns = (INSTANCES.c[name] for name in ("uuid", "deleted", "host", "vm_state", "task_state"))
        query = INSTANCES.select().with_only_columns(*columns).where(INSTANCES.c.uuid.in_(self.uuids))
        found = {}
        with nova_db.get_context_manager(context).reader.connection.using(context) as connection:
            for row in connection.execute(query):
                settled = row.task_state is None and row.vm_state != "building"
                found[row.uuid] = (
                    InstanceLocation(None, settled=True) if row.deleted else InstanceLocation(row.host, settled)
                )
        return found


def find_instances(
    context: nova_context.RequestContext, mappings: Sequence[objects.CellMapping], uuids: Collection[str]
) -> dict[str, InstanceLocation]:
    """An instance that is in none of these cells, or in one that is down, has no host and is not settled."""
    found: dict[str, InstanceLocation] = {}
    if uuids:
        reader = _InstanceReader(list(uuids))
        for answer in nova_context.scatter_gather_cells(
            context, mappings, nova_context.CELL_TIMEOUT, reader.read
        ).values():
            if not nova_context.is_cell_failure_sentinel(answer):
                for uuid, where in answer.items():
                    # A cross-cell move leaves a row in both cells: the one with a host, or still moving, counts.
                    found[uuid] = max(where, found.get(uuid, where), key=lambda it: (not it.settled, bool(it.host)))
    return {uuid: found.get(uuid, InstanceLocation(None, settled=False)) for uuid in uuids}


def compute_cells(context: nova_context.RequestContext) -> list[objects.CellMapping]:
    if not CONF.api_database.connection:
        raise InvalidRequest("the configuration has no [api_database] connection; use nova-scheduler's nova.conf")
    try:
        return [cell for cell in objects.CellMappingList.get_all(context) if not cell.is_cell0()]
    except Exception as error:  # oslo.db does not wrap every driver's error.
        raise Unavailable(f"cannot read Nova's API database: {_first_line(error)}") from error


def read_computes(
    context: nova_context.RequestContext, cell: objects.CellMapping
) -> tuple[objects.ComputeNodeList, objects.ServiceList]:
    """Every compute node and service of one cell, for the commands that keep no cache."""
    try:
        with nova_context.target_cell(context, cell) as targeted:
            services = objects.ServiceList.get_by_binary(targeted, "nova-compute", include_disabled=True)
            return objects.ComputeNodeList.get_all(targeted), services
    except Exception as error:
        raise Unavailable(f"cannot read the database of cell {cell.name}: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
