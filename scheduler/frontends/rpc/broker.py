"""Connects to RabbitMQ and declares the scheduler's queues. It never deletes a queue that may hold requests."""

import logging
import uuid
from dataclasses import dataclass
from typing import Any

import amqp
import kombu
import oslo_messaging
from oslo_config import cfg

from scheduler.exception import InvalidRequest
from scheduler.frontends.rpc import oslo_private
from scheduler.frontends.rpc.oslo_private import RABBIT_GROUP
from scheduler.frontends.rpc.wire import TOPIC

LOG = logging.getLogger(__name__)
DEFERRED = f"{TOPIC}_deferred"
_DECLARING_SECONDS = 15
# A channel's first publication to a quorum queue holds that channel up until the broker has written to disk.
_CAST_CHANNELS = 8


@dataclass(frozen=True)
class DeclaredQueues:
    """On one py-amqp channel."""

    channel: Any
    requests: list[kombu.Queue]
    """The topic, server and fanout queues."""
    deferred: kombu.Queue
    """Searches and heavy requests that were past their project's share of a worker."""
    probe: str
    """Takes the messages that show whether the broker accepts publications. It ends with the connection."""
    cast_channels: list[Any]
    """More channels of the same connection, as far as the broker allows."""


class Broker:
    def __init__(self, conf: cfg.ConfigOpts, url: oslo_messaging.TransportURL) -> None:
        oslo_messaging.get_rpc_transport(conf, url).cleanup()  # Registers and checks the options; connects nowhere.
        self._conf = oslo_private.with_url_options(conf, url)
        self._url = url
        self._fanout: kombu.Queue | None = None  # Kept, so that the next connection finds what it holds.
        self.options = self._conf[RABBIT_GROUP]
        self.exchange: str = conf.control_exchange
        self._check_options()

    def _check_options(self) -> None:
        options = self.options
        _ = [options[name] for name in options]  # oslo.config checks a value when it is first read.
        if options.kombu_compression:
            raise InvalidRequest(
                f"[{RABBIT_GROUP}] kombu_compression is not supported; unset it here and on every client"
            )
        if options.rabbit_quorum_queue and options.rabbit_ha_queues:
            raise InvalidRequest(
                f"[{RABBIT_GROUP}] rabbit_quorum_queue and rabbit_ha_queues exclude each other; unset one"
            )
        streams_can_work = options.rabbit_qos_prefetch_count > 0 and options.rabbit_transient_quorum_queue
        if options.rabbit_stream_fanout and not streams_can_work:
            raise InvalidRequest(
                f"[{RABBIT_GROUP}] rabbit_stream_fanout needs rabbit_qos_prefetch_count and "
                "rabbit_transient_quorum_queue"
            )

    @property
    def is_durable(self) -> bool:
        return bool(self.options.amqp_durable_queues or self.options.rabbit_quorum_queue)

    @property
    def _fanout_is_private(self) -> bool:
        return not (self.options.rabbit_stream_fanout or self.options.use_queue_manager)

    @property
    def private_queue(self) -> str | None:
        """The fanout queue, unless other processes or the next start will use the same one."""
        return str(self._fanout.name) if self._fanout and self._fanout_is_private else None

    def check(self) -> None:
        """Connect, declare the queues that all workers share, and disconnect. Raises as `connect` does."""
        driver = oslo_private.DriverConnection(self._conf, self._url)
        try:
            self._declare_shared(driver)
            driver.connection.release()
        finally:
            driver.connection.collect()

    def connect(self) -> DeclaredQueues:
        """Raises `InvalidRequest` if the broker refuses the queues that the options ask for."""
        driver = oslo_private.DriverConnection(self._conf, self._url)
        try:
            topic, server, deferred = self._declare_shared(driver)
            fanout = self._declare_fanout(driver)
            probe = f"{TOPIC}_probe_{uuid.uuid4().hex}"
            driver.channel.queue_declare(
                probe, exclusive=True, arguments={"x-queue-type": "classic", "x-max-length": 1}
            )
            connection = driver.channel.connection
            spare = connection.channel_max - len(connection.channels) + 1  # It lists itself among them.
            cast_channels = [connection.channel() for _ in range(min(_CAST_CHANNELS, spare))]
        except BaseException:
            driver.connection.collect()
            raise
        return DeclaredQueues(driver.channel, [topic, server, fanout], deferred, probe, cast_channels)

    def _declare_shared(self, driver: oslo_private.DriverConnection) -> list[kombu.Queue]:
        driver.channel.connection.sock.settimeout(_DECLARING_SECONDS)
        topics = (TOPIC, f"{TOPIC}.{self._conf.host}", DEFERRED)
        queues = [driver.topic_queue(self.exchange, topic) for topic in topics]
        _declare_exchange(driver.channel, queues[0].exchange)
        return [_declare_queue(driver.channel, queue) for queue in queues]

    def _declare_fanout(self, driver: oslo_private.DriverConnection) -> kombu.Queue:
        queue = self._fanout = self._fanout or driver.fanout_queue(TOPIC)
        if self._fanout_is_private:  # Nobody else declares it, and RabbitMQ 4.3 denies queues that are not durable.
            queue.durable |= self.is_durable
        _declare_exchange(driver.channel, queue.exchange)
        try:
            return _declare_queue(driver.channel, queue)
        except amqp.NotFound:  # Its node is down. Another name gets a queue on a live one.
            self._fanout = None
            raise


def _declare_exchange(channel: Any, exchange: kombu.Exchange) -> None:
    """Other services share it, so it is used as it is. py-amqp reopens the channel after a refusal."""
    try:
        exchange(channel).declare()
    except amqp.PreconditionFailed as error:
        if "'durable'" not in error.reply_text:
            raise InvalidRequest(_mismatch(f"exchange {exchange.name!r}", error)) from None
        if exchange.durable:
            LOG.warning(
                "The exchange %r is not durable, so a restart of RabbitMQ drops casts until the scheduler reconnects",
                exchange.name,
            )


def _declare_queue(channel: Any, queue: kombu.Queue) -> kombu.Queue:
    bound = queue(channel)
    try:
        bound.queue_declare()
    except amqp.PreconditionFailed as error:
        raise InvalidRequest(_mismatch(f"queue {queue.name!r}", error)) from None
    except amqp.InternalError as error:
        if "transient_nonexcl_queues" not in error.reply_text:
            raise
        raise InvalidRequest(
            f"RabbitMQ denies the queue {queue.name!r}, as it is not durable; set [{RABBIT_GROUP}] "
            "rabbit_quorum_queue and rabbit_transient_quorum_queue, here and on every caller and host"
        ) from None
    bound.queue_bind()
    return bound


def _mismatch(what: str, error: amqp.AMQPError) -> str:
    return (
        f"the {what} exists with other settings than [{RABBIT_GROUP}] asks for ({error.reply_text}); set "
        "amqp_durable_queues, rabbit_quorum_queue and the like as they were, or let it drain and delete it"
    )
