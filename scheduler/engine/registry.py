"""Every built-in source of rules and preferences, and every policy."""

import importlib
from collections.abc import Callable, Iterable

from scheduler.engine.criteria import Preference, Source
from scheduler.engine.packing.policy import Consolidate, Pack
from scheduler.engine.policies import Policy, Spread
from scheduler.exception import InvalidRequest

# A refused host is counted under the first rule, in this order, that it fails.
MODULES = (
    "rules.pools",
    "rules.availability",
    "rules.moving",
    "rules.isolation",
    "rules.labels",
    "rules.near",
    "rules.groups",
    "rules.room",
    "rules.numa",
    "rules.pci",
    "preferences.failures",
    "preferences.devices",
)
SOURCES: tuple[Source, ...] = tuple(importlib.import_module(f"{__package__}.{name}").for_request for name in MODULES)
# These read only a request's kind, its pool, its spec without the groups, and hosts' definitions and health.
BY_SHAPE = frozenset(
    SOURCES[MODULES.index(name)]
    for name in (
        "rules.pools",
        "rules.availability",
        "rules.labels",
        "rules.room",
        "rules.numa",
        "rules.pci",
        "preferences.failures",
        "preferences.devices",
    )
)

POLICIES: dict[str, Callable[[], Policy]] = {"spread": Spread, "pack": Pack, "consolidate": Consolidate}


def check_weights(weights: Iterable[str]) -> None:
    """Each must name a preference that is loaded, whether built in or from a plug-in."""
    known, kinds = set(), Preference.__subclasses__()
    while kinds:
        kind = kinds.pop()
        known.add(kind.name)
        kinds += kind.__subclasses__()
    for name in weights:
        if name not in known:
            raise InvalidRequest(f"[constraint] weights names {name!r}; the preferences are {', '.join(sorted(known))}")
