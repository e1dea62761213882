"""The engine's own policies, in place of those of Nova's weighers that look at a host's load."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from nova import objects

from scheduler.engine.criteria import Preference
from scheduler.engine.fleet import Fleet
from scheduler.engine.policies import Policy
from scheduler.model import Request, RequestSpec


class Packing:
    """For one request. Hold the cloud's lock to call it."""

    def __init__(self, policy: Policy, spec: objects.RequestSpec) -> None:
        self._policy = policy
        destination = spec.requested_destination
        self._is_new = not (spec.ignore_hosts or (destination and "cell" in destination and destination.cell))
        self._observed: set[str] = set()

    def preferences(self, fleet: Fleet, instance: str, amounts: Mapping[str, int]) -> Sequence[Preference]:
        request = Request("instance", instance, RequestSpec(dict(amounts)))
        if self._is_new and instance not in self._observed:
            self._observed.add(instance)
            self._policy.observe(request)
        return list(self._policy.preferences(request, fleet))
