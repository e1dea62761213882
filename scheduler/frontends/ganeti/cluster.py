"""The cluster of one message: a fleet, and where each instance lives."""

from typing import TypeAlias

from scheduler.engine.fleet import Fleet
from scheduler.engine.pipeline import FilterPipeline
from scheduler.frontends.ganeti.guest import RESERVE, Guest, mirrored_from
from scheduler.frontends.ganeti.node import Node, build_node
from scheduler.frontends.ganeti.protocol import Message
from scheduler.frontends.ganeti.tags import TagScheme
from scheduler.model import Amounts

Homes: TypeAlias = tuple[int, ...]  # The primary's row, then the secondary's if there is one.


class Cluster:
    def __init__(self, message: Message, kvm_node_memory: int) -> None:
        self.groups = message.groups
        self.scheme = TagScheme(message.cluster_tags)
        self.rows = {name: row for row, name in enumerate(message.nodes)}
        self.guests = {name: Guest(name, spec, self.scheme) for name, spec in message.instances.items()}
        self.primaries: list[dict[Guest, Homes]] = [{} for _ in self.rows]
        self.homes: dict[Guest, Homes] = {}
        self.largest_memory = 0  # Of any instance seen.
        self._peers: list[set[int]] = [set() for _ in self.rows]  # Nodes that have mirrored to each node.

        held: list[Amounts] = [{} for _ in self.rows]
        for guest, spec in zip(self.guests.values(), message.instances.values(), strict=True):
            homes = tuple([self.rows[name] for name in spec.nodes[: 1 + guest.mirrored]])
            self._register(guest, homes)
            for row, amounts in _shares(guest, homes):
                tally = held[row]
                for key, amount in amounts.items():
                    tally[key] = tally.get(key, 0) + amount

        own_memory = kvm_node_memory if message.hypervisor == "kvm" else 0
        built = [build_node(message, name, self.scheme, held[row], own_memory) for name, row in self.rows.items()]
        self.nodes: list[Node] = [node for node, _ in built]
        self.fleet = Fleet(self.nodes)
        for row, (_, used) in enumerate(built):
            self.fleet.add_used(row, used)
            self._update_reserve(row)
        self.pipeline = FilterPipeline(self.fleet)

    def add(self, guest: Guest, homes: Homes) -> None:
        self._register(guest, homes)
        self._hold(guest, homes, 1)

    def remove(self, guest: Guest) -> None:
        homes = self.homes.pop(guest)
        del self.primaries[homes[0]][guest]
        self._hold(guest, homes, -1)

    def group_of(self, row: int) -> str:
        return self.nodes[row].cell or ""

    def find_group(self, name_or_uuid: str) -> str | None:
        return next((uuid for uuid, group in self.groups.items() if name_or_uuid in (uuid, group.name)), None)

    def names(self, homes: Homes) -> list[str]:
        return [self.nodes[row].host for row in homes]

    def _register(self, guest: Guest, homes: Homes) -> None:
        self.homes[guest] = self.primaries[homes[0]][guest] = homes
        self.largest_memory = max(self.largest_memory, guest.spec.memory)
        for secondary in homes[1:]:
            self._peers[secondary].add(homes[0])

    def _hold(self, guest: Guest, homes: Homes, sign: int) -> None:
        for row, amounts in _shares(guest, homes):
            self.fleet.add_used(row, amounts, sign)
        for secondary in homes[1:]:
            self._update_reserve(secondary)

    def _update_reserve(self, row: int) -> None:
        used = self.fleet[row].used
        reserve = max([used.get(mirrored_from(peer), 0) for peer in self._peers[row]], default=0)
        if change := reserve - used.get(RESERVE, 0):
            self.fleet.add_used(row, {RESERVE: change})


def _shares(guest: Guest, homes: Homes) -> list[tuple[int, Amounts]]:
    return [(homes[0], guest.as_primary), *[(row, guest.on_secondary_of(homes[0])) for row in homes[1:]]]
