"""Tasks for instances that leave a node or a group."""

from collections.abc import Iterator

from scheduler.frontends.ganeti import roles, rules
from scheduler.frontends.ganeti.allocation import policy_tiers
from scheduler.frontends.ganeti.cluster import Cluster
from scheduler.frontends.ganeti.guest import Guest
from scheduler.frontends.ganeti.protocol import ChangeGroup, NodeEvacuate, Relocate
from scheduler.frontends.ganeti.roles import Rules
from scheduler.frontends.ganeti.task import AllocatorOptions, MoveType, Strategy, Task

_LEFT_IN_MODE = {"primary-only": slice(1), "secondary-only": slice(1, 2), "all": slice(2)}


class Relocator:
    def __init__(self, cluster: Cluster, options: AllocatorOptions) -> None:
        self._cluster = cluster
        self._options = options

    def relocate(self, request: Relocate) -> Task:
        guest = self._cluster.guests[request.name]
        left = self._cluster.names(self._cluster.node_rows[guest])[-1]
        if request.required_nodes != 1:
            return Task(guest, (), impossible=f"required_nodes is {request.required_nodes}, but one node can change")
        if guest.movable and request.relocate_from != (left,):
            return Task(guest, (), impossible=f"relocate_from must be its {_last_role(guest)}, {left}")
        return self.evacuate(NodeEvacuate((guest.name,), "secondary-only" if guest.mirrored else "primary-only"))[0]

    def evacuate(self, request: NodeEvacuate) -> list[Task]:
        cluster, mode = self._cluster, request.evac_mode
        guests = [cluster.guests[name] for name in request.instances]
        # The request names no node, so every node that an instance leaves counts as being evacuated.
        left = frozenset(
            name for guest in guests for name in cluster.names(cluster.node_rows[guest][_LEFT_IN_MODE[mode]])
        )
        return [self._leave_node(guest, mode, (rules.InService(), rules.NotEvacuated(left))) for guest in guests]

    def change_group(self, request: ChangeGroup) -> list[Task]:
        cluster = self._cluster
        guests = [cluster.guests[name] for name in request.instances]
        named = [uuid for name in request.target_groups if (uuid := cluster.find_group(name))]
        targets = frozenset(named or cluster.groups) - {
            cluster.group_of(cluster.node_rows[guest][0]) for guest in guests
        }
        return [self._leave_group(guest, targets) for guest in guests]

    def _leave_node(self, guest: Guest, mode: str, usable: Rules) -> Task:
        primary = self._cluster.node_rows[guest][0]
        if objection := self._cannot_move(guest, mode):
            return Task(guest, (), impossible=objection)
        if mode == "secondary-only":
            strategies = self._new_secondary(guest, usable)
        elif mode == "primary-only" and guest.mirrored:
            strategies = self._swap(guest)
        else:
            strategies = self._new_nodes(guest, (rules.InGroups(frozenset([self._cluster.group_of(primary)])),), usable)
        return Task(guest, tuple(strategies), guest)

    def _leave_group(self, guest: Guest, targets: frozenset[str]) -> Task:
        if objection := self._cannot_move(guest, "all"):
            return Task(guest, (), impossible=objection)
        if not targets:
            return Task(guest, (), impossible="no target group is left once the groups being left are set aside")
        own = frozenset(self._cluster.names(self._cluster.node_rows[guest]))
        usable = (rules.InService(), rules.NotEvacuated(own))
        strategies = [
            strategy
            for tier in policy_tiers(self._cluster)
            for strategy in self._new_nodes(guest, (rules.InGroups(targets), *tier, *roles.for_group(guest)), usable)
        ]
        return Task(guest, tuple(strategies), guest, targets if self._options.capacity_checks else None)

    def _cannot_move(self, guest: Guest, mode: str) -> str:
        primary = self._cluster.nodes[self._cluster.node_rows[guest][0]]
        if not guest.movable:
            return f"a {guest.spec.disk_template} instance cannot be moved"
        if mode == "secondary-only" and not guest.mirrored:
            return f"a {guest.spec.disk_template} instance has no secondary"
        if mode == "secondary-only" and not primary.alive:
            return f"its primary {primary.host} is {primary.state}, so its disks cannot be copied"
        return ""

    def _strictness(self, left: int) -> tuple[bool, ...]:
        """The values of `soft` to try. A second try drops the soft rules, to leave a node that is out of service."""
        urgent = self._options.ignore_soft_errors or self._cluster.nodes[left].state != "online"
        return (True, False) if urgent else (True,)

    def _accepts_from(self, row: int) -> rules.AcceptsMigration:
        return rules.AcceptsMigration(self._cluster.nodes[row].migration_needs)

    def _takes_over(self, guest: Guest, soft: bool) -> Rules:
        primary, secondary = self._cluster.node_rows[guest]
        return (
            rules.OnlyNode(secondary),
            rules.InService(),
            self._accepts_from(primary),
            *roles.for_primary(guest, soft),
        )

    def _new_secondary(self, guest: Guest, usable: Rules) -> Iterator[Strategy]:
        primary, secondary = self._cluster.node_rows[guest]
        for soft in self._strictness(secondary):
            yield Strategy(
                MoveType.NEW_SECONDARY, (rules.OnlyNode(primary),), (*usable, *roles.for_secondary(guest, soft)), soft
            )

    def _swap(self, guest: Guest) -> Iterator[Strategy]:
        primary = self._cluster.node_rows[guest][0]
        soft = self._strictness(primary)[-1]
        stays = roles.for_secondary(guest, soft=True) if soft else ()
        yield Strategy(MoveType.SWAP, self._takes_over(guest, soft), (rules.OnlyNode(primary), *stays), soft)

    def _new_nodes(self, guest: Guest, groups: Rules, usable: Rules) -> Iterator[Strategy]:
        node_rows = self._cluster.node_rows[guest]
        old = self._cluster.nodes[node_rows[0]]

        def strategies(move_type: MoveType, source: int, stopover: Rules | None = None) -> Iterator[Strategy]:
            for soft in self._strictness(source):
                primary = (*groups, *usable, self._accepts_from(source), *roles.for_primary(guest, soft))
                secondary = (*usable, *roles.for_secondary(guest, soft)) if guest.mirrored else None
                yield Strategy(move_type, primary, secondary, soft, stopover)

        if not guest.mirrored:
            yield from strategies(MoveType.MIGRATE, node_rows[0])
            return
        if old.alive:
            yield from strategies(MoveType.NEW_PAIR, node_rows[0])
        # The detour from a drained primary gains nothing, unless the secondary bridges two migration tags.
        if not old.alive or (
            old.state == "drained" and self._accepts_from(node_rows[0]) != self._accepts_from(node_rows[1])
        ):
            yield from strategies(MoveType.NEW_PAIR_VIA_SECONDARY, node_rows[1], self._takes_over(guest, soft=False))


def _last_role(guest: Guest) -> str:
    return "secondary" if guest.mirrored else "primary"
