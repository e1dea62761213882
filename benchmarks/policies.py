"""Every policy on three public traces: `python -m benchmarks.policies FOLDER`. See docs/benchmarks.md."""

import argparse
import functools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

from benchmarks import packing, traces
from benchmarks.packing_rivals import CONTENDERS

AMPLE_FLEET, TIGHT_FLEET = 150, 79
TITLES = ("Huawei: flat", "NUMA", "group refusals", "Azure: busy hosts", "vCPUs refused", "Alibaba: GPUs allocated")


def row_of(folder: Path, seeds: int, name: str) -> str:
    policy, cells = CONTENDERS[name], [name]
    for form in packing.FORMS:
        hosts, runs = packing.load(folder / "huawei", form)
        cells.append(f"{mean(packing.measure(name, form, hosts, requests) for requests in runs):,.1f}")
    vms = traces.rows_of(folder / "azure" / "vms.csv")
    cells.append(f"{traces.churn(policy(), vms, AMPLE_FLEET).busy_hosts:.1f}")
    cells.append(f"{traces.churn(policy(), vms, TIGHT_FLEET).refused:.2%}")
    shares = [
        traces.gpus_allocated(policy(), *traces.gpu_workload(folder / "alibaba-gpu", seed)) for seed in range(seeds)
    ]
    return f"| {' | '.join(cells)} | {mean(shares):.2%} ({min(shares):.2%} to {max(shares):.2%}) |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds huawei, azure and alibaba-gpu")
    parser.add_argument("--policy", choices=CONTENDERS, action="append", help="print only this row")
    parser.add_argument("--seeds", type=int, default=10, help="of Alibaba's trace")
    parser.add_argument("--jobs", type=int, default=2, help="rows at once; no figure depends on time")
    options = parser.parse_args()
    for name in ("huawei", "azure", "alibaba-gpu"):
        if not (options.folder / name).is_dir():
            parser.error(f"there is no folder {options.folder / name}")
    print(f"| Policy | {' | '.join(TITLES)} |\n|---|{'--:|' * len(TITLES)}")
    with ProcessPoolExecutor(options.jobs) as pool:
        for row in pool.map(functools.partial(row_of, options.folder, options.seeds), options.policy or CONTENDERS):
            print(row, flush=True)


if __name__ == "__main__":
    main()
