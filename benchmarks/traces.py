"""Two public traces, and the experiment that goes with each. docs/benchmarks.md gives their sources."""

import csv
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.packing_rivals import place
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.policies import Policy
from scheduler.engine.pool_policies import Policies
from scheduler.model import WHOLE_DEVICE, Claim, Host, Json, Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec

GPU_DEMAND = 1.3  # Of the fleet's GPUs.
AZURE_HOST = {"vcpus": 40, "memory_mb": 131_072}
MEASURED_TICKS = range(576, 1639)  # After two days of warming up.


class Churn(NamedTuple):
    busy_hosts: float  # The mean over the measured ticks.
    refused: float  # The share of the vCPUs asked for in them.


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def gpu_workload(folder: Path, seed: int) -> tuple[list[Host], list[Request]]:
    """Alibaba's nodes and pods, shuffled, and then more pods drawn at random. CPUs are counted in thousandths."""
    rng = Random(seed)
    nodes, pods = rows_of(folder / "openb_node_list_gpu_node.csv"), rows_of(folder / "openb_pod_list_default.csv")
    rng.shuffle(nodes)
    drawn = rng.sample(pods, len(pods))
    left = GPU_DEMAND * WHOLE_DEVICE * sum(int(node["gpu"]) for node in nodes) - sum(map(_thousandths, pods))
    while (left := left - _thousandths(pod := rng.choice(pods))) >= 0:
        drawn.append(pod)
    hosts = [
        parse_host(
            {"host": node["sn"], "resources": _resources(node), "pci": [{"kind": "gpu", "count": int(node["gpu"])}]}
        )
        for node in nodes
    ]
    return hosts, [Request("instance", str(number), parse_spec(_pod_spec(pod))) for number, pod in enumerate(drawn)]


def gpus_allocated(policy: Policy, hosts: list[Host], requests: list[Request]) -> float:
    """As a share of the fleet's. Refused requests are dropped, and nothing leaves."""
    engine = Engine(Fleet(hosts), Policies(policy))
    claims = filter(None, (place(engine, request) for request in requests))
    held = sum(one.share or one.count * WHOLE_DEVICE for claim in claims for one in claim.pci)
    return held / (WHOLE_DEVICE * sum(pool.count for host in hosts for pool in host.pci))


def churn(policy: Policy, vms: list[dict[str, str]], host_count: int) -> Churn:
    """Azure's arrivals and departures. In each tick, departures come first."""
    hosts = [parse_host({"host": f"host-{number}", "resources": AZURE_HOST}) for number in range(host_count)]
    engine = Engine(Fleet(hosts), Policies(policy))
    arriving: defaultdict[int, list[tuple[int, dict[str, str]]]] = defaultdict(list)
    leaving: defaultdict[int, list[Claim]] = defaultdict(list)
    for number, vm in enumerate(vms):
        arriving[int(vm["tick"])].append((number, vm))
    busy = asked = refused = 0
    for tick in range(MEASURED_TICKS.stop):
        for leaver in leaving.pop(tick, ()):
            engine.fleet.give_back(leaver)
        is_measured = tick in MEASURED_TICKS
        for number, vm in arriving[tick]:
            resources = {name: int(vm[name]) for name in AZURE_HOST}
            claim = place(engine, Request("instance", str(number), parse_spec({"resources": resources})))
            if claim:
                leaving[tick + max(int(vm["lifetime"]), 1)].append(claim)
            asked += resources["vcpus"] * is_measured
            refused += resources["vcpus"] * (is_measured and not claim)
        busy += is_measured and sum(bool(host_state.used) for host_state in engine.fleet)
    return Churn(busy / len(MEASURED_TICKS), refused / asked)


def _resources(row: dict[str, str]) -> Json:
    return {"vcpus": int(row["cpu_milli"]), "memory_mb": int(row["memory_mib"])}


def _thousandths(pod: dict[str, str]) -> int:
    return int(pod["num_gpu"]) * int(pod["gpu_milli"])


def _pod_spec(pod: dict[str, str]) -> Json:
    count, share = int(pod["num_gpu"]), int(pod["gpu_milli"])
    wanted = {"count": count} if share == WHOLE_DEVICE else {"share": share}
    return {"resources": _resources(pod), "pci": [{"kind": "gpu", **wanted}] if count else []}
