"""What Placement would offer one request: worked out from our cache while that will do, and asked for otherwise."""

from __future__ import annotations

import copy

import nova.conf
from nova import objects
from nova.context import RequestContext
from nova.scheduler import utils as nova_utils

from scheduler.engine.criteria import Rule
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.room import HasRoom
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.demand import Allocation, Demand, our_name
from scheduler.frontends.nova.placement import Candidates, Placement
from scheduler.frontends.nova.rules import Among, HasTrait, UnlessOffered
from scheduler.model import Amounts

CONF = nova.conf.CONF

# Every request names these. Nova sets the first once and for all, and the second follows the service's row.
ROUTINE_TRAITS = {"OWNER_NOVA", "COMPUTE_STATUS_DISABLED"}


class Supply:
    def __init__(self, context: RequestContext, cloud: Cloud, spec: objects.RequestSpec) -> None:
        self._cloud, self._spec = cloud, spec
        self._placement = Placement(context)
        request = nova_utils.resources_from_request_spec(context, spec, cloud.host_manager)
        self._demand = Demand.parse(request.to_querystring())
        self._demands = [self._demand]
        if request.cpu_pinning_requested and not CONF.workarounds.disable_fallback_pcpu_query:
            # A host with the old style of pinning reports its dedicated CPUs as VCPU.
            request = nova_utils.resources_from_request_spec(
                context, spec, cloud.host_manager, enable_pinning_translate=False
            )
            self._demands.append(Demand.parse(request.to_querystring()))
        self._candidates: Candidates | None = None
        self.amounts: Amounts = {}
        self._rules: list[Rule] = []

    @property
    def is_cached(self) -> bool:
        return self._candidates is None

    def prepare(self) -> None:
        if not self._is_flat():
            self.ask_placement()
            return
        self._derive_rules()
        if self._cloud.doubted:  # A node that changed may have room again. The other error costs only a failed claim.
            with self._cloud.lock:
                doubted = self._cloud.doubted & self._nodes(admitted=False)
            self._cloud.read_providers(self._placement, doubted)

    def ask_placement(self) -> None:
        self._candidates = self._placement.candidates(*self._demands)
        self._cloud.absorb(self._candidates.summaries)
        self._derive_rules()
        if self._is_flat():  # Where the cache said yes and Placement says no, learn why.
            with self._cloud.lock:
                mistaken = self._nodes(admitted=True) - self._candidates.by_provider.keys()
            self._cloud.read_providers(self._placement, mistaken)

    def rules(self) -> list[Rule]:
        if self._candidates is None:
            return self._rules
        offered = frozenset(self._candidates.by_provider)
        return [*(UnlessOffered(rule, offered) for rule in self._rules), Among("placement", "host", offered)]

    def allocations(self, node: str) -> list[Allocation]:
        """A private copy, since filters prune it."""
        if self._candidates is None:
            return [self._demand.on(node)]
        return copy.deepcopy(self._candidates.by_provider.get(node, []))

    def still_suits(self, node: str, *, alternate: bool = False) -> bool:
        """Re-read what a claim does not check: traits and aggregates."""
        if self._candidates is not None:
            return True
        demand = self._demand
        if not (alternate and demand.traits.keys() <= ROUTINE_TRAITS):
            traits = self._placement.of_provider(node, "traits")
            if traits is None or any((trait in traits) != wanted for trait, wanted in demand.traits.items()):
                self._cloud.read_providers(self._placement, [node])
                return False
        if demand.aggregates:
            found = set(self._placement.of_provider(node, "aggregates") or ())
            if any(found.isdisjoint(aggregates) == wanted for aggregates, wanted in demand.aggregates):
                self._cloud.forget_members()
                return False
        return True

    def _is_flat(self) -> bool:
        return len(self._demands) == 1 and self._demand.is_flat(self._cloud.elsewhere)

    def _derive_rules(self) -> None:
        demand, cloud = self._demand, self._cloud
        rules: list[Rule] = [Among("destination", "host", frozenset([demand.provider]))] if demand.provider else []
        for aggregates, wanted in demand.aggregates:
            members = frozenset[str]().union(*(cloud.members(self._placement, it) for it in aggregates))
            rules.append(
                Among("zone" if wanted and self._is_zone(aggregates) else "aggregate", "host", members, wanted)
            )
        own = {our_name(name): amount for name, amount in demand.resources.items() if name not in cloud.elsewhere}
        self.amounts = dict(own.items())
        # Memory comes first: of a host that has none free, we may know nothing else.
        rules += [HasRoom(name, own[name]) for name in sorted(own, key=lambda name: name != "memory_mb")]
        self._rules = rules + [HasTrait(trait, wanted) for trait, wanted in demand.traits.items()]

    def _is_zone(self, uuids: list[str]) -> bool:
        zone = self._spec.availability_zone
        known = list(self._cloud.host_manager.aggs_by_id.values())
        return bool(zone) and any(it.uuid in uuids and it.availability_zone == zone for it in known)

    def _nodes(self, *, admitted: bool) -> set[str]:
        """Of the nodes in the right aggregates, those whose cached provider suits, or those whose does not."""
        fleet = self._cloud.fleet
        hosts = Hosts(fleet)
        inside = hosts.column("present", bool, bool).copy()
        suits = inside.copy()
        for rule in self._rules:
            mask = inside if isinstance(rule, Among) else suits
            mask &= rule.admits(hosts)
        return {fleet[row].name for row in (inside & (suits == admitted)).nonzero()[0].tolist()}
