"""A pool with one spare host, filled until it refuses."""

import unittest

import testscenarios

from benchmarks.spare_hosts import fill
from tests.planning.base import SCALE

load_tests = testscenarios.load_tests_apply_scenarios


class WasteTest(unittest.TestCase):
    scenarios = [(policy, {"policy": policy}) for policy in ("spread", "pack")]

    def test_it_survives_and_holds_nearly_all_but_its_largest_host(self):
        for seed in range(3 * SCALE):
            filled = fill((4, 8, 16)[seed % 3], self.policy, seed)
            self.assertTrue(filled.survives, seed)
            self.assertGreaterEqual(filled.at_the_end, 0.95, seed)
