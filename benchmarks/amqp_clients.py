"""The processor time that a worker spends on AMQP for each placement: our framing, beside py-amqp's and pika's.

Each client takes a request, publishes it again as a mandatory, persistent cast, counts the confirmation, and
acknowledges in batches. pika is measured if it is installed. Run it from a checkout.
"""

import argparse
import importlib.util
import socket
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import amqp
import oslo_messaging

from benchmarks import throughput_load as load
from scheduler import conf as configuration
from scheduler.frontends.rpc.broker import Broker
from scheduler.frontends.rpc.connection import AmqpConnection
from tests.servers import RabbitMQ
from tests.servers.queues import EXCHANGE, Queues, envelope, full_context

BATCH = 500
PREFETCH = 3 * BATCH
KEY = "compute.host"
PROPERTIES = {"content_type": "application/json", "content_encoding": "utf-8", "delivery_mode": 2, "priority": 0}


def ours(url: str, count: int) -> float:
    conf = configuration.defaults()
    broker = Broker(conf, oslo_messaging.TransportURL.parse(conf, f"{url}?amqp_durable_queues=true"))
    wakeup, _ = sockets = socket.socketpair()
    connection = AmqpConnection(broker.connect(), PREFETCH, wakeup)
    confirmed: list[bool] = []
    started, bodies = time.process_time(), []
    while len(confirmed) < count:
        for tag, _, body in connection.receive(1):
            bodies.append((KEY.encode(), [body]))
            if len(bodies) == BATCH:
                connection.publish_casts(EXCHANGE.encode(), bodies, lambda _, delivered: confirmed.append(delivered))
                connection.acknowledge([tag], and_earlier=True)
                bodies = []
    seconds = time.process_time() - started
    connection.close_gracefully(broker.private_queue)
    for each in (connection, *sockets):
        each.close()
    return seconds


def py_amqp(url: str, count: int) -> float:
    address, virtual_host = url.rpartition("@")[2].split("/")
    messages: list[Any] = []
    confirmed = [0]
    with amqp.Connection(address, virtual_host=virtual_host) as connection:
        channel = connection.channel()
        channel.confirm_select()
        channel.events["basic_ack"].add(lambda number, _: confirmed.append(max(number, confirmed.pop())))
        channel.basic_qos(0, PREFETCH, False)
        started = time.process_time()
        channel.basic_consume("scheduler", callback=messages.append)
        while confirmed[0] < count:
            connection.drain_events()
            while len(messages) >= BATCH:  # It also takes deliveries while it publishes.
                for message in messages[:BATCH]:
                    channel.basic_publish(amqp.Message(message.body, **PROPERTIES), EXCHANGE, KEY, mandatory=True)
                channel.basic_ack(messages[BATCH - 1].delivery_tag, multiple=True)
                del messages[:BATCH]
        return time.process_time() - started


def with_pika(url: str, count: int) -> float:
    import pika

    bodies: list[bytes] = []
    times: list[float] = []
    properties = pika.BasicProperties(**PROPERTIES)

    def on_channel(channel: Any) -> None:
        channel.confirm_delivery(on_confirm)
        channel.basic_qos(prefetch_count=PREFETCH)
        times.append(time.process_time())
        channel.basic_consume("scheduler", on_message)

    def on_message(channel: Any, deliver: Any, _: Any, body: bytes) -> None:
        bodies.append(body)
        if len(bodies) == BATCH:
            for each in bodies:
                channel.basic_publish(EXCHANGE, KEY, each, properties, mandatory=True)
            channel.basic_ack(deliver.delivery_tag, multiple=True)
            bodies.clear()

    def on_confirm(frame: Any) -> None:
        if frame.method.delivery_tag == count:
            times.append(time.process_time())
            connection.close()

    connection = pika.SelectConnection(
        pika.URLParameters(url.replace("rabbit:", "amqp:")),
        on_open_callback=lambda opened: opened.channel(on_open_callback=on_channel),
        on_close_callback=lambda closed, _: closed.ioloop.stop(),
    )
    connection.ioloop.start()
    return times[1] - times[0]


def measure(client: Callable[[str, int], float], count: int) -> float:
    """Microseconds for each message."""
    url, context = RabbitMQ.shared().fresh_url(), full_context()
    with Queues(url) as queues:
        queues.declare("scheduler")
        queues.declare(KEY)
        queues.send(envelope("schedule_run_instance", args, context) for args in load.requests(count, "rich"))
        seconds = client(url, count)
        if (queues.depth("scheduler"), queues.depth(KEY)) != (0, count):
            raise SystemExit(f"{client.__name__} did not pass every message on.")
    return 1e6 * seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=20, help=f"of {BATCH} messages")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    clients = {"ours": ours, "py-amqp": py_amqp} | ({"pika": with_pika} if importlib.util.find_spec("pika") else {})
    rounds = [[measure(one, options.batches * BATCH) for one in clients.values()] for _ in range(options.rounds)]
    costs = dict(zip(clients, map(median, zip(*rounds, strict=True)), strict=True))
    for name, cost in costs.items():
        print(f"{name:<10}{cost:6.1f} us of processor time for each placement, {cost / costs['ours']:4.1f} times ours")


if __name__ == "__main__":
    main()
