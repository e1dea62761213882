"""The preferences of `pack`.

Under minimax regret the widest spread of scores decides. The least that `prefer`, a level of `near`, a member of a
soft group or a failed build can cost a host is a whole `SCALE`, so every weight here is below 1.
"""

from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference, Reads
from scheduler.engine.fleet import Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.mix import Shape
from scheduler.engine.packing.packer import Packer, TopicAndPool, schedulable
from scheduler.engine.packing.reference_flavors import copies_by_row
from scheduler.model import WHOLE_DEVICE

DEVICE_WEIGHT = 8


class LeastFragmentation(Preference, frozen=True):
    """Scores a host higher the less room for the reference flavors the placement would destroy there."""

    packer: Packer
    shape: Shape
    revision: int  # Keeps scores that were cached under earlier prices from being reused.
    name: ClassVar[str] = "pack"
    weight: ClassVar[float] = 0.25
    reads: ClassVar[Reads] = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        scores = self.packer.scores(self.shape, hosts)
        return _best_fit_scores(self.shape, hosts) if scores is None else scores


class AvoidsScarceResources(Preference, frozen=True):
    """Scores 0 where any of `resources` is free. They are those that other hosts lack and the request does not use."""

    resources: tuple[str, ...]
    name: ClassVar[str] = "scarce"
    weight: ClassVar[float] = 0.75
    reads: ClassVar[Reads] = Reads.USAGE

    def score(self, hosts: Hosts) -> Scores:
        stranded = hosts.free(self.resources[0]) > 0
        for resource in self.resources[1:]:
            stranded |= hosts.free(resource) > 0
        return np.where(stranded, 0, SCALE)


class RoomToGrow(Preference, frozen=True):
    """For a group's first member: how many more like it the host's domain could take, against the roomiest domain."""

    scope: str
    shape: Shape
    part: TopicAndPool
    name: ClassVar[str] = "room_to_grow"
    weight: ClassVar[float] = 0.5

    def score(self, hosts: Hosts) -> Scores:
        fleet = hosts.fleet
        usable = schedulable(fleet, self.part)
        copies = copies_by_row(fleet, self.shape)[usable]
        room = np.bincount(fleet.domain(self.scope)[usable], copies, fleet.domain_count(self.scope) + 1)
        scores: Scores = room[hosts.domain(self.scope)] * (SCALE / max(room.max(), 1))
        return scores


def _best_fit_scores(shape: Shape, hosts: Hosts) -> Scores:
    """Best fit, for when nothing has been learnt yet. Devices are the scarcest, so they count for most."""
    filled, weights = np.zeros(len(hosts)), 0
    for dim, amount in shape.amounts:
        weight, free = (1, hosts.free(dim)) if isinstance(dim, str) else (DEVICE_WEIGHT, _free(hosts, dim, amount))
        filled += weight * amount / np.maximum(free, amount)
        weights += weight
    return SCALE * filled / max(weights, 1)


def _free(hosts: Hosts, dim: tuple[str, str], amount: int) -> Scores:
    """Whole devices. For a share, the room on a shared device that it fits, or else on all the free ones."""
    family, kind = dim
    free: Scores = hosts.free_devices(kind).astype(float)
    if family == "share":
        free *= WHOLE_DEVICE
        for room in (hosts.free(("room", kind, node)) for node in hosts.fleet.device_nodes.get(kind, ())):
            free = np.where(room >= amount, room, free)
    return free
