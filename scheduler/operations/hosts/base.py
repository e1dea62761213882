"""What the methods on hosts share."""

from typing import NotRequired, TypedDict, cast

from scheduler.datastore.state_store import StateStore
from scheduler.engine.host_state import HostState
from scheduler.operations.base import Operation
from scheduler.schema.types import Count, Name, Share, Topic


class UsageObject(TypedDict):
    capacity: Count
    used: Count


class NumaNodeUsage(TypedDict):
    socket: Count
    vcpus: UsageObject
    memory_mb: UsageObject


class SharedDevice(TypedDict):
    device: Count
    used: Share


class PoolUsage(UsageObject):
    """A device counts as used as soon as any share of it is."""

    kind: str
    numa_node: Count | None
    shared: NotRequired[list[SharedDevice]]  # Those that are used in part.


class HostUsage(TypedDict):
    """A host, with capacity and usage in place of its sizes."""

    host: str
    topic: Topic
    zone: str
    cell: str | None
    rack: str | None
    enabled: bool
    monitored: bool
    pool: str
    cpu_level: int | None
    up: bool
    fenced: bool
    run: str | None  # The one that keeps it disabled.
    labels: dict[str, str]
    resources: dict[str, UsageObject]
    numa: list[NumaNodeUsage]
    pci: list[PoolUsage]


class OnHost(Operation):
    """An operation on one host and topic."""

    rule = "change_hosts"

    host: Name
    topic: Topic = "compute"


def named_host_state(store: StateStore, host: str, topic: str | None) -> HostState:
    """Without a topic: the host's compute service, or else the first that it has."""
    if not topic and not store.fleet.find(host, "compute"):
        topic = next((host_state.host.topic for host_state in store.fleet.named(host)), None)
    return store.hosts.get(host, topic or "compute")


def usage_of(host_state: HostState, up: bool) -> HostUsage:
    return cast(HostUsage, host_state.describe(up))
