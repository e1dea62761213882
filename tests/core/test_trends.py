"""A pool's trend follows its growth, and nothing else."""

import testscenarios

from tests.base import ManagerTestCase, host

load_tests = testscenarios.load_tests_apply_scenarios

DAY = 24 * 3600


class TrendTestCase(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.call("import_hosts", hosts=[host("a", 1000)], static=True)
        self.place("first", {"vcpus": 100})
        self.call("begin_move", kind="instance", id="first", resources={"vcpus": 100})
        self.clock.now += 3600

    def grow(self, changes):
        """Nothing at all runs on a day without a change, as with only the command line."""
        for amount in changes:
            if amount:
                self.call("confirm_move", kind="instance", id="first")
                self.call("begin_move", kind="instance", id="first", resources={"vcpus": self.used("a") + amount})
                self.call("confirm_move", kind="instance", id="first")
            self.clock.now += DAY

    def trends(self, **args):
        pools = self.call("show_trends", **args)["pools"]
        return {(pool["pool"], one["resource"]): pool | one for pool in pools for one in pool["resources"]}


class GrowthTest(TrendTestCase):
    scenarios = [
        ("steady growth", {"changes": [10] * 10, "growth": 10, "days_left": 80}),
        ("one import is no growth", {"changes": [0] * 5 + [500] + [0] * 4, "growth": 0, "days_left": None}),
        ("an import does not steepen growth", {"changes": [10] * 5 + [410] + [10] * 4, "growth": 10, "days_left": 40}),
        ("growth on few days counts", {"changes": [30, 0, 0] * 4, "growth": 10, "days_left": 78}),
        ("a shrinking pool never runs out", {"changes": [-5] * 6, "growth": -5, "days_left": None}),
        ("only the last 30 days count", {"changes": [50] * 6 + [0] * 30, "growth": 0, "days_left": None}),
        ("two days are too few", {"changes": [10, 10], "growth": None, "days_left": None}),
        ("a full pool has run out", {"changes": [900], "growth": None, "days_left": 0}),
    ]

    def test_trend(self):
        self.grow(self.changes)
        trend = self.trends()["default", "vcpus"]
        days_left = trend["runs_out_at"] and (trend["runs_out_at"] - self.clock.now) / DAY
        self.assertEqual((self.growth, self.days_left), (trend["growth_per_day"], days_left))
        self.assertEqual(
            (min(30, len(self.changes)), self.growth is not None), (trend["days"], trend["enough_history"])
        )


class PoolsTest(TrendTestCase):
    def test_a_new_pool_has_its_own_history_and_only_enabled_capacity(self):
        self.grow([10] * 5)
        gpus = [host(name, pool="gpu", pci=[{"kind": "a100", "count": 4}], enabled=name == "g") for name in "gh"]
        self.call("import_hosts", hosts=gpus, static=True)
        self.grow([10] * 2)
        trends = self.trends()
        self.assertEqual((7, 10), (trends["default", "vcpus"]["days"], trends["default", "vcpus"]["growth_per_day"]))
        self.assertEqual((False, 4), (trends["gpu", "a100"]["enough_history"], trends["gpu", "a100"]["capacity"]))

    def test_a_clock_that_was_ahead_does_not_stop_sampling(self):
        self.clock.now += 100 * DAY
        self.place("ahead", {"memory_mb": 1})
        self.clock.now -= 100 * DAY
        self.grow([10] * 5)
        self.assertEqual(10, self.trends()["default", "vcpus"]["growth_per_day"])
