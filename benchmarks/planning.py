"""Clusters, the drain of a rack, survival, and placing beside a search, through a real manager on a SQLite file."""

import argparse
import contextlib
import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

from benchmarks import planning_cases as cases
from scheduler import conf as configuration
from scheduler.client import SchedulerClient
from scheduler.exception import NoValidHost, Undecided
from scheduler.manager import ADMIN_CONTEXT, Message, SchedulerManager
from scheduler.model import Json
from tests.planning.every_order import longest_chain
from tests.servers import RabbitMQ, Service

PLACING_METHOD = {"instance": "run_instance", "volume": "create_volume"}


@contextlib.contextmanager
def cloud(hosts: list[Json], policy: str) -> Iterator[SchedulerManager]:
    with tempfile.TemporaryDirectory() as folder:
        conf = configuration.defaults()
        conf.set_override("connection", f"sqlite:///{folder}/scheduler.sqlite", "database")
        conf.set_override("policy", policy, "constraint")
        with contextlib.closing(SchedulerManager.from_config(conf)) as manager:
            manager.call("import_hosts", {"hosts": hosts, "static": True})
            yield manager
            if breaches := manager.call("audit")["breaches"]:
                sys.exit(f"the audit failed: {breaches[0]}")


def timed(manager: SchedulerManager, method: str, **args: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return manager.call(method, args), time.perf_counter() - started


def send(manager: SchedulerManager, messages: list[tuple[str, Json]]) -> list[bool]:
    """In one batch. Says which succeeded."""
    handled = manager.handle([Message(method, args, ADMIN_CONTEXT) for method, args in messages])
    if handled.outbox_batch:
        manager.outbox.settle([handled.outbox_batch.id])
    return [outcome.error is None for outcome in handled.outcomes]


def large_cluster(options: argparse.Namespace) -> None:
    hosts, members = [*cases.compute_hosts(5000), *cases.volume_hosts(5000)], list(cases.data_nodes(1000))
    together, singly = [], []
    for _ in range(options.rounds):
        with cloud(hosts, options.policy) as manager:
            placed, seconds = timed(manager, "schedule_cluster", cluster_id="hadoop", members=members)
            together.append(seconds)
        where = [placement["host"] for placement in placed["placements"]]
        if where[::2] != where[1::2] or len(set(where)) != 1000:
            sys.exit("the cluster breaks its rules")
        with cloud(hosts, options.policy) as manager:
            started = time.perf_counter()
            send(manager, [
                (PLACING_METHOD[one["kind"]], {f"{one['kind']}_id": one["id"], "request_spec": one["request_spec"]})
                for one in reversed(members)
            ])  # fmt: skip
            singly.append(time.perf_counter() - started)
    print(
        f"1,000 nodes and 1,000 volumes on 5,000 hosts: {median(together):.2f} s, "
        f"{median(together) / median(singly):.1f} times a batch of the same as single requests ({median(singly):.2f} s)"
    )


def fill(manager: SchedulerManager, hosts: int, share: float, numa: bool) -> int:
    """Place tenants until one resource is that full. Returns how many."""
    left = {name: share * hosts * size for name, size in cases.HOST_SIZE.items()}
    specs, count = enumerate(cases.tenants(1, numa)), 0
    while min(left.values()) > 0:
        batch = list(itertools.islice(specs, 100))
        placed = send(manager, [("run_instance", {"instance_id": id_, "request_spec": spec}) for id_, spec in batch])
        for _, spec in itertools.compress(batch, placed):
            left = {name: amount - spec["resources"][name] for name, amount in left.items()}
            count += 1
    return count


def rack_drain(options: argparse.Namespace) -> None:
    rack = [f"h{number}" for number in range(cases.RACK)]
    for numa in (False, True):
        with cloud(list(cases.compute_hosts(1710, numa)), options.policy) as manager:
            count = fill(manager, 1710, 0.85, numa)
            plans = [timed(manager, "plan_evacuation", hosts=rack) for _ in range(options.rounds)]
            plan, seconds = plans[0][0], median(seconds for _, seconds in plans)
            steps = [
                step
                for move in plan["moves"]
                for key in [{"kind": move["kind"], "id": move["id"]}]
                for step in [("begin_move", key | {"dest": move["dest"]}), ("confirm_move", key)]
            ]
            if not all(send(manager, steps)):
                sys.exit("a move of the plan was refused")
        bystanders = sum(move["source"] not in rack for move in plan["moves"])
        print(
            f"40 of 1,710 hosts{' with NUMA' * numa}, 85% full with {count:,} instances: {seconds:.2f} s for "
            f"{len(plan['moves'])} moves, {bystanders} of them bystanders; {len(plan['stuck'])} stuck; "
            f"{sum(not move['after'] for move in plan['moves'])} begin at once, "
            f"and all in {longest_chain(plan['moves'])} rounds"
        )


def survival(options: argparse.Namespace) -> None:
    rack, placements = [f"h{number}" for number in range(cases.RACK)], list(cases.standing(options.hosts, 0.8))
    with cloud(list(cases.compute_hosts(options.hosts)), options.policy) as manager:
        _, importing = timed(manager, "import_placements", placements=placements)
        report, seconds = timed(manager, "check_survival", scope="rack")
        for name in rack:
            manager.call("fence_host", {"host": name})
        plan, recovering = timed(manager, "plan_evacuation", hosts=rack, move_groups=True)
        begun = manager.call("begin_moves", {"moves": plan["moves"]})["begun"]
    if report["domains"][0]["survives"] and plan["stuck"]:
        sys.exit("recovery did not do what the survival check promised")
    print(
        f"survival by rack, {options.hosts:,} hosts with {len(placements):,} instances: {seconds:.1f} s, "
        f"{seconds / importing:.1f} times importing them; {sum(one['survives'] is True for one in report['domains'])} "
        f"of {len(report['domains'])} racks could be lost. The recovery of one is planned in {recovering:.1f} s, "
        f"and {len(begun)} of its {len(plan['moves'])} restarts begin at once"
    )


def tight_clusters(options: argparse.Namespace) -> None:
    placed, by_first_fit, times = 0, 0, []
    for seed in range(options.first_seed, options.first_seed + options.clusters):
        hosts, members = cases.planted(seed)
        by_first_fit += cases.first_fit_decreasing(hosts, members)
        with cloud(hosts, options.policy) as manager:
            started = time.perf_counter()
            try:
                manager.call("schedule_cluster", {"cluster_id": "tight", "members": members})
                placed += 1
            except Undecided:
                pass
            except NoValidHost as error:
                sys.exit(f"seed {seed} has an arrangement, but was refused: {error}")
            times.append(time.perf_counter() - started)
    print(
        f"tight clusters: {placed} of {options.clusters} placed, in {median(times):.2f} s at the median and "
        f"{max(times):.1f} s at most; first-fit-decreasing places {by_first_fit}"
    )


def waits(client: SchedulerClient, name: str, go_on: Callable[[int], bool]) -> str:
    times: list[float] = []
    while go_on(len(times)):
        started = time.perf_counter()
        client.create_volume(f"{name}{len(times)}", {"resources": {"gigabytes": 1}})
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(0.01)
    return f"{median(times):.1f} ms at the median and {max(times):.0f} ms at most"


def placing_beside(options: argparse.Namespace) -> None:
    if not RabbitMQ.available():
        print("placing beside a search needs rabbitmq-server, which is not installed")
        return
    with cloud([*cases.compute_hosts(1710), *cases.volume_hosts(40)], options.policy) as manager, RabbitMQ() as broker:
        fill(manager, 1710, 0.85, numa=False)
        settings = {
            "database": {"connection": manager.conf.database.connection},
            "constraint": {"policy": options.policy},
        }
        for mode in ("threading", "eventlet"):
            url = broker.fresh_url()
            with (
                Service(transport_url=url, concurrency=mode, **settings),
                SchedulerClient.connect(url, ADMIN_CONTEXT) as client,
                ThreadPoolExecutor(1) as pool,
            ):
                client.call("status")
                alone = waits(client, f"alone-{mode}", lambda count: count < 200)
                search = pool.submit(client.call, "plan_rebalance", max_moves=10_000)
                beside = waits(client, f"beside-{mode}", lambda _: not search.done())  # noqa: B023
                search.result()
            print(f"{mode}: a call to place takes {alone}; while 1,710 hosts are rebalanced, {beside}")


PARTS = {
    "cluster": large_cluster,
    "drain": rack_drain,
    "survival": survival,
    "tight": tight_clusters,
    "beside": placing_beside,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--policy", choices=["spread", "pack", "consolidate"], default="spread")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each timing, of which the median is shown")
    parser.add_argument("--hosts", type=int, default=10_000, help="in the survival check")
    parser.add_argument("--clusters", type=int, default=100, help="how many tight clusters to try")
    parser.add_argument("--first-seed", type=int, default=1000, help="of the tight clusters")
    options = parser.parse_args()
    for name in [options.only] if options.only else PARTS:
        PARTS[name](options)


if __name__ == "__main__":
    main()
