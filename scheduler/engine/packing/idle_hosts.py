"""Whether to start using an idle host, and which."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import SCALE, Preference
from scheduler.engine.fleet import Fleet, Mask, Scores
from scheduler.engine.hosts import Hosts
from scheduler.engine.packing.mix import RequestMix
from scheduler.engine.packing.packer import TopicAndPool, models, schedulable
from scheduler.model import MAIN_RESOURCE

FULL_ENOUGH = 0.97


class KeepsHostsIdle(Preference, frozen=True):
    """Scores 0 on an idle host.

    Where hosts differ, a request on one of the wrong proportions strands the rest of it. So there, while the busy
    hosts would stay `FULL_ENOUGH` on average, an idle host is as good as a busy one.
    """

    resources: tuple[str, ...]
    part: TopicAndPool
    name: ClassVar[str] = "consolidate"
    weight: ClassVar[float] = 0.3

    def score(self, hosts: Hosts) -> Scores:
        fleet = hosts.fleet
        is_busy, usable = busy_hosts(fleet, self.part[0], self.resources), schedulable(fleet, self.part)
        if usable.any() and np.ptp(models(fleet)[usable]):
            rows = np.flatnonzero(is_busy & usable)
            loads = [fleet.used(name)[rows] / fleet.capacity(name)[rows].clip(1) for name in self.resources]
            if np.max(loads, axis=0, initial=0).sum() >= FULL_ENOUGH * (len(rows) + 1):
                return np.full(len(hosts), SCALE)
        return is_busy[hosts.rows] * SCALE


class KeepsRacksWhole(Preference, frozen=True):
    """Scores 0 in a rack whose hosts are all idle."""

    resources: tuple[str, ...]
    topic: str
    name: ClassVar[str] = "whole_racks"
    weight: ClassVar[float] = 0.0001  # It only breaks ties. More would crowd the racks in which groups still grow.

    def score(self, hosts: Hosts) -> Scores:
        fleet = hosts.fleet
        is_broken = np.zeros(fleet.domain_count("rack") + 1, bool)
        is_broken[fleet.domain("rack")[busy_hosts(fleet, self.topic, self.resources)]] = True
        has_no_rack = hosts.column("has no rack", lambda host_state: host_state.host.rack is None, bool)
        return np.where(is_broken[hosts.domain("rack")] | has_no_rack, SCALE, 0)


class AvoidsGrowingGroups(Preference, frozen=True):
    """Scores an idle host lower, the more of the groups that lately wanted one rack are in its own."""

    resources: tuple[str, ...]
    topic: str
    mix: RequestMix
    name: ClassVar[str] = "growing_groups"
    weight: ClassVar[float] = 0.05

    def score(self, hosts: Hosts) -> Scores:
        fleet = hosts.fleet
        groups = filter(None, map(fleet.groups.get, self.mix.rack_groups))
        racks = [rack for group in groups if group.scope == "rack" for rack in group.domains]
        growing = np.bincount(racks, minlength=fleet.domain_count("rack") + 1)[hosts.domain("rack")]
        return np.where(busy_hosts(fleet, self.topic, self.resources)[hosts.rows], SCALE, SCALE / (1 + growing))


def busy_hosts(fleet: Fleet, topic: str, resources: Iterable[str]) -> Mask:
    """Those that use some of these resources, or of the topic's main one."""
    main = MAIN_RESOURCE[topic]
    busy = fleet.free(main) < fleet.capacity(main)
    for name in resources:
        if name != main:
            busy |= fleet.free(name) < fleet.capacity(name)
    return busy
