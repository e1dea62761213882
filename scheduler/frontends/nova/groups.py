"""Server groups, safe between workers that share nothing but Nova's databases and Placement.

A member that is being built or moved shows only in Placement. So a worker claims first and checks again afterwards:
of two that race, the later is sure to see the earlier claim, and deletes its own.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

from nova import exception, objects
from nova.context import RequestContext

from scheduler.engine.criteria import Rule
from scheduler.frontends.nova.cells import find_instances
from scheduler.frontends.nova.cloud import Cloud
from scheduler.frontends.nova.placement import PlacementClient
from scheduler.frontends.nova.rules import LabelIn


class ServerGroup:
    def __init__(
        self,
        context: RequestContext,
        cloud: Cloud,
        group: objects.InstanceGroup,
        enforced: Collection[str],
        requested: Collection[str],
    ) -> None:
        """`enforced` has the policies whose filters apply, and `requested` the instances of this request."""
        self._context, self._cloud, self._group, self._requested = context, cloud, group, requested
        self._policy = group.policy if group.policy in enforced else None
        self._members = set(group.members or ()) if "members" in group else set()
        self._known_hosts = set(group.hosts or ()) if "hosts" in group else set()  # Where members are known to be.
        self._current_hosts: dict[str, str] = {}
        self._hosts: dict[str, set[str]] = {}  # Each member's current host, and any that it is moving to.
        self._placed: dict[str, str] = {}
        self.refresh()

    @property
    def is_enforced(self) -> bool:
        return self._policy is not None

    def counts(self, but: str | None = None) -> Counter[str]:
        counts = Counter(host for member, hosts in self._hosts.items() if member != but for host in hosts)
        counts.update(self._placed.values())
        return counts

    def rules(self, instance: str) -> Iterator[Rule]:
        if self._policy == "anti-affinity":
            yield LabelIn("group", "service", self._full_hosts(instance), wanted=False)
        elif self._policy == "affinity" and (hosts := self._known_hosts or self.counts(instance).keys()):
            yield LabelIn("group", "service", frozenset(hosts))

    def confirms(self, instance: str, host: str) -> bool:
        """Whether the policy still holds, now that the instance has its claim on `host`."""
        if self._policy is None or (self._policy == "affinity" and self._known_hosts):
            return True
        if "uuid" in self._group:
            with suppress(exception.InstanceGroupNotFound):
                self._members.update(objects.InstanceGroup.get_by_uuid(self._context, self._group.uuid).members)
        self.refresh()
        if self._policy == "affinity":
            return self.counts(instance).keys() <= {host}
        return host not in self._full_hosts(instance)

    def record_member(self, instance: str, host: str) -> None:
        self._placed[instance] = host
        self._known_hosts.add(host)

    def forget_member(self, instance: str) -> None:
        del self._placed[instance]

    def _full_hosts(self, instance: str) -> frozenset[str]:
        most = (self._group.rules or {}).get("max_server_per_host", 1)
        current = self._current_hosts.get(instance)  # A member may always be resized where it is.
        return frozenset(host for host, count in self.counts(instance).items() if count >= most and host != current)

    def refresh(self) -> None:
        placement = PlacementClient(self._context)
        cells = list(self._cloud.host_manager.cells.values())
        self._hosts, self._current_hosts = {}, {}
        for member, (current, settled) in find_instances(self._context, cells, self._members).items():
            hosts = self._hosts[member] = set()
            if current:
                self._current_hosts[member] = current
                hosts.add(current)
            if not settled and member not in self._requested:
                nodes = map(self._cloud.node, placement.held_by(member))
                hosts.update(node.compute.host for node in nodes if node)
