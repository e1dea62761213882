"""The cluster that one message describes: its nodes as a fleet, and the nodes of each instance."""

from typing import TypeAlias

from scheduler.engine.fleet import Fleet
from scheduler.engine.pipeline import FilterPipeline
from scheduler.frontends.ganeti.guest import RESERVE, Guest, mirrored_from
from scheduler.frontends.ganeti.node import GanetiNode, build_node
from scheduler.frontends.ganeti.protocol import InputMessage, Instance
from scheduler.frontends.ganeti.storage import reported_templates
from scheduler.frontends.ganeti.tags import TagScheme
from scheduler.model import Amounts

NodeRows: TypeAlias = tuple[int, ...]  # The primary's row, then the secondary's if there is one.


class Cluster:
    def __init__(self, message: InputMessage, kvm_node_memory: int) -> None:
        self.groups = message.groups
        self.scheme = TagScheme(message.cluster_tags)
        self.rows = {name: row for row, name in enumerate(message.nodes)}
        self._reported = reported_templates(message)
        self.guests = {name: self.make_guest(name, spec) for name, spec in message.instances.items()}
        self.primaries: list[dict[Guest, NodeRows]] = [{} for _ in self.rows]
        self.node_rows: dict[Guest, NodeRows] = {}
        self.largest_memory = 0  # Of any instance seen.
        self._peers: list[set[int]] = [set() for _ in self.rows]  # Nodes that have mirrored to each node.

        held: list[Amounts] = [{} for _ in self.rows]
        for guest, spec in zip(self.guests.values(), message.instances.values(), strict=True):
            node_rows = tuple([self.rows[name] for name in spec.nodes[: 1 + guest.mirrored]])
            self._register(guest, node_rows)
            for row, amounts in _shares(guest, node_rows):
                tally = held[row]
                for key, amount in amounts.items():
                    tally[key] = tally.get(key, 0) + amount

        own_memory = kvm_node_memory if message.hypervisor == "kvm" else 0
        built = [build_node(message, name, self.scheme, held[row], own_memory) for name, row in self.rows.items()]
        self.nodes: list[GanetiNode] = [node for node, _ in built]
        self.fleet = Fleet(self.nodes)
        for row, (_, used) in enumerate(built):
            self.fleet.add_used(row, used)
            self._update_reserve(row)
        self.pipeline = FilterPipeline(self.fleet)

    def make_guest(self, name: str, spec: Instance) -> Guest:
        return Guest(name, spec, self.scheme, self._reported)

    def add(self, guest: Guest, node_rows: NodeRows) -> None:
        self._register(guest, node_rows)
        self._hold(guest, node_rows, 1)

    def remove(self, guest: Guest) -> None:
        node_rows = self.node_rows.pop(guest)
        del self.primaries[node_rows[0]][guest]
        self._hold(guest, node_rows, -1)

    def group_of(self, row: int) -> str:
        return self.nodes[row].cell or ""

    def find_group(self, name_or_uuid: str) -> str | None:
        return next((uuid for uuid, group in self.groups.items() if name_or_uuid in (uuid, group.name)), None)

    def names(self, node_rows: NodeRows) -> list[str]:
        return [self.nodes[row].host for row in node_rows]

    def _register(self, guest: Guest, node_rows: NodeRows) -> None:
        self.node_rows[guest] = self.primaries[node_rows[0]][guest] = node_rows
        self.largest_memory = max(self.largest_memory, guest.spec.memory)
        for secondary in node_rows[1:]:
            self._peers[secondary].add(node_rows[0])

    def _hold(self, guest: Guest, node_rows: NodeRows, sign: int) -> None:
        for row, amounts in _shares(guest, node_rows):
            self.fleet.add_used(row, amounts, sign)
        for secondary in node_rows[1:]:
            self._update_reserve(secondary)

    def _update_reserve(self, row: int) -> None:
        used = self.fleet[row].used
        reserve = max([used.get(mirrored_from(peer), 0) for peer in self._peers[row]], default=0)
        if change := reserve - used.get(RESERVE, 0):
            self.fleet.add_used(row, {RESERVE: change})


def _shares(guest: Guest, node_rows: NodeRows) -> list[tuple[int, Amounts]]:
    return [(node_rows[0], guest.as_primary), *[(row, guest.on_secondary_of(node_rows[0])) for row in node_rows[1:]]]
