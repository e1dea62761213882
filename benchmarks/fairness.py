"""One project's placing calls, while another sends a request at the limits in a loop. Run it from a checkout."""

import argparse
import itertools
import json
import multiprocessing
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.sharedctypes import Synchronized
from statistics import median, quantiles

import oslo_messaging

from benchmarks import throughput_load as load
from benchmarks import throughput_rig as rig
from benchmarks.latency import transport_to
from scheduler import limits
from scheduler.exception import NoValidHost, Undecided
from tests.servers.queues import full_context

LABELS = [f"label-{number}" for number in range(limits.LABELS)]  # Each is on some host, so none can be skipped.
LABELS_A_HOST = 16
CALLS_A_SECOND = 5
SMALL = {"resources": {"vcpus": 1}}


def _every_label(number: int, *fields: str) -> load.Fields:
    """`prefer` matches some hosts, so that each of its entries must be weighed. The other fields match none."""
    values = {field: ["true" if field == "prefer" else field, f"new-{number}"] for field in fields}
    return SMALL | {field: dict.fromkeys(LABELS, values[field]) for field in fields}


def _many_values(number: int) -> load.Fields:
    """New ones each time, and nearly as many bytes as a message may have."""
    values = [f"{number}-{index:0100}" for index in range(limits.LABEL_VALUES)]
    return SMALL | {"prefer": dict.fromkeys(LABELS[:3], values)}


def _all_at_once(number: int) -> load.Fields:
    groups = [{"name": f"group-{index}", "policy": "soft-anti-affinity"} for index in range(limits.GROUPS)]
    return _every_label(number, "forbid", "prefer") | {"groups": groups, "numa_nodes": 1, "pci": [{"kind": "gpu"}]}


def _cluster(number: int) -> load.Fields:
    spec = SMALL | {"groups": [{"name": f"cluster-{number}", "policy": "anti-affinity"}]}
    members = [{"id": f"member-{number}-{index}", "request_spec": spec} for index in range(limits.CLUSTER_MEMBERS)]
    return {"cluster_id": f"cluster-{number}", "members": members}


def _placing(spec: Callable[[int], load.Fields]) -> tuple[str, Callable[[int], load.Fields]]:
    return "run_instance", lambda number: {"instance_id": f"heavy-{time.time()}", "request_spec": spec(number)}


HEAVY = {
    "refused": _placing(lambda number: _every_label(number, "require", "forbid", "prefer")),
    "placed": _placing(_all_at_once),
    "values": _placing(_many_values),
    "explained": ("explain_request", lambda number: {"request_spec": _every_label(number, "require", "forbid")}),
    "counted": ("capacity", lambda number: {"request_spec": _all_at_once(number)}),
    "cluster": ("schedule_cluster", _cluster),
}


def _client(url: str, queues: str) -> oslo_messaging.RPCClient:
    target = oslo_messaging.Target(topic="scheduler")
    return oslo_messaging.get_rpc_client(transport_to(url, queues), target, timeout=600)


def _send_in_a_loop(url: str, queues: str, case: str, answered: Synchronized) -> None:
    client, context = _client(url, queues), full_context(project_id="greedy")
    method, arguments = HEAVY[case]
    answered.value = 0
    for number in itertools.count():
        with suppress(NoValidHost, Undecided):
            client.call(context, method, **arguments(number))
        answered.value += 1


def measure(cloud: rig.Testbed, client: oslo_messaging.RPCClient, options: argparse.Namespace, case: str) -> str:
    processes = multiprocessing.get_context("spawn")
    answered = processes.Value("i", -1)
    greedy = processes.Process(target=_send_in_a_loop, args=(cloud.url, options.queues, case, answered), daemon=True)
    greedy.start()
    rig.wait_until(lambda: answered.value >= 0, "the other project to start")
    times, megabytes, context = [], 0.0, full_context()
    requests, due = load.requests(10**9, options.mix, prefix=case), time.monotonic()
    deadline = due + options.seconds
    while due < deadline or not answered.value:
        if not greedy.is_alive():
            raise SystemExit(f"The {case} request failed.")
        due += 1 / CALLS_A_SECOND
        time.sleep(max(0, due - time.monotonic()))
        client.call(context, "run_instance", **next(requests))
        times.append(1000 * (time.monotonic() - due))  # From when it was due, so that a stall counts for all it delays.
        megabytes = max(megabytes, *(worker.memory_info().rss / 1e6 for worker in cloud.service.worker_processes()))
    greedy.kill()
    return (
        f"{case:<10}{answered.value:>4} answered; the other project's {len(times)} calls: "
        f"median {median(times):.0f} ms, 99th percentile {quantiles(times, n=100, method='inclusive')[98]:.0f}, "
        f"longest {max(times):.0f}; "
        f"largest worker {megabytes:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=20, help="for each kind of heavy request")
    parser.add_argument("--only", choices=HEAVY, nargs="+", default=list(HEAVY))
    rig.add_options(parser)
    parser.set_defaults(database="postgresql", queues="quorum", mix="rich")
    options = parser.parse_args()
    hosts, labels = list(load.hosts(options.hosts, options.mix)), itertools.cycle(LABELS)
    for host in hosts:
        host["labels"] = host.get("labels", {}) | dict.fromkeys(itertools.islice(labels, LABELS_A_HOST), "true")
    with rig.cloud(options, 0) as cloud:
        (cloud.service.home / "hosts.json").write_text(json.dumps(hosts))
        cloud.run("host", "import", "hosts.json", "--static")
        cloud.service.start()
        client = _client(cloud.url, options.queues)
        for args in load.requests(100, options.mix, prefix="warm-up"):
            client.call(full_context(), "run_instance", **args)
        for case in options.only:
            print(measure(cloud, client, options, case), flush=True)
        client.transport.cleanup()


if __name__ == "__main__":
    main()
