"""A quick try, for when it matters only whether all members fit, and not where."""

from collections.abc import Hashable, Sequence

import numpy as np

from scheduler.engine.criteria import Reads, RoomRule, Rule, fingerprint
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Ints
from scheduler.engine.numa_fit import fit_to_host
from scheduler.model import Claim
from scheduler.planning.clusters.greedy import Greedy
from scheduler.planning.clusters.members import Members

HOSTS_TRIED = 8  # That have room. After those, the engine judges the whole fleet.


class FirstFit(Greedy):
    """Each member goes to the first host that admits it. The fleet is filtered once for all members of one shape."""

    def __init__(self, engine: Engine, members: Members) -> None:
        super().__init__(engine, members)
        self._rows: dict[Hashable, Ints] = {}  # By shape: the rows that it may have, less the first that are full.

    def _usual_cost(self) -> float:
        return 50

    def _choose(self, member: int, extra: Sequence[Rule]) -> Claim | None:
        members = self.members
        is_tied = extra or member in members.target or member in members.followers
        return (None if is_tied else self._first(member)) or super()._choose(member, extra)

    def _first(self, member: int) -> Claim | None:
        engine, request = self.engine, self.members.requests[member]
        shared, own = list[Rule](), list[Rule]()
        for rule in self.members.rules[member]:
            (shared if rule.reads is Reads.HOST or isinstance(rule, RoomRule) else own).append(rule)
        shape = fingerprint(shared)
        rows = self._rows.get(shape)
        if rows is None:
            rows = self._rows[shape] = np.flatnonzero(engine.pipeline.evaluate(shared).eligible)
        spec, tried = request.spec, 0
        for position in range(len(rows)):
            host_state = engine.fleet[rows.item(position)]
            has_room = all(host_state.free(name) >= amount for name, amount in spec.resources.items())
            if has_room and (spec.numa_nodes or spec.pci):
                has_room = fit_to_host(host_state, spec, range(len(host_state.host.numa))) is not None
            if not has_room:
                if not tried:
                    self._rows[shape] = rows[position + 1 :]
            elif not (own and engine.refusing(own, host_state.row)):
                return engine.claim_on(request, host_state.row)
            elif (tried := tried + 1) == HOSTS_TRIED:
                break
        return None
