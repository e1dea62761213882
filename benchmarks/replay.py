"""How fast `scheduler replay` places requests, timed from outside as a whole process.

    python -m benchmarks.replay [--hosts 10000] [--requests 50000] [--trace FOLDER] [--driver NAME]

FOLDER holds the Huawei trace's hosts.csv and C1.csv. Each run ends with an audit, which must be clean.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = "import sys; from scheduler.cmd.main import main; sys.exit(main())"
CONTENDERS = (("constraint", "spread"), ("constraint", "pack"), ("simple", "spread"), ("zone", "spread"))
SHAPES = ((1, 2048), (2, 4096), (2, 8192), (4, 8192), (4, 16384), (8, 16384), (8, 32768), (16, 65536))


def write_hosts(path: Path, count: int) -> None:
    rows = [
        f"h{number},az{number % 3},r{number // 120},{cores},{cores * 4096}\n"
        for number in range(count)
        for cores in [(48, 64, 96)[number % 7 % 3]]
    ]
    path.write_text("host,zone,rack,vcpus,memory_mb\n" + "".join(rows))


def write_requests(path: Path, sizes: list[tuple[str, int, int]]) -> None:
    with path.open("w") as file:
        for id_, vcpus, memory_mb in sizes:
            args = {"instance_id": id_, "request_spec": {"resources": {"vcpus": vcpus, "memory_mb": memory_mb}}}
            print(json.dumps({"method": "schedule_run_instance", "args": args}), file=file)
        print(json.dumps({"method": "audit"}), file=file)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(title: str, hosts: Path, requests: Path, only: str | None) -> None:
    print(f"\n{title}\n{'':20}{'placed':>8}{'seconds':>9}{'CPU s':>8}{'a second':>10}{'a CPU s':>9}")
    for driver, policy in CONTENDERS:
        if only not in (None, driver):
            continue
        words = ["replay", str(hosts), str(requests), "--driver", driver, "--policy", policy, "--format", "json"]
        started, cpu_before = time.perf_counter(), cpu_seconds()
        printed = subprocess.run([sys.executable, "-c", PROGRAM, *words], capture_output=True, check=True).stdout
        seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu_before
        *answers, audit = map(json.loads, printed.splitlines())
        placed = sum("result" in answer for answer in answers)
        if not audit["result"]["ok"] or audit["result"]["placements"] != placed:
            sys.exit(f"{driver}: {placed} were placed, but the audit says {audit}")
        name = f"{driver}, {policy}" if driver == "constraint" else driver
        print(f"{name:20}{placed:8,}{seconds:9.2f}{cpu:8.2f}{placed / seconds:10,.0f}{placed / cpu:9,.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--requests", type=int, default=50_000)
    parser.add_argument("--trace", type=Path, metavar="FOLDER")
    parser.add_argument("--driver", choices=sorted(dict(CONTENDERS)), help="default: all")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        hosts, requests, rng = Path(folder, "hosts.csv"), Path(folder, "requests.jsonl"), random.Random(1)
        if options.requests:
            write_hosts(hosts, options.hosts)
            write_requests(requests, [(f"vm-{number}", *rng.choice(SHAPES)) for number in range(options.requests)])
            measure(f"{options.requests:,} requests on {options.hosts:,} hosts", hosts, requests, options.driver)
        if options.trace:
            rows = [row.split(",") for row in (options.trace / "C1.csv").read_text().split()[1:]]
            write_requests(requests, [(id_, int(vcpus), int(memory_mb)) for id_, vcpus, memory_mb in rows])
            measure("The Huawei trace, C1", options.trace / "hosts.csv", requests, options.driver)


if __name__ == "__main__":
    main()
