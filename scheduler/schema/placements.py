"""The placement object, which responses and onward casts carry."""

from typing import Annotated, TypedDict

from scheduler.schema.types import Count, Kind, doc


class DevicesTaken(TypedDict):
    kind: str
    count: Count
    numa_node: Count | None


class PlacementObject(TypedDict):
    """Where an instance, volume or network is."""

    kind: Kind
    id: str
    host: str
    generation: Annotated[Count, doc("Rises with each retry or move.")]
    numa_nodes: list[Count]
    pci: list[DevicesTaken]
