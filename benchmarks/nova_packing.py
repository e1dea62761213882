"""How many requests of the Huawei Cloud trace a real cloud places before its first refusal, under each scheduler.

It needs what `tox -e openstack` installs, and the folder that `benchmarks.packing` reads.
"""

import argparse
from pathlib import Path
from statistics import mean

from benchmarks.nova import call, cloud_without_computes
from benchmarks.packing import load
from benchmarks.packing_bound import upper_bound
from tests.servers.openstack.cloud import OURS, STOCK

STACKING = {f"{resource}_weight_multiplier": -1.0 for resource in ("ram", "cpu", "disk")}
CONTENDERS = {
    "nova-scheduler": (STOCK, {}),
    "nova-scheduler, stacking": (STOCK, {"filter_scheduler": STACKING}),
    "pack": (OURS, {"constraint_scheduler": {"policy": "pack"}}),
    "consolidate": (OURS, {"constraint_scheduler": {"policy": "consolidate"}}),
}
EMPTY_THE_HOSTS = (
    "DELETE FROM placement.allocations",
    "UPDATE nova_cell1.compute_nodes SET vcpus_used = 0, memory_mb_used = 0, free_ram_mb = memory_mb",
)


def placed_before_refusal(cloud, contender, flavors):
    for statement in EMPTY_THE_HOSTS:
        cloud.database.execute(statement)
    command, sections = CONTENDERS[contender]
    cloud.start_scheduler(command, **sections)  # A new one knows nothing of the last run's mix.
    return call(cloud, "placed_before_refusal", flavors=flavors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds hosts.csv, and C1.csv to C5.csv")
    parser.add_argument("--every", type=int, default=50, help="take every Nth host of the trace")
    parser.add_argument("--scheduler", choices=CONTENDERS, action="append", help="print only this row")
    options = parser.parse_args()
    hosts, runs = load(options.folder, "flat")
    hosts = hosts[:: options.every]
    bounds = [upper_bound(hosts, requests) for requests in runs]
    print(f"{len(hosts)} hosts: placed before the first refusal, mean and each run")

    def show(name, counts):
        print(f"  {name:<26}{mean(counts):>7.1f}  ", *(f"{count:>5}" for count in counts), flush=True)

    show("upper bound", bounds)
    sizes = [{name: inventory.total for name, inventory in host.resources.items()} for host in hosts]
    cuts = [[dict(it.spec.resources) for it in run[: bound + 1]] for run, bound in zip(runs, bounds, strict=True)]
    with cloud_without_computes() as cloud:
        call(cloud, "add_hosts", sizes=sizes)
        for contender in options.scheduler or CONTENDERS:
            show(contender, [placed_before_refusal(cloud, contender, flavors) for flavors in cuts])


if __name__ == "__main__":
    main()
