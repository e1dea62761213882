"""Run Nova's own functional tests, from its installed package, with our manager in place of its scheduler.

Each result is appended to a file as it arrives, so a stopped run resumes where it was. Tests run in a fixed shuffled
order, with the repeats that subclasses inherit last. A test that fails with ours is then run with stock Nova.
"""

import nova.tests.functional  # noqa: F401  Patches the process for eventlet, so it comes first.

# isort: split
import argparse
import functools
import gc
import hashlib
import itertools
import json
import os
import pkgutil
import re
import sys
import tempfile
import time
import unittest
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from nova import service
from nova.scheduler import host_manager
from nova.scheduler import manager as stock
from nova.tests.functional import regressions, test_servers
from testtools import iterate_tests

from scheduler.engine.pipeline import FilterPipeline
from scheduler.frontends.nova import manager as ours
from tests.nova import differences, speedups

PACKAGE = "nova.tests.functional."
MODULES = [
    "test_aggregates",
    "test_availability_zones",
    "test_cross_cell_migrate",
    "test_scheduler",
    "test_server_group",
    "test_servers",
    "test_servers_provider_tree",
    "test_servers_resource_request",
    "libvirt.test_numa_live_migration",
    "libvirt.test_numa_servers",
    "libvirt.test_pci_in_placement",
    "libvirt.test_pci_sriov_servers",
    *(f"regressions.{module.name}" for module in pkgutil.iter_modules(regressions.__path__)),
]
QUICK_PER_MODULE = 1
STOCK_DECIDERS = [
    (stock.SchedulerManager, "select_destinations"),
    (stock.SchedulerManager, "_schedule"),
    (host_manager.HostManager, "get_host_states_by_uuids"),
    (host_manager.HostManager, "get_filtered_hosts"),
    (host_manager.HostManager, "get_weighed_hosts"),
]


def load(modules, *, quick):
    suite = unittest.defaultTestLoader.loadTestsFromNames(PACKAGE + module for module in modules)
    names = {test.id().removeprefix(PACKAGE): (type(test), test._testMethodName) for test in iterate_tests(suite)}
    shuffled = sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())
    if quick:
        position = positions_by_kind([name for name in shuffled if not differences.cause(name)], area)
        return {name: names[name] for name in position if position[name] < QUICK_PER_MODULE}
    position = positions_by_kind(shuffled, lambda name: getattr(*names[name]))
    return {name: names[name] for name in sorted(shuffled, key=position.get)}


def positions_by_kind(names, kind_of):
    """For each name, how many of its kind come before it."""
    counters = defaultdict(itertools.count)
    return {name: next(counters[kind_of(name)]) for name in names}


def area(name):
    parts = name.split(".")
    return parts[1] if parts[0] == "libvirt" else parts[0]


@contextmanager
def ours_in_charge(counts):
    """The proof: stock Nova's deciding methods raise and are counted, and so are our requests and evaluations."""

    def forbidden(*args, **kwargs):
        counts["stock_calls"] += 1
        raise AssertionError("stock Nova was asked to decide")

    def counted(key, function):
        def call(*args, **kwargs):
            counts[key] += 1
            return function(*args, **kwargs)

        return call

    with ExitStack() as stack:
        path = f"{ours.__name__}.SchedulerManager"
        stack.enter_context(mock.patch.dict(service.SERVICE_MANAGERS, {"nova-scheduler": path}))
        for owner, name in STOCK_DECIDERS:
            stack.enter_context(mock.patch.object(owner, name, forbidden))
        for owner, name in ((ours.SchedulerManager, "select_destinations"), (FilterPipeline, "evaluate")):
            stack.enter_context(mock.patch.object(owner, name, counted(name, getattr(owner, name))))
        yield


def run(name, test, scheduler):
    counts, result, started = Counter(), unittest.TestResult(), time.process_time()
    case, method = test
    with ours_in_charge(counts) if scheduler == "ours" else ExitStack():
        case(method).run(result)
    problems = [text for _, text in result.errors + result.failures]
    failed = not result.wasSuccessful() or counts["stock_calls"]
    outcome = "failed" if failed else "skipped" if result.skipped else "passed"
    row = {"test": name, "scheduler": scheduler, "outcome": outcome, "cpu": round(time.process_time() - started, 1)}
    return row | counts | ({"output": "\n".join(problems)} if failed else {})


def run_apart(name, test, scheduler):
    """Some of Nova's tests change its fixtures' class attributes, so each gets a copy of this process."""
    with tempfile.TemporaryFile() as answer:
        if not (child := os.fork()):
            try:
                os.write(answer.fileno(), json.dumps(run(name, test, scheduler)).encode())
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        answer.seek(0)
        return json.load(answer)


@functools.cache
def warm_up():
    """Build the schemas and compile the common SQL once, for every copy."""
    run("", (test_servers.ServerMovingTests, "test_resize_confirm"), "ours")
    gc.collect()
    gc.freeze()


def report(tests, results):
    """Print the tally, and return whether it is good enough."""
    mine = {name: results[name, "ours"] for name in tests if (name, "ours") in results}
    outcomes = Counter(row["outcome"] for row in mine.values())
    kinds = Counter()
    for name, row in sorted(mine.items()):
        if row["outcome"] == "failed":
            cause = differences.cause(name)
            if results.get((name, "stock"), {}).get("outcome") == "failed":
                kind = "fails with stock Nova too"
            else:
                kind = "unexplained" if not cause else "not counted" if cause in differences.NOT_COUNTED else "listed"
            kinds[kind] += 1
            print(f"{kind}: {name}: {cause or row['output'].strip()[-300:]}")
    counted = outcomes["passed"] + kinds["listed"] + kinds["unexplained"]
    requests, evaluations, stock_calls = (
        sum(row.get(key, 0) for row in mine.values()) for key in ("select_destinations", "evaluate", "stock_calls")
    )
    print(f"Ran {len(mine)} of {len(tests)}: {dict(outcomes)}; failures: {dict(kinds)}")
    print(f"Passed {outcomes['passed']} of {counted} counted ({outcomes['passed'] / max(counted, 1):.1%})")
    print(
        f"Ours took {requests} requests and made {evaluations} evaluations; stock Nova was called {stock_calls} times"
    )
    proven = evaluations and not stock_calls
    return len(mine) == len(tests) and proven and not kinds["unexplained"] and outcomes["passed"] >= 0.995 * counted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only tests whose name matches")
    parser.add_argument("--results", type=Path, help="the file to keep results in, and resume from")
    parser.add_argument("--quick", action="store_true", help="a sample of each module")
    parser.add_argument("--retry", action="store_true", help="run again what failed with ours")
    parser.add_argument("--report", action="store_true", help="run nothing")
    parser.add_argument("--module", action="append", help="one of Nova's functional modules, instead of the usual list")
    parser.add_argument("--part", type=int, nargs=2, default=(1, 1), metavar=("K", "N"), help="run part K of N")
    args = parser.parse_args()
    os.environ.setdefault("OS_TEST_TIMEOUT", "300")
    tests = load(args.module or MODULES, quick=args.quick)
    part, parts = args.part
    tests = {name: tests[name] for name in list(tests)[part - 1 :: parts] if re.search(args.pattern, name)}
    with tempfile.TemporaryDirectory() as scratch:
        speedups.prepare(Path(scratch))
        with (args.results or Path(scratch, "results")).open("ab+", buffering=0) as file:
            file.seek(0)
            results = {(row["test"], row["scheduler"]): row for row in map(json.loads, file.read().splitlines())}

            def outcome(name, scheduler, *, again=False):
                if (name, scheduler) not in results or (again and results[name, scheduler]["outcome"] == "failed"):
                    warm_up()
                    row = results[name, scheduler] = run_apart(name, tests[name], scheduler)
                    file.write(f"{json.dumps(row)}\n".encode())  # One write, so that parts can share the file.
                    print(f"{row['outcome']} with {scheduler}: {name}", flush=True)
                return results[name, scheduler]["outcome"]

            for name in () if args.report else tests:
                if outcome(name, "ours", again=args.retry) == "failed":
                    outcome(name, "stock")
    return 0 if report(tests, results) else 1


if __name__ == "__main__":
    sys.exit(main())
