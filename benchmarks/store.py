"""The processor time of a placement through the manager and its database, with no bus. Run it from a checkout.

Workers take batches in turn, so each has the other's commit to catch up with.
"""

import argparse
import tempfile
import time
import uuid
from contextlib import ExitStack, closing

from msgspec.structs import astuple

from benchmarks import throughput_load as load
from scheduler import conf as configuration
from scheduler.manager import Message, SchedulerManager
from tests.servers import MariaDB, PostgreSQL
from tests.servers.queues import full_context

SERVERS = {"sqlite": None, "mariadb": MariaDB, "postgresql": PostgreSQL}
BATCH = 500


def measure(options: argparse.Namespace, database: str, workers: int) -> str:
    kind = SERVERS[database]
    server = kind.shared() if kind else None
    with ExitStack() as stack:
        conf = configuration.defaults()
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        conf.set_override("connection", server.fresh_url() if server else f"sqlite:///{folder}/db", "database")
        opened = (SchedulerManager.from_config(conf, sync_schema=True) for _ in range(workers))
        managers = [stack.enter_context(closing(manager)) for manager in opened]
        managers[0].call("import_hosts", {"hosts": list(load.hosts(options.hosts, options.mix)), "static": True})
        messages = [
            Message("schedule_run_instance", args, full_context(request_id=f"req-{uuid.uuid4()}"), is_call=False)
            for args in load.requests(options.requests, options.mix)
        ]
        for manager in managers:
            manager.handle([])
        own, servers = time.process_time(), server.cpu_seconds() if server else 0
        for number, start in enumerate(range(0, len(messages), BATCH)):
            manager = managers[number % workers]
            _, outbox_batch = astuple(manager.handle(messages[start : start + BATCH], from_bus=True))
            manager.outbox.settle([outbox_batch.id])
        own, servers = time.process_time() - own, server.cpu_seconds() - servers if server else 0
    return f"{1e6 * own / len(messages):>5.0f} us in the worker, {1e6 * servers / len(messages):>3.0f} in the server"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", choices=SERVERS, nargs="+", default=list(SERVERS))
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--mix", choices=load.MIXES, default="rich")
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=20_000)
    options = parser.parse_args()
    for database in options.databases:
        for workers in options.workers:
            print(f"{database:<12}{workers} worker{'s' * (workers > 1):<2}{measure(options, database, workers)}")


if __name__ == "__main__":
    main()
