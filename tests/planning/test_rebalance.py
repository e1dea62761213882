"""Rebalancing: soft spread, overbooked hosts, pools that pack, affinity groups and measured load."""

from scheduler.datastore import loads
from scheduler.exception import InvalidRequest, NoValidHost
from tests.base import host
from tests.planning.base import PlanningTestCase, group, member


def many(prefix, count, vcpus=1, **spec):
    return [member(f"{prefix}{number}", vcpus, **spec) for number in range(count)]


class RebalanceTestCase(PlanningTestCase):
    def plan(self, max_moves=100, **args):
        return self.call("plan_rebalance", max_moves=max_moves, **args)

    def rebalance(self, **args):
        """Carry a plan out, as fast as its `after` allows, and see that the next is empty."""
        plan, confirmed = self.plan(**args), set()
        while ready := {
            n: one for n, one in enumerate(plan["moves"]) if n not in confirmed and confirmed >= {*one["after"]}
        }:
            cross_cell = args.get("allow_cross_cell_move")
            step = self.call("begin_moves", moves=list(ready.values()), allow_cross_cell_move=cross_cell)
            self.assertEqual([], step["waiting"], step["reason"])
            for one in ready.values():
                self.move("confirm", one["id"])
            confirmed |= ready.keys()
        self.assertEqual((True, []), (plan["complete"], self.plan(**args)["moves"]))
        return plan


class SoftSpreadTest(RebalanceTestCase):
    def crowd_one_zone(self, **spec):
        self.add_hosts(*(host(f"a{n}", zone="a") for n in range(3)), host("b", zone="b"), host("c", zone="c"))
        self.adopt(**{f"a{n}": [member(f"i{n}", groups=group("soft-anti-affinity", "zone"), **spec)] for n in range(3)})

    def test_two_moves_spread_three_members_when_two_zones_return(self):
        self.crowd_one_zone()
        plan = self.rebalance(allow_cross_cell_move=True)
        self.assertEqual((["spreads group g"] * 2, []), ([move["reason"] for move in plan["moves"]], plan["notes"]))
        self.assertEqual(["a", "b", "c"], sorted(name[0] for name in self.where().values()))

    def test_it_says_so_when_zones_may_not_be_crossed(self):
        self.crowd_one_zone()
        plan = self.rebalance()
        self.assertEqual([], plan["moves"])
        self.assertRegex(plan["notes"][0], "group g .*could be spread over more zones.*allow_cross_cell_move")

    def test_members_that_asked_for_their_zone_stay(self):
        self.crowd_one_zone(availability_zone="a")
        self.assertEqual(([], []), (self.plan(allow_cross_cell_move=True)["moves"], self.plan()["notes"]))

    def test_members_are_spread_over_hosts_of_equal_load(self):
        self.add_hosts(host("h1", 64), host("h2", 64))
        self.adopt(h1=many("web", 4, groups=group("soft-anti-affinity")), h2=[member("other", 4, movable=False)])
        self.assertEqual([], self.plan(repair_only=True)["moves"])
        self.assertEqual((1, False), (len(self.plan(1)["moves"]), self.plan(1)["complete"]))
        self.assertEqual(["h2", "h2"], [move["dest"] for move in self.rebalance()["moves"]])

    def test_a_weightier_preference_wins(self):
        self.add_hosts(host("h1"), host("h2"))
        self.adopt(h1=many("web", 2, groups=group("soft-anti-affinity"), prefer={"host": "h1"}))
        self.assertEqual([], self.plan()["moves"])


class OverbookingTest(RebalanceTestCase):
    def overbook(self, *counts):
        self.add_hosts(*(host(f"h{n}", 10) for n in range(len(counts))))
        self.adopt(**{f"h{n}": many(f"i{n}-", count) for n, count in enumerate(counts)})

    def test_hosts_at_200_and_110_percent_end_at_160_and_150(self):
        self.overbook(20, 11)
        plan = self.rebalance()
        self.assertEqual((16, 15), (self.used("h0"), self.used("h1")))
        self.assertEqual(({"before": 2.0, "after": 1.6}, 2), (plan["peak_load"], len(plan["unrepaired"])))

    def test_the_moves_also_begin_one_by_one(self):
        self.overbook(20, 11)
        self.assertEqual(4, len(self.carry_out(self.plan(repair_only=True))))

    def test_room_is_used_first_and_no_other_host_is_overbooked(self):
        self.overbook(20, 11, 7)
        self.rebalance()
        self.assertEqual([14, 14, 10], [self.used(f"h{n}") for n in range(3)])

    def test_no_other_move_goes_to_an_overbooked_host(self):
        self.overbook(20, 11, 10, 19)
        for id_, args in [
            ("i0-0", {}),
            ("i0-0", {"dest": "h2"}),
            ("i0-0", {"dest": "h3"}),
            ("i0-0", {"dest": "h1", "resources": {"vcpus": 2}}),
            ("i2-0", {"dest": "h1"}),
        ]:
            self.assertRaises(NoValidHost, self.move, "begin", id_, **args)
        self.assertEqual([], self.call("plan_evacuation", hosts=["h0"])["moves"])


class EveningTest(RebalanceTestCase):
    def test_a_pool_that_packs_fills_no_empty_host(self):
        self.add_hosts(*(host(f"h{n}") for n in range(3)), *(host(f"p{n}", pool="packed") for n in range(3)))
        self.call("set_pool", pool="packed", policy="pack")
        self.adopt(h0=many("a", 6), p0=many("b", 5), p1=many("c", 1))
        self.rebalance()
        self.assertEqual([2, 2, 2, 3, 3, 0], [self.used(f"{pool}{n}") for pool in "hp" for n in range(3)])

    def test_nor_does_a_fleet_that_packs(self):
        self.manager = self.new_manager(constraint={"policy": "pack"})
        self.add_hosts(host("h0"), host("h1"))
        self.adopt(h0=many("a", 4))
        self.assertEqual([], self.plan()["moves"])

    def test_an_affinity_group_moves_only_with_move_groups(self):
        self.add_hosts(host("h0"), host("h1"))
        self.adopt(h0=[one for name in "ab" for one in many(name, 2, groups=group("affinity", name=name))])
        self.assertEqual([], self.plan()["moves"])
        self.assertEqual([], self.plan(1, move_groups=True)["moves"])
        self.assertEqual([0, 0], [move["together"] for move in self.rebalance(move_groups=True)["moves"]])

    def test_a_group_on_the_wrong_host_is_repaired_as_one(self):
        self.add_hosts(host("h0"), host("h1"), host("h2"))
        self.adopt(h0=many("a", 2, groups=group("affinity"), forbid={"host": "h0"}))
        self.assertEqual(2, len(self.rebalance(move_groups=True, repair_only=True)["moves"]))
        self.assert_audit_is_clean()

    def test_movable_and_cpu_level_bind_it(self):
        self.add_hosts(host("h0", cpu_level=1), host("h1", cpu_level=1), host("new", cpu_level=2))
        self.adopt(h0=many("a", 6, movable=False), new=many("b", 6))
        self.assertEqual([], self.plan()["moves"])


class MeasuredLoadTest(RebalanceTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(*(host(name, {"total": 8, "ratio": 4.0}, monitored=False) for name in ("h1", "h2")))
        self.adopt(h1=many("hot", 2, 4), h2=many("idle", 2, 4))

    def report(self, **vcpus):
        loads = [{"kind": "instance", "id": id_, "resources": {"vcpus": used}} for id_, used in vcpus.items()]
        self.assertIsNone(self.call("report_load", loads=loads))

    def stored(self):
        return sorted(id_ for _, id_ in loads.read(self.manager.database))

    def test_busy_instances_are_parted_though_allocations_are_even(self):
        self.report(hot0=3.6, hot1=3.6, idle0=0.2, idle1=0.2)
        self.assertEqual([], self.plan()["moves"])
        plan = self.rebalance(by="load")
        self.assertEqual(({"before": 0.9, "after": 0.475}, []), (plan["peak_load"], plan["notes"]))
        self.assertEqual({"measured": 4, "stale": 0, "missing": 0}, plan["load"])

    def test_stale_and_missing_load_are_named_and_move_nothing(self):
        self.report(hot0=3.6, hot1=3.6)
        self.clock.now += 901
        self.report(idle0=0)
        plan = self.plan(by="load")
        self.assertEqual(([], {"measured": 1, "stale": 2, "missing": 1}), (plan["moves"], plan["load"]))
        self.assertRegex(plan["notes"][0], "stale .over 900 s old. for instance hot0, instance hot1;")
        self.assertRegex(plan["notes"][1], "missing for instance idle1;")

    def test_without_any_report_nothing_is_evened_out(self):
        self.adopt(h1=many("more", 6))
        plan = self.plan(by="load")
        self.assertEqual(([], 10), (plan["moves"], plan["load"]["missing"]))
        self.assertEqual({"before": 0.4375, "after": 0.4375}, plan["peak_load"])

    def test_room_still_binds(self):
        self.adopt(h2=many("filler", 3, 8))
        self.report(hot0=4, hot1=4, idle0=0, idle1=0, filler0=0, filler1=0, filler2=0)
        self.assertEqual([], self.plan(by="load")["moves"])

    def test_a_pool_that_packs_opens_a_host_only_for_an_overload(self):
        self.call("set_pool", pool="default", policy="pack")
        self.add_hosts(host("empty"))
        self.report(hot0=4, hot1=4, idle0=4, idle1=4)
        self.assertEqual([], self.plan(by="load")["moves"])
        self.report(hot0=5, hot1=5)
        self.assertEqual(["empty"], [move["dest"] for move in self.plan(by="load")["moves"]][:1])

    def test_each_host_is_shown(self):
        self.report(hot0=3, hot1=3, idle0=1)
        self.assertEqual(
            [("h1", 0.75, 0.25, 2, 0), ("h2", 0.25, 0.25, 1, 1)],
            [
                tuple(one[key] for key in ("host", "load", "allocated", "measured", "missing"))
                for one in self.call("show_load")["hosts"]
            ],
        )

    def test_only_placements_are_stored_and_only_for_as_long_as_they_matter(self):
        self.report(hot0=1, hot1=1, unknown=1)
        self.assertEqual(["hot0", "hot1"], self.stored())
        self.call("release", kind="instance", id="hot0")
        self.manager.purge()
        self.assertEqual(["hot1"], self.stored())
        self.clock.now += loads.SECONDS_KEPT + 1
        self.manager.purge()
        self.assertEqual([], self.stored())

    def test_bad_input_stores_nothing(self):
        good = {"kind": "instance", "id": "hot0", "resources": {"vcpus": 1}}
        for resources in (
            {"vcpus": -1},
            {"vcpus": float("nan")},
            {"vcpus": "1"},
            {},
            dict.fromkeys("abcdefghijklmnopq", 1),
        ):
            loads = [good, good | {"resources": resources}]
            self.assert_raises_saying(InvalidRequest, "loads[1].resources", self.call, "report_load", loads=loads)
        self.assert_raises_saying(InvalidRequest, "loads", self.call, "report_load", loads=[good] * 10_001)
        self.assertEqual([], self.stored())
        self.assert_raises_saying(InvalidRequest, "repair_only", self.plan, by="load", repair_only=True)
