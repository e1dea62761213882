"""Runs the service, its HTTP API and the simulation in this process."""

import errno
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from oslo_config import cfg

from scheduler.exception import InvalidRequest
from scheduler.frontends.demo.simulation import Clock, Simulation
from scheduler.frontends.rpc.embedded import OsloBus, embedded_bus
from scheduler.frontends.web import access, server
from scheduler.manager import SchedulerManager


class Demo(NamedTuple):
    url: str
    token: str
    reader_token: str
    simulation: Simulation  # It stands still unless its `step` is called, a few times a second.


@contextmanager
def serving(conf: cfg.ConfigOpts, port: int) -> Iterator[Demo]:
    """`conf` must name an empty SQLite database."""
    token, clock = secrets.token_hex(16), Clock()
    conf.set_override("bind_port", port, "api")
    conf.set_override("token", token, "api")
    with ExitStack() as stack:
        manager = stack.enter_context(closing(SchedulerManager.from_config(conf, clock)))
        simulation = Simulation(manager, clock)
        simulation.play_the_past()
        reader_token = manager.call("create_token", {"name": "reader", "role": "reader"})["token"]
        stand_ins = {("compute", name): simulation.hosts.receive for name in simulation.hosts.names}
        bus = stack.enter_context(embedded_bus(conf, manager, stand_ins))
        stack.callback(_start_http(conf, manager, bus).stop)
        yield Demo(access.api_url(conf), token, reader_token, simulation)


def _start_http(conf: cfg.ConfigOpts, manager: SchedulerManager, bus: OsloBus) -> server.HttpServer:
    try:
        return server.start(conf, manager, bus.status)
    except OSError as error:
        fault = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error})"
        raise InvalidRequest(f"port {conf.api.bind_port} {fault}; choose another with --port") from None
