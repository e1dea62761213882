"""What a request asks of Placement, read from the very query that Nova would send."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

Allocation = dict[str, Any]  # An allocation request, as Placement writes it.

OUR_NAMES = {"VCPU": "vcpus"}


def our_name(resource_class: str) -> str:
    return OUR_NAMES.get(resource_class, resource_class.lower())


@dataclass
class Demand:
    query: list[tuple[str, str]]
    resources: dict[str, int] = field(default_factory=dict)
    traits: dict[str, bool] = field(default_factory=dict)  # Required, or forbidden.
    aggregates: list[tuple[list[str], bool]] = field(default_factory=list)  # In one of them, or in none.
    provider: str | None = None
    understood: bool = True

    @classmethod
    def parse(cls, query: str) -> Self:
        demand = cls(parse_qsl(query))
        for key, value in demand.query:
            if key == "resources":
                demand.resources = {name: int(amount) for name, amount in (it.split(":") for it in value.split(","))}
            elif key in ("required", "root_required") and not value.startswith("in:"):
                for trait in value.split(","):
                    wanted = not trait.startswith("!")
                    demand.understood &= demand.traits.setdefault(trait.lstrip("!"), wanted) == wanted
            elif key == "member_of":
                demand.aggregates.append((value.lstrip("!").removeprefix("in:").split(","), value[0] != "!"))
            elif key == "in_tree":
                demand.provider = value
            elif key not in ("limit", "group_policy"):
                demand.understood = False
        return demand

    def is_flat(self, elsewhere: Collection[str]) -> bool:
        """Whether a host's own provider can serve all of it, given the classes that child or sharing ones offer."""
        # The cache is filled by a query for memory, which bare-metal nodes do not offer.
        return self.understood and "MEMORY_MB" in self.resources and self.resources.keys().isdisjoint(elsewhere)

    def on(self, provider: str) -> Allocation:
        """The only way to serve a flat demand from one host."""
        return {"allocations": {provider: {"resources": dict(self.resources)}}, "mappings": {"": [provider]}}

    def to_querystring(self) -> str:
        """Nova's limit guards against the many ways to combine devices. Without those, it could only hide a host."""
        return urlencode([(key, value) for key, value in self.query if key != "limit" or not self.understood])
