"""A real broker, database and `scheduler serve`, and the rate at which they drain a queue."""

import argparse
import itertools
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

from benchmarks import throughput_load as load
from scheduler.manager import SchedulerManager
from tests.base import make_conf
from tests.servers import MariaDB, PostgreSQL, RabbitMQ, Service, wait_until
from tests.servers.queues import QUEUE_OPTIONS, Queues, envelope, full_context
from tests.servers.rabbitmq import RabbitMQ4

DATABASES = {"sqlite": None, "mariadb": MariaDB, "postgresql": PostgreSQL}
BROKERS = {"3": RabbitMQ, "4": RabbitMQ4}
ONWARD = "every-host"
_QUIET_SECONDS = 5


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--rabbitmq", choices=BROKERS, default="3", help="4 is found in SCHEDULER_TEST_RABBITMQ4")
    parser.add_argument("--queues", choices=["durable", "quorum"], default="durable")
    parser.add_argument("--policy", choices=["spread", "pack", "consolidate"], default="spread")
    parser.add_argument("--mix", choices=load.MIXES, default="plain", help="rich adds groups, NUMA, PCI and labels")
    parser.add_argument("--host-queues", action="store_true", help="also deliver to a queue for each host")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--sharing", action="store_true", help="two pools, and 50 projects that each have a quota")


@dataclass(frozen=True)
class DrainResult:
    per_second: float
    placed: int
    start_seconds: float
    """From launching the process to the first onward cast."""
    resident_mb: float
    scheduler_us: float
    """The workers' processor time for each placement."""
    broker_us: float


@dataclass(frozen=True)
class Testbed:
    service: Service
    broker: RabbitMQ
    queues: Queues
    url: str
    sharing: bool

    def drain(self, casts: Iterable[tuple[str, load.Fields]]) -> DrainResult:
        """Queue the casts, then start the service and time the onward queue from its first cast to its last."""
        context, casts = full_context(roles=["admin"]), list(casts)
        self.queues.send(
            envelope(method, args, context | {"project_id": load.project_of(args)} if self.sharing else context)
            for method, args in casts
        )
        wanted = sum(method == "schedule_run_instance" for method, _ in casts)
        launched = time.monotonic()
        self.service.start()
        wait_until(lambda: self.queues.depth(ONWARD), "the first onward cast", interval=0.01)
        servers = (self.service, self.broker)
        cpu_before = [server.cpu_seconds() for server in servers]
        first_count = count = self.queues.depth(ONWARD)
        first_time = last_time = time.monotonic()
        while count < wanted and (time.monotonic() - last_time < _QUIET_SECONDS or self.queues.depth("scheduler")):
            time.sleep(0.02)
            if (depth := self.queues.depth(ONWARD)) > count:
                count, last_time = depth, time.monotonic()
        cpu = [server.cpu_seconds() - before for server, before in zip(servers, cpu_before, strict=True)]
        resident = max(worker.memory_info().rss for worker in self.service.worker_processes())
        self.service.stop()
        self.queues.channel.queue_purge(ONWARD)
        timed = count - first_count
        if timed < wanted / 2:
            raise SystemExit(f"{self.service.log[-2000:]}\nOnly {timed} of {wanted} casts were timed.")
        rate = timed / (last_time - first_time)
        return DrainResult(
            rate, count, first_time - launched, resident / 1e6, *(1e6 * seconds / timed for seconds in cpu)
        )

    def run(self, *command: object) -> None:
        if (done := self.service.cli(*command)).returncode:
            raise SystemExit(f"scheduler {command[0]} failed:\n{done.stdout}{done.stderr}")


def placing(count: int, mix: str, prefix: str = "vm") -> Iterator[tuple[str, load.Fields]]:
    return (("schedule_run_instance", args) for args in load.requests(count, mix, prefix))


@contextmanager
def cloud(options: argparse.Namespace, hosts: int, *, static: bool = True, **more: Any) -> Iterator[Testbed]:
    """A fresh broker and database with the fleet in it. One queue receives the casts of all the hosts.

    The broker is not shared between runs, as even idle quorum queues take processor time.
    """
    with ExitStack() as stack:
        broker, server = stack.enter_context(BROKERS[options.rabbitmq]()), DATABASES[options.database]
        url = broker.fresh_url()
        service = Service(
            transport_url=url,
            workers=options.workers,
            oslo_messaging_rabbit=QUEUE_OPTIONS[options.queues],
            constraint={"policy": options.policy},
            **({"database": {"connection": server.shared().fresh_url()}} if server else {}),
            **more,
        )
        stack.enter_context(closing(service))
        made = Testbed(service, broker, stack.enter_context(Queues(url, options.queues)), url, options.sharing)
        made.queues.declare("scheduler")
        made.queues.declare(ONWARD, "compute.#")
        for index in range(hosts if options.host_queues else 0):
            made.queues.declare(f"compute.host-{index}")
        service.prepare()
        if hosts:
            fleet = load.hosts(hosts, options.mix)
            fleet = load.with_pools(fleet) if options.sharing else fleet
            (service.home / "hosts.json").write_text(json.dumps(list(fleet)))
            made.run("host", "import", "hosts.json", *["--static"] * static)
        if options.sharing:
            _share(service.config["database"]["connection"])
        yield made


def _share(connection: str) -> None:
    """The quotas are checked for every request, but refuse none."""
    pools = dict(zip(load.PROJECTS, itertools.cycle(load.POOLS)))
    with closing(SchedulerManager.from_config(make_conf(connection))) as manager:
        manager.call("set_pool", {"pool": "reserved", "projects": [one for one in pools if pools[one] == "reserved"]})
        for project, pool in pools.items():
            quota = {"instances": 10**6, "vcpus": 10**7, "memory_mb": 10**11, "gpu": 10**4}
            manager.call("set_project", {"project": project, "pool": pool, "quota": quota})
