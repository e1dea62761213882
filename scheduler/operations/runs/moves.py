"""Beginning a run's planned moves in order, and following each to its end."""

from collections import Counter
from collections.abc import Iterable

from oslo_config import cfg

from scheduler.datastore.record import Record
from scheduler.datastore.run import MAINTENANCE, RUNNING, Run, RunMove, Setback
from scheduler.datastore.state_store import StateStore
from scheduler.operations.runs.mover import Mover

MAX_REFUSALS = 10  # A new placement may take a planned move's room. After this many refusals, the guest is stuck.


class RunMoves:
    def __init__(self, conf: cfg.ConfigOpts, store: StateStore, mover: Mover, run: Run) -> None:
        self.overdue_restarts: list[RunMove] = []
        self._options = conf.runs
        self._store = store
        self._mover = mover
        self._run = run
        self._setbacks = {(setback.kind, setback.id): setback for setback in run.setbacks}

    def follow(self) -> None:
        """Note the moves that have ended, and deal with those that are late."""
        run, records = self._run, self._store.records
        records.prefetch([*(move.key for move in run.under_way), *self._setbacks])
        for move in list(run.under_way):
            record = records.get(*move.key)
            if record and record.move and record.move.claim.host == move.dest:
                self._watch(move, record, self._store.now - record.move.began_at)
                continue
            run.under_way.remove(move)
            host = record.claim.host if record and record.claim else None
            if host == move.dest:
                run.confirmed += 1
                run.arrived += [move.together] if move.together is not None else []
            elif record and host == move.source:
                why = f": {record.why_reverted}" if record.why_reverted else ""
                self._fail(move, f"its move to {move.dest} was reverted{why}")
            else:  # Released, or rebuilt elsewhere. Its room is free all the same.
                run.dropped += 1
        unsettled = {move.together for move in run.under_way} | {move.together for move in run.pending if move.rejoins}
        run.arrived = [number for number in dict.fromkeys(run.arrived) if number in unsettled]
        for key, setback in list(self._setbacks.items()):
            record = records.get(*key)
            if not (record and record.claim and record.claim.host == setback.host):
                run.setbacks.remove(self._setbacks.pop(key))

    def begin(self) -> None:
        """Begin what waits for no other move, within the limits. A run that is not running only rejoins groups."""
        run = self._run
        units: dict[int, list[RunMove]] = {}
        for move in run.pending:
            units.setdefault(move.number if move.together is None else move.together, []).append(move)
        unconfirmed = {move.number for move in (*run.pending, *run.under_way)}
        sources = Counter(move.source for move in run.under_way)
        for unit in sorted(units.values(), key=lambda unit: not unit[0].rejoins):
            if len(run.under_way) >= (run.max_parallel or self._options.max_parallel):
                return
            if not self._is_due(unit, unconfirmed):
                continue
            if run.max_parallel and len(unit) > run.max_parallel:
                why = f"its affinity group of {len(unit)} moves together, and max_parallel is {run.max_parallel}"
                for move in unit:
                    self._setback(move, why).is_final = True
                self._drop(unit)
            elif not self._has_room_for(unit):
                return  # Or smaller units would keep a group waiting to the end.
            elif self._may_leave(unit, sources):
                self._begin(unit)
                sources.update(move.source for move in unit if move in run.under_way)

    def drop_plan(self) -> None:
        self._drop([move for move in self._run.pending if not move.rejoins])

    def _watch(self, move: RunMove, record: Record, age: float) -> None:
        """An overdue move may still be running, or have succeeded unheard.

        A live move is given up: a second one needs the guest to be on its source, so it cannot make a second copy. A
        second restart could, so that waits for an operator, or for its dest to be fenced.
        """
        store, timeout = self._store, self._options.move_timeout
        if age < timeout:
            if age >= timeout / 2 and not move.was_repeated:
                self._mover.repeat(record)
                move.was_repeated = True
        elif record.move and record.move.is_restart:
            self.overdue_restarts.append(move)
        else:
            why = f"its move to {move.dest} took over {timeout} s"
            with store.events.because(why):
                self._mover.abandon(record)
            self._run.under_way.remove(move)
            self._fail(move, why)
            self._setbacks[move.key].may_be_on.append(move.dest)

    def _fail(self, move: RunMove, why: str) -> None:
        self._run.failed += 1
        self._store.count("failed_run_moves")
        setback = self._setback(move, why)
        setback.failed_at.append(move.dest)
        setback.is_final = len(setback.failed_at) >= self._options.max_attempts
        if setback.is_final:
            setback.reason = f"its move failed {len(setback.failed_at)} times; the last time, {why}"
        if move.together is None or setback.is_final:
            self._drop([move])
        else:
            move.rejoins, move.was_repeated = True, False
            self._run.pending.append(move)

    def _is_due(self, unit: list[RunMove], unconfirmed: set[int]) -> bool:
        run, first = self._run, unit[0]
        if first.rejoins:
            if any(move.together == first.together for move in run.under_way):
                return False
            if first.together not in run.arrived:  # The group is still whole, so it can go elsewhere.
                self._drop(unit)
                return False
            return True
        own = {move.number for move in unit}
        return run.state == RUNNING and all(unconfirmed.isdisjoint(set(move.after) - own) for move in unit)

    def _has_room_for(self, unit: list[RunMove]) -> bool:
        """A group that is larger than the default limit goes alone."""
        run = self._run
        count = len(run.under_way) + len(unit)
        if run.max_moves is not None and run.confirmed + count > run.max_moves and not unit[0].rejoins:
            return False
        return count <= (run.max_parallel or self._options.max_parallel) or not run.under_way

    def _may_leave(self, unit: list[RunMove], sources: Counter[str]) -> bool:
        """A maintenance keeps to `max_hosts` by its waves."""
        limit = None if self._run.goal == MAINTENANCE else self._run.max_hosts
        return not (limit and sources) or len({*sources, *(move.source for move in unit)}) <= limit

    def _begin(self, unit: list[RunMove]) -> None:
        run = self._run
        if not all(map(self._is_still_wanted, unit)):
            self._drop(unit)
            return
        if refusal := self._mover.begin(unit):
            for move in unit:
                setback = self._setback(move, refusal)
                setback.refusals += 1
                setback.is_final |= setback.refusals >= MAX_REFUSALS
            self._drop(unit)
            return
        for move in unit:
            run.pending.remove(move)
            run.under_way.append(move)

    def _is_still_wanted(self, move: RunMove) -> bool:
        """False if somebody else has moved or released it, or if its host has fallen silent."""
        store = self._store
        record = store.records.get(*move.key)
        if not (record and record.claim and record.claim.host == move.source) or record.move:
            return False
        source = store.fleet.state_of(record.claim)
        return source.host.fenced or bool(store.fleet.up[source.row])

    def _drop(self, moves: Iterable[RunMove]) -> None:
        """Take these out of the plan, with every move that needs them. The next plan covers them again."""
        run = self._run
        gone, groups = {move.number for move in moves}, set[int]()
        size = 0
        while size != len(gone):
            size = len(gone)
            for move in run.pending:
                if not move.rejoins and (move.together in groups or not gone.isdisjoint(move.after)):
                    gone.add(move.number)
                    groups |= set() if move.together is None else {move.together}
        kept = [move for move in run.pending if move.number not in gone]
        run.dropped += len(run.pending) - len(kept)
        run.pending, run.must_plan = kept, True

    def _setback(self, move: RunMove, why: str) -> Setback:
        if move.key not in self._setbacks:
            self._setbacks[move.key] = Setback(move.kind, move.id, move.source)
            self._run.setbacks.append(self._setbacks[move.key])
        self._setbacks[move.key].reason = why
        return self._setbacks[move.key]
