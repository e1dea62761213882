"""A proof by trying: the failures that counting leaves in doubt are played through on the fleet, and taken back."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import Reads, RoomRule, Rule
from scheduler.engine.headroom.cell import Cell
from scheduler.engine.headroom.slots import most_taken, most_taken_of_shared_devices
from scheduler.engine.headroom.units import Unit, UnitShape, as_restart, spec_on
from scheduler.engine.hosts import Hosts
from scheduler.engine.instances import Instance
from scheduler.engine.numa_fit import fit_to_host
from scheduler.exception import Undecided
from scheduler.model import Amounts, Claim, Key, Request

# The cost of each piece of work, in steps of about a microsecond.
STEPS_A_FAILURE = 20
STEPS_A_HOST_FILLED = 4
STEPS_A_RULE = 15
STEPS_AN_INSTANCE = 60

Batch = tuple[Unit, int, int]  # A unit, its host, and how many there are of it.


class Steps:
    """Work is counted, and not timed, so that every worker gives the same answer."""

    def __init__(self, left: float) -> None:
        self.left = left


class Rehearsal:
    """Tries failures of one cell, and is valid until that changes. Once its steps run out, each answer is False."""

    def __init__(self, cell: Cell, steps: Steps, leaves_out_hopeless: bool = True) -> None:
        """An instance is hopeless if no other host could ever take it. No room would help it."""
        self._leaves_out_hopeless = leaves_out_hopeless
        self.cell, self.fleet, self.spares, self.steps = cell, cell.fleet, cell.spares, steps
        self.rows: list[int] = cell.rows.tolist()
        self.targets = functools.cache(self._find_targets)
        self._batches = functools.cache(self._find_batches)
        self._rank: list[int] = cell.rank.tolist()

    def survives_with(self, newcomer: Instance, host: int, doubted: Sequence[int]) -> bool:
        """Whether the cell would survive each failure that has a doubted host in it."""
        cell, fleet, row = self.cell, self.fleet, self.rows[host]
        failures = math.comb(cell.size, self.spares) - math.comb(cell.size - len(doubted), self.spares)
        if failures * STEPS_A_FAILURE > self.steps.left:
            return False
        definition, [claim] = fleet[row].host, newcomer.claims
        placed = Instance(newcomer.request, (replace(claim, host=definition.host),))
        units = cell.maker.units_on(definition, [*(one for unit in cell.units[host] for one in unit.instances), placed])
        shape = cell.maker.unit_of(definition, [placed]).shape
        on_nodes: Amounts = {
            key: amount for key, amount in most_taken(fleet, shape).items() if not isinstance(key, str)
        }
        on_nodes |= most_taken_of_shared_devices(fleet[row], shape)
        self.steps.left -= STEPS_AN_INSTANCE + 5 * len(units)
        if any(unit.shape not in cell.number for unit in units):
            return False
        own = self._batched(units, host, placed)
        with self.untracked() as undo:
            fleet.take(*placed.claims)
            undo.callback(fleet.give_back, *placed.claims)
            fleet.add_used(row, on_nodes)
            undo.callback(fleet.add_used, row, on_nodes, -1)
            return all(
                self._survives(failed, [one for at in failed for one in (own if at == host else self._batches(at))])
                for failed in self.failures(doubted)
            )

    def survives(self, failed: Collection[int]) -> bool:
        with self.untracked():
            return self._survives(failed, [batch for host in failed for batch in self._batches(host)])

    def failures(self, doubted: Sequence[int]) -> Iterator[tuple[int, ...]]:
        """Each set of hosts with one of these in it."""
        hosts = list(dict.fromkeys([*doubted, *range(self.cell.size)])) if self.spares > 1 else []
        for position, host in enumerate(doubted):
            for others in itertools.combinations(hosts[position + 1 :], self.spares - 1):
                yield host, *others

    @contextlib.contextmanager
    def untracked(self) -> Iterator[contextlib.ExitStack]:
        """What is taken inside is given back, so the fleet need not follow it."""
        with contextlib.ExitStack() as undo:
            undo.callback(setattr, self.fleet, "instances", self.fleet.instances)
            self.fleet.instances = None
            yield undo

    def _survives(self, failed: Collection[int], batches: list[Batch]) -> bool:
        number, rank = self.cell.number, self._rank
        batches.sort(key=lambda one: (not one[0].within, rank[number[one[0].shape]], not one[0].rivalries))
        for is_snug in (True, False):
            self.steps.left -= STEPS_A_FAILURE
            if self.steps.left < 0:
                break
            with contextlib.ExitStack() as undo:
                if _Failure(self, failed, batches, undo).restarts_all(is_snug):
                    return True
        return False

    def _find_batches(self, host: int) -> list[Batch]:
        self.steps.left -= len(self.cell.units[host]) / 2
        return self._batched(self.cell.units[host], host)

    def _batched(self, units: Sequence[Unit], host: int, newcomer: Instance | None = None) -> list[Batch]:
        cell, plain, others = self.cell, dict[UnitShape, list[Unit]](), list[Batch]()
        for unit in units:
            if unit.shape.is_plain and not unit.is_tied and not (newcomer and newcomer in unit.instances):
                plain.setdefault(unit.shape, []).append(unit)
            else:
                others.append((unit, host, 1))
        batches = [(alike[0], host, len(alike)) for alike in plain.values()]
        batches += sorted(others, key=lambda batch: batch[0].instances[0].claims[0].id)

        if not self._leaves_out_hopeless:
            return batches

        def has_hope(unit: Unit) -> bool:
            allowed = cell.allowed[cell.number[unit.shape]]
            return unit.within != "host" and bool(np.count_nonzero(allowed) > allowed[host])

        return [batch for batch in batches if has_hope(batch[0]) or newcomer in batch[0].instances]

    def _find_targets(self, shape: UnitShape) -> list[int]:
        """The hosts where it might fit, from those with fewest slots."""
        number = self.cell.number[shape]
        hosts = np.flatnonzero(self.cell.might_fit()[number])
        targets: list[int] = hosts[np.argsort(self.cell.slots[number, hosts], kind="stable")].tolist()
        return targets


class _Failure:
    """One try at restarting what some hosts held. Where no rule is asked, it leaves the fleet alone."""

    def __init__(
        self, rehearsal: Rehearsal, failed: Collection[int], batches: list[Batch], undo: contextlib.ExitStack
    ) -> None:
        self.rehearsal, self.cell, self.fleet, self.steps = rehearsal, rehearsal.cell, rehearsal.fleet, rehearsal.steps
        self.failed, self.batches, self.undo = failed, batches, undo
        self.taken: dict[tuple[int, Key], int] = {}  # By row, what plain units hold without the fleet's knowing.
        self.is_watched = any(unit.shape.unmodelled for unit, _, _ in batches)

    def restarts_all(self, is_snug: bool) -> bool:
        """Filling small gaps first keeps large ones whole. The other way keeps a host's resources in proportion."""
        lost = {one.claims[0].id: one for unit, _, _ in self.batches if _asks_rules(unit) for one in unit.instances}
        for instance in lost.values():
            self.steps.left -= STEPS_A_RULE
            self.fleet.give_back(*instance.claims)
            self.undo.callback(self.fleet.take, *instance.claims)
        for unit, source, count in self.batches:
            targets = [host for host in self.rehearsal.targets(unit.shape) if host not in self.failed]
            if unit.within:
                domain = self.cell.domain[unit.within]
                targets = [host for host in targets if domain.item(host) == domain.item(source)]
            rows = [self.rehearsal.rows[host] for host in targets]
            self.steps.left -= 2 + len(rows) / 8
            if _asks_rules(unit):
                restarted = self._restart_by_rules(unit, source, rows if is_snug else rows[::-1])
            else:
                restarted = (self._restart_snugly if is_snug else self._restart_evenly)(unit.shape, count, rows)
            if not restarted or self.steps.left < 0:
                return False
        return True

    def _restart_snugly(self, shape: UnitShape, count: int, rows: list[int]) -> bool:
        for row in rows:
            if copies := min(count, int(self._room(shape, row))):
                self._take(shape, row, copies)
                if not (count := count - copies):
                    return True
        return False

    def _restart_evenly(self, shape: UnitShape, count: int, rows: list[int]) -> bool:
        room = {row: self._room(shape, row) for row in rows}
        for _ in range(count):
            self.steps.left -= len(room) / 16
            row = max(room, key=room.__getitem__, default=None)
            if row is None or room[row] < 1:
                return False
            self._take(shape, row, 1)
            room[row] -= 1
        return True

    def _restart_by_rules(self, unit: Unit, source: int, rows: list[int]) -> bool:
        host, members = self.fleet[self.rehearsal.rows[source]].host, []
        for instance in unit.instances:
            self.steps.left -= STEPS_AN_INSTANCE
            request = as_restart(instance.request, spec_on(host, instance))
            rules = self.cell.maker.rules_of(request)
            members.append((request, [r for r in rules if r.reads is not Reads.HOST and not isinstance(r, RoomRule)]))
        for row in rows:
            if self._room(unit.shape, row) >= 1 and self.steps.left >= 0:
                with contextlib.ExitStack() as undo:
                    if all(self._claim(request, rules, row, undo.callback) for request, rules in members):
                        self.undo.enter_context(undo.pop_all())
                        return True
        return False

    def _claim(self, request: Request, rules: list[Rule], row: int, on_undo: Callable[..., object]) -> bool:
        fleet, spec, state = self.fleet, request.spec, self.fleet[row]
        self.steps.left -= STEPS_A_RULE * (len(rules) + bool(spec.numa_nodes or spec.pci))
        for rule in rules:
            sees_one = rule.reads_one_host or rule.is_modelled
            if not (rule.admits(Hosts(fleet, np.array([row])))[0] if sees_one else rule.admits(Hosts(fleet))[row]):
                return False
        # One node is taken from the fullest. Of several, the roomiest leave most teams whole.
        nodes = sorted(
            range(len(state.host.numa)),
            key=lambda node: (state.free(("numa", "memory_mb", node)), state.free(("numa", "vcpus", node))),
            reverse=spec.numa_nodes > 1,
        )
        try:
            fitted = fit_to_host(state, spec, nodes)
        except Undecided:
            return False
        if fitted:
            claim = Claim("instance", request.id, state.name, spec.resources, request.project, *fitted, spec.groups)
            fleet.take(claim)
            on_undo(fleet.give_back, claim)
        return bool(fitted)

    def _room(self, shape: UnitShape, row: int) -> float:
        self.steps.left -= 1
        free, taken = self.fleet[row].free, self.taken
        return max(
            0, min([(free(name) - taken.get((row, name), 0)) / amount for name, amount in shape.amounts.items()])
        )

    def _take(self, shape: UnitShape, row: int, copies: int) -> None:
        self.steps.left -= STEPS_A_HOST_FILLED
        amounts: dict[Key, int] = {name: amount * copies for name, amount in shape.amounts.items()}
        if self.is_watched:
            self.fleet.add_used(row, amounts)
            self.undo.callback(self.fleet.add_used, row, amounts, -1)
        else:
            for name, amount in amounts.items():
                self.taken[row, name] = self.taken.get((row, name), 0) + amount


def _asks_rules(unit: Unit) -> bool:
    return bool(unit.rivalries) or not unit.shape.is_plain
