"""The exact model, with each member's NUMA nodes and devices."""

from collections import defaultdict
from typing import Any

from scheduler.engine.host_state import HostState
from scheduler.engine.numa_fit import needs
from scheduler.model import NUMA_RESOURCES, Claim, Devices, Key, Request, RequestSpec
from scheduler.planning.clusters.formulation import Formulation
from scheduler.planning.solvers.exact import ExactModel
from scheduler.planning.solvers.problem import Problem


def needs_nodes_or_devices(request: Request) -> bool:
    return bool(request.spec.numa_nodes or request.spec.pci)


class NumaModel(ExactModel):
    def __init__(self, formulation: Formulation, problem: Problem, items: list[int]) -> None:
        """A model of `items` alone. If some rule is not modelled, no item stands in for another."""
        requests = formulation.members.requests
        self._formulation = formulation
        self._members = {member: new for new, item in enumerate(items) for member in formulation.bundles[item]}
        pinned = {member: item for member, item in self._members.items() if needs_nodes_or_devices(requests[member])}
        distinct = pinned.values() if formulation.members.are_modelled else range(len(items))
        super().__init__(problem.subproblem(items), frozenset(distinct))
        self._nodes: dict[tuple[int, int], list[Any]] = {}
        self._devices: defaultdict[tuple[int, int], dict[tuple[str, int | None], Any]] = defaultdict(dict)
        self._load: defaultdict[tuple[HostState, Key], list[tuple[Any, int]]] = defaultdict(list)
        for member, item in pinned.items():
            spec = requests[member].spec
            for row, there in self.count_vars[item].items():
                host_state = formulation.host_state(member, row)
                self._nodes[member, row] = nodes = self._add_nodes(spec, host_state, there)
                for kind in dict.fromkeys(devices.kind for devices in spec.pci):
                    self._devices[member, row].update(self._add_devices(spec, kind, host_state, there, nodes))
        for (host_state, key), terms in self._load.items():
            self.model.cp.add(self.model.weighted_sum(terms) <= max(host_state.free(key), 0))

    def claims(self) -> dict[int, Claim]:
        rows, value, claims = self.rows().tolist(), self.model.value, {}
        for member, item in self._members.items():
            request, row = self._formulation.members.requests[member], rows[item]
            nodes = tuple(node for node, chosen in enumerate(self._nodes.get((member, row), ())) if value(chosen))
            pools = self._devices[member, row].items()
            devices = tuple(Devices(kind, value(count), node) for (kind, node), count in pools if value(count))
            host, spec = self._formulation.host_state(member, row).name, request.spec
            claims[member] = Claim(
                request.kind, request.id, host, spec.resources, request.project, nodes, devices, spec.groups
            )
        return claims

    def rule_out(self, items: set[int]) -> None:
        """Forbid these items to be all at once where the last solution has them."""
        rows = self.rows().tolist()
        self.model.cp.add_bool_or([~self.count_vars[item][rows[item]] for item in sorted(items)])

    def _add_nodes(self, spec: RequestSpec, host_state: HostState, there: Any) -> list[Any]:
        if not spec.numa_nodes:
            return []
        nodes = [self.model.new_variable(1) for _ in host_state.host.numa]
        self.model.cp.add(sum(nodes) == spec.numa_nodes * there)
        for node, chosen in enumerate(nodes):
            for resource, share in zip(NUMA_RESOURCES, spec.numa_share(), strict=True):
                self._load[host_state, ("numa", resource, node)].append((chosen, share))
        return nodes

    def _add_devices(
        self, spec: RequestSpec, kind: str, host_state: HostState, there: Any, nodes: list[Any]
    ) -> dict[tuple[str, int | None], Any]:
        model, numa = self.model, host_state.host.numa

        def needed(policy: str) -> int:
            return needs(spec.pci, policy).get(kind, 0)

        total = needed("preferred")
        taken = {pool.numa_node: model.new_variable(total) for pool in host_state.host.pci if pool.kind == kind}
        model.cp.add(sum(taken.values()) == total * there)
        for place, count in taken.items():
            self._load[host_state, ("pci", kind, place)].append((count, 1))
        for policy, place_of in (("required", range(len(numa))), ("socket", [node.socket for node in numa])):
            if needed(policy):
                close = []
                for place, count in taken.items():
                    if place is not None and place < len(numa):
                        beside = [chosen for node, chosen in enumerate(nodes) if place_of[node] == place_of[place]]
                        close.append(model.new_variable(total))
                        model.cp.add(close[-1] <= count)
                        model.cp.add(close[-1] <= total * sum(beside))
                model.cp.add(sum(close) >= needed(policy) * there)
        return {(kind, place): count for place, count in taken.items()}
