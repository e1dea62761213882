"""Does one task at a time through the engine. Whatever proposes a placement, only this module accepts it."""

from collections.abc import Iterator, Sequence

from scheduler.engine import decision
from scheduler.engine.criteria import Rule
from scheduler.engine.pipeline import Evaluation
from scheduler.frontends.ganeti import rules
from scheduler.frontends.ganeti.cluster import Cluster, Homes
from scheduler.frontends.ganeti.guest import MEMORY, Guest
from scheduler.frontends.ganeti.preferences import Ranking
from scheduler.frontends.ganeti.redundancy import Redundancy
from scheduler.frontends.ganeti.task import Path, Route, Step, Task
from scheduler.model import Amounts


class Placer:
    def __init__(self, cluster: Cluster, dedicated: bool) -> None:
        self.cluster = cluster
        self._ranking = Ranking(cluster, dedicated)
        self._redundancy = Redundancy(cluster)

    def place(self, task: Task, proposal: Homes = ()) -> Step | str:
        """Put the instance on the best nodes, or say why not. A proposed primary, or pair, is tried first."""
        if not task.routes:
            return task.impossible
        before = self.lift(task)
        reason = self._already_exposed(task)
        if not reason:
            for pinned in (proposal[:count] for count in range(len(proposal), -1, -1)):
                for route in task.routes:
                    found = self._follow(task, route, pinned)
                    if not isinstance(found, str):
                        return Step(task, route.path, before, found)
                    reason = found
        self.put_back(task, before)
        return reason

    def undo(self, step: Step) -> None:
        self.cluster.remove(step.task.guest)
        self.put_back(step.task, step.before)

    def lift(self, task: Task) -> Homes:
        """Take the instance off its present nodes, if it has any."""
        if task.replaces is None:
            return ()
        homes = self.cluster.homes[task.replaces]
        self.cluster.remove(task.replaces)
        return homes

    def put_back(self, task: Task, homes: Homes) -> None:
        if task.replaces:
            self._add(task.replaces, homes)

    def _add(self, guest: Guest, homes: Homes) -> None:
        self.cluster.add(guest, homes)
        self._redundancy.note_arrival(homes)

    def _already_exposed(self, task: Task) -> str:
        lost = self._redundancy.indispensable(task.redundant_groups) if task.redundant_groups else None
        if lost is None:
            return ""
        return f"the cluster is not N+1 redundant as it stands: {self._stranded(lost)}"

    def _follow(self, task: Task, route: Route, pinned: Homes) -> Homes | str:
        guest, evaluate = task.guest, self.cluster.pipeline.evaluate
        if route.stopover and not (stopover := evaluate(route.stopover)).eligible_count:
            return f"it cannot fail over first: {_describe(stopover)}"
        primaries = evaluate([*map(rules.Only, pinned[:1]), *route.primary], self._ranking.for_primary(guest))
        if not primaries.eligible_count:
            return f"no node can be its primary: {_describe(primaries)}"

        reason = ""
        harmful_mirrors: set[int] = set()
        for primary in primaries.ranked().tolist():
            candidates: Sequence[Homes] = [(primary,)]
            if route.secondary is not None:
                mirrors = evaluate(
                    [*map(rules.Only, pinned[1:]), *secondary_rules(self.cluster, task, route, primary)],
                    self._ranking.for_secondary(guest, primary),
                )
                candidates = [(primary, row) for row in mirrors.ranked().tolist() if row not in harmful_mirrors]
                if not mirrors.eligible_count and not reason:
                    name = self.cluster.nodes[primary].host
                    others = " or any other primary" if primaries.eligible_count > 1 else ""
                    reason = f"no node can be its secondary with {name}{others}: {_describe(mirrors)}"
            for homes in candidates:
                lost = self._try(task, homes)
                if lost is None:
                    return homes
                if not reason.startswith("N+1"):
                    where = " and ".join(self.cluster.names(homes))
                    reason = f"N+1 redundancy would be lost. Nearest miss: on {where}, {self._stranded(lost)}"
                # Finding out which end is to blame keeps a refusal from trying every pair.
                if len(homes) == 1 or self._harms(primary, guest.as_primary):
                    break
                if self._harms(homes[1], guest.as_secondary):
                    harmful_mirrors.add(homes[1])
        return reason

    def _try(self, task: Task, homes: Homes) -> int | None:
        """Place the instance, unless its group could then not do without some node: that node is returned."""
        self._add(task.guest, homes)
        if task.redundant_groups is None:
            return None
        lost = self._redundancy.indispensable([self.cluster.group_of(homes[0])])
        if lost is not None:
            self.cluster.remove(task.guest)
        return lost

    def _harms(self, row: int, amounts: Amounts) -> bool:
        """Whether merely taking that much of one node costs its group its redundancy."""
        self.cluster.fleet.add_used(row, amounts)
        self._redundancy.note_use(row)
        lost = self._redundancy.indispensable([self.cluster.group_of(row)])
        self.cluster.fleet.add_used(row, amounts, -1)
        return lost is not None

    def _stranded(self, lost: int) -> str:
        name = self.cluster.nodes[lost].host
        return f"if {name} failed, its instances could not all start elsewhere (--no-capacity-checks waives this)"


def secondary_rules(cluster: Cluster, task: Task, route: Route, primary: int) -> Iterator[Rule]:
    guest = task.guest
    if route.path is not Path.SWAP:
        yield rules.InGroups(frozenset([cluster.group_of(primary)]))
        yield rules.Other(primary)
    if task.redundant_groups is not None and guest.real:
        yield rules.AcceptsMigration(cluster.nodes[primary].migration_needs)  # Or it could never fail over.
    yield from route.secondary or ()
    if route.reserves and guest.real:
        yield rules.CanTakeOver(MEMORY, guest.failover_memory, primary)


def _describe(evaluation: Evaluation) -> str:
    refusal = decision.refused(evaluation)
    if refusal.nearest_miss is None:
        return "there is no node to choose from"
    causes = ", ".join(f"{cause} {count}" for cause, count in refusal.refused_by.items())
    miss = refusal.nearest_miss
    return f"refused by cause: {causes}. Nearest miss: {miss.host} ({'; '.join(miss.reasons)})"
