"""An agent's connection to the scheduler: over the broker, or over HTTP."""

import logging
import threading
from collections.abc import Callable
from typing import Any, Protocol

import oslo_messaging
from oslo_config import cfg

from scheduler.client import SchedulerClient
from scheduler.conf.bus import EMBEDDED_URL
from scheduler.exception import InvalidRequest, SchedulerError, Unavailable
from scheduler.frontends.web.client import HttpClient
from scheduler.model import Json

LOG = logging.getLogger(__name__)

Receiver = Callable[[str, Json, Json], None]  # Takes a cast's method, arguments and context.
_CALL_SECONDS = 20
_POLL_SECONDS = 0.5


class SchedulerConnection(Protocol):
    def call(self, method: str, args: Json, context: Json) -> Any: ...

    def listen(self, topic: str, host: str, receive: Receiver, stopping: threading.Event) -> None:
        """Pass on the host's casts until `stopping` is set."""


def connect(conf: cfg.ConfigOpts) -> SchedulerConnection:
    """The broker if the configuration names one, and otherwise the HTTP API."""
    try:
        oslo_messaging.TransportURL.parse(conf, EMBEDDED_URL)  # Registers oslo's options.
        conf.set_default("transport_url", EMBEDDED_URL)
        if conf.transport_url in ("", EMBEDDED_URL):
            return HttpConnection(conf)
        return RpcConnection(oslo_messaging.get_rpc_transport(conf, allowed_remote_exmods=["scheduler.exception"]))
    except (oslo_messaging.MessagingException, cfg.Error, ValueError):  # Their text may show the password.
        raise InvalidRequest("transport_url must look like rabbit://user:password@host:5672/virtual_host") from None


class HttpConnection:
    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf

    def _client(self) -> HttpClient:
        """Made anew each time: the agent may start before the service has generated its token."""
        return HttpClient.from_config(self._conf, _CALL_SECONDS)

    def call(self, method: str, args: Json, context: Json) -> Any:
        return self._client().call(method, args, context)

    def listen(self, topic: str, host: str, receive: Receiver, stopping: threading.Event) -> None:
        batches: list[Json] = []
        while not stopping.wait(0 if batches else _POLL_SECONDS):
            try:
                client = self._client()
                batches = client.fetch_casts(topic, host)
                for batch in batches:
                    for cast in batch["casts"]:
                        receive(cast["method"], cast["args"], cast["context"])
                if batches:
                    client.acknowledge(topic, host, [batch["id"] for batch in batches])
            except SchedulerError as error:
                LOG.debug("Cannot fetch casts: %s", error)  # The heartbeat meets the same fault, and says so.
                batches = []


class RpcConnection:
    def __init__(self, transport: oslo_messaging.Transport) -> None:
        self._transport = transport

    def call(self, method: str, args: Json, context: Json) -> Any:
        try:
            return SchedulerClient(self._transport, context, _CALL_SECONDS).call(method, **args)
        except oslo_messaging.MessagingException as error:
            raise Unavailable(f"the broker failed: {error}") from error

    def listen(self, topic: str, host: str, receive: Receiver, stopping: threading.Event) -> None:
        target = oslo_messaging.Target(topic=topic, server=host)
        endpoint = _CastEndpoint(receive, stopping)
        server = oslo_messaging.get_rpc_server(self._transport, target, [endpoint])
        server.start(override_pool_size=1)  # One thread keeps the casts in order.
        stopping.wait()
        server.stop()
        server.wait()
        if endpoint.failure:
            raise endpoint.failure


class _CastEndpoint:
    """The context is positional only, as a caller may forward an argument of any name."""

    def __init__(self, receiver: Receiver, stopping: threading.Event) -> None:
        self._receiver = receiver
        self._stopping = stopping
        self.failure: Exception | None = None

    def _receive(self, method: str, args: Json, context: Json) -> None:
        try:
            self._receiver(method, args, context)
        except Exception as error:  # Such as a full disk. oslo would log it, and go on to lose every later cast.
            self.failure = error
            self._stopping.set()

    def run_instance(self, context: Json, /, **args: Any) -> None:
        self._receive("run_instance", args, context)

    def create_volume(self, context: Json, /, **args: Any) -> None:
        self._receive("create_volume", args, context)

    def set_network_host(self, context: Json, /, **args: Any) -> None:
        self._receive("set_network_host", args, context)

    def move(self, context: Json, /, **args: Any) -> None:
        self._receive("move", args, context)
