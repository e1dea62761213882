"""Placement, the record of allocations in this mode, through Nova's own client."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from keystoneauth1.exceptions import ClientException
from nova import objects
from nova.context import RequestContext
from nova.scheduler import utils as nova_utils
from nova.scheduler.client import report
from openstack.exceptions import SDKException  # type: ignore[import-not-found, unused-ignore]

from scheduler.exception import Unavailable
from scheduler.frontends.nova.query import AllocationRequest, PlacementQuery

VERSION = report.SAME_SUBTREE_VERSION
SHARES = "MISC_SHARES_VIA_AGGREGATE"

Summaries = Mapping[str, Mapping[str, Any]]


class Candidates(NamedTuple):
    by_provider: Mapping[str, list[AllocationRequest]]
    summaries: Summaries


class PlacementClient:
    """Calls made on behalf of one request."""

    def __init__(self, context: RequestContext) -> None:
        self._context = context
        try:
            self._client = report.report_client_singleton()
        except Exception as error:  # Keystone's client and the SDK each have errors of their own.
            raise Unavailable(f"cannot connect to Placement with the [placement] options: {error}") from error

    def get(self, path: str, **query: str | list[str]) -> dict[str, Any]:
        """The JSON at `path`; empty if there is no such thing."""
        url = f"{path}?{urlencode(query, doseq=True)}" if query else path
        response = self._send(self._client.get, url)
        if response.status_code not in (200, 404):
            raise Unavailable(f"Placement answered {response.status_code} to GET {url}: {response.text}")
        return dict(response.json()) if response.status_code == 200 else {}

    def providers(self, **query: str | list[str]) -> list[dict[str, Any]]:
        return list(self.get("/resource_providers", **query).get("resource_providers", ()))

    def of_provider(self, uuid: str, part: str) -> Any:
        """A provider's `traits`, `aggregates`, `inventories` or `allocations`; None if it is gone."""
        return self.get(f"/resource_providers/{uuid}/{part}").get(part)

    def summaries(self, **query: str) -> Summaries:
        """Capacity, use and traits of every provider tree with memory free: Placement's only bulk read."""
        found: Summaries = self.get("/allocation_candidates", resources="MEMORY_MB:1", **query).get(
            "provider_summaries", {}
        )
        return found

    def with_memory_free(self) -> set[str]:
        """Unlike `summaries`, this list is not cut short by Placement's `max_allocation_candidates`."""
        return {provider["uuid"] for provider in self.providers(resources="MEMORY_MB:1")}

    def shared_classes(self) -> set[str]:
        """Resource classes that some provider offers to hosts outside its tree."""
        sharing = self.providers(required=SHARES)
        return {name for provider in sharing for name in self.of_provider(provider["uuid"], "inventories") or ()}

    def candidates(self, *requests: PlacementQuery) -> Candidates:
        by_provider = defaultdict(list)
        summaries: dict[str, Any] = {}
        for request in requests:
            allocations, found, _ = self._client.get_allocation_candidates(self._context, request) or (None,) * 3
            summaries.update(found or {})
            for allocation in allocations or ():
                for provider in allocation["allocations"]:
                    by_provider[provider].append(allocation)
        return Candidates(dict(by_provider), summaries)

    def write_allocations(self, bodies: Mapping[str, Mapping[str, Any]]) -> str | None:
        """For these instances, all or none. Returns None, or else the text of Placement's refusal."""
        if len(bodies) == 1:
            [(instance, body)] = bodies.items()
            response = self._send(self._client.put, f"/allocations/{instance}", body)
        else:
            response = self._send(self._client.post, "/allocations", bodies)
        if response.status_code >= 500:
            raise Unavailable(f"Placement answered {response.status_code} to a claim: {response.text}")
        return None if response.status_code == 204 else str(response.text)

    def claim_as_nova_does(self, spec: objects.RequestSpec, instance: str, allocation: AllocationRequest) -> bool:
        """What the instance holds is kept, as the source of an evacuation."""
        with _reaching():
            return bool(nova_utils.claim_resources(self._context, self._client, spec, instance, allocation, VERSION))

    def held_by(self, instance: str) -> dict[str, Any]:
        """An instance's allocations, by provider."""
        return dict(self.get(f"/allocations/{instance}").get("allocations", {}))

    def restore(self, instance: str, held: Mapping[str, Any]) -> None:
        """Undo a claim. An instance that is being evacuated held its source before, and keeps it."""
        with _reaching():
            if not held:
                self._client.delete_allocation_for_instance(self._context, instance, force=True)
                return
            current = self._client.get_allocs_for_consumer(self._context, instance)
            if not self._client.put_allocations(self._context, instance, current | {"allocations": held}):
                raise Unavailable(f"Placement would not take back the claim of instance {instance}")

    def _send(self, method: Callable[..., Any], *arguments: object) -> Any:
        with _reaching():
            return method(*arguments, version=VERSION, global_request_id=self._context.global_id)


@contextlib.contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (ClientException, SDKException) as error:
        raise Unavailable(f"Placement cannot be reached: {error}") from error
