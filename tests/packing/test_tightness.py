"""How much `pack` places. Counts do not depend on the machine, so they can be tests."""

import os
from pathlib import Path
from statistics import mean

import testtools

from benchmarks import packing, packing_mixes
from benchmarks.packing_bound import upper_bound
from scheduler.model import Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec
from tests.base import host


class MadeUpMixes(testtools.TestCase):
    def test_places_more_than_first_fit_and_best_fit(self):
        for family in ("cpu_or_memory", "with_disks", "numa", "drifting", "no_flavors"):
            first, best, pack = (
                sum(packing_mixes.placed(contender, family, 20, seed) for seed in range(4))
                for contender in ("first fit", "best fit", "pack")
            )
            self.assertGreater(pack, max(first, best), family)


class UpperBound(testtools.TestCase):
    def test_counts_whole_packings_and_not_just_room(self):
        hosts = [parse_host(host(name, 10, 100)) for name in "ab"]
        requests = [
            Request("instance", str(index), parse_spec({"resources": {"vcpus": vcpus, "memory_mb": 1}}))
            for index, vcpus in enumerate([6, 6, 1, 6, 1])
        ]
        self.assertEqual(3, upper_bound(hosts, requests))


class HuaweiTrace(testtools.TestCase):
    def measure(self, form):
        folder = Path(os.environ.get("SCHEDULER_TEST_DATA", "absent"), "huawei")
        if not folder.is_dir():
            self.skipTest("needs the Huawei trace in $SCHEDULER_TEST_DATA/huawei")
        if form != "flat" and not os.environ.get("SCHEDULER_TEST_FULL"):
            self.skipTest("set SCHEDULER_TEST_FULL=1 to run it")
        hosts, runs = packing.load(folder, form)
        return mean(packing.measure("pack", form, hosts, requests) for requests in runs)

    def test_flat(self):
        self.assertGreaterEqual(self.measure("flat"), 7200)

    def test_numa(self):
        self.assertGreaterEqual(self.measure("numa"), 6050)

    def test_groups(self):
        self.assertLessEqual(self.measure("groups"), 5)
