"""The engine's time for a decision under `pack` and `spread`: `python -m benchmarks.packing_speed`."""

import argparse
import itertools
import time
from random import Random

from benchmarks.packing_mixes import FAMILIES, workload
from benchmarks.packing_rivals import place
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.pool_policies import Policies
from scheduler.engine.registry import POLICIES
from scheduler.model import Claim

HELD_PER_HOST = 3  # Past this many, a placement chosen at random leaves for each that comes.


def microseconds(policy: str, family: str, count: int, decisions: int) -> float:
    hosts, endless = workload(family, count, seed=0)
    requests = list(itertools.islice(endless, decisions))
    engine, rng = Engine(Fleet(hosts), Policies(POLICIES[policy]())), Random(0)
    held: list[Claim] = []
    start = time.process_time()
    for request in requests:
        if claim := place(engine, request):
            held.append(claim)
        if len(held) > HELD_PER_HOST * count:
            engine.fleet.give_back(held.pop(rng.randrange(len(held))))
    return (time.process_time() - start) / decisions * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 5000])
    parser.add_argument("--decisions", type=int, default=6000)
    parser.add_argument("--family", choices=FAMILIES, action="append")
    options = parser.parse_args()
    print(f"{'family':<14}{'hosts':>7}{'spread':>8}{'pack':>8}  microseconds a decision")
    for family, count in itertools.product(options.family or ["cpu_or_memory", "numa", "no_flavors"], options.hosts):
        spread, pack = (microseconds(policy, family, count, options.decisions) for policy in ("spread", "pack"))
        print(f"{family:<14}{count:>7}{spread:>8.0f}{pack:>8.0f}", flush=True)


if __name__ == "__main__":
    main()
