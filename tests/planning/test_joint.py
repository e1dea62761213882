import itertools
import subprocess
import sys
import unittest

import numpy as np

from scheduler.planning.solvers.joint import assign


def random_arrays(seed):
    rng = np.random.default_rng(seed)
    items, rows = rng.integers(1, 7), rng.integers(1, 4)
    return rng.integers(0, 6, (items, 2)), rng.integers(-1, 12, (rows, 2)), rng.random((items, rows)) < 0.85


def is_valid(rows, demands, capacity, allowed):
    load = np.zeros_like(capacity)
    for item, row in enumerate(rows):
        if row >= 0:
            if not allowed[item, row]:
                return False
            load[row] += demands[item]
    return bool((load <= np.maximum(capacity, 0)).all())


class AssignTest(unittest.TestCase):
    def test_places_everything_exactly_when_brute_force_does(self):
        verdicts = set()
        for seed in range(150):
            arrays = demands, capacity, _ = random_arrays(seed)
            every = itertools.product(range(len(capacity)), repeat=len(demands))
            possible = any(is_valid(rows, *arrays) for rows in every)
            rows = assign(*arrays, effort=0.02)
            self.assertTrue(is_valid(rows, *arrays), seed)
            self.assertEqual(possible, (rows >= 0).all(), seed)
            verdicts.add(possible)
        self.assertEqual({True, False}, verdicts)

    def test_leaves_out_one_large_item_rather_than_two_small(self):
        rows = assign(np.array([[10], [5], [5]]), np.array([[10]]), np.ones((3, 1), bool))
        self.assertEqual([-1, 0, 0], rows.tolist())

    def test_no_items_or_no_rows(self):
        self.assertEqual([], assign(np.zeros((0, 2), int), np.ones((3, 2), int), np.ones((0, 3), bool)).tolist())
        self.assertEqual([-1], assign(np.ones((1, 2), int), np.ones((0, 2), int), np.ones((1, 0), bool)).tolist())

    def test_or_tools_is_loaded_only_on_demand(self):
        code = "import sys, scheduler.planning.solvers.joint; sys.exit('ortools' in sys.modules)"
        self.assertEqual(0, subprocess.run([sys.executable, "-c", code], check=False).returncode)
