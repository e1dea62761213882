"""On fleets too large for brute force, an exact search checks that whatever the rule admits can restart."""

import itertools
import random
import unittest
from unittest import mock

import numpy as np
import testscenarios

from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.headroom import judge
from scheduler.model import Pool, Request
from scheduler.planning.budget import Budget
from scheduler.planning.capacity.survival import try_losing
from scheduler.planning.moves.plan import Allocation
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec
from tests.planning.base import SCALE, group, two_nodes

load_tests = testscenarios.load_tests_apply_scenarios

NODES = {"numa": two_nodes(6, 6)}
GPUS = {"pci": [{"kind": "gpu", "count": 2, "numa_node": node} for node in (0, 1)], **NODES}
MIXES = {
    "sizes and labels": ([{}, {"labels": {"ssd": "true"}}], [{}, {}, {"require": {"ssd": "true"}}]),
    "rivals": (
        [{}],
        [
            {"groups": group("anti-affinity", name="host")},
            {"groups": group("anti-affinity", name="two", max_per_domain=2)},
            {"groups": group("anti-affinity", "rack", "rack")},
            {"groups": group("anti-affinity", "rack", "racks", max_per_domain=2)},
            {"groups": group("partition", "rack", "sides", partition="left")},
            {"groups": group("partition", "rack", "sides", partition="right")},
            {},
        ],
    ),
    "partners": (
        [{}],
        [
            {"groups": group("affinity", name="pair")},
            {"groups": group("affinity", name="pair") + group("anti-affinity", name="two", max_per_domain=2)},
            {"groups": group("affinity", "rack", "racked")},
            {"near": {"host": "h0", "within": "rack"}},
            {},
        ],
    ),
    "nodes and devices": (
        [NODES, GPUS, GPUS],
        [
            {"numa_nodes": 1},
            {"numa_nodes": 2, "resources": {"vcpus": 4, "memory_mb": 2}},
            {"pci": [{"kind": "gpu"}]},
            {"pci": [{"kind": "gpu", "numa_policy": "required"}]},
            {},
        ],
    ),
    "shares": (
        [GPUS],
        [
            {"pci": [{"kind": "gpu"}]},
            {"pci": [{"kind": "gpu", "share": 600}]},
            {"pci": [{"kind": "gpu", "share": 700}]},
            {"pci": [{"kind": "gpu", "share": 400, "numa_policy": "required"}]},
        ],
    ),
}


class AgainstSearchTest(unittest.TestCase):
    scenarios = testscenarios.multiply_scenarios(
        [(name, {"mix": mix}) for name, mix in MIXES.items()],
        [("counting alone", {"steps": 0}), ("with rehearsals", {"steps": judge.MAX_STEPS})],
        [("one spare", {"spares": 1}), ("two spares", {"spares": 2})],
    )

    def test_what_is_admitted_can_restart(self):
        self.enterContext(mock.patch.multiple(judge, MAX_STEPS=self.steps, MAX_STEPS_FOR_MORE_CHOICE=self.steps))
        refusals = 0
        for seed in range(SCALE):
            self.rng, self.allocations = random.Random(seed), []
            fleet = Fleet(self.random_host(number) for number in range(9 - self.spares))
            fleet.pools = {"default": Pool(spare_hosts=self.spares)}
            fleet.follow(range(fleet.size), [])
            self.engine = Engine(fleet)
            for number in range(45):
                refusals += self.step(number, seed)
            self.assertGreater(len(self.allocations), 2, seed)
            self.assert_survives(seed)
        self.assertTrue(refusals)

    def step(self, number, seed):
        """Place one at random among the hosts admitted, or release one. Returns whether the rule refused a host."""
        engine, fleet = self.engine, self.engine.fleet
        if self.allocations and self.rng.random() < 0.1:
            self.assert_survives(seed)
            fleet.give_back(self.allocations.pop(self.rng.randrange(len(self.allocations))).claim)
            return False
        sizes = {name: self.rng.choice([1, 2, 3, 5]) for name in ("vcpus", "memory_mb")}
        spec = parse_spec({"resources": sizes, **self.rng.choice(self.mix[1])})
        request = Request("instance", f"i{number}", spec, near_host=spec.near and spec.near.id)
        evaluation = engine.filter(request)
        afresh = Engine(fleet.copy()).filter(request)
        self.assertEqual(afresh.eligible.tolist(), evaluation.eligible.tolist(), (seed, number))
        if rows := np.flatnonzero(evaluation.eligible).tolist():
            self.allocations.append(Allocation(request, engine.claim_on(request, self.rng.choice(rows))))
            fleet.take(self.allocations[-1].claim)
        return "headroom" in evaluation.refused_by()

    def random_host(self, number):
        sizes = {name: self.rng.choice([12, 16]) for name in ("vcpus", "memory_mb")}
        parts = self.rng.choice(self.mix[0])
        return parse_host({"host": f"h{number}", "rack": f"r{number // 3}", "resources": sizes, **parts})

    def assert_survives(self, seed):
        fleet = self.engine.fleet.copy()
        fleet.instances = None
        for rows in itertools.combinations(range(fleet.size), self.spares):
            lost = [one for one in self.allocations if fleet.state_of(one.claim).row in rows]
            restart = try_losing(Engine(fleet), rows, lost, Budget(2))
            self.assertTrue(restart.verdict, (seed, rows, restart.reason))
