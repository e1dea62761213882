"""Rules that standing placements break. They can: after an import, or when a host shrinks or is relabelled."""

from collections.abc import Iterator

from msgspec import Struct

from scheduler.engine.fleet import Fleet
from scheduler.engine.group import Group
from scheduler.engine.host_state import HostState
from scheduler.engine.numa_fit import needs
from scheduler.model import Claim, RequestSpec, describe

MAX_NAMED = 10


class Breach(Struct, frozen=True):
    check: str  # usage, capacity, numa, pci, group, zone or labels
    subject: str
    detail: str


def over_capacity(host_state: HostState) -> Iterator[Breach]:
    for key, used in host_state.used.items():
        if host_state.free(key) < 0:
            detail = f"uses {used} {describe(key)}, of a capacity of {host_state.capacity.get(key, 0)}"
            yield Breach("capacity" if isinstance(key, str) else key[0], f"host {host_state.name}", detail)


def misplaced(host_state: HostState, spec: RequestSpec, claim: Claim) -> Iterator[Breach]:
    """What one claim breaks by itself."""
    host, subject = host_state.host, f"{claim.kind} {claim.id}"
    for resource, amount in claim.resources.items():
        if amount > host_state.total.get(resource, 0):
            yield Breach("capacity", subject, f"takes {amount} {resource}, more than the total of {host.host}")
    if spec.zone and spec.zone != host.zone:
        yield Breach("zone", subject, f"asked for zone {spec.zone}, but {host.host} is in {host.zone}")
    for field, matches, wanted in (("require", spec.require, True), ("forbid", spec.forbid, False)):
        for label, values in matches.items():
            if (host.label(label) in values) != wanted:
                yield Breach("labels", subject, f"{host.host} breaks its {field}.{label}")
    nodes = {node for node in claim.numa_nodes if node < len(host.numa)}
    if len(nodes) != spec.numa_nodes:
        yield Breach("numa", subject, f"asked for {spec.numa_nodes} NUMA nodes, but has {len(nodes)} on {host.host}")
    if spec.pci:
        yield from misplaced_devices(host_state, spec, claim)


def misplaced_devices(host_state: HostState, spec: RequestSpec, claim: Claim) -> Iterator[Breach]:
    numa = host_state.host.numa
    sockets = {numa[node].socket for node in claim.numa_nodes if node < len(numa)}
    on_sockets = {index for index, node in enumerate(numa) if node.socket in sockets}
    anywhere = {devices.numa_node for devices in claim.pci}
    for policy, reached in (("required", claim.numa_nodes), ("socket", on_sockets), ("preferred", anywhere)):
        for kind in sorted({wanted.kind for wanted in spec.pci if wanted.numa_policy == policy}):
            needed = needs(spec.pci, policy)[kind]
            held = sum(one.count for one in claim.pci if one.kind == kind and one.numa_node in reached)
            if held < needed:
                detail = f"has {held} of {needed} {kind} where numa_policy {policy} allows"
                yield Breach("pci", f"{claim.kind} {claim.id}", detail)


def broken_groups(fleet: Fleet) -> Iterator[Breach]:
    for (project, name), group in fleet.groups.items():
        subject = f"group {name}" + (f" of project {project}" if project else "")
        for detail in _group_faults(fleet, group):
            yield Breach("group", subject, detail)


def _group_faults(fleet: Fleet, group: Group) -> Iterator[str]:
    if group.policy == "affinity":
        # A member that is moving sits in two domains, and is with the others if either is theirs.
        if all(len(present) < len(group.rows) for present in group.domains.values()):
            yield f"is split over {len(group.domains)} {group.scope}s"
        return
    for present in group.domains.values():
        if group.policy == "anti-affinity":
            broken = len(present) > min(terms.max_per_domain for terms in present.values())
        else:
            broken = group.policy == "partition" and len({terms.partition for terms in present.values()}) > 1
        if broken:
            members = list(present)[:MAX_NAMED]
            named = ", ".join(f"{kind} {id_} on {fleet[group.rows[kind, id_][0]].name}" for kind, id_ in members)
            yield f"breaks {group.policy} with {len(present)} members in one {group.scope}: {named}"
