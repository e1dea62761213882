"""A Python client for the scheduler's RPC methods.

>>> with SchedulerClient.connect("rabbit://user:password@broker/", {"project_id": "web"}) as client:
...     client.run_instance("vm-1", {"resources": {"vcpus": 2, "memory_mb": 4096}})["host"]
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import oslo_messaging
from kombu.exceptions import OperationalError
from oslo_config import cfg
from oslo_context.context import generate_request_id

from scheduler.exception import Unavailable
from scheduler.frontends.rpc.oslo_private import rpc_client

__all__ = ["SchedulerClient"]

Id = str | int
Fields = Mapping[str, Any]


class SchedulerClient:
    """Each named method is a call: it waits for the answer, or raises an error of `scheduler.exception`.

    `transport` must allow remote errors from `scheduler.exception`, as the one that `connect` makes does. `context`
    is an oslo.context dictionary. Further keyword arguments go to the scheduler as they are.
    """

    def __init__(self, transport: oslo_messaging.Transport, context: Fields, timeout: float = 60) -> None:
        target = oslo_messaging.Target(topic="scheduler", version="1.0")
        # oslo would reconnect for ever. By default it waits 1, 3, 5... seconds, so n tries take n * n.
        retries = math.ceil(math.sqrt(timeout)) if timeout else None
        self._rpc = rpc_client(
            transport,
            target,
            timeout=timeout,
            retry=retries,
            transport_options=oslo_messaging.TransportOptions(at_least_once=True),
        )
        self._context = context

    @classmethod
    @contextmanager
    def connect(cls, transport_url: str, context: Fields, timeout: float = 60) -> Iterator[Self]:
        """Set oslo's RabbitMQ options in the URL, as the service has them: `...?rabbit_quorum_queue=true`."""
        transport = oslo_messaging.get_rpc_transport(cfg.ConfigOpts(), transport_url, ["scheduler.exception"])
        try:
            yield cls(transport, context, timeout)
        finally:
            transport.cleanup()

    def call(self, method: str, /, **args: Any) -> Any:
        with _reaching_the_scheduler():
            return self._rpc.call(self._next_context(), method, **args)

    def cast(self, method: str, /, **args: Any) -> None:
        """Queue any method, and return without its answer."""
        with _reaching_the_scheduler():
            self._rpc.cast(self._next_context(), method, **args)

    def _next_context(self) -> dict[str, Any]:
        return {"request_id": generate_request_id(), **self._context}

    def run_instance(self, instance_id: Id, request_spec: Fields, **more: Any) -> Any:
        return self.call("schedule_run_instance", instance_id=instance_id, request_spec=request_spec, **more)

    def create_volume(self, volume_id: Id, request_spec: Fields, **more: Any) -> Any:
        return self.call("create_volume", volume_id=volume_id, request_spec=request_spec, **more)

    def set_network_host(self, network_id: Id, **more: Any) -> Any:
        return self.call("set_network_host", network_id=network_id, **more)

    def release(self, kind: str, id: Id) -> None:
        self.call("release", kind=kind, id=id)

    def report_failure(self, kind: str, id: Id, host: str, reason: str) -> Any:
        return self.call("report_failure", kind=kind, id=id, host=host, reason=reason)

    def register_host(self, host: Fields) -> None:
        self.call("register_host", host=host)

    def heartbeat(self, host: str, topic: str = "compute") -> None:
        self.call("heartbeat", host=host, topic=topic)

    def set_host_enabled(self, host: str, topic: str = "compute", *, enabled: bool) -> None:
        self.call("set_host_enabled", host=host, topic=topic, enabled=enabled)

    def show_host_resources(self, host: str, **more: Any) -> Any:
        return self.call("show_host_resources", host=host, **more)

    def explain(self, kind: str, id: Id, **more: Any) -> Any:
        return self.call("explain", kind=kind, id=id, **more)

    def schedule_cluster(self, cluster_id: Id, members: Sequence[Fields], **more: Any) -> Any:
        return self.call("schedule_cluster", cluster_id=cluster_id, members=members, **more)

    def begin_move(self, kind: str, id: Id, **more: Any) -> Any:
        return self.call("begin_move", kind=kind, id=id, **more)

    def confirm_move(self, kind: str, id: Id, **more: Any) -> Any:
        return self.call("confirm_move", kind=kind, id=id, **more)

    def revert_move(self, kind: str, id: Id, **more: Any) -> Any:
        return self.call("revert_move", kind=kind, id=id, **more)

    def plan_evacuation(self, hosts: Sequence[str], **more: Any) -> Any:
        return self.call("plan_evacuation", hosts=hosts, **more)

    def plan_rebalance(self, max_moves: int, **more: Any) -> Any:
        return self.call("plan_rebalance", max_moves=max_moves, **more)

    def plan_maintenance(self, hosts: Sequence[str], **more: Any) -> Any:
        return self.call("plan_maintenance", hosts=hosts, **more)

    def plan_consolidation(self, **more: Any) -> Any:
        return self.call("plan_consolidation", **more)

    def report_load(self, loads: Sequence[Fields]) -> Any:
        return self.call("report_load", loads=loads)

    def capacity(self, request_spec: Fields, **more: Any) -> Any:
        return self.call("capacity", request_spec=request_spec, **more)


@contextmanager
def _reaching_the_scheduler() -> Iterator[None]:
    try:
        yield
    except oslo_messaging.MessageUndeliverable as error:
        raise Unavailable("the broker has no queue for topic scheduler; start `scheduler serve` on it") from error
    except (oslo_messaging.MessagingTimeout, oslo_messaging.MessageDeliveryFailure, OperationalError) as error:
        raise Unavailable(f"the scheduler did not answer, and may still act on the request: {error}") from error
