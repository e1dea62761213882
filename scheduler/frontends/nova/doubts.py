"""Claims whose outcome is unknown. Placement may write one long after we have given up on it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from nova import exception, objects
from nova.context import RequestContext

from scheduler.frontends.nova.cells import find_instances
from scheduler.frontends.nova.placement import PlacementClient

LOG = logging.getLogger(__name__)

WATCHED_SECONDS = 3600


class Doubt(NamedTuple):
    instance: str
    node: str
    host: str
    providers: frozenset[str]  # Those that the claim would add to what the instance holds.
    since: float

    def undone(self, held: Mapping[str, Any]) -> dict[str, Any]:
        """What the instance holds, less this claim if it was written."""
        return {uuid: part for uuid, part in held.items() if self.node not in held or uuid not in self.providers}


class Doubts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[str, dict[str, Doubt]] = {}  # By instance and node.

    def add(self, doubt: Doubt) -> None:
        with self._lock:
            self._open.setdefault(doubt.instance, {})[doubt.node] = doubt

    def about(self, instance: str) -> list[Doubt]:
        with self._lock:
            return list(self._open.get(instance, {}).values())

    def settle(self, instance: str, node: str) -> None:
        with self._lock:
            self._open.get(instance, {}).pop(node, None)
            if not self._open.get(instance):
                self._open.pop(instance, None)

    def review(self, context: RequestContext) -> None:
        """Delete those that were written after all, once their instances have come to rest somewhere else."""
        with self._lock:
            doubts = [doubt for by_node in self._open.values() for doubt in by_node.values()]
        for doubt in doubts:
            placement = PlacementClient(context)
            held = placement.held_by(doubt.instance)
            if doubt.node in held and _rests_elsewhere(context, doubt):
                placement.restore(doubt.instance, doubt.undone(held))
                LOG.info("Deleted a late claim of instance %s on %s", doubt.instance, doubt.host)
                self.settle(doubt.instance, doubt.node)
            elif time.monotonic() - doubt.since > WATCHED_SECONDS:
                self.settle(doubt.instance, doubt.node)


def _rests_elsewhere(context: RequestContext, doubt: Doubt) -> bool:
    """Otherwise another worker may have been asked again, and have claimed the same host in earnest."""
    try:
        cell = objects.InstanceMapping.get_by_instance_uuid(context, doubt.instance).cell_mapping
    except exception.InstanceMappingNotFound:
        return True
    where = find_instances(context, [cell] if cell else [], [doubt.instance])[doubt.instance]
    return where.settled and where.host != doubt.host
