"""On small random cases, the manager's answers equal brute force."""

import contextlib
import random
from collections import Counter

from scheduler.exception import NoValidHost
from tests.planning import oracle
from tests.planning.base import SCALE, PlanningTestCase


class BruteForceTest(PlanningTestCase):
    def crowded_fleet(self, seed):
        rng = random.Random(seed)
        hosts = oracle.random_hosts(rng, rng.randint(3, 4))
        for place in hosts.values():
            place["zone"] = "a"
        specs = oracle.random_specs(rng, rng.randint(5, 8), hosts, rules=rng.choice([0, 0.25]))
        where = oracle.scatter(rng, hosts, specs)
        self.set_up_fleet(hosts, specs, where)
        return rng, hosts, specs, where

    def check_clusters(self, seeds, numa):
        verdicts = Counter()
        for seed in seeds:
            rng = random.Random(seed)
            hosts = oracle.random_hosts(rng, rng.randint(2, 3), numa)
            specs = oracle.random_specs(rng, rng.randint(3, 7), hosts, numa, rules=rng.choice([0.1, 0.4]))
            old = {id_: specs[id_] for id_ in list(specs)[: 0 if numa else rng.randint(0, 2)]}
            standing = oracle.scatter(rng, hosts, old)
            self.set_up_fleet(hosts, specs, standing)
            members = [{"id": id_, "request_spec": spec} for id_, spec in specs.items() if id_ not in standing]
            try:
                self.cluster(*members)
            except NoValidHost as refusal:
                self.assertFalse(oracle.can_place(hosts, specs, standing), f"seed {seed}: {refusal}")
                self.assertEqual(standing, self.where())
                verdicts["refused"] += 1
            else:
                self.assertTrue(oracle.is_valid(hosts, specs, self.where()), f"seed {seed}")
                self.assert_audit_is_clean()
                verdicts["placed"] += 1
        self.assertGreater(min(verdicts["placed"], verdicts["refused"]), len(seeds) // 5)

    def test_cluster_verdicts(self):
        self.check_clusters(range(70 * SCALE), numa=False)

    def test_cluster_verdicts_with_numa(self):
        self.check_clusters(range(30 * SCALE), numa=True)

    def test_evacuations(self):
        seen = Counter()
        for seed in range(70 * SCALE):
            _, hosts, specs, where = self.crowded_fleet(seed)
            plan = self.call("plan_evacuation", hosts=["h0"])
            found = (len(plan["stuck"]), len(plan["moves"]))
            self.assertEqual(oracle.best_evacuation(hosts, specs, where, {"h0"}), found, f"seed {seed}")
            self.assertTrue(plan["optimal"], f"seed {seed}")
            self.carry_out(plan)
            self.assertEqual({one["id"] for one in plan["stuck"]}, {i for i, on in self.where().items() if on == "h0"})
            seen.update(stuck=bool(plan["stuck"]), bystander=any(move["source"] != "h0" for move in plan["moves"]))
        self.assertGreater(min(seen["stuck"], seen["bystander"]), 3)

    def test_making_room(self):
        counts = Counter()
        for seed in range(30 * SCALE):
            rng, hosts, specs, where = self.crowded_fleet(seed)
            wanted = {"resources": {"vcpus": rng.randint(6, 11), "memory_mb": rng.randint(4, 9)}}
            specs["new"] = wanted
            fitting = (
                moves
                for after, moves in oracle.reachable(hosts, specs, where)
                if any(oracle.can_take(hosts, specs, after, "new", name) for name in hosts)
            )
            fewest = next(fitting, None)
            plan = self.call("plan_rebalance", max_moves=20, fit=wanted)
            self.assertEqual((fewest is not None, fewest or 0), (plan["fits"], len(plan["moves"])), f"seed {seed}")
            self.carry_out(plan)
            if plan["fits"]:
                self.place("new", **wanted)
            counts[fewest] += 1
        self.assertTrue(counts[None] and counts[1] and counts[2], counts)

    def test_rebalancing_comes_to_rest(self):
        moved = 0
        for seed in range(20 * SCALE):
            rng = random.Random(seed)
            hosts = oracle.random_hosts(rng, 6, numa=seed % 2)
            specs = oracle.random_specs(rng, 10, hosts, numa=seed % 2, largest=4)
            self.set_up_fleet(hosts, specs, {id_: rng.choice(["h0", "h1", "h2"]) for id_ in specs})
            breaches = len(self.call("audit")["breaches"])
            plan = self.call("plan_rebalance", max_moves=100)
            moved += len(self.carry_out(plan))
            left = self.call("audit")["breaches"]
            self.assertLessEqual(len(left), breaches, f"seed {seed}")
            self.assertEqual(bool(left), bool(plan["unrepaired"]), f"seed {seed}")
            self.assertEqual([], self.call("plan_rebalance", max_moves=100)["moves"], f"seed {seed}")
        self.assertGreater(moved, 50)

    def test_capacity_equals_placing_until_refused(self):
        total = 0
        for seed in range(30 * SCALE):
            rng = random.Random(seed)
            hosts = oracle.random_hosts(rng, 4, numa=seed % 2)
            specs = oracle.random_specs(rng, 5, hosts, numa=seed % 2, largest=3, rules=0.4)
            wanted = specs.pop("i4")
            wanted.pop("near", None)
            self.set_up_fleet(hosts, specs, {id_: rng.choice(list(hosts)) for id_ in specs})
            room = self.call("capacity", request_spec=wanted)
            zones = Counter()
            with contextlib.suppress(NoValidHost):
                while True:
                    zones[hosts[self.place(f"n{zones.total()}", **wanted)["host"]]["zone"]] += 1
            self.assertEqual((zones.total(), zones), (room["count"], Counter(room["by_zone"])), f"seed {seed}")
            total += room["count"]
        self.assertGreater(total, 50)
