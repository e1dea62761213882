"""How the service's rate holds up with many hosts, many stored placements, and many heartbeats."""

import argparse
import itertools
from contextlib import closing
from statistics import median

from benchmarks import throughput_load as load
from benchmarks import throughput_rig as rig
from scheduler import conf as configuration
from scheduler.manager import Message, SchedulerManager

_FILL_BATCH = 5000


def _drains(cloud: rig.Testbed, options: argparse.Namespace, name: str) -> list[rig.DrainResult]:
    return [cloud.drain(rig.placing(options.requests, options.mix, f"{name}{run}")) for run in range(options.rounds)]


def _report(name: str, runs: list[rig.DrainResult], baseline: float | None = None) -> float:
    rate = median(run.per_second for run in runs)
    share = f"({rate / baseline:.0%})" if baseline else ""
    cpu, resident = median(run.scheduler_us for run in runs), max(run.resident_mb for run in runs)
    start = max(run.start_seconds for run in runs)
    details = f"{cpu:.0f} us of processor time each, {resident:.0f} MB, first cast after {start:.1f} s"
    print(f"{name:<36}{rate:>7,.0f} a second {share:<7}{details}", flush=True)
    return rate


def many_hosts(options: argparse.Namespace) -> None:
    small = []
    for _ in range(options.rounds):  # A fresh fleet each time, as so few hosts would fill up.
        with rig.cloud(options, 1000) as cloud:
            small.append(cloud.drain(rig.placing(options.requests, options.mix)))
    baseline = _report("1,000 hosts", small)
    with rig.cloud(options, options.hosts) as cloud:
        _report(f"{options.hosts:,} hosts", _drains(cloud, options, "vm"), baseline)


def many_placements(options: argparse.Namespace) -> None:
    hosts = (options.stored + 2 * options.rounds * options.requests) // (50 if options.mix == "plain" else 25)
    with rig.cloud(options, hosts) as cloud:
        baseline = _report(f"{hosts:,} hosts, empty at first", _drains(cloud, options, "early"))
        with closing(SchedulerManager.from_config(configuration.load([str(cloud.service.config_file)]))) as manager:
            messages = (Message("run_instance", args, {}) for args in load.requests(options.stored, options.mix))
            stored = 0
            while batch := list(itertools.islice(messages, _FILL_BATCH)):
                if outbox_batch := manager.handle(batch).outbox_batch:
                    manager.outbox.settle([outbox_batch.id])
                    stored += len(outbox_batch.casts)
        _report(f"{stored:,} more placements stored", _drains(cloud, options, "late"), baseline)


def many_heartbeats(options: argparse.Namespace) -> None:
    """Every host sends one heartbeat for each `--requests` placements, which take less than ten seconds."""
    hosts = list(load.hosts(10_000, options.mix))
    heartbeats = [("heartbeat", {"host": host["host"], "topic": "compute"}) for host in hosts]
    with rig.cloud(options, len(hosts), static=False, service_down_time=3600) as cloud:
        baseline = _report("10,000 hosts, silent", _drains(cloud, options, "quiet"))
        runs = []
        for run in range(options.rounds):
            placing = enumerate(rig.placing(options.requests, options.mix, f"busy{run}"))
            casts = [(index / options.requests, cast) for index, cast in placing]
            casts += [(index / len(hosts), cast) for index, cast in enumerate(heartbeats)]
            runs.append(cloud.drain(cast for _, cast in sorted(casts, key=lambda pair: pair[0])))
        _report("a heartbeat from each in the queue", runs, baseline)


def main() -> None:
    parts = {"hosts": many_hosts, "placements": many_placements, "heartbeats": many_heartbeats}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--hosts", type=int, default=100_000)
    parser.add_argument("--stored", type=int, default=1_000_000)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    rig.add_options(parser)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            part(options)


if __name__ == "__main__":
    main()
