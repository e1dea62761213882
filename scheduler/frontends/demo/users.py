"""The projects' users, who start and delete instances."""

import itertools
import random
from collections.abc import Sequence

from scheduler.frontends.demo import cloud
from scheduler.frontends.demo.cloud import InstanceRequest, Service
from scheduler.manager import Message, SchedulerManager
from scheduler.model import DEFAULT_POOL, Json

_ZONE_CHOSEN = 0.3  # The share of requests that name a zone.


def request_instances(manager: SchedulerManager, requests: Sequence[InstanceRequest]) -> list[InstanceRequest]:
    """Ask for each as its project, and return those that were placed."""
    messages = [
        Message("schedule_run_instance", {"instance_id": one.id, "request_spec": one.spec}, _context(one.project))
        for one in requests
    ]
    outcomes = manager.handle(messages).outcomes
    return [request for request, outcome in zip(requests, outcomes, strict=True) if not outcome.error]


class Users:
    """The users of one pool's services. They count only the instances that they started themselves."""

    def __init__(self, manager: SchedulerManager, pool: str, services: Sequence[Service], seed: int) -> None:
        self._manager = manager
        self._services = services
        self._random = random.Random(seed)
        self._numbers = {service: itertools.count(1) for service in services}
        self._instances: list[InstanceRequest] = []
        vcpus = [host["resources"]["vcpus"] for host in cloud.hosts() if host.get("pool", DEFAULT_POOL) == pool]
        self._capacity = sum(one["total"] * one["ratio"] for one in vcpus)

    def grow_to(self, share: float) -> None:
        """Start instances until they hold this share of the pool's vCPUs. A refused one is not tried again."""
        missing = share * self._capacity - sum(map(_vcpus, self._instances))
        requests = []
        while missing > 0:
            requests.append(self._new_request())
            missing -= _vcpus(requests[-1])
        self._instances += request_instances(self._manager, requests)

    def delete(self, count: int) -> None:
        chosen = self._random.sample(self._instances, min(count, len(self._instances)))
        self._instances = [one for one in self._instances if one not in chosen]
        self._manager.handle(
            [Message("release", {"kind": "instance", "id": one.id}, _context(one.project)) for one in chosen]
        )

    def _new_request(self) -> InstanceRequest:
        [service] = self._random.choices(self._services, [one.weight for one in self._services])
        flavor = self._random.choice(service.flavors)
        spec = flavor.spec()
        if not flavor.gpus and self._random.random() < _ZONE_CHOSEN:
            spec["availability_zone"] = self._random.choice(cloud.ZONES)
        return InstanceRequest(service.project, f"{service.name}-{next(self._numbers[service]):03}", spec)


def _vcpus(request: InstanceRequest) -> int:
    return int(request.spec["resources"]["vcpus"])


def _context(project: str) -> Json:
    return {"project_id": project, "user_id": f"{project}-deploy", "roles": ["member"]}
