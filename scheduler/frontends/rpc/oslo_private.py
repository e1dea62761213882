"""Every use of oslo.messaging's private parts. setup.cfg allows only the versions that these are tested with.

RabbitMQ refuses a declaration that differs from an earlier one, and oslo's depends on a dozen options and on its
version. So does how it reads TLS options and fail-over hosts. Its public API gives none of this without a server that
acknowledges on receipt, so its driver is asked to connect, and to say what it would declare.
"""

from collections.abc import Callable
from typing import Any

import kombu
import oslo_messaging
from oslo_config import cfg
from oslo_messaging._drivers import common, impl_rabbit
from oslo_messaging._metrics import client as metrics
from oslo_messaging.rpc.dispatcher import RPCDispatcher

RABBIT_GROUP = "oslo_messaging_rabbit"


def with_url_options(conf: cfg.ConfigOpts, url: oslo_messaging.TransportURL) -> Any:
    """The configuration, with the URL's query overriding `[oslo_messaging_rabbit]`."""
    return common.ConfigOptsProxy(conf, url, RABBIT_GROUP)


def rpc_client(transport: oslo_messaging.Transport, target: oslo_messaging.Target, **options: Any) -> Any:
    """As `get_rpc_client`, which before 18.4 reads options that only the global configuration has."""
    transport.conf.register_opts(metrics.oslo_messaging_metrics, group="oslo_messaging_metrics")
    return oslo_messaging.get_rpc_client(transport, target, **options)


class DriverConnection(impl_rabbit.Connection):
    """Tries each host of the URL once. `channel` is a py-amqp channel."""

    def __init__(self, conf: Any, url: oslo_messaging.TransportURL) -> None:
        self._queues: list[kombu.Queue] = []
        super().__init__(conf, url, common.PURPOSE_LISTEN, retry=len(url.hosts) - 1 if url.hosts else 0)

    def topic_queue(self, exchange: str, topic: str) -> kombu.Queue:
        self.declare_topic_consumer(exchange, topic)
        return self._queues.pop()

    def fanout_queue(self, topic: str) -> kombu.Queue:
        self.declare_fanout_consumer(topic, None)
        return self._queues.pop()

    def declare_consumer(self, consumer: Any) -> None:
        """Declare nothing. oslo would delete a queue whose node is down, and make do with one that is not durable."""
        arguments = {"x-cancel-on-ha-failover": True} if consumer.enable_cancel_on_failover else None
        queue = kombu.Queue(
            consumer.queue_name,
            consumer.exchange,
            consumer.routing_key,
            durable=consumer.durable,
            auto_delete=consumer.queue_auto_delete,
            queue_arguments=consumer.queue_arguments,
            consumer_arguments={"x-stream-offset": "last"} if consumer.rabbit_stream_fanout else arguments,
        )
        self._queues.append(queue)


class EveryMethodDispatcher(RPCDispatcher):
    """Gives every message to `handle(fields, context, is_call)`. oslo's would drop one with an unknown method."""

    def __init__(self, handle: Callable[[dict[str, Any], dict[str, Any], bool], Any]) -> None:
        super().__init__([], None)
        self._handle = handle

    def dispatch(self, incoming: Any) -> Any:
        is_call = bool(getattr(incoming, "reply_q", None) or getattr(incoming, "_reply_q", None))
        return self._handle(incoming.message, dict(incoming.ctxt), is_call)
