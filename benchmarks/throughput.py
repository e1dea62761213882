"""Drain a queue through RabbitMQ into a durable database, onward casts included, beside kube-scheduler.

The ceiling is the same consumer and publisher with no scheduling and no SQL. Run it from a checkout.
"""

import argparse
from pathlib import Path
from statistics import median

from benchmarks import kube_peer
from benchmarks import throughput_rig as rig

_NO_SCHEDULING = "import benchmarks.throughput_ceiling as ceiling; ceiling.install()"


def measure(options: argparse.Namespace, hosts: int) -> None:
    ours, ceilings, peers = [], [], []
    for _ in range(options.rounds):  # Alternating, so that a slow spell of the machine falls on all three.
        with rig.cloud(options, hosts) as cloud:
            ours.append(cloud.drain(rig.placing(options.requests, options.mix)))
            cloud.run("audit")
        with rig.cloud(options, hosts, prelude=_NO_SCHEDULING) as cloud:
            ceilings.append(cloud.drain(rig.placing(options.requests, options.mix)))
        if options.kube_bin:
            peers.append(kube_peer.measure(options.kube_bin, hosts, options.pods))
    print(f"{hosts:,} hosts; {min(run.placed for run in ours):,} of {options.requests:,} placed; audit clean")
    for name, runs in (("scheduler", ours), ("ceiling", ceilings)):
        own, broker = median(run.scheduler_us for run in runs), median(run.broker_us for run in runs)
        rates = _rates(name, [run.per_second for run in runs])
        print(f"{rates}; processor time for each: {own:.0f} us, and {broker:.0f} us in the broker")
    if peers:
        print(_rates("kube-scheduler", peers))
        print(f"  {median(run.per_second for run in ours) / median(peers):.1f} times kube-scheduler")


def _rates(name: str, rates: list[float]) -> str:
    return f"  {name:<15}{median(rates):>7,.0f} a second ({min(rates):,.0f} to {max(rates):,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kube-bin", type=Path, help="a folder with etcd, kube-apiserver and kube-scheduler")
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 5000])
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--pods", type=int, default=3000, help="requests for kube-scheduler")
    parser.add_argument("--rounds", type=int, default=3)
    rig.add_options(parser)
    options = parser.parse_args()
    for hosts in options.hosts:
        measure(options, hosts)


if __name__ == "__main__":
    main()
