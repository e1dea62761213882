"""The rule that keeps a pool's spare hosts."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Mask
from scheduler.engine.headroom.cell import Cell
from scheduler.engine.headroom.cells import Cells
from scheduler.engine.headroom.counting import Count, Newcomer, has_ample_room
from scheduler.engine.headroom.rehearsal import STEPS_AN_INSTANCE, Rehearsal, Steps
from scheduler.engine.headroom.units import bonds_of
from scheduler.engine.host_state import HostState
from scheduler.engine.hosts import Hosts
from scheduler.engine.instances import Instance
from scheduler.engine.pipeline import FilterPipeline
from scheduler.model import Claim, Request

# For the hosts that counting cannot admit, in one request: when it admits no other, and when it does.
MAX_STEPS = 20_000
MAX_STEPS_FOR_MORE_CHOICE = 2_000


class Judge:
    """Judges one request. It has nothing to say about a host that the request's other rules refuse."""

    def __init__(
        self, cells: Cells, pipeline: FilterPipeline, request: Request, rules: Sequence[Rule], resized: Claim | None
    ) -> None:
        self.fleet, self.request = cells.fleet, request
        self.spares = self.fleet.spare_hosts(request.pool)
        self._cells, self._pipeline, self._rules, self._resized = cells, pipeline, tuple(rules), resized
        claim = Claim("instance", request.id, "", request.spec.resources, request.project, groups=request.spec.groups)
        self._instance = Instance(request, (claim,))
        self._latest: tuple[int, Mask] | None = None

    def admitted(self) -> Mask:
        if self._latest is None or self._latest[0] != self.fleet.version:
            admitted = self._judge_resize(self._resized) if self._resized else self._judge()
            self._latest = self.fleet.version, admitted
        return self._latest[1]

    def _judge_resize(self, source: Claim) -> Mask:
        """One that leaves its host holds its old room too, until its move ends."""
        fleet, row = self.fleet, self.fleet.state_of(source).row
        candidates = self._candidates()
        stays = candidates & (np.arange(fleet.size) == row)
        admitted = self._judge(stays)
        fleet.add_used(row, source.amounts())
        try:
            return admitted & self._judge(candidates & ~stays)
        finally:
            fleet.add_used(row, source.amounts(), -1)

    def _candidates(self) -> Mask:
        return self._pipeline.evaluate(self._rules, cache=False).eligible

    def _judge(self, candidates: Mask | None = None) -> Mask:
        admitted = np.ones(self.fleet.size, bool)
        tight = [cell for cell in self._cells.of(self.request.pool) if not self._is_ample(cell)]
        if not tight:
            return admitted
        candidates = self._candidates() if candidates is None else candidates
        doubts = []
        for cell in tight:
            for asked, newcomer in self._newcomers(cell, candidates[cell.rows]):
                count = Count(cell, self.spares, newcomer)
                is_tiny = self._is_tried_whole(cell)
                if (left := asked if is_tiny else asked & ~count.admits(newcomer)).any():
                    admitted[cell.rows[left]] = False
                    doubts.append((left, newcomer, None if is_tiny else count, cell))
        steps = Steps(MAX_STEPS_FOR_MORE_CHOICE if (admitted & candidates).any() else MAX_STEPS)
        for left, newcomer, proof, cell in doubts:
            self._rehearse(cell, left, newcomer, proof, steps, admitted)
        self._cells.version = self.fleet.version  # A rehearsal leaves the fleet as it found it.
        return admitted

    def _is_ample(self, cell: Cell) -> bool:
        spec, unit = self.request.spec, cell.maker.unit_of(self.fleet[cell.rows.item(0)].host, [self._instance])
        cell.update(unit.shape)
        if spec.near or any(terms.policy == "affinity" for terms in spec.groups) or self._hosts_of_followers(cell):
            return False
        return has_ample_room(cell, self.spares, unit) and not self._is_tried_whole(cell)

    def _is_tried_whole(self, cell: Cell) -> bool:
        """Counting takes a rule to read one host. If one may read more, a small cell is rehearsed instead."""
        if not cell.reads_other_hosts:
            return False
        restarts = (cell.count.sum() + 1) * math.comb(cell.size - 1, min(self.spares, cell.size) - 1)
        return bool(cell.size * restarts * STEPS_AN_INSTANCE * 2 <= MAX_STEPS)

    def _newcomers(self, cell: Cell, asked: Mask) -> list[tuple[Mask, Newcomer]]:
        """The unit that it would be part of, with the hosts where it would be."""
        fleet, request, found = self.fleet, self.request, dict[object, tuple[Mask, Newcomer]]()
        has_rack = fleet.column("has_rack", lambda state: state.host.rack is not None, bool)[cell.rows]
        for hosts in (asked & has_rack, asked & ~has_rack):
            if not hosts.any():
                continue
            definition = fleet[cell.rows.item(hosts.argmax())].host
            alone = cell.maker.unit_of(definition, [self._instance])
            partners = self._hosts_of_partners(cell) if bonds_of(definition, request) else []
            for host in [*partners, *self._hosts_of_followers(cell)]:
                if hosts[host]:
                    held = [one for unit in cell.units[host] for one in unit.instances]
                    units = cell.maker.units_on(fleet[cell.rows.item(host)].host, [*held, self._instance])
                    [joined] = [unit for unit in units if self._instance in unit.instances]
                    found[host], hosts[host] = (np.arange(cell.size) == host, Newcomer(joined, alone.shape)), False
            if hosts.any():
                found[definition.rack is None, "alone"] = hosts, Newcomer(alone, alone.shape)
        cell.update(*(shape for _, one in found.values() for shape in (one.unit.shape, one.own)))
        return list(found.values())

    def _hosts_of_followers(self, cell: Cell) -> list[int]:
        return [host for host, ids in cell.followed.items() if self.request.id in ids]

    def _hosts_of_partners(self, cell: Cell) -> list[int]:
        fleet, request = self.fleet, self.request
        keys = [(request.project, terms.name) for terms in request.spec.groups if terms.policy == "affinity"]
        rows = {row for key in keys if key in fleet.groups for rows in fleet.groups[key].rows.values() for row in rows}
        rows.update(state.row for state in fleet.named(request.near_host or ""))
        return sorted(cell.position[row] for row in rows if row in cell.position)

    def _rehearse(
        self, cell: Cell, left: Mask, newcomer: Newcomer, count: Count | None, steps: Steps, admitted: Mask
    ) -> None:
        rehearsal, hosts = Rehearsal(cell, self.spares, steps), np.flatnonzero(left)
        for host in hosts[np.argsort(cell.slots[cell.number[newcomer.own], hosts], kind="stable")].tolist():
            steps.left -= 50 + cell.count.size / 200
            if steps.left < 0:
                return
            doubted = count.in_doubt(host) if count else range(cell.size)
            admitted[cell.rows[host]] = rehearsal.survives_with(self._instance, host, doubted)


class KeepsHeadroom(Rule, frozen=True):
    """With the request placed, the instances of any `spare_hosts` hosts could still restart within their cell."""

    judge: Judge
    cause: ClassVar[str] = "headroom"
    admission_only: ClassVar[bool] = True

    def admits(self, hosts: Hosts) -> Mask:
        return self.judge.admitted()[hosts.rows]

    def why_not(self, host_state: HostState) -> str:
        spares = self.judge.spares
        failed = "any one host" if spares == 1 else f"any {spares} hosts"
        return (
            f"would leave its cell unsure of room to restart the instances of {failed} of pool {host_state.host.pool}"
        )


def for_request(cells: Cells, pipeline: FilterPipeline, request: Request, rules: Sequence[Rule]) -> list[Rule]:
    """A move may use the room, unless it is a resize that grows. `rules` are the request's others."""
    instances = cells.fleet.instances
    if instances is None or request.kind != "instance":
        return []
    known = instances.expected.setdefault(request.id, Instance(request, ()))
    if not cells.fleet.spare_hosts(request.pool):
        return []
    if not request.moving:
        return [KeepsHeadroom(Judge(cells, pipeline, request, rules, None))]
    old = known.claims[0] if known.claims else None
    if old and any(amount > old.resources.get(name, 0) for name, amount in request.spec.resources.items()):
        return [KeepsHeadroom(Judge(cells, pipeline, request, rules, old))]
    return []
