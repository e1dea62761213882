"""Every built-in source of rules and preferences, and every policy."""

from collections.abc import Callable

from scheduler.engine.criteria import Source
from scheduler.engine.policies import Policy, Spread
from scheduler.engine.preferences import devices, failures
from scheduler.engine.rules import availability, groups, labels, moving, near, numa, pci, room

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

POLICIES: dict[str, Callable[[], Policy]] = {"spread": Spread}
