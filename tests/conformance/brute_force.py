"""What any rule means, by brute force: it is asked about the whole of a fleet that is built anew for each question.

Nothing here trusts what a rule says that it reads, and nothing is cached or searched cleverly.
"""

import itertools
from collections import Counter

import numpy as np
from msgspec.structs import replace

from scheduler.engine.criteria import RoomRule, Rule
from scheduler.engine.fleet import Fleet
from scheduler.engine.hosts import Hosts
from scheduler.engine.relations import Relation
from scheduler.model import Claim, Devices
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
        pools = [pool for pool in state.host.pci if pool.kind in {wanted.kind for wanted in spec.pci}]
        for nodes in itertools.combinations(range(len(state.host.numa)), spec.numa_nodes):
            for counts in itertools.product(*(range(pool.count + 1) for pool in pools)):
                pci = tuple(replace(pool, count=count) for pool, count in zip(pools, counts, strict=True) if count)
                claim = Claim("instance", request.id, name, spec.resources, request.project, nodes, pci, spec.groups)
                fits = all(amount <= state.free(key) for key, amount in claim.amounts().items())
                if fits and self.is_well_formed(request, claim):
                    yield claim

    def is_well_formed(self, request, claim):
        """Whether a claim would do on its host if nothing else were there."""
        host, spec = {"numa": [], **self.hosts[claim.host]}, request.spec
        wanted = [{"kind": one.kind, "count": one.count, "numa_policy": one.numa_policy} for one in spec.pci]
        held = [(devices.kind, devices.numa_node) for devices in claim.pci for _ in range(devices.count)]
        nodes = [node for node in claim.numa_nodes if node < len(host["numa"])]
        return (
            all(amount <= oracle.inventory(host, name)[0] for name, amount in claim.resources.items())
            and len(nodes) == spec.numa_nodes
            and len(held) == sum(one["count"] for one in wanted)
            and oracle.can_serve(host, nodes, wanted, held)
        )

    def faults(self, placed):
        """The subjects that an audit must name."""
        found = set()
        used = {name: Counter() for name in self.hosts}
        for id_, (request, claim) in placed.items():
            used[claim.host].update(claim.amounts())
            if not self.is_well_formed(request, claim):
                found.add(f"instance {id_}")
            for rule in self.refusals(placed, request)[claim.host]:
                if isinstance(rule, Relation):
                    found.add(f"group {rule.terms.name} of project {request.project}")
                elif not rule.admission_only and not isinstance(rule, RoomRule):
                    found.add(f"instance {id_}")
        for state in self.fleet({}):
            if any(amount > state.capacity.get(key, 0) for key, amount in used[state.name].items()):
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


def claim_of(request, placement):
    spec = request.spec
    pci = tuple(sorted((Devices(**devices) for devices in placement["pci"]), key=lambda one: one.numa_node or 0))
    nodes = tuple(placement["numa_nodes"])
    return Claim("instance", request.id, placement["host"], spec.resources, request.project, nodes, pci, spec.groups)
