"""The question that a plan asks: does this fleet keep its pools' headroom?"""

import testscenarios

from scheduler.engine.headroom.shortfalls import keeps_headroom
from scheduler.operations.snapshots import take_snapshot
from tests.base import host
from tests.planning.base import PlanningTestCase, group, member

load_tests = testscenarios.load_tests_apply_scenarios

APART = {"groups": group("anti-affinity")}


class KeepsHeadroomTest(PlanningTestCase):
    spares, off = 1, ()
    scenarios = [
        ("an empty pool does", {"held": {}, "keeps": True}),
        ("an exact fit does", {"held": {"a": [(8, {})], "b": [(8, {})]}, "keeps": True}),
        ("one vCPU more does not", {"held": {"a": [(8, {})], "b": [(8, {})], "c": [(1, {})]}, "keeps": False}),
        ("a pool without spare hosts always does", {"held": {h: [(8, {})] for h in "abc"}, "spares": 0, "keeps": True}),
        ("a host that is off is no spare", {"held": {"a": [(8, {})], "b": [(1, {})]}, "off": ["c"], "keeps": False}),
        ("two spares need room for two hosts", {"held": {"a": [(5, {})], "b": [(4, {})]}, "spares": 2, "keeps": False}),
        ("a group on every host does not", {"held": {h: [(1, APART)] for h in "abc"}, "keeps": False}),
        ("what can run nowhere else is left out", {"held": {"a": [(1, {"require": {"host": "a"}})]}, "keeps": True}),
    ]

    def test_it(self):
        self.add_hosts(*map(host, "abc"))
        self.call("set_pool", pool="default", spare_hosts=self.spares)
        for name, held in self.held.items():
            self.adopt(**{name: [member(f"{name}{at}", vcpus, **spec) for at, (vcpus, spec) in enumerate(held)]})
        engine, allocations = take_snapshot(self.manager.store)
        for name in self.off:
            engine.fleet.set_row_up(engine.fleet.find(name).row, False)
        before = [dict(state.used) for state in engine.fleet]
        self.assertEqual(self.keeps, keeps_headroom(engine, [(one.request, one.claims) for one in allocations]))
        self.assertEqual(before, [state.used for state in engine.fleet])
