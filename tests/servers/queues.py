"""Fills and reads RabbitMQ queues in bulk, in oslo.messaging's format, with none of the product's code."""

import json
import uuid
from urllib.parse import urlsplit

import amqp
from oslo_context.context import RequestContext

from tests.servers.base import listens, wait_until

EXCHANGE = "openstack"
QUEUE_OPTIONS = {
    "classic": {},
    "durable": {"amqp_durable_queues": True},
    "quorum": {"rabbit_quorum_queue": True, "rabbit_transient_quorum_queue": True},
    "stream": {"rabbit_transient_quorum_queue": True, "rabbit_stream_fanout": True, "rabbit_qos_prefetch_count": 1},
}
"""`[oslo_messaging_rabbit]` for each kind of queue."""


def full_context(**fields):
    """All that oslo.context sends for a user with a Keystone token."""
    usual = {"user_id": "u" * 32, "project_id": "p" * 32, "roles": ["member", "reader"], "auth_token": "t" * 183}
    return RequestContext(overwrite=False, **usual | fields).to_dict()


def envelope(method, args, context, **more):
    fields = {"method": method, "args": args, "_unique_id": uuid.uuid4().hex, **more}
    fields.update((f"_context_{key}", value) for key, value in context.items())
    return json.dumps({"oslo.version": "2.0", "oslo.message": json.dumps(fields)})


class Queues:
    def __init__(self, url, kind="durable"):
        parts = urlsplit(url)
        self._kind = kind
        ports = [int(address.rpartition(":")[2]) for address in parts.netloc.split(",")]
        self._connection = amqp.Connection(
            f"127.0.0.1:{next(filter(listens, ports))}", virtual_host=parts.path[1:] or "/"
        )
        self._connection.connect()
        self.channel = self._connection.channel()
        self.channel.exchange_declare(EXCHANGE, "topic", durable=kind != "classic", auto_delete=False)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self._connection.collect()

    def declare(self, name, *keys):
        arguments = {"x-queue-type": "quorum"} if self._kind == "quorum" else {}
        self.channel.queue_declare(name, durable=self._kind != "classic", auto_delete=False, arguments=arguments)
        for key in keys or [name]:
            self.channel.queue_bind(name, EXCHANGE, key)

    def depth(self, name):
        """Messages that no consumer holds."""
        return self.channel.queue_declare(name, passive=True).message_count

    def send(self, bodies, key="scheduler"):
        """Return once the broker has confirmed them all."""
        unconfirmed = set()

        def confirm(tag, multiple):
            unconfirmed.difference_update(range(min(unconfirmed), tag + 1) if multiple else [tag])

        with self._connection.channel() as channel:
            channel.confirm_select()
            channel.events["basic_ack"].add(confirm)
            for number, body in enumerate(bodies, 1):
                unconfirmed.add(number)
                message = amqp.Message(body, content_type="application/json", content_encoding="utf-8", delivery_mode=2)
                channel.basic_publish(message, EXCHANGE, key)
            while unconfirmed:
                self._connection.drain_events(timeout=120)

    def take(self, name, at_least=0):
        """Empty a queue, and return each message's routing key and fields."""
        wait_until(lambda: self.depth(name) >= at_least, f"{at_least} messages in {name}")
        expected, taken = self.depth(name), []
        with self._connection.channel() as channel:
            channel.basic_consume(name, no_ack=True, callback=taken.append)
            while len(taken) < expected:
                self._connection.drain_events(timeout=120)
        return [
            (each.delivery_info["routing_key"], json.loads(json.loads(each.body)["oslo.message"])) for each in taken
        ]
