"""select_destinations calls a second: ours, nova-scheduler, and a manager that only claims.

All three get the same hosts, the same Placement and the same request, from one caller through Nova's own client, with
Nova's default filters and weighers. Their calls are interleaved. Nova's test fixtures supply an in-process bus,
Placement and SQLite, so compare the figures only with each other. Needs the packages of `tox -e nova`.
"""

import tests.nova  # noqa: F401  Keeps Nova on loopback.

# isort: split
import nova.tests.functional  # noqa: F401  Patches the process for eventlet, so it comes first.

# isort: split
import argparse
import itertools
import json
import logging
import statistics
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from typing import Any
from unittest import mock

from nova import context, objects, service, test
from nova.scheduler import manager, rpcapi, utils
from nova.tests import fixtures
from nova.tests.functional import fixtures as functional_fixtures

from tests.nova import hosts

MANAGERS = {
    "nova-scheduler": service.SERVICE_MANAGERS["nova-scheduler"],
    "ours": "scheduler.frontends.nova.manager.SchedulerManager",
    "bare claims": f"{__name__}.OnlyClaims",
}
TARGETS = {"times_nova_scheduler": 35, "share_of_bare_claims": 0.7}


class OnlyClaims(manager.SchedulerManager):
    """The ceiling: no filter, check, alternate or notification. It makes Nova's claim on each host in turn."""

    nodes: Any = None

    def select_destinations(self, context: Any, spec_obj: Any, instance_uuids: list[str], **_: Any) -> Any:
        node = next(self.nodes)
        resources = {"VCPU": spec_obj.vcpus, "MEMORY_MB": spec_obj.memory_mb, "DISK_GB": spec_obj.root_gb}
        allocation = {"allocations": {node.uuid: {"resources": resources}}}
        utils.claim_resources(context, self.placement_client, spec_obj, instance_uuids[0], allocation, hosts.VERSION)
        return [[objects.Selection(compute_node_uuid=node.uuid, service_host=node.host)]]


def timed_call(case: test.TestCase, topic: str) -> float:
    with mock.patch.object(rpcapi, "RPC_TOPIC", topic):
        client = rpcapi.SchedulerAPI()
    admin = context.get_admin_context()
    spec = hosts.request_spec(admin)
    started = time.perf_counter()
    [[chosen, *_]] = client.select_destinations(admin, spec, [spec.instance_uuid], True, True)
    seconds = time.perf_counter() - started
    case.assertEqual([chosen.compute_node_uuid], list(hosts.held_by(spec.instance_uuid)))
    return seconds


def measure(case: test.TestCase, options: argparse.Namespace) -> dict[str, Any]:
    logging.getLogger().setLevel(logging.INFO)  # Formatting debug lines for every host would be unfair to Nova.
    case.flags(service_down_time=3600, state_path=case.enterContext(tempfile.TemporaryDirectory()))
    case.flags(build_failure_weight_multiplier=1e6, group="filter_scheduler")  # Defaults that fixtures change.
    case.flags(notification_format="unversioned", group="notifications")
    case.useFixture(functional_fixtures.PlacementFixture())
    case.useFixture(fixtures.AllServicesCurrent())
    cell = case.cell_mappings["cell1"]
    OnlyClaims.nodes = itertools.cycle([hosts.add_host(cell, f"host-{index}") for index in range(options.hosts)])
    first = {}
    for name, path in MANAGERS.items():
        case.useFixture(fixtures.ServiceFixture("scheduler", host=name, topic=name, manager=path))
        first[name] = round(timed_call(case, name), 2)  # Fills caches, and is reported apart.
    seconds: dict[str, list[float]] = {name: [] for name in MANAGERS}
    for _ in range(options.rounds):
        seconds["nova-scheduler"].append(timed_call(case, "nova-scheduler"))
        for _, name in itertools.product(range(options.requests), ("ours", "bare claims")):
            seconds[name].append(timed_call(case, name))
    rates = {name: 1 / statistics.mean(times) for name, times in seconds.items()}
    return {
        "hosts": options.hosts,
        "calls": {name: len(times) for name, times in seconds.items()},
        "first_call_seconds": first,
        "per_second": {name: round(rate, 2) for name, rate in rates.items()},
        "times_nova_scheduler": round(rates["ours"] / rates["nova-scheduler"], 1),
        "share_of_bare_claims": round(rates["ours"] / rates["bare claims"], 2),
    }


def inside_fixtures(job: Callable[[test.TestCase], dict[str, Any]]) -> dict[str, Any]:
    figures: dict[str, Any] = {}

    class Case(test.TestCase):
        def runTest(self) -> None:
            figures.update(job(self))

    result = unittest.TestResult()
    Case().run(result)
    for _, text in result.errors + result.failures:
        raise RuntimeError(text[-3000:])
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5, help="each has one call to nova-scheduler")
    parser.add_argument("--requests", type=int, default=30, help="calls to ours, and to bare claims, in a round")
    options = parser.parse_args()
    figures = inside_fixtures(lambda case: measure(case, options))
    figures["missed"] = [name for name, target in TARGETS.items() if figures[name] < target]
    print(json.dumps(figures, indent=2))
    return 1 if figures["missed"] else 0


if __name__ == "__main__":
    sys.exit(main())
