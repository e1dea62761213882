"""Nova's service, made to lose no request when it is stopped or restarted."""

from typing import Any

from nova import service

from scheduler.frontends.nova import releases


def drain_before_stopping() -> None:
    """Nova would shut its thread pools down while requests that it has taken still need them."""
    stop = service.Service.stop

    def drain_and_stop(self: service.Service) -> None:
        if self.rpcserver is not None and self.rpcserver.listener is not None:
            self.rpcserver.stop()
            _dispatch_stragglers(self.rpcserver)
            self.rpcserver.wait()
        self.manager.recorder.flush()
        releases.skip_sleep_at_shutdown(service.CONF)
        stop(self)

    service.Service.stop = drain_and_stop


def _dispatch_stragglers(server: Any) -> None:
    """RabbitMQ goes on delivering to a stopped listener, which acknowledges and drops those requests as it closes.

    Cancelling also leaves the fan-out queue to expire. Deleting the last one would take its exchange away under the
    computes, and fail the builds that report to it.
    """
    listener = server.listener._poll_style_listener
    if hasattr(listener, "conn"):
        listener.conn.reset()
        while listener.incoming:
            server._on_incoming([listener.incoming.pop(0)])
