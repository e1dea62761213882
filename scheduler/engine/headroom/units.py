"""What must restart when a host fails: units, each of some shape."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from scheduler.engine.criteria import Reads, RoomRule, Rule, fingerprint
from scheduler.engine.device_fit import needs
from scheduler.engine.instances import Instance
from scheduler.engine.relations import Apart, Limit, Relation
from scheduler.model import NUMA_RESOURCES, Host, Request, RequestSpec

RulesOf = Callable[[Request], list[Rule]]


class UnitShape:
    """Units of one shape fit the same hosts, but for their ties. Equal shapes are one object."""

    def __init__(self, rules: Sequence[Rule], specs: Sequence[RequestSpec]) -> None:
        self.host_rules = tuple(rule for rule in rules if rule.reads is Reads.HOST)
        self.unmodelled = tuple(rule for rule in rules if not rule.is_modelled)
        self.instances = len(specs)
        self.amounts: Counter[str] = Counter()
        self.largest: Counter[str] = Counter()  # However overcommitted a host, no instance exceeds its total.
        for spec in specs:
            self.amounts += Counter(spec.resources)
            self.largest |= Counter(spec.resources)
        # Several instances are taken to share their NUMA nodes, which asks for no less than they need.
        self.nodes = max(spec.numa_nodes for spec in specs)
        shares = [spec.numa_share() for spec in specs if spec.numa_nodes]
        self.share = {name: sum(share[at] for share in shares) for at, name in enumerate(NUMA_RESOURCES)}
        pci = [devices for spec in specs for devices in spec.pci]
        # Counting takes a share for a whole device, which is safe. A rehearsal seats it as it is.
        rounded_up = [replace(devices, share=0) for devices in pci]
        self.devices, self.close_devices = needs(rounded_up), needs(rounded_up, "socket")
        self.whole_devices, self.shares = needs(pci), [devices for devices in pci if devices.share]
        self.is_plain = not (self.nodes or pci or self.unmodelled)
        sizes = sorted(self.amounts.items()), sorted(self.largest.items()), self.nodes, self.share, pci, len(specs)
        self.size = repr(sizes)
        self.text = self.size + repr(rules)  # Orders shapes alike on every worker.


class Unit(NamedTuple):
    """An instance, or several of one host that must restart on one host."""

    shape: UnitShape
    instances: tuple[Instance, ...]
    within: str | None  # It cannot leave the host, or the rack, that it is on.
    rivalries: tuple[Relation, ...]  # One for each seat that it has in a group which keeps members apart.

    @property
    def is_tied(self) -> bool:
        """Whether its shape alone does not say where it may go."""
        return bool(self.within or self.rivalries)


class UnitMaker:
    def __init__(self, rules_of: RulesOf) -> None:
        self.rules_of = rules_of
        self._shapes: dict[Hashable, UnitShape] = {}
        self._shape_by_specs: dict[bytes, UnitShape] = {}

    @property
    def remembered(self) -> int:
        return len(self._shape_by_specs)

    def units_on(self, host: Host, instances: Iterable[Instance]) -> list[Unit]:
        return [self.unit_of(host, block) for block in blocks(host, instances)]

    def unit_of(self, host: Host, block: Sequence[Instance]) -> Unit:
        scopes, rivalries = set(), list[Relation]()
        for request, _ in block:
            # One that is near an instance on its host is in that one's block, or else that one has gone.
            if (near := request.spec.near) and (near.kind != "instance" or _scope(host, near.within) != "host"):
                scopes.add(_scope(host, near.within))
            # A restart stays in its cell, so a group at the scope of a cell or a zone cannot object to it.
            for terms in request.spec.groups:
                if terms.policy == "affinity" and _scope(host, terms.scope) == "rack":
                    scopes.add("rack")
                elif terms.policy in ("anti-affinity", "partition") and terms.scope in ("host", "rack"):
                    rivalries.append((Apart if terms.policy == "partition" else Limit)(request.project, terms))
        within = "host" if "host" in scopes else "rack" if "rack" in scopes else None
        return Unit(self._shape_of(host, block), tuple(block), within, tuple(rivalries))

    def _shape_of(self, host: Host, block: Sequence[Instance]) -> UnitShape:
        specs = [replace(spec_on(host, instance), groups=()) for instance in block]
        key = msgspec.json.encode((specs, [(request.project, request.pool) for request, _ in block]))
        if key not in self._shape_by_specs:
            requests = [as_restart(one.request, spec) for one, spec in zip(block, specs, strict=True)]
            rules = [rule for request in requests for rule in self.rules_of(request) if not isinstance(rule, RoomRule)]
            shape = UnitShape(rules, specs)
            self._shape_by_specs[key] = self._shapes.setdefault((fingerprint(rules), shape.size), shape)
        return self._shape_by_specs[key]


def blocks(host: Host, instances: Iterable[Instance]) -> list[list[Instance]]:
    """The instances of one host, in the sets that affinity or `near` keeps together."""
    alone, joined = dict[str, Instance](), list[tuple[set[Hashable], list[Instance]]]()
    bound = []
    for instance in instances:
        spec = instance.request.spec
        if (spec.groups or spec.near) and (bonds := bonds_of(host, instance.request)):
            bound.append(({instance.claims[0].id, *bonds}, instance))
        else:
            alone[instance.claims[0].id] = instance
    for keys, instance in bound:
        block = [alone.pop(key) for key in keys if isinstance(key, str) and key in alone]
        for other in [other for other in joined if other[0] & keys]:
            joined.remove(other)
            keys, block = keys | other[0], block + other[1]
        joined.append((keys, [*block, instance]))
    in_order = [sorted(block, key=lambda instance: instance.claims[0].id) for _, block in joined]
    return [[instance] for instance in alone.values()] + in_order


def bonds_of(host: Host, request: Request) -> list[Hashable]:
    """The groups, and the id of the instance, that it restarts together with if they are on its host."""
    spec = request.spec
    bonds: list[Hashable] = [
        (request.project, terms.name)
        for terms in spec.groups
        if terms.policy == "affinity" and _scope(host, terms.scope) == "host"
    ]
    return [*bonds, id_] if (id_ := followed_by(request)) else bonds


def followed_by(request: Request) -> str | None:
    """The instance that it must share a host or a rack with."""
    near = request.spec.near
    return near.id if near and near.kind == "instance" and near.within in ("host", "rack") else None


def spec_on(host: Host, instance: Instance) -> RequestSpec:
    """What it would restart with. While it is resized in place, that is the larger of its sizes."""
    resources = instance.claims[0].resources
    if len(instance.claims) > 1:
        first, *others = [Counter(claim.resources) for claim in instance.claims if claim.host == host.host]
        resources = dict(first | others[0] if others else first)
    return replace(instance.request.spec, resources=resources, forced_host=None, near=None)


def as_restart(request: Request, spec: RequestSpec) -> Request:
    project, pool = request.project, request.pool
    return Request("instance", request.id, spec, project, moving=True, tolerant=True, pool=pool, restart=True)


def _scope(host: Host, scope: str | None) -> str | None:
    """A host that is in no rack is a rack by itself."""
    return "host" if scope == "rack" and host.rack is None else scope
