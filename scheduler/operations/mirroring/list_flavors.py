"""Listing a mirrored cloud's flavors."""

from typing import TypedDict

from scheduler.datastore import mirrored
from scheduler.datastore.mirrored import Flavor
from scheduler.operations.base import Operation, Runtime
from scheduler.operations.mirroring.flavored import Unknown
from scheduler.schema.specs import SpecJson, spec_to_json


class ListedFlavor(TypedDict):
    id: str
    name: str
    request_spec: SpecJson
    unknown: Unknown


class FlavorList(TypedDict):
    flavors: list[ListedFlavor]


class ListFlavors(Operation):
    """List the flavors of the mirrored cloud, smallest first. Any other fleet has none."""

    method = "list_flavors"
    rule = "see_fleet"
    get_route = "/v1/flavors"
    is_read_only = True

    def run(self, runtime: Runtime) -> FlavorList:
        flavors = mirrored.every(runtime.store.connection, Flavor).values()
        return {
            "flavors": [
                {"id": one.id, "name": one.name, "request_spec": spec_to_json(one.spec), "unknown": list(one.unknown)}
                for one in sorted(flavors, key=lambda one: (one.terms.vcpus, one.terms.memory_mb, one.name))
            ]
        }
