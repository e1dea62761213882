"""scheduler-iallocator against hail, both as whole processes on the same files.

python -m benchmarks.ganeti speed    one DRBD allocation, by cluster size
python -m benchmarks.ganeti fill     the longest multi-allocate that succeeds
python -m benchmarks.ganeti request  print the request that `speed` uses
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any

from tests.ganeti import checker, clusters

Json = dict[str, Any]

NODE_SIZES = [(65536, 16, 2_000_000), (131072, 32, 4_000_000), (262144, 48, 6_000_000)]  # MB, CPUs, disk MB
INSTANCE_SIZES = [(2048, 1, 20480), (4096, 2, 51200), (8192, 4, 102400), (16384, 4, 204800), (32768, 8, 102400)]
DRBD_METADATA_MB = 128
NODE_OS_MB = 4096


def message(nodes: int, instances: int, seed: int) -> Json:
    """Empty nodes of mixed sizes, and mixed DRBD instances. A longer list begins with the shorter one."""
    rng = random.Random(seed)
    fleet = {
        f"node{number}": clusters.node(
            memory - NODE_OS_MB, disk, cpus, spindles=12, total_memory=memory, reserved_memory=NODE_OS_MB
        )
        for number, (memory, cpus, disk) in enumerate(rng.choice(NODE_SIZES) for _ in range(nodes))
    }
    wanted = [
        clusters.instance(f"vm{number}", "drbd", memory, disk, vcpus, disk_space_total=disk + DRBD_METADATA_MB)
        for number, (memory, vcpus, disk) in enumerate(rng.choice(INSTANCE_SIZES) for _ in range(instances))
    ]
    request = {"type": "allocate", **wanted[0]} if instances == 1 else {"type": "multi-allocate", "instances": wanted}
    return clusters.cluster(fleet, request, hypervisor="kvm")


class Runner:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "request.json"
        # An installed package has its bytecode compiled; a checkout may not. The first run compiles it.
        self.environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}

    def run(self, program: str, request: Json, check: bool = False) -> tuple[bool, float]:
        """Whether the program succeeded, and in how many seconds."""
        self.file.write_text(json.dumps(request))
        started = time.perf_counter()
        output = subprocess.run([program, self.file], capture_output=True, check=True, env=self.environment).stdout
        seconds = time.perf_counter() - started
        answer = json.loads(output)
        if check:
            checker.check(request, answer)
        return answer["success"], seconds


def speed(runner: Runner, args: argparse.Namespace) -> None:
    runner.run(args.ours, message(5, 1, 0))
    print("nodes   hail s   ours s   ratio   (medians of alternating runs)")
    for nodes in args.nodes or [5, 100, 400, 1000]:
        request = message(nodes, 1, 0)
        runs = [
            (runner.run(args.hail, request), runner.run(args.ours, request, check=nodes <= 100))
            for _ in range(15 if nodes <= 100 else 3 if nodes <= 400 else 1)
        ]
        if not all(success for pair in runs for success, _ in pair):
            raise SystemExit(f"an allocation on {nodes} nodes was refused")
        hail, ours = (statistics.median(seconds for _, seconds in side) for side in zip(*runs, strict=True))
        print(f"{nodes:5} {hail:8.3f} {ours:8.3f} {hail / ours:7.1f}", flush=True)


def upper_bound(nodes: int, seed: int) -> int:
    """The instances that fit in all disk, and in all memory but the largest node's."""
    request = message(nodes, 30 * nodes, seed)
    memories = [node["free_memory"] for node in request["nodes"].values()]
    all_disk = sum(node["free_disk"] for node in request["nodes"].values())
    wanted = request["request"]["instances"]
    totals = zip(
        accumulate(each["memory"] for each in wanted),
        accumulate(2 * each["disk_space_total"] for each in wanted),
        strict=True,
    )
    return sum(memory <= sum(memories) - max(memories) and disk <= all_disk for memory, disk in totals)


def largest(succeeds: Callable[[int], bool], bound: int) -> int:
    """By bisection. That is exact for hail, which places a list in order, and a lower bound for a joint search."""
    low, high = 1, bound
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if succeeds(middle) else (low, middle - 1)
    return low


def fill(runner: Runner, args: argparse.Namespace) -> None:
    def most(program: str, nodes: int, seed: int, bound: int) -> int:
        return largest(lambda count: runner.run(program, message(nodes, count, seed), program == args.ours)[0], bound)

    print("nodes  seed  hail  ours  bound    gain")
    gains = []
    for nodes in args.nodes or [10, 20]:
        for seed in range(args.seeds):
            bound = upper_bound(nodes, seed)
            hail, ours = most(args.hail, nodes, seed, bound), most(args.ours, nodes, seed, bound)
            gains.append(ours / hail - 1)
            print(f"{nodes:5} {seed:5} {hail:5} {ours:5} {bound:6} {gains[-1]:+7.1%}", flush=True)
    print(f"mean gain {statistics.mean(gains):+.1%}, least {min(gains):+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["speed", "fill", "request"])
    parser.add_argument("--nodes", type=int, nargs="+", help="cluster sizes")
    parser.add_argument("--seeds", type=int, default=5, help="clusters of each size to fill")
    parser.add_argument("--hail", default="/usr/lib/ganeti/iallocators/hail")
    parser.add_argument("--ours", default=str(Path(sysconfig.get_path("scripts"), "scheduler-iallocator")))
    args = parser.parse_args()
    if args.measure == "request":
        print(json.dumps(message(args.nodes[0] if args.nodes else 5, 1, 0)))
        return
    with tempfile.TemporaryDirectory() as folder:
        {"speed": speed, "fill": fill}[args.measure](Runner(Path(folder)), args)


if __name__ == "__main__":
    main()
