"""Chooses the bus that `transport_url` names."""

import oslo_messaging
from oslo_config import cfg

from scheduler.conf.bus import EMBEDDED_URL
from scheduler.exception import InvalidRequest
from scheduler.frontends.rpc.bus import Bus
from scheduler.frontends.rpc.embedded import OsloBus
from scheduler.frontends.rpc.rabbit import RabbitBus
from scheduler.manager import SchedulerManager

_RABBIT = ("rabbit", "kombu")
_UNUSABLE = (oslo_messaging.MessagingException, cfg.Error, RuntimeError, ValueError)


def open_bus(conf: cfg.ConfigOpts, manager: SchedulerManager) -> Bus:
    """Check the configuration, and connect nowhere yet."""
    try:
        embedded = oslo_messaging.TransportURL.parse(conf, EMBEDDED_URL)  # Also registers oslo's options.
        conf.set_default("transport_url", EMBEDDED_URL)
        url = oslo_messaging.TransportURL.parse(conf) if conf.transport_url else embedded
        if url.transport == embedded.transport and conf.workers > 1:
            raise InvalidRequest(
                f"workers = {conf.workers} needs a broker, as the embedded bus exists within one process only; "
                "set transport_url, or workers = 1"
            )
        return (RabbitBus if url.transport in _RABBIT else OsloBus)(conf, manager, url)
    except oslo_messaging.InvalidTransportURL:  # Its text would show the password.
        raise InvalidRequest("transport_url must look like rabbit://user:password@host:5672/virtual_host") from None
    except _UNUSABLE as error:
        raise InvalidRequest(f"transport_url or an option of oslo.messaging cannot be used: {error}") from None
