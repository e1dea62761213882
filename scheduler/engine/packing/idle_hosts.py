"""Whether to start using an idle host, and which."""

from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference
from scheduler.engine.fleet import Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.packer import Packer, models, schedulable

FULL_ENOUGH = 0.97


class KeepsHostsIdle(Preference, frozen=True):
    """Scores 0 on an idle host.

    Where hosts differ, a request on one of the wrong proportions strands the rest of it. So there, while the busy
    hosts would stay `FULL_ENOUGH` on average, an idle host is as good as a busy one.
    """

    packer: Packer
    resources: tuple[str, ...]
    name: ClassVar[str] = "consolidate"
    weight: ClassVar[float] = 0.3

    def score(self, hosts: Hosts) -> Scores:
        fleet = hosts.fleet
        is_busy, usable = self.packer.occupancy.busy(), schedulable(fleet, self.packer.part)
        if usable.any() and np.ptp(models(fleet)[usable]):
            rows = np.flatnonzero(is_busy & usable)
            loads = [fleet.used(name)[rows] / fleet.capacity(name)[rows].clip(1) for name in self.resources]
            if np.max(loads, axis=0, initial=0).sum() >= FULL_ENOUGH * (len(rows) + 1):
                return np.full(len(hosts), SCALE)
        return is_busy[hosts.rows] * SCALE


class KeepsRacksWhole(Preference, frozen=True):
    """Scores 0 in a rack whose hosts are all idle."""

    packer: Packer
    name: ClassVar[str] = "whole_racks"
    weight: ClassVar[float] = 0.0001  # It only breaks ties. More would crowd the racks in which groups still grow.

    def score(self, hosts: Hosts) -> Scores:
        return ~self.packer.occupancy.in_idle_rack()[hosts.rows] * SCALE


class AvoidsGrowingGroups(Preference, frozen=True):
    """Scores an idle host lower, the more of the groups that lately wanted one rack are in its own."""

    packer: Packer
    name: ClassVar[str] = "growing_groups"
    weight: ClassVar[float] = 0.05

    def score(self, hosts: Hosts) -> Scores:
        fleet = hosts.fleet
        groups = filter(None, map(fleet.groups.get, self.packer.mix.rack_groups))
        racks = [rack for group in groups if group.scope == "rack" for rack in group.domains]
        growing = np.bincount(racks, minlength=fleet.domain_count("rack") + 1)[hosts.domain("rack")]
        return np.where(self.packer.occupancy.busy()[hosts.rows], SCALE, SCALE / (1 + growing))
