"""The placement object, which responses and onward casts carry."""

from typing import Annotated, NotRequired, TypedDict

from scheduler.model import HeldDevices
from scheduler.schema.types import Count, Kind, Share, doc


class DevicesTaken(TypedDict):
    kind: str
    count: Count
    numa_node: Count | None
    devices: Annotated[list[Count], doc("Their numbers, among the host's of this kind in the order of its pools.")]
    share: NotRequired[Share]


class PlacementObject(TypedDict):
    """Where an instance, volume or network is."""

    kind: Kind
    id: str
    host: str
    generation: Annotated[Count, doc("Rises with each retry or move.")]
    numa_nodes: list[Count]
    pci: list[DevicesTaken]


def devices_taken(held: HeldDevices) -> DevicesTaken:
    taken = DevicesTaken(kind=held.kind, count=held.count, numa_node=held.numa_node, devices=list(held.devices))
    if held.share:
        taken["share"] = held.share
    return taken
