"""The three preferences of `pack`.

Under minimax regret the widest spread of scores decides. The least that `prefer`, a level of `near`, a member of a
soft group or a failed build can cost a host is a whole `SCALE`, so every weight here is below 1.
"""

from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference
from scheduler.engine.fleet import Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.mix import Shape
from scheduler.engine.packing.packer import Packer, serving
from scheduler.engine.packing.reference_flavors import copies_by_row


class KeepsRoomUsable(Preference, frozen=True):
    """The less that requests to come lose by the placement, the higher."""

    packer: Packer
    shape: Shape
    revision: int  # Only to part scores cached under other prices from these.
    name: ClassVar[str] = "pack"
    weight: ClassVar[float] = 0.25
    cacheable: ClassVar[bool] = True

    def score(self, hosts: Hosts) -> Scores:
        scores = self.packer.scores(self.shape, hosts)
        return _tightness(self.shape, hosts) if scores is None else scores


class SparesResources(Preference, frozen=True):
    """Full marks unless the host has some of `resources` free: ones that other hosts lack, and the request leaves."""

    resources: tuple[str, ...]
    name: ClassVar[str] = "scarce"
    weight: ClassVar[float] = 0.75
    cacheable: ClassVar[bool] = True

    def score(self, hosts: Hosts) -> Scores:
        stranded = hosts.free(self.resources[0]) > 0
        for resource in self.resources[1:]:
            stranded |= hosts.free(resource) > 0
        return np.where(stranded, 0, SCALE)


class RoomToGrow(Preference, frozen=True):
    """For a group's first member: how many more like it the host's domain could take, against the roomiest domain."""

    scope: str
    shape: Shape
    topic: str
    name: ClassVar[str] = "room_to_grow"
    weight: ClassVar[float] = 0.5

    def score(self, hosts: Hosts) -> Scores:
        fleet = hosts.fleet
        usable = serving(fleet, self.topic)
        copies = copies_by_row(fleet, self.shape)[usable]
        room = np.bincount(fleet.domain(self.scope)[usable], copies, fleet.domain_count(self.scope) + 1)
        scores: Scores = room[hosts.domain(self.scope)] * (SCALE / max(room.max(), 1))
        return scores


def _tightness(shape: Shape, hosts: Hosts) -> Scores:
    """Best fit, for when nothing has been learnt yet."""
    filled = [amount / np.maximum(hosts.free(axis), amount) for axis, amount in shape.amounts if isinstance(axis, str)]
    return SCALE * sum(filled, np.zeros(len(hosts))) / max(len(filled), 1)
