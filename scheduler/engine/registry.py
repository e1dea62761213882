"""Every built-in source of rules and preferences, and every policy."""

from collections.abc import Callable, Iterable

from scheduler.engine.criteria import Preference, Source
from scheduler.engine.packing.policy import Pack
from scheduler.engine.policies import Policy, Spread
from scheduler.engine.preferences import devices, failures
from scheduler.engine.rules import availability, groups, labels, moving, near, numa, pci, room
from scheduler.exception import InvalidRequest

# A refused host is counted under the first rule, in this order, that it fails.
SOURCES: tuple[Source, ...] = (
    availability.for_request,
    moving.for_request,
    labels.for_request,
    near.for_request,
    groups.for_request,
    room.for_request,
    numa.for_request,
    pci.for_request,
    failures.for_request,
    devices.for_request,
)

POLICIES: dict[str, Callable[[], Policy]] = {"spread": Spread, "pack": Pack}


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
