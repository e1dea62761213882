"""A request's query for allocation candidates, parsed from the string that Nova would send to Placement."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

AllocationRequest = dict[str, Any]  # An allocation request, as Placement writes it.

RESOURCE_NAMES = {"VCPU": "vcpus"}


def resource_name(resource_class: str) -> str:
    return RESOURCE_NAMES.get(resource_class, resource_class.lower())


@dataclass
class PlacementQuery:
    parameters: list[tuple[str, str]]
    resources: dict[str, int] = field(default_factory=dict)
    traits: dict[str, bool] = field(default_factory=dict)  # Required, or forbidden.
    aggregates: list[tuple[list[str], bool]] = field(default_factory=list)  # In one of them, or in none.
    provider: str | None = None
    is_simple: bool = True  # False if it has parts that only Placement can evaluate, such as numbered groups.

    @classmethod
    def parse(cls, querystring: str) -> Self:
        query = cls(parse_qsl(querystring))
        for key, value in query.parameters:
            if key == "resources":
                query.resources = {name: int(amount) for name, amount in (it.split(":") for it in value.split(","))}
            elif key in ("required", "root_required") and not value.startswith("in:"):
                for trait in value.split(","):
                    wanted = not trait.startswith("!")
                    query.is_simple &= query.traits.setdefault(trait.lstrip("!"), wanted) == wanted
            elif key == "member_of":
                query.aggregates.append((value.lstrip("!").removeprefix("in:").split(","), value[0] != "!"))
            elif key == "in_tree":
                query.provider = value
            elif key not in ("limit", "group_policy"):
                query.is_simple = False
        return query

    def is_flat(self, non_root_classes: Collection[str]) -> bool:
        """Whether a host's own provider can serve all of it, given the classes that child or sharing ones offer."""
        # The cache is filled by a query for memory, which bare-metal nodes do not offer.
        return self.is_simple and "MEMORY_MB" in self.resources and self.resources.keys().isdisjoint(non_root_classes)

    def on(self, provider: str) -> AllocationRequest:
        """The one allocation request that serves a flat query from this provider."""
        return {"allocations": {provider: {"resources": dict(self.resources)}}, "mappings": {"": [provider]}}

    def to_querystring(self) -> str:
        """A simple query drops Nova's `limit`, which is meant for device combinations and could hide a host."""
        return urlencode([(key, value) for key, value in self.parameters if key != "limit" or not self.is_simple])
