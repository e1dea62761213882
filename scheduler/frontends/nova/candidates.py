"""A request's allocation candidates: derived from the cache when possible, and otherwise fetched from Placement."""

from __future__ import annotations

import copy

import nova.conf
from nova import objects
from nova.context import RequestContext
from nova.scheduler import utils as nova_utils

from scheduler.engine.criteria import Rule
from scheduler.engine.hosts import Hosts
from scheduler.engine.rules.room import HasRoom
from scheduler.frontends.nova.cloud import MAX_SINGLE_READS, Cloud
from scheduler.frontends.nova.placement import Candidates, PlacementClient
from scheduler.frontends.nova.query import AllocationRequest, PlacementQuery, resource_name
from scheduler.frontends.nova.rules import HasTrait, LabelIn, UnlessOffered
from scheduler.model import Amounts

CONF = nova.conf.CONF

# Every request names these. Nova sets the first once and for all, and the second follows the service's row.
ROUTINE_TRAITS = {"OWNER_NOVA", "COMPUTE_STATUS_DISABLED"}


class CandidateSource:
    def __init__(self, context: RequestContext, cloud: Cloud, spec: objects.RequestSpec) -> None:
        self._cloud, self._spec = cloud, spec
        self._placement = PlacementClient(context)
        request = nova_utils.resources_from_request_spec(context, spec, cloud.host_manager)
        self._query = PlacementQuery.parse(request.to_querystring())
        self._queries = [self._query]
        if request.cpu_pinning_requested and not CONF.workarounds.disable_fallback_pcpu_query:
            # A host with the old style of pinning reports its dedicated CPUs as VCPU.
            request = nova_utils.resources_from_request_spec(
                context, spec, cloud.host_manager, enable_pinning_translate=False
            )
            self._queries.append(PlacementQuery.parse(request.to_querystring()))
        self._candidates: Candidates | None = None
        self.amounts: Amounts = {}
        self._rules: list[Rule] = []
        self._suiting: set[str] | None = None

    @property
    def is_cached(self) -> bool:
        return self._candidates is None

    def prepare(self) -> None:
        if not self.is_flat():
            self.ask_placement()
            return
        self._derive_rules()
        if self._cloud.stale:  # A stale node may have room again. One that has less costs only a failed claim.
            with self._cloud.lock:
                stale = self._cloud.stale & self._nodes(admitted=False)
            self._cloud.read_providers(self._placement, stale)

    def ask_placement(self) -> None:
        self._candidates = self._placement.candidates(*self._queries)
        self._cloud.apply_summaries(self._candidates.summaries)
        self._derive_rules()
        if self.is_flat():  # Where the cache said yes and Placement says no, learn why.
            with self._cloud.lock:
                mistaken = self._nodes(admitted=True) - self._candidates.by_provider.keys()
            self._cloud.read_providers(self._placement, mistaken)
            if self._cloud.is_capped:
                with self._cloud.lock:
                    left_out = {node: [self._query.on(node)] for node in self._nodes(admitted=True)}
                self._candidates = self._candidates._replace(by_provider=left_out | dict(self._candidates.by_provider))

    def rules(self) -> list[Rule]:
        if self._candidates is None:
            return self._rules
        offered = frozenset(self._candidates.by_provider)
        return [*(UnlessOffered(rule, offered) for rule in self._rules), LabelIn("placement", "host", offered)]

    def allocations(self, node: str) -> list[AllocationRequest]:
        """A private copy, since filters prune it."""
        if self._candidates is None:
            return [self._query.on(node)]
        return copy.deepcopy(self._candidates.by_provider.get(node, []))

    def still_suits(self, node: str, *, checks_routine_traits: bool) -> bool:
        """Whether the node's traits and aggregates, which a claim does not check, still match in Placement."""
        query = self._query
        checks_traits = bool(query.traits) and (checks_routine_traits or not query.traits.keys() <= ROUTINE_TRAITS)
        if self._candidates is not None or not (checks_traits or query.aggregates):
            return True
        if self._spec.num_instances > MAX_SINGLE_READS and node in self._all_that_suit():
            return True
        if checks_traits:
            traits = self._placement.of_provider(node, "traits")
            if traits is None or any((trait in traits) != wanted for trait, wanted in query.traits.items()):
                self._cloud.read_providers(self._placement, [node])
                return False
        if query.aggregates:
            found = set(self._placement.of_provider(node, "aggregates") or ())
            if any(found.isdisjoint(aggregates) == wanted for aggregates, wanted in query.aggregates):
                self._cloud.forget_members()
                return False
        return True

    def _all_that_suit(self) -> set[str]:
        if self._suiting is None:
            required = ",".join(f"{'' if wanted else '!'}{trait}" for trait, wanted in self._query.traits.items())
            member_of = [value for key, value in self._query.parameters if key == "member_of"]
            providers = self._placement.providers(required=[required] if required else [], member_of=member_of)
            self._suiting = {provider["uuid"] for provider in providers}
        return self._suiting

    def is_flat(self) -> bool:
        """Whether the cache can say all that Placement asks of a host."""
        return len(self._queries) == 1 and self._query.is_flat(self._cloud.non_root_classes)

    def _derive_rules(self) -> None:
        query, cloud = self._query, self._cloud
        rules: list[Rule] = [LabelIn("destination", "host", frozenset([query.provider]))] if query.provider else []
        for aggregates, wanted in query.aggregates:
            members = frozenset[str]().union(*(cloud.members(self._placement, it) for it in aggregates))
            rules.append(
                LabelIn("zone" if wanted and self._is_zone(aggregates) else "aggregate", "host", members, wanted)
            )
        own = {
            resource_name(name): amount
            for name, amount in query.resources.items()
            if name not in cloud.non_root_classes
        }
        self.amounts = dict(own.items())
        # Memory comes first: of a host that has none free, we may know nothing else.
        rules += [HasRoom(name, own[name]) for name in sorted(own, key=lambda name: name != "memory_mb")]
        self._rules = rules + [HasTrait(trait, wanted) for trait, wanted in query.traits.items()]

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
            mask = inside if isinstance(rule, LabelIn) else suits
            mask &= rule.admits(hosts)
        return {fleet[row].name for row in (inside & (suits == admitted)).nonzero()[0].tolist()}
