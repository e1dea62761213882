"""What any rule means, by brute force: it is asked about the whole of a fleet that is built anew for each question.

Nothing here trusts what a rule says that it reads, and nothing is cached or searched cleverly.
"""

import itertools
from collections import Counter

import numpy as np
from msgspec.structs import asdict, replace

from scheduler.engine.criteria import RoomRule, Rule
from scheduler.engine.fleet import Fleet
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Relation
from scheduler.model import Claim, HeldDevices
from scheduler.schema.hosts import parse_host
from tests.core import oracle


class World:
    """`placed` maps an id to its request and its claim."""

    def __init__(self, hosts, sources):
        self.sources = sources
        self.refusing_sources = set()
        self.set_hosts(hosts)

    def set_hosts(self, hosts):
        self.hosts = {host["host"]: host for host in hosts}
        self._parsed = [parse_host({name: value for name, value in host.items() if name != "up"}) for host in hosts]

    def fleet(self, placed):
        fleet = Fleet(self._parsed)
        fleet.set_up(np.array([host.get("up", True) for host in self.hosts.values()]))
        for _, claim in placed.values():
            fleet.take(claim)
        return fleet

    def refusals(self, placed, request):
        """For each host, the rules that refuse the request there, with its own claim left out."""
        fleet, refusing = self.fleet(without(placed, request.id)), {name: [] for name in self.hosts}
        for source in self.sources:
            for rule in source(request, fleet):
                if isinstance(rule, Rule):
                    for name, admitted in zip(self.hosts, rule.admits(Hosts(fleet)), strict=True):
                        if not admitted:
                            refusing[name].append(rule)
                            self.refusing_sources.add(source)
        return refusing

    def valid_hosts(self, placed, request):
        return [name for name, rules in self.refusals(placed, request).items() if not rules]

    def claims(self, placed, request, name):
        """Every choice of NUMA nodes and devices that fits one host."""
        spec, state = request.spec, self.fleet(without(placed, request.id)).find(name)
        host, node_of = self.hosts[name], oracle.numbered_devices(self.hosts[name])
        others = [
            asdict(one) for _, claim in without(placed, request.id).values() if claim.host == name for one in claim.pci
        ]
        units = [one for one in spec.pci for _ in range(one.count)]
        choices = itertools.product(*([device for device in node_of if device[0] == one.kind] for one in units))
        deals = dict.fromkeys(
            in_order(
                HeldDevices(one.kind, 1, node_of[device], device[1:], one.share)
                for one, device in zip(units, choice, strict=True)
            )
            for choice in choices
        )
        for nodes, pci in itertools.product(
            itertools.combinations(range(len(state.host.numa)), spec.numa_nodes), deals
        ):
            claim = Claim("instance", request.id, name, spec.resources, request.project, nodes, pci, spec.groups)
            rooms = oracle.rooms_left(host, [*others, *map(asdict, pci)])
            if (
                all(amount <= state.free(key) for key, amount in replace(claim, pci=()).amounts().items())
                and all(rooms[one.kind, number] >= 0 for one in pci for number in one.devices)
                and self.is_well_formed(request, claim)
            ):
                yield claim

    def is_well_formed(self, request, claim):
        """Whether a claim would do on its host if nothing else were there."""
        host, spec = {"numa": [], **self.hosts[claim.host]}, request.spec
        nodes = [node for node in claim.numa_nodes if node < len(host["numa"])]
        return (
            all(amount <= oracle.inventory(host, name)[0] for name, amount in claim.resources.items())
            and len(nodes) == spec.numa_nodes
            and oracle.is_what_was_asked(host, nodes, list(map(asdict, spec.pci)), list(map(asdict, claim.pci)))
            and all(
                oracle.numbered_devices(host).get((one.kind, number), one.numa_node) == one.numa_node
                for one in claim.pci
                for number in one.devices
            )
        )

    def faults(self, placed):
        """The subjects that an audit must name."""
        found = set()
        used = {name: Counter() for name in self.hosts}
        for id_, (request, claim) in placed.items():
            used[claim.host].update(
                {key: n for key, n in claim.amounts().items() if key[0] not in ("device", "numbered")}
            )
            if not self.is_well_formed(request, claim):
                found.add(f"instance {id_}")
            for rule in self.refusals(placed, request)[claim.host]:
                if isinstance(rule, Relation):
                    found.add(f"group {rule.terms.name} of project {request.project}")
                elif not rule.admission_only and not isinstance(rule, RoomRule):
                    found.add(f"instance {id_}")
        for state in self.fleet({}):
            held = [asdict(one) for _, claim in placed.values() if claim.host == state.name for one in claim.pci]
            rooms, host = oracle.rooms_left(self.hosts[state.name], held), self.hosts[state.name]
            for device, node in oracle.numbered_devices(host).items():
                is_shared = any(one["share"] and (one["kind"], *one["devices"]) == device for one in held)
                used[state.name]["pci", device[0], node] += is_shared
            is_over = any(amount > state.capacity.get(key, 0) for key, amount in used[state.name].items())
            if is_over or min(rooms.values(), default=0) < 0:
                found.add(f"host {state.name}")
        return found

    def destinations(self, placed, id_):
        """The hosts that one move could take a placement to."""
        request, claim = placed[id_]
        if not self.hosts[claim.host].get("up", True):
            return []
        spec = replace(request.spec, forced_host=None)
        move = replace(request, spec=spec, avoid=frozenset([claim.host]), stay_in_cell_of=claim.host, moving=True)
        return self.valid_hosts(placed, replace(move, source=claim.host))

    def can_place_all(self, placed, requests):
        """Whether some order, hosts, nodes and devices admit all of the requests."""
        seen = set()

        def extend(placed):
            state = frozenset((id_, claim.host, claim.numa_nodes, claim.pci) for id_, (_, claim) in placed.items())
            if state in seen:
                return False
            seen.add(state)
            waiting = [request for request in requests if request.id not in placed]
            return not waiting or any(
                extend(placed | {request.id: (request, claim)})
                for request in waiting
                for name in self.valid_hosts(placed, request)
                for claim in self.claims(placed, request, name)
            )

        return extend(placed)

    def survives(self, placed, spares):
        """Whether the instances of any `spares` hosts could restart within their cells."""
        hosts = list(self.hosts.values())
        try:
            for failed in itertools.combinations(self.hosts, min(spares, len(hosts))):
                self.set_hosts([host | {"up": False} if host["host"] in failed else host for host in hosts])
                kept = {id_: entry for id_, entry in placed.items() if entry[1].host not in failed}
                lost = [as_restart(request, claim) for request, claim in placed.values() if claim.host in failed]
                if not self.can_place_all(kept, lost):
                    return False
            return True
        finally:
            self.set_hosts(hosts)

    def can_place_as(self, placed, waiting):
        """Whether some order admits the requests where their claims say."""
        return not waiting or any(
            claim.host in self.valid_hosts(placed, request)
            and claim in list(self.claims(placed, request, claim.host))
            and self.can_place_as(placed | {id_: (request, claim)}, without(waiting, id_))
            for id_, (request, claim) in waiting.items()
        )


def as_restart(request, claim):
    return replace(request, spec=replace(request.spec, forced_host=None), stay_in_cell_of=claim.host, moving=True)


def without(placed, id_):
    return {other: entry for other, entry in placed.items() if other != id_}


def in_order(pci):
    """With one entry for the whole devices of each pool."""
    entries, whole = [], {}
    for one in pci:
        if one.share or not one.devices:
            entries.append(one)
        else:
            whole.setdefault((one.kind, one.numa_node), []).extend(one.devices)
    entries += [HeldDevices(kind, len(own), node, tuple(sorted(own))) for (kind, node), own in whole.items()]
    return tuple(sorted(entries, key=repr))


def claim_of(request, placement):
    spec = request.spec
    pci = in_order(HeldDevices(**one | {"devices": tuple(one["devices"])}) for one in placement["pci"])
    nodes = tuple(placement["numa_nodes"])
    return Claim("instance", request.id, placement["host"], spec.resources, request.project, nodes, pci, spec.groups)
