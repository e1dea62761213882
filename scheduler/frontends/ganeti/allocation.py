"""Tasks for new instances, and for the secondary of one that becomes DRBD."""

from msgspec.structs import replace

from scheduler.frontends.ganeti import roles, rules
from scheduler.frontends.ganeti.cluster import Cluster
from scheduler.frontends.ganeti.protocol import NewInstance
from scheduler.frontends.ganeti.roles import Rules
from scheduler.frontends.ganeti.task import AllocatorOptions, MoveType, Strategy, Task


def is_dedicated(cluster: Cluster, group_name: str | None) -> bool:
    """Whether every node that an allocation may use has exclusive storage. hail then packs, and waives N+1."""
    if group_name is None:
        return all(node.exclusive for node in cluster.nodes if node.group.alloc_policy != "unallocable")
    uuid = cluster.find_group(group_name)
    return all(node.exclusive for node in cluster.nodes if node.cell == uuid)


def policy_tiers(cluster: Cluster) -> list[Rules]:
    """The allocation policies to try in order: preferred groups alone, then last-resort ones too."""
    tiers: list[Rules] = [(rules.Allocable(("preferred",)),)]
    if any(group.alloc_policy == "last_resort" for group in cluster.groups.values()):
        tiers.append((rules.Allocable(("preferred", "last_resort")),))
    return tiers


def create(cluster: Cluster, spec: NewInstance, options: AllocatorOptions, dedicated: bool) -> Task:
    guest = cluster.make_guest(spec.name, spec)
    if spec.required_nodes != 1 + guest.mirrored:
        reason = f"required_nodes is {spec.required_nodes}, but {spec.disk_template} needs {1 + guest.mirrored}"
        return Task(guest, (), impossible=reason)
    if spec.group_name is None:
        tiers, n1_groups = policy_tiers(cluster), frozenset(cluster.groups)
    elif uuid := cluster.find_group(spec.group_name):
        n1_groups = frozenset([uuid])
        tiers = [(rules.InGroups(n1_groups),)]
    else:
        return Task(guest, (), impossible=f"there is no node group {spec.group_name}")

    listed = spec.restrict_to_nodes if options.restrict_to is None else options.restrict_to
    usable = (rules.InService(),) if listed is None else (rules.InService(), rules.RestrictedTo(listed))
    secondary = (*usable, *roles.for_secondary(guest, soft=True)) if guest.mirrored else None
    strategies = [
        Strategy(MoveType.CREATE, (*tier, *usable, *roles.for_group(guest), *roles.for_primary(guest, soft)), secondary)
        for tier in tiers
        for soft in ((True, False) if options.ignore_soft_errors else (True,))
    ]
    return Task(
        guest, tuple(strategies), redundant_groups=n1_groups if options.capacity_checks and not dedicated else None
    )


def add_secondary(cluster: Cluster, name: str, options: AllocatorOptions) -> Task:
    old = cluster.guests[name]
    if old.mirrored:
        return Task(old, (), impossible="it has a secondary already")
    guest = cluster.make_guest(name, replace(old.spec, disk_template="drbd"))
    primary = (rules.OnlyNode(cluster.node_rows[old][0]), roles.within_policy(guest))
    strategy = Strategy(MoveType.NEW_SECONDARY, primary, (rules.InService(), *roles.for_secondary(guest, soft=True)))
    return Task(
        guest,
        (strategy,),
        old,
        frozenset([cluster.group_of(cluster.node_rows[old][0])]) if options.capacity_checks else None,
    )
