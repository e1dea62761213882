"""The `pack` and `consolidate` policies, as the engine calls them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from scheduler.engine.criteria import Preference
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.engine.packing.idle_hosts import AvoidsGrowingGroups, KeepsHostsIdle, KeepsRacksWhole
from scheduler.engine.packing.mix import AFFINITY_POLICIES, RequestMix, shape_of, size_of, wants_one_rack
from scheduler.engine.packing.packer import Packer, TopicAndPool
from scheduler.engine.packing.preferences import AvoidsScarceResources, LeastFragmentation, RoomToGrow
from scheduler.model import Request


class Pack:
    """Prefers the host, and the NUMA nodes, that leave the most room for the flavors that will run out first."""

    def __init__(self) -> None:
        self._mixes: defaultdict[TopicAndPool, RequestMix] = defaultdict(RequestMix)
        self._packers: dict[TopicAndPool, Packer] = {}
        self._pending: Request | None = None

    def observe(self, request: Request) -> None:
        # A request joins the mix only after its own decision, so a dry run gives the same answer as the real one.
        self._record_pending()
        self._pending = request

    def fork(self) -> Self:
        """An independent copy, with the same request mix."""
        clone = type(self)()
        clone._mixes.update((part, mix.copy()) for part, mix in self._mixes.items())
        clone._pending = self._pending
        return clone

    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]:
        if self._pending and (self._pending.id, self._pending.spec) != (request.id, request.spec):
            self._record_pending()
        spec, part = request.spec, (request.topic, request.pool)
        if request.pool not in fleet.pool_names:  # It has no hosts, and callers choose such names freely.
            return ()
        packer = self._packers.get(part)
        if packer is None or packer.fleet is not fleet:
            packer = self._packers[part] = Packer(fleet, part, self._mixes[part])
        packer.refresh_prices()
        size = size_of(spec)
        preferences: list[Preference] = [LeastFragmentation(packer, size, packer.revision)]
        if spared := [name for name in packer.scarce if not spec.resources.get(name)]:
            preferences.append(AvoidsScarceResources(tuple(spared)))
        for group in spec.groups:
            if group.policy in AFFINITY_POLICIES and size.amounts and (request.project, group.name) not in fleet.groups:
                preferences.append(RoomToGrow(group.scope, shape_of(spec), part))
        if packer.mix.rack_groups and not any(map(wants_one_rack, spec.groups)):
            preferences += self._sparing_racks(packer)
        return preferences

    def node_order(self, request: Request, host_state: HostState) -> Iterable[int]:
        packer = self._packers.get((request.topic, request.pool))
        chosen: list[bool] = []
        if packer and packer.fleet.find(host_state.name, request.topic) is host_state:
            chosen = packer.nodes(size_of(request.spec), host_state.row)
        spared = host_state.nodes_with_other_devices([devices.kind for devices in request.spec.pci])

        def drawbacks(node: int) -> tuple[bool, bool, int]:
            return node in spared, not (node < len(chosen) and chosen[node]), host_state.free(("numa", "vcpus", node))

        return sorted(range(len(host_state.host.numa)), key=drawbacks)

    def _sparing_racks(self, packer: Packer) -> list[Preference]:
        return [KeepsRacksWhole(packer)]

    def _record_pending(self) -> None:
        if self._pending:
            self._mixes[self._pending.topic, self._pending.pool].add(self._pending)
            self._pending = None


class Consolidate(Pack):
    """Packs, but on the hosts that are busy already."""

    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]:
        packing = list(super().preferences(request, fleet))
        return packing and [
            *packing,
            KeepsHostsIdle(self._packers[request.topic, request.pool], tuple(request.spec.resources)),
        ]

    def _sparing_racks(self, packer: Packer) -> list[Preference]:
        """Filling host after host would soon fill the racks in which groups still grow."""
        return [*super()._sparing_racks(packer), AvoidsGrowingGroups(packer)]
