"""On small random fleets: every order that a plan allows keeps the rules, and recovery does what survival promises."""

import itertools
import random
from collections import Counter

from tests.conformance.subjects import fills_at_most, rack_power_cap
from tests.planning import oracle
from tests.planning.base import SCALE, PlanningTestCase
from tests.planning.every_order import longest_chain, try_every_order


def random_fleet(seed, hosts, instances, numa=False, largest=6, zones=False):
    """Last come the hosts' names, beginning with one that often holds an affinity group."""
    rng = random.Random(seed)
    hosts = oracle.random_hosts(rng, rng.randint(*hosts), numa)
    levels = rng.choice([[None], [1, 1, 2]])
    for place in hosts.values():
        place.update(zone=place["zone"] if zones else "a", cpu_level=rng.choice(levels))
    specs = oracle.random_specs(rng, rng.randint(*instances), hosts, numa, largest, rng.choice([0.1, 0.3, 0.5]))
    for spec in specs.values():
        spec["movable"] = rng.random() > 0.08
    together = {"name": "pair", "policy": "affinity", "scope": rng.choice(["host", "host", "rack"])}
    for id_ in ("i0", "i1") if rng.random() < 0.6 else ():
        specs[id_]["groups"].append(together)
        specs[id_]["resources"] = dict.fromkeys(oracle.NUMA, rng.choice([2, 2, 4]))
    where = oracle.scatter(rng, hosts, specs)
    return rng, hosts, specs, where, [where.get("i0", "h0"), *(name for name in hosts if name != where.get("i0", "h0"))]


def features(moves):
    return {
        "waits": any(move["after"] for move in moves),
        "at once": longest_chain(moves) < len(moves),
        "together": any("together" in move for move in moves),
    }


class OrdersTest(PlanningTestCase):
    def check_orders(self, seed, moves, check=None):
        try:
            try_every_order(self.manager, moves, check, max_states=250)
        except AssertionError as error:
            self.fail(f"seed {seed}: {error}")

    def test_an_evacuation_strands_nothing_that_could_leave_and_is_safe_in_every_order(self):
        seen = Counter()
        for seed in range(90 * SCALE):
            _, hosts, specs, where, names = random_fleet(seed, (3, 4), (5, 7))
            self.set_up_fleet(hosts, specs, where)
            plan = self.call("plan_evacuation", hosts=names[:1], move_groups=True)
            best = oracle.best_evacuation(hosts, specs, where, names[:1], move_groups=True)
            self.assertEqual(best, (len(plan["stuck"]), len(plan["moves"])), f"seed {seed}")
            self.check_orders(seed, plan["moves"], oracle.check_each_beginning(hosts, specs, where))
            seen.update(features(plan["moves"]) | {"stuck": bool(plan["stuck"])})
        self.assertGreater(min(seen.values()), 3, seen)

    def test_longer_plans_are_safe_in_every_order(self):
        self.options, seen = {"planning": {"effort": 0.1}}, Counter()
        for seed in range(50 * SCALE):
            _, hosts, specs, where, names = random_fleet(seed, (5, 6), (12, 16), numa=seed % 2, largest=5)
            self.set_up_fleet(hosts, specs, where)
            moves = self.call("plan_evacuation", hosts=names[:2], move_groups=True)["moves"]
            self.check_orders(seed, moves, None if seed % 2 else oracle.check_each_beginning(hosts, specs, where))
            self.carry_out_in_rounds(moves)
            seen.update(features(moves))
        self.assertGreater(min(seen.values()), 3, seen)

    def test_a_plug_ins_rule_holds_in_every_order(self):
        self.options, seen = {"planning": {"effort": 0.1}}, Counter()
        for seed, source in zip(range(30 * SCALE), itertools.cycle([fills_at_most, rack_power_cap])):
            rng, hosts, specs, where, names = random_fleet(seed, (4, 5), (8, 11), largest=4)
            for spec in specs.values():
                spec["hints"] = {"percent": rng.choice([60, 80, 100])}
            self.start_afresh()
            self.install(source)
            self.load_fleet(hosts, specs, where)
            moves = self.call("plan_evacuation", hosts=names[:2], move_groups=True)["moves"]
            self.check_orders(seed, moves)
            seen.update(features(moves))
        self.assertGreater(min(seen["waits"], seen["at once"]), 3, seen)

    def test_no_wait_for_room_could_be_spared(self):
        waits = 0
        for seed in range(60 * SCALE):
            rng = random.Random(seed)
            hosts = {name: one | {"zone": "a"} for name, one in oracle.random_hosts(rng, 5).items()}
            specs = oracle.random_specs(rng, 12, hosts, largest=6, rules=0)
            self.options = {"planning": {"effort": 0.1}}
            self.set_up_fleet(hosts, specs, oracle.scatter(rng, hosts, specs))
            moves = self.call("plan_evacuation", hosts=["h0"])["moves"]
            for position, move in enumerate(moves):
                for earlier in move["after"]:
                    inherited = {*move["after"], *moves[earlier]["after"]} - {earlier}
                    bolder = [*moves[:position], move | {"after": sorted(inherited)}]
                    self.assertRaises(AssertionError, try_every_order, self.manager, bolder)
                    waits += 1
        self.assertGreater(waits, 15)

    def test_recovery_does_what_survival_promises(self):
        seen = Counter()
        for seed in range(80 * SCALE):
            numa, scope = seed % 4 == 3, ("host", "rack", "zone")[seed % 3]
            _, hosts, specs, where, names = random_fleet(
                seed, (4, 5), (5, 7), numa, 4, zones=seed % 2 or scope == "zone"
            )
            self.set_up_fleet(hosts, specs, where)
            first = hosts[names[0]]
            lost = [name for name in hosts if oracle.domain(hosts[name], scope) == oracle.domain(first, scope)]
            name = first["host"] if scope == "host" else first["zone"] + f"/{first['rack']}" * (scope == "rack")
            domains = self.call("check_survival", scope=scope)["domains"]
            [survives] = [one["survives"] for one in domains if one["name"] == name]
            for name in lost:
                self.call("fence_host", host=name)
                hosts[name]["fenced"] = True
            if not numa:
                self.assertEqual(oracle.can_restart(hosts, specs, where), survives, f"seed {seed}")
            seen[survives] += 1
            if survives:
                plan = self.call("plan_evacuation", hosts=lost, move_groups=True)
                moves = plan["moves"]
                self.assertEqual(([], set()), (plan["stuck"], {move["source"] for move in moves} - set(lost)), seed)
                self.check_orders(seed, moves, None if numa else oracle.check_each_beginning(hosts, specs, where))
                seen.update(
                    together=features(moves)["together"],
                    immovable=not all(specs[move["id"]]["movable"] for move in moves),
                )
        self.assertGreater(min(seen.values()), 2, seen)
