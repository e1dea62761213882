"""The exact model, with each member's NUMA nodes and devices."""

from collections import Counter, defaultdict
from typing import Any, TypeAlias

from msgspec.structs import replace

from scheduler.engine.device_fit import needs, with_numbers
from scheduler.engine.host_state import HostState
from scheduler.model import NUMA_RESOURCES, WHOLE_DEVICE, Claim, DeviceSpec, HeldDevices, Key, Request, RequestSpec
from scheduler.planning.clusters.formulation import Formulation
from scheduler.planning.solvers.exact import ExactModel
from scheduler.planning.solvers.problem import Problem

Device: TypeAlias = tuple[int | None, int]  # Its NUMA node and its number.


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
        # For each share, by node and number of a device, whether it sits there.
        self._seats: defaultdict[tuple[int, int], list[tuple[DeviceSpec, dict[Device, Any]]]] = defaultdict(list)
        self._shared: dict[tuple[HostState, str], dict[Device, list[tuple[Any, int]]]] = {}
        self._share_count = Counter(one.kind for member in pinned for one in requests[member].spec.pci if one.share)
        for member, item in pinned.items():
            spec = requests[member].spec
            for row, there in self.count_vars[item].items():
                host_state = formulation.host_state(member, row)
                self._nodes[member, row] = nodes = self._add_nodes(spec, host_state, there)
                for kind in needs(spec.pci):
                    self._devices[member, row].update(self._add_devices(spec, kind, host_state, there, nodes))
                for wanted in spec.pci:
                    if wanted.share:
                        self._seats[member, row].append((wanted, self._add_share(wanted, host_state, there, nodes)))
        self._limit_shared_devices()
        for (host_state, key), terms in self._load.items():
            self.model.cp.add(self.model.weighted_sum(terms) <= max(host_state.free(key), 0))

    def claims(self) -> dict[int, Claim]:
        rows, value, claims = self.rows().tolist(), self.model.value, {}
        held: defaultdict[HostState, list[tuple[int, HeldDevices]]] = defaultdict(list)
        for member, item in self._members.items():
            request, row = self._formulation.members.requests[member], rows[item]
            nodes = tuple(node for node, chosen in enumerate(self._nodes.get((member, row), ())) if value(chosen))
            pools = self._devices[member, row].items()
            devices = [HeldDevices(kind, value(count), node) for (kind, node), count in pools if value(count)]
            for wanted, seats in self._seats[member, row]:
                [(node, number)] = [device for device, sits in seats.items() if value(sits)]
                devices.append(HeldDevices(wanted.kind, 1, node, (number,), wanted.share))
            host_state, spec = self._formulation.host_state(member, row), request.spec
            claims[member] = Claim(
                request.kind, request.id, host_state.name, spec.resources, request.project, nodes, (), spec.groups
            )
            held[host_state] += [(member, one) for one in devices]
        for host_state, entries in held.items():
            for (member, _), one in zip(entries, with_numbers(host_state, [one for _, one in entries]), strict=True):
                claims[member] = replace(claims[member], pci=(*claims[member].pci, one))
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

    def _add_share(self, wanted: DeviceSpec, host_state: HostState, there: Any, nodes: list[Any]) -> dict[Device, Any]:
        numa, seats = host_state.host.numa, {}
        for device, terms in self._devices_for_shares(host_state, wanted.kind).items():
            seats[device] = sits = self.model.new_variable(1)
            terms.append((sits, wanted.share))
            if wanted.numa_policy != "preferred":
                place_of = range(len(numa)) if wanted.numa_policy == "required" else [node.socket for node in numa]
                place = None if device[0] is None or device[0] >= len(numa) else place_of[device[0]]
                self.model.cp.add(sits <= sum(chosen for node, chosen in enumerate(nodes) if place_of[node] == place))
        self.model.cp.add(sum(seats.values()) == there)
        return seats

    def _devices_for_shares(self, host_state: HostState, kind: str) -> dict[Device, list[tuple[Any, int]]]:
        """Those that are shared already, and enough free ones for every share, each with what may sit on it."""
        if (host_state, kind) not in self._shared:
            self._shared[host_state, kind] = {
                (node, number): []
                for node, pool in host_state.devices.of(kind).items()
                for number in (*pool.rooms, *pool.first_free(min(max(pool.free, 0), self._share_count[kind])))
            }
        return self._shared[host_state, kind]

    def _limit_shared_devices(self) -> None:
        model = self.model
        for (host_state, kind), devices in self._shared.items():
            last_opened: dict[int | None, Any] = {}
            for (node, number), terms in devices.items():
                room = host_state.free(("device", kind, number))
                if room < WHOLE_DEVICE:
                    model.cp.add(model.weighted_sum(terms) <= room)
                    continue
                is_opened = model.new_variable(1)
                model.cp.add(model.weighted_sum(terms) <= room * is_opened)
                model.cp.add(is_opened <= last_opened.get(node, 1))  # Free devices are alike, so they open in order.
                last_opened[node] = is_opened
                self._load[host_state, ("pci", kind, node)].append((is_opened, 1))
