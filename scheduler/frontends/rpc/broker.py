"""Connects to RabbitMQ and declares the scheduler's queues, by running oslo.messaging's own code for both.

RabbitMQ refuses a declaration that differs from an earlier one, and oslo's depends on a dozen options and on its
version. So this module, and no other, reaches into oslo's private driver.
"""

from typing import Any

import oslo_messaging
from oslo_config import cfg
from oslo_messaging._drivers import common, impl_rabbit

from scheduler.exception import InvalidRequest
from scheduler.frontends.rpc.wire import TOPIC

_GROUP = "oslo_messaging_rabbit"


class _OsloConnection(impl_rabbit.Connection):
    def __init__(self, conf: Any, url: oslo_messaging.TransportURL) -> None:
        self.wanted: list[Any] = []
        super().__init__(conf, url, common.PURPOSE_LISTEN, retry=len(url.hosts) - 1 if url.hosts else 0)

    def declare_consumer(self, consumer: Any) -> None:
        """Only note it: oslo would retry a refused declaration for ever, deaf to signals."""
        self.wanted.append(consumer)


class Broker:
    def __init__(self, conf: cfg.ConfigOpts, url: oslo_messaging.TransportURL) -> None:
        oslo_messaging.get_rpc_transport(conf, url).cleanup()  # Registers and checks the options; connects nowhere.
        self._conf = common.ConfigOptsProxy(conf, url, _GROUP)  # The URL's query overrides the file.
        self._url = url
        self._consumers: list[Any] = []
        self.options = self._conf[_GROUP]
        self.exchange: str = conf.control_exchange
        self._check_options()

    def _check_options(self) -> None:
        _ = [self.options[name] for name in self.options]  # oslo.config checks a value when it is first read.
        if self.options.kombu_compression:
            raise InvalidRequest(f"[{_GROUP}] kombu_compression is not supported; unset it here and on every client")
        if self.options.rabbit_quorum_queue and self.options.rabbit_ha_queues:
            raise InvalidRequest(f"[{_GROUP}] rabbit_quorum_queue and rabbit_ha_queues exclude each other; unset one")
        streams_can_work = self.options.rabbit_qos_prefetch_count > 0 and self.options.rabbit_transient_quorum_queue
        if self.options.rabbit_stream_fanout and not streams_can_work:
            raise InvalidRequest(
                f"[{_GROUP}] rabbit_stream_fanout needs rabbit_qos_prefetch_count and rabbit_transient_quorum_queue"
            )

    @property
    def is_durable(self) -> bool:
        return bool(self.options.amqp_durable_queues or self.options.rabbit_quorum_queue)

    @property
    def private_queue(self) -> str | None:
        """The fanout queue, unless other processes or the next start will use the same one."""
        if self.options.rabbit_stream_fanout or self.options.use_queue_manager:
            return None
        return str(self._consumers[-1].queue_name)

    def connect(self) -> list[Any]:
        """Return the topic, server and fanout queues, as kombu queues on one new channel."""
        connection = _OsloConnection(self._conf, self._url)
        try:
            if not self._consumers:  # Kept for the next connection, so that the fanout queue keeps its name.
                connection.declare_topic_consumer(self.exchange, TOPIC)
                connection.declare_topic_consumer(self.exchange, f"{TOPIC}.{self._conf.host}")
                connection.declare_fanout_consumer(TOPIC, None)
                self._consumers = connection.wanted
            for consumer in self._consumers:
                consumer.declare(connection)
        except BaseException:
            connection.connection.collect()
            raise
        return [consumer.queue for consumer in self._consumers]
