"""The claims of one request."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from nova import objects
from nova.context import RequestContext

from scheduler.exception import Unavailable
from scheduler.frontends.nova.doubts import Doubt, Doubts
from scheduler.frontends.nova.merging import Outcome, Write, WriteMerger
from scheduler.frontends.nova.node import LazyHostState
from scheduler.frontends.nova.placement import PlacementClient

MAX_FAILED_ROUNDS = 3  # After so many, Placement is taken to be away, and no further host is tried.

Held: TypeAlias = dict[str, Any]  # An instance's allocations, by provider.


class Claimer:
    def __init__(self, context: RequestContext, spec: objects.RequestSpec, merger: WriteMerger, doubts: Doubts) -> None:
        self._spec, self._merger, self._doubts = spec, merger, doubts
        self._placement = PlacementClient(context)
        user = spec.user_id if "user_id" in spec and spec.user_id else context.user_id
        # Nova reads an instance's allocations first. Most have none, and Placement refuses this write if they do.
        self._terms = {"project_id": spec.project_id, "user_id": user, "consumer_generation": None}
        self._failed_rounds = 0

    def claim(self, hosts: Mapping[str, LazyHostState]) -> Iterator[tuple[str, Held]]:
        """Each instance that got its host, with what it held before. An error comes only after the sure ones."""
        writes = [Write(instance, state.allocation_candidates[0] | self._terms) for instance, state in hosts.items()]
        sources = {instance: self._evacuation_source(instance) for instance in hosts}
        for write in writes:
            if sources[write.instance]:  # Its write would be refused, and others' along with it.
                write.outcome = Outcome.CONFLICT
        self._merger.send(self._placement, [write for write in writes if not write.outcome])
        for write in writes:
            if write.outcome is Outcome.UNKNOWN:
                self._doubt(write.instance, hosts[write.instance], {})
        has_failed = False
        for write in sorted(writes, key=lambda write: write.outcome is not Outcome.CLAIMED):
            try:
                held = self._follow_up(write, hosts[write.instance], sources[write.instance])
            except Unavailable:
                held, has_failed = None, True
            if held is not None:
                self._doubts.settle(write.instance, hosts[write.instance].uuid)
                yield write.instance, held
            has_failed |= held is None and write.outcome is Outcome.UNKNOWN
        self._failed_rounds += has_failed
        if self._failed_rounds == MAX_FAILED_ROUNDS:
            raise Unavailable(f"Placement failed or did not answer {MAX_FAILED_ROUNDS} claims; see its log and ours")

    def _evacuation_source(self, instance: str) -> Held:
        """What the instance holds if it is being evacuated. In any other move, the migration holds the source."""
        try:
            return self._placement.held_by(instance) if self._spec.ignore_hosts else {}
        except Unavailable:
            return {}

    def _follow_up(self, write: Write, state: LazyHostState, source: Held) -> Held | None:
        if write.outcome is Outcome.CLAIMED:
            return {}
        if write.outcome is Outcome.REFUSED:
            return None
        held = source or self._placement.held_by(write.instance)
        if write.outcome is Outcome.UNKNOWN:
            wanted = {uuid: part["resources"] for uuid, part in write.body["allocations"].items()}
            return {} if {uuid: part["resources"] for uuid, part in held.items()} == wanted else None
        own = held
        for doubt in self._doubts.about(write.instance):
            own = doubt.undone(own)
        if own != held:  # Nova would take our late claim for the source of a move, and keep it.
            self._placement.restore(write.instance, own)
        try:
            is_claimed = self._placement.claim_as_nova_does(self._spec, write.instance, state.allocation_candidates[0])
        except Unavailable:
            self._doubt(write.instance, state, own)
            raise
        if not is_claimed:  # Nova's client also answers so to a 5xx.
            self._doubt(write.instance, state, own)
        return own if is_claimed else None

    def _doubt(self, instance: str, state: LazyHostState, held: Held) -> None:
        providers = frozenset(state.allocation_candidates[0]["allocations"].keys() - held.keys())
        self._doubts.add(Doubt(instance, state.uuid, state.host, providers, time.monotonic()))
