"""Unchanged oslo.messaging clients and servers, on both sides of a real `scheduler serve`."""

import logging
import queue
import sqlite3
import threading
from contextlib import closing

import oslo_messaging
from oslo_config import cfg

from scheduler.frontends.rpc.oslo_private import rpc_client
from tests.servers import RabbitMQ, Service
from tests.servers.base import PATIENCE
from tests.servers.queues import QUEUE_OPTIONS, Queues, full_context

ADMIN = full_context(roles=["admin"], project_id="operators")
MEMBER = full_context(project_id="web")

for noisy in ("amqp", "oslo_messaging", "oslo.messaging"):
    logging.getLogger(noisy).setLevel(logging.CRITICAL)


def spec(vcpus=1, **more):
    return {"resources": {"vcpus": vcpus}, **more}


def stored(service, query):
    with closing(sqlite3.connect(service.home / "scheduler.db")) as connection:
        return connection.execute(query).fetchone()[0]


def in_background(*steps):
    """oslo takes up to five seconds to stop a listener, and no test needs to wait for that.

    It may never finish once the broker is gone, so the thread must not keep the test runner alive.
    """
    threading.Thread(target=lambda: [step() for step in steps], daemon=True).start()


class StandIn:
    """A host: it keeps the context, method and arguments of each cast."""

    def __init__(self):
        self.casts = queue.Queue()

    def run_instance(self, context, **args):
        self.casts.put((context, "run_instance", args))

    def create_volume(self, context, **args):
        self.casts.put((context, "create_volume", args))

    def set_network_host(self, context, **args):
        self.casts.put((context, "set_network_host", args))

    def error(self, context, publisher_id, event_type, payload, metadata):
        self.casts.put((publisher_id, event_type, payload))

    def next(self):
        return self.casts.get(timeout=PATIENCE)


class Cloud:
    """One fresh virtual host. `cleanup` is a test's `addCleanup` or `addClassCleanup`."""

    def __init__(self, cleanup, kind="classic", broker=None):
        self._cleanup = cleanup
        self._kind = kind
        self.url = (broker or RabbitMQ.shared()).fresh_url()
        query = "&".join(f"{name}={value}" for name, value in QUEUE_OPTIONS[kind].items())
        self.client_url = f"{self.url}?{query}"
        self._transport = oslo_messaging.get_rpc_transport(cfg.ConfigOpts(), self.client_url, ["scheduler.exception"])
        self._stops = []
        cleanup(lambda: in_background(*self._stops, self._transport.cleanup))
        target = oslo_messaging.Target(topic="scheduler", version="1.0")
        self.rpc = rpc_client(self._transport, target, timeout=PATIENCE)

    def serve(self, **options):
        options = {"transport_url": self.url, "oslo_messaging_rabbit": QUEUE_OPTIONS[self._kind]} | options
        service = Service(**options).__enter__()
        self._cleanup(service.close)
        return service

    def queues(self):
        queues = Queues(self.url, self._kind)
        self._cleanup(queues.close)
        return queues

    def call(self, method, context=ADMIN, **args):
        return self.rpc.call(context, method, **args)

    def cast(self, method, context=ADMIN, **args):
        self.rpc.cast(context, method, **args)

    def register(self, name, monitored=False, **fields):
        self.call("register_host", host={"host": name, "monitored": monitored, **fields})

    def used(self, host):
        return self.call("show_host_resources", host=host)["resources"]["vcpus"]["used"]

    def stand_in(self, topic, host, endpoint=None):
        endpoint = endpoint or StandIn()
        target = oslo_messaging.Target(topic=topic, server=host)
        self._start(oslo_messaging.get_rpc_server(self._transport, target, [endpoint]))
        return endpoint

    def notifications(self):
        endpoint = StandIn()
        transport = oslo_messaging.get_notification_transport(cfg.ConfigOpts(), self.client_url)
        targets = [oslo_messaging.Target(topic="notifications")]
        self._start(oslo_messaging.get_notification_listener(transport, targets, [endpoint]))
        return endpoint

    def _start(self, server):
        server.start()
        self._stops += [server.stop, server.wait]
