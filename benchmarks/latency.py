"""The round trip of a placing call on an idle service, beside that of an oslo.messaging call that does nothing."""

import argparse
import logging
import multiprocessing
import threading
import time
from collections.abc import Callable
from multiprocessing.synchronize import Event
from statistics import median, quantiles
from typing import Any

import oslo_messaging
from oslo_config import cfg

from benchmarks import throughput_load as load
from benchmarks import throughput_rig as rig
from tests.servers.queues import QUEUE_OPTIONS, Queues, envelope, full_context

_WARM_UP = 20


class _Idle:
    def schedule_run_instance(self, context: object, **args: object) -> None:
        pass


def transport_to(url: str, queues: str) -> oslo_messaging.Transport:
    logging.disable(logging.WARNING)
    query = "&".join(f"{name}={value}" for name, value in QUEUE_OPTIONS[queues].items())
    return oslo_messaging.get_rpc_transport(cfg.ConfigOpts(), f"{url}?{query}", ["scheduler.exception"])


def _serve_nothing(url: str, queues: str, ready: Event) -> None:
    target = oslo_messaging.Target(topic="idle", server="only")
    oslo_messaging.get_rpc_server(transport_to(url, queues), target, [_Idle()]).start()
    ready.set()
    threading.Event().wait()


def _send_heartbeats(url: str, queues: str, hosts: int, ready: Event) -> None:
    """Each host's, every ten seconds, in a hundred small bursts a second."""
    bodies = [envelope("heartbeat", {"host": f"host-{index}"}, full_context(roles=["admin"])) for index in range(hosts)]
    with Queues(url, queues) as sender:
        ready.set()
        started = time.monotonic()
        for tick in range(10**9):
            sender.send(bodies[tick % 1000 :: 1000])
            time.sleep(max(0, started + (tick + 1) / 100 - time.monotonic()))


def _in_another_process(function: Callable[..., None], *args: Any) -> multiprocessing.process.BaseProcess:
    context = multiprocessing.get_context("spawn")
    ready = context.Event()
    process = context.Process(target=function, args=(*args, ready), daemon=True)
    process.start()
    ready.wait()
    return process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--calls", type=int, default=500)
    parser.add_argument("--heartbeats", action="store_true", help="not idle: every host sends one every 10 s")
    rig.add_options(parser)
    options = parser.parse_args()
    times: dict[str, list[float]] = {"idle": [], "scheduler": []}
    with rig.cloud(options, options.hosts) as cloud:
        cloud.service.start()
        others = [_in_another_process(_serve_nothing, cloud.url, options.queues)]
        if options.heartbeats:
            others.append(_in_another_process(_send_heartbeats, cloud.url, options.queues, options.hosts))
        transport, context = transport_to(cloud.url, options.queues), full_context()
        clients = {
            topic: oslo_messaging.get_rpc_client(transport, oslo_messaging.Target(topic=topic)) for topic in times
        }
        for args in load.requests(_WARM_UP + options.calls, options.mix):
            for topic, client in clients.items():
                time.sleep(0.01)  # Let the last call's aftermath pass.
                started = time.perf_counter()
                client.call(context, "schedule_run_instance", **args)
                times[topic].append(1000 * (time.perf_counter() - started))
        for process in others:
            process.kill()
        transport.cleanup()
    idle, ours = (each[_WARM_UP:] for each in times.values())
    for name, each in (("a call that does nothing", idle), ("a placing call", ours)):
        print(f"{name:<26}median {median(each):.2f} ms, 99th percentile {quantiles(each, n=100)[98]:.2f} ms")
    print(f"{median(ours) / median(idle):.2f} times as long")


if __name__ == "__main__":
    main()
