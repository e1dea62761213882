"""Which hosts can take one request and still leave room for their pool's spare hosts."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import Rule
from scheduler.engine.fleet import Mask
from scheduler.engine.headroom.cell import Cell
from scheduler.engine.headroom.cells import Cells
from scheduler.engine.headroom.counting import CountingProof, Newcomer, has_ample_room
from scheduler.engine.headroom.rehearsal import STEPS_AN_INSTANCE, Rehearsal, Steps
from scheduler.engine.headroom.units import bonds_of
from scheduler.engine.instances import Instance
from scheduler.engine.pipeline import FilterPipeline
from scheduler.model import Claim, Request, RequestSpec

# For the hosts that counting cannot admit, in one request: while no host is admitted, and once one is.
MAX_STEPS = 20_000
MAX_STEPS_FOR_MORE_CHOICE = 3_000
MAX_REMEMBERED_REFUSALS = 32


class Judge:
    """Judges one request. It has nothing to say about a host that the request's other rules refuse."""

    def __init__(
        self, cells: Cells, pipeline: FilterPipeline, request: Request, rules: Sequence[Rule], resized: Claim | None
    ) -> None:
        self.fleet, self.request = cells.fleet, request
        self._cells, self._pipeline, self._rules, self._resized = cells, pipeline, tuple(rules), resized
        claim = Claim("instance", request.id, "", request.spec.resources, request.project, groups=request.spec.groups)
        self._instance = Instance(request, (claim,))
        self._latest: tuple[int, Mask] | None = None

    def __eq__(self, other: object) -> bool:
        """So that a search sees members with equal rules as alike."""
        return isinstance(other, Judge) and (self._rules, self._resized) == (other._rules, other._resized)

    def __hash__(self) -> int:
        return hash(self.request.pool)

    def admitted(self) -> Mask:
        if self._latest is None or self._latest[0] != self.fleet.version:
            admitted = self._judge_resize(self._resized) if self._resized else self._judge()
            self._latest = self.fleet.version, admitted
        return self._latest[1]

    def admits_instead(self, spec: RequestSpec, row: int) -> bool:
        """Whether another spec would keep the room on this host."""
        request = replace(self.request, spec=spec)
        rules = self._cells.maker.rules_of(request)
        return bool(Judge(self._cells, self._pipeline, request, rules, self._resized).admitted()[row])

    def has_too_many_shapes(self, row: int) -> bool:
        [cell] = [cell for cell in self._cells.of(self.request.pool) if row in cell.position]
        return not cell.update(cell.maker.unit_of(self.fleet[row].host, [self._instance]).shape)

    def _judge_resize(self, source: Claim) -> Mask:
        """A resize to another host is judged with its old room taken too, as it holds that until the move ends."""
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
        cells, request = self._cells, self.request
        tight = self._tight_cells(cells.of(request.pool))
        if not tight:
            return np.ones(self.fleet.size, bool)
        candidates = self._candidates() if candidates is None else candidates
        question = msgspec.json.encode((request.spec, request.project, request.pool)) + candidates.tobytes()
        if question in cells.refusals and not any(map(self._hosts_of_followers, tight)):
            return cells.refusals[question]
        admitted = self._prove(tight, candidates)
        cells.version = self.fleet.version  # A rehearsal leaves the fleet as it found it.
        if not (admitted & candidates).any() and len(cells.refusals) < MAX_REMEMBERED_REFUSALS:
            cells.refusals[question] = admitted
        return admitted

    def _tight_cells(self, cells: list[Cell]) -> list[Cell]:
        """The cells that `has_ample_room` cannot clear, and that therefore need a full proof."""
        spec = self.request.spec
        if not cells or (spec.near and spec.near.within) or any(terms.policy == "affinity" for terms in spec.groups):
            return cells
        unit = self._cells.maker.unit_of(self.fleet[cells[0].rows.item(0)].host, [self._instance])
        return [
            cell
            for cell in cells
            if not (cell.update(unit.shape) and has_ample_room(cell, unit))
            or (cell.followed and self._hosts_of_followers(cell))
            or self._is_tried_whole(cell)
        ]

    def _prove(self, cells: list[Cell], candidates: Mask) -> Mask:
        """Counting judges every candidate. Those that it cannot admit are rehearsed, while the steps last."""
        admitted, doubts = np.ones(self.fleet.size, bool), []
        for cell in cells:
            if not (in_cell := candidates[cell.rows]).any():
                continue
            newcomers = self._newcomers(cell, in_cell) if cell.update() else None
            if not newcomers or not cell.update(
                *(shape for _, one in newcomers for shape in (one.unit.shape, one.own))
            ):
                admitted[cell.rows[in_cell]] = False
                continue
            for asked, newcomer in newcomers:
                count = None if self._is_tried_whole(cell) else CountingProof(cell, newcomer)
                if (left := asked & ~count.admits(newcomer) if count else asked).any():
                    admitted[cell.rows[left]] = False
                    doubts.append((cell, left, newcomer, count))
        steps = Steps(MAX_STEPS_FOR_MORE_CHOICE if (admitted & candidates).any() else MAX_STEPS)
        for doubt in doubts:
            self._rehearse(*doubt, steps, admitted)
        return admitted

    def _is_tried_whole(self, cell: Cell) -> bool:
        """Counting takes a rule to read one host. If one may read more, a small cell is rehearsed instead."""
        if not cell.reads_other_hosts:
            return False
        restarts = (cell.count.sum() + 1) * math.comb(cell.size - 1, cell.spares - 1)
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
        self, cell: Cell, left: Mask, newcomer: Newcomer, count: CountingProof | None, steps: Steps, admitted: Mask
    ) -> None:
        rehearsal, hosts = Rehearsal(cell, steps), np.flatnonzero(left)
        for host in hosts[np.argsort(cell.slots[cell.number[newcomer.own], hosts], kind="stable")].tolist():
            steps.left -= 50 + cell.count.size / 200
            if steps.left < 0:
                return
            doubted = count.in_doubt(host) if count else range(cell.size)
            if rehearsal.survives_with(self._instance, host, doubted):
                admitted[cell.rows[host]] = True
                steps.left = min(steps.left, MAX_STEPS_FOR_MORE_CHOICE) if count else steps.left
