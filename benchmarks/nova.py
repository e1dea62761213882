"""Instances a second through Nova's RPC in a real cloud: ours, nova-scheduler, and Placement with no scheduler.

It needs what `tox -e openstack` installs.
"""

import argparse
import json
from statistics import median

from tests.servers.openstack import Cloud
from tests.servers.openstack.cloud import OURS, STOCK

CALLERS, MULTI_CREATE = 32, 100
# Which way of claiming bounds each way of asking.
CEILINGS = {"one caller": "singly", "many callers": "together", "multi-create": "together"}


def cloud_without_computes():
    return Cloud(hosts=0, nova_conf={"DEFAULT": {"service_down_time": 86400}})


def call(cloud, step, **arguments):
    """Run a step of `nova_caller`."""
    printed = cloud.run_module("benchmarks.nova_caller", step, json.dumps(arguments), timeout=3600)
    return json.loads(printed.splitlines()[-1])


def scheduling_rates(cloud, command, requests):
    cloud.start_scheduler(command)
    counts = {"in_turn": requests // 8, "at_once": requests, "callers": CALLERS, "multi_create": MULTI_CREATE}
    return call(cloud, "scheduling_rates", **counts)


def measure(cloud):
    claims = call(cloud, "claim_rates", count=MULTI_CREATE)
    stock, ours = scheduling_rates(cloud, STOCK, CALLERS), scheduling_rates(cloud, OURS, 8 * CALLERS)
    return {
        way: {"nova-scheduler": stock[way], "ours": ours[way], "Placement": claims[it], "ratio": ours[way] / stock[way]}
        for way, it in CEILINGS.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with cloud_without_computes() as cloud:
        call(cloud, "add_hosts", sizes=[{}] * options.hosts)
        rounds = []
        for _ in range(options.rounds):
            rounds.append(measure(cloud))
            print(json.dumps(rounds[-1]), flush=True)
    print("Median (range):")
    for way in CEILINGS:
        figures = {name: [one[way][name] for one in rounds] for name in rounds[0][way]}
        cells = (f"{name} {median(it):.2f} ({min(it):.2f} to {max(it):.2f})" for name, it in figures.items())
        print(f"  {way}: {'; '.join(cells)}")


if __name__ == "__main__":
    main()
