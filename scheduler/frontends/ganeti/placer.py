"""Places one instance at a time through the engine. Every placement, whoever proposed it, is checked here."""

from collections.abc import Iterator, Sequence

from scheduler.engine import decision
from scheduler.engine.criteria import Rule
from scheduler.engine.evaluation import Evaluation
from scheduler.frontends.ganeti import rules
from scheduler.frontends.ganeti.cluster import Cluster, NodeRows
from scheduler.frontends.ganeti.guest import MEMORY, Guest
from scheduler.frontends.ganeti.preferences import RolePreferences
from scheduler.frontends.ganeti.redundancy import Redundancy
from scheduler.frontends.ganeti.task import Assignment, MoveType, Strategy, Task
from scheduler.model import Amounts


class Placer:
    def __init__(self, cluster: Cluster, dedicated: bool) -> None:
        self.cluster = cluster
        self._preferences = RolePreferences(cluster, dedicated)
        self._redundancy = Redundancy(cluster)

    def place(self, task: Task, proposal: NodeRows = ()) -> Assignment | str:
        """Put the instance on the best nodes, or say why not. A proposed primary, or pair, is tried first."""
        if not task.strategies:
            return task.impossible
        self._redundancy.excuse_stranded(task.redundant_groups or ())
        before, reason = self.unassign(task), ""
        for pinned in (proposal[:count] for count in range(len(proposal), -1, -1)):
            for strategy in task.strategies:
                found = self._try_strategy(task, strategy, pinned)
                if not isinstance(found, str):
                    return Assignment(task, strategy.move_type, before, found)
                reason = found
        self.reassign(task, before)
        return reason

    def undo(self, assignment: Assignment) -> None:
        self.cluster.remove(assignment.task.guest)
        self.reassign(assignment.task, assignment.before)

    def unassign(self, task: Task) -> NodeRows:
        """Take the instance off its present nodes, if it has any, and return them."""
        if task.replaces is None:
            return ()
        node_rows = self.cluster.node_rows[task.replaces]
        self.cluster.remove(task.replaces)
        return node_rows

    def reassign(self, task: Task, node_rows: NodeRows) -> None:
        if task.replaces:
            self._add(task.replaces, node_rows)

    def _add(self, guest: Guest, node_rows: NodeRows) -> None:
        self.cluster.add(guest, node_rows)
        self._redundancy.note_arrival(node_rows)

    def _try_strategy(self, task: Task, strategy: Strategy, pinned: NodeRows) -> NodeRows | str:
        guest, evaluate = task.guest, self.cluster.pipeline.evaluate
        if strategy.stopover and not (stopover := evaluate(strategy.stopover)).eligible_count:
            return f"it cannot fail over first: {_describe(stopover)}"
        primaries = evaluate(
            [*map(rules.OnlyNode, pinned[:1]), *strategy.primary], self._preferences.for_primary(guest)
        )
        if not primaries.eligible_count:
            return f"no node can be its primary: {_describe(primaries)}"

        reason = ""
        unsafe_secondaries: set[int] = set()
        for primary in primaries.ranked().tolist():
            candidates: Sequence[NodeRows] = [(primary,)]
            if strategy.secondary is not None:
                mirrors = evaluate(
                    [*map(rules.OnlyNode, pinned[1:]), *secondary_rules(self.cluster, task, strategy, primary)],
                    self._preferences.for_secondary(guest, primary),
                )
                candidates = [(primary, row) for row in mirrors.ranked().tolist() if row not in unsafe_secondaries]
                if not mirrors.eligible_count and not reason:
                    name = self.cluster.nodes[primary].host
                    others = " or any other primary" if primaries.eligible_count > 1 else ""
                    reason = f"no node can be its secondary with {name}{others}: {_describe(mirrors)}"
            for node_rows in candidates:
                lost = self._try(task, node_rows)
                if lost is None:
                    return node_rows
                if not reason.startswith("N+1"):
                    where = " and ".join(self.cluster.names(node_rows))
                    reason = (
                        f"N+1 redundancy would be lost. Nearest miss: on {where}, {self._describe_n1_failure(lost)}"
                    )
                # Finding out which end is to blame keeps a refusal from trying every pair.
                if len(node_rows) == 1 or self._breaks_n1(primary, guest.as_primary):
                    break
                if self._breaks_n1(node_rows[1], guest.as_secondary):
                    unsafe_secondaries.add(node_rows[1])
        return reason

    def _try(self, task: Task, node_rows: NodeRows) -> int | None:
        """Place the instance and return None; or, if some node would then fail the N+1 check, return that node."""
        self._add(task.guest, node_rows)
        if task.redundant_groups is None:
            return None
        lost = self._redundancy.first_n1_failure(self.cluster.group_of(node_rows[0]))
        if lost is not None:
            self.cluster.remove(task.guest)
        return lost

    def _breaks_n1(self, row: int, amounts: Amounts) -> bool:
        """Whether using these amounts on this node is enough to break its group's N+1 redundancy."""
        self.cluster.fleet.add_used(row, amounts)
        self._redundancy.note_use(row)
        lost = self._redundancy.first_n1_failure(self.cluster.group_of(row))
        self.cluster.fleet.add_used(row, amounts, -1)
        return lost is not None

    def _describe_n1_failure(self, lost: int) -> str:
        name = self.cluster.nodes[lost].host
        outcome = "its instances could not all start elsewhere"
        if self._redundancy.had_stranded(lost):
            outcome = "more of its instances than now could not start elsewhere"
        return f"if {name} failed, {outcome} (--no-capacity-checks waives this)"


def secondary_rules(cluster: Cluster, task: Task, strategy: Strategy, primary: int) -> Iterator[Rule]:
    guest = task.guest
    if strategy.move_type is not MoveType.SWAP:
        yield rules.InGroups(frozenset([cluster.group_of(primary)]))
        yield rules.ExceptNode(primary)
    if task.redundant_groups is not None and guest.real:
        yield rules.AcceptsMigration(cluster.nodes[primary].migration_needs)  # Or it could never fail over.
    yield from strategy.secondary or ()
    if strategy.reserves and guest.real:
        yield rules.CanTakeOver(MEMORY, guest.failover_memory, primary)


def _describe(evaluation: Evaluation) -> str:
    refusal = decision.refused(evaluation)
    if refusal.nearest_miss is None:
        return "there is no node to choose from"
    causes = ", ".join(f"{cause} {count}" for cause, count in refusal.refused_by.items())
    miss = refusal.nearest_miss
    return f"refused by cause: {causes}. Nearest miss: {miss.host} ({'; '.join(miss.reasons)})"
