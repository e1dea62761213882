"""The policy itself."""

from collections import defaultdict
from collections.abc import Iterable

from scheduler.engine.criteria import Preference
from scheduler.engine.fleet import Fleet
from scheduler.engine.host_state import HostState
from scheduler.engine.packing.mix import Mix, shape_of, size_of
from scheduler.engine.packing.packer import Packer
from scheduler.engine.packing.preferences import KeepsRoomUsable, RoomToGrow, SparesResources
from scheduler.model import Request

GATHERING = ("affinity", "soft-affinity")


class Pack:
    """The host, and its NUMA nodes, where a request takes least from the requests to come."""

    def __init__(self) -> None:
        self._mixes: defaultdict[str, Mix] = defaultdict(Mix)
        self._packers: dict[str, Packer] = {}
        self._deciding: Request | None = None

    def observe(self, request: Request) -> None:
        # A request counts only after its own decision, which a dry run therefore foretells.
        self._learn()
        self._deciding = request

    def fork(self) -> "Pack":
        """An independent policy that has learnt the same."""
        twin = Pack()
        twin._mixes.update((topic, mix.copy()) for topic, mix in self._mixes.items())
        twin._deciding = self._deciding
        return twin

    def preferences(self, request: Request, fleet: Fleet) -> Iterable[Preference]:
        if self._deciding and (self._deciding.id, self._deciding.spec) != (request.id, request.spec):
            self._learn()
        spec, topic = request.spec, request.topic
        packer = self._packers.get(topic)
        if packer is None or packer.fleet is not fleet:
            packer = self._packers[topic] = Packer(fleet, topic, self._mixes[topic])
        packer.keep_up()
        size = size_of(spec)
        preferences: list[Preference] = [KeepsRoomUsable(packer, size, packer.revision)]
        if spared := [name for name in packer.scarce if not spec.resources.get(name)]:
            preferences.append(SparesResources(tuple(spared)))
        for terms in spec.groups:
            if terms.policy in GATHERING and size.amounts and (request.project, terms.name) not in fleet.groups:
                preferences.append(RoomToGrow(terms.scope, shape_of(spec), topic))
        return preferences

    def node_order(self, request: Request, host_state: HostState) -> Iterable[int]:
        packer = self._packers.get(request.topic)
        chosen: list[bool] = []
        if packer and packer.fleet.find(host_state.name, request.topic) is host_state:
            chosen = packer.nodes(size_of(request.spec), host_state.row)
        kinds = {devices.kind for devices in request.spec.pci}
        spared = {
            pool.numa_node
            for pool in host_state.host.pci
            if pool.kind not in kinds and host_state.free(("pci", pool.kind, pool.numa_node)) > 0
        }

        def drawbacks(node: int) -> tuple[bool, bool, int]:
            return node in spared, not (node < len(chosen) and chosen[node]), host_state.free(("numa", "vcpus", node))

        return sorted(range(len(host_state.host.numa)), key=drawbacks)

    def _learn(self) -> None:
        if self._deciding:
            self._mixes[self._deciding.topic].add(shape_of(self._deciding.spec))
            self._deciding = None
