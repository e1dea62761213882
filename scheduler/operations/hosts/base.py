"""What the methods on hosts share."""

from typing import TypedDict, cast

from scheduler.engine.host_state import HostState
from scheduler.operations.base import Operation
from scheduler.schema.types import Count, Name, Topic


class UsageObject(TypedDict):
    capacity: Count
    used: Count


class NumaNodeUsage(TypedDict):
    socket: Count
    vcpus: UsageObject
    memory_mb: UsageObject


class PoolUsage(UsageObject):
    kind: str
    numa_node: Count | None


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
    labels: dict[str, str]
    resources: dict[str, UsageObject]
    numa: list[NumaNodeUsage]
    pci: list[PoolUsage]


class OnHost(Operation):
    """An operation on one host and topic."""

    rule = "change_hosts"

    host: Name
    topic: Topic = "compute"


def usage_of(host_state: HostState, up: bool) -> HostUsage:
    return cast(HostUsage, host_state.describe(up))
