"""The question that a plan asks: does this fleet keep its pools' headroom?"""

import unittest

import testscenarios

from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.headroom.shortfalls import doubts
from scheduler.model import Pool, Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec
from tests.base import host
from tests.planning.base import group

load_tests = testscenarios.load_tests_apply_scenarios

APART = {"groups": group("anti-affinity")}


class KeepsHeadroomTest(unittest.TestCase):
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
        fleet = Fleet(parse_host(host(name)) for name in "abc")
        fleet.pools, placed = {"default": Pool(spare_hosts=self.spares)}, []
        engine = Engine(fleet)
        for name, held in self.held.items():
            for vcpus, spec in held:
                request = Request("instance", name, parse_spec({"resources": {"vcpus": vcpus}, **spec}))
                placed.append((request, (engine.claim_on(request, fleet.find(name).row),)))
                fleet.take(*placed[-1][1])
        for name in self.off:
            fleet.set_row_up(fleet.find(name).row, False)
        before = [dict(state.used) for state in fleet]
        self.assertEqual(self.keeps, not any(doubts(engine, placed)))
        self.assertEqual(before, [state.used for state in fleet])
