"""Spare hosts, together with the service's other features."""

import random
from unittest import mock

from scheduler.engine.headroom import cell
from scheduler.exception import NoValidHost
from scheduler.operations.placing import import_placements
from tests.base import ADMIN, host
from tests.planning.base import PlanningTestCase, group, member, volume


class SpareHostsTestCase(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(*map(host, "abc"))
        self.call("set_pool", pool="default", spare_hosts=1)

    def fill(self, vcpus=2, prefix="i", **spec):
        """How many are placed before one is refused."""
        for count in range(100):
            try:
                self.place(f"{prefix}{count}", {"vcpus": vcpus}, **spec)
            except NoValidHost:
                return count
        raise AssertionError("it never refused")

    def assert_refused(self, function, *args, **kwargs):
        self.assert_raises_saying(NoValidHost, "headroom", function, *args, **kwargs)

    def assert_survives(self):
        self.assertTrue(self.call("check_survival", scope="host")["survives"])


class PlacingTest(SpareHostsTestCase):
    def test_every_driver_keeps_one_host_of_three_free(self):
        for driver in ("constraint", "simple", "zone"):
            self.manager = self.new_manager(scheduler_driver=driver)
            self.assertEqual(8, self.fill(prefix=driver), driver)
            self.assert_survives()
            for id_ in self.where():
                self.call("release", kind="instance", id=id_)

    def test_clearing_the_setting_frees_the_room(self):
        self.fill()
        self.call("set_pool", pool="default", spare_hosts=None)
        self.assertEqual(4, self.fill(prefix="more"))

    def test_each_cell_keeps_its_own_spare(self):
        self.add_hosts(host("d", cell="far"), host("e", cell="far"))
        self.assertEqual(8 + 4, self.fill())
        self.assert_survives()

    def test_another_pool_and_volumes_keep_nothing(self):
        self.add_hosts(host("d", pool="other"), {"host": "a", "topic": "volume", "resources": {"gigabytes": 4}})
        self.fill()
        self.assertEqual(4, self.fill(prefix="other", pool="other"))
        self.place("data", {"gigabytes": 4}, "volume")

    def test_a_disabled_host_is_no_spare(self):
        self.call("set_host_enabled", host="c", enabled=False)
        self.assertEqual(4, self.fill())

    def test_a_forced_host_does_not_get_round_it(self):
        self.adopt(a=[member("x", 8)], b=[member("y", 8)])
        self.assert_raises_saying(NoValidHost, "restart the instances", self.place, "z", availability_zone=":c")

    def test_an_instance_that_could_run_on_one_host_only_is_refused(self):
        self.assert_refused(self.place, "pinned", require={"host": "a"})

    def test_an_anti_affinity_group_leaves_a_host_without_a_member(self):
        self.assertEqual(2, self.fill(1, groups=group("anti-affinity")))

    def test_an_affinity_group_grows_only_while_it_could_restart_whole(self):
        self.adopt(b=[member("x", 3)], c=[member("y", 3)])
        self.assertEqual(5, self.fill(1, groups=group("affinity")))
        self.assert_survives()

    def test_instances_that_are_near_on_one_host_restart_together(self):
        self.adopt(a=[member("target", 1)], b=[member("x", 3)], c=[member("y", 3)])
        self.assertEqual(4, self.fill(1, near={"instance": "target", "within": "host"}))
        self.assert_survives()

    def test_a_cluster_is_placed_whole_or_refused(self):
        self.assert_refused(self.cluster, *(member(f"i{n}", 6) for n in range(3)))
        self.add_hosts({"host": "a", "topic": "volume", "resources": {"gigabytes": 4}})
        self.cluster(volume("data"), *(member(f"i{n}", 4) for n in range(4)))
        self.assert_survives()
        self.assert_refused(self.place, "more")

    def test_a_retry_keeps_the_room(self):
        self.adopt(a=[member("new", 4)], b=[member("x", 8)])
        self.assertEqual("c", self.call("report_failure", kind="instance", id="new", host="a")["host"])
        self.adopt(c=[member("second", 4)])
        self.call("set_host_enabled", host="c", enabled=False)
        self.assert_refused(self.call, "report_failure", kind="instance", id="second", host="c")

    def test_a_resize_may_shrink_but_not_grow_into_the_room(self):
        self.adopt(a=[member("x", 8)], b=[member("y", 4), member("z", 4)])
        self.assert_refused(self.move, "begin", "y", resources={"vcpus": 5})
        self.move("begin", "z", resources={"vcpus": 2})
        self.move("confirm", "z")
        self.assertEqual("b", self.move("begin", "y", resources={"vcpus": 6})["host"])
        self.assert_survives()

    def test_a_drain_may_use_the_room(self):
        self.fill()
        self.assertTrue(self.carry_out(self.call("plan_evacuation", hosts=["a"])))
        self.assertNotIn("a", self.where().values())


class TellingTest(SpareHostsTestCase):
    def lost(self):
        return [one["detail"] for one in self.call("audit")["breaches"] if one["check"] == "headroom"]

    def test_a_refusal_explains_itself_and_its_fixes_work(self):
        self.adopt(a=[member("x", 8)], b=[member("y", 6)])
        self.assert_refused(self.place, "new", {"vcpus": 4})
        explained = self.call("explain", kind="instance", id="new", host="c")
        self.assertEqual({"vcpus": 2, "headroom": 1}, explained["refused_by"])
        self.assertEqual("c", explained["nearest_miss"]["host"])
        self.assertEqual(["headroom"], explained["why_not"]["causes"])
        smaller, _ = explained["fixes"]
        self.assertEqual("b", self.place("new", **smaller["request_spec"])["host"])

    def test_an_admin_is_offered_fewer_spares_and_nobody_an_instance_without_vcpus(self):
        self.call("set_pool", pool="default", spare_hosts=2)
        self.adopt(a=[member("x", 8)])
        owner = {"project_id": "shop", "roles": ["member"]}
        asked = {"instance_id": "new", "request_spec": {"resources": {"vcpus": 2, "memory_mb": 1}}}
        self.assert_refused(self.manager.call, "run_instance", asked, owner)
        self.assertEqual([], self.manager.call("explain", {"kind": "instance", "id": "new"}, owner)["fixes"])
        [fix] = self.call("explain", kind="instance", id="new")["fixes"]
        self.assertEqual("lower spare_hosts of pool default from 2 to 1", fix["summary"])
        self.assert_refused(self.manager.call, "run_instance", asked, owner)
        [message] = fix["messages"]
        self.manager.call(message["method"], message["args"])
        self.assertIn(self.manager.call("run_instance", asked, owner)["host"], "bc")

    def test_a_fix_names_what_keeps_it_from_restarting(self):
        self.fill(1, groups=group("anti-affinity"))
        fixes = self.call("explain", kind="instance", id="i2")["fixes"]
        self.assertEqual("leave group g", fixes[0]["summary"])

    def test_capacity_counts_what_would_place_with_other_hosts_too(self):
        def count(**supposed):
            return self.call("capacity", request_spec={"resources": {"vcpus": 2}}, **supposed)["count"]

        self.adopt(a=[member("x", 2)])
        self.assertEqual((7, 3, 11), (count(), count(without=["a"]), count(**{"with": [host("d")]})))
        self.assertEqual(7, self.fill())

    def test_capacity_is_estimated_when_there_is_much(self):
        self.manager = self.new_manager(planning={"effort": 0.01})
        self.add_hosts(host("d", 100), host("e", 100))
        counted = self.call("capacity", request_spec={"resources": {"vcpus": 1}})
        self.assertEqual((124, False), (counted["count"], counted["exact"]))

    def test_a_plan_makes_no_room_out_of_the_spare(self):
        self.adopt(a=[member("x", 6)], b=[member("y", 6)], c=[member("z", 2)])
        self.assertFalse(self.call("plan_rebalance", max_moves=3, fit={"resources": {"vcpus": 4}})["fits"])

    def test_a_large_cluster_that_needs_the_room_is_refused_and_not_undecided(self):
        self.add_hosts(*map(host, "defgh"))
        self.assert_refused(self.cluster, *(member(f"i{n}", 3) for n in range(15)))

    def test_the_audit_reports_room_lost_to_an_import(self):
        self.fill()
        self.assertEqual([], self.lost())
        self.adopt(c=[member("more")])
        [detail] = self.lost()
        self.assertIn("would not survive the loss of", detail)

    def test_the_audit_reports_room_lost_to_a_new_setting(self):
        self.fill()
        self.call("set_pool", pool="default", spare_hosts=2)
        self.assertEqual(1, len(self.lost()))

    def test_the_audit_reports_room_lost_to_a_dead_host(self):
        self.fill()
        self.call("fence_host", host="c")
        self.assertEqual(1, len(self.lost()))
        self.assert_refused(self.place, "more")

    def test_an_instance_that_cannot_restart_is_reported_and_stops_no_other(self):
        self.adopt(a=[member("pinned", 2, require={"host": "a"})])
        self.assertIn("pinned", self.lost()[0])
        self.assertGreaterEqual(self.fill(), 7)

    def test_a_shortage_of_devices_stops_only_what_would_worsen_it(self):
        gpus = {"pci": [{"kind": "gpu", "count": 2}]}
        self.add_hosts(host("g1", **gpus), host("g2", **gpus))
        wants = {"pci": [{"kind": "gpu"}]}
        self.adopt(g1=[member("x", **wants), member("y", **wants)], g2=[member("z", **wants)])
        self.assertEqual(1, len(self.lost()))
        self.assert_refused(self.place, "gpu", **wants)
        self.assertGreaterEqual(self.fill(), 8)

    def test_past_the_limit_on_shapes_only_new_shapes_are_refused(self):
        self.enterContext(mock.patch.multiple(cell, MAX_SHAPES_PLACED=3, MAX_SHAPES_HELD=4, MAX_IDLE_SHAPES=0))
        for size in (1, 2, 3):
            self.place(f"i{size}", {"memory_mb": size})
        self.assert_refused(self.place, "new", {"memory_mb": 4})
        self.assertIn("shapes", self.call("explain", kind="instance", id="new")["nearest_miss"]["reasons"][0])
        self.place("known", {"memory_mb": 3})
        self.adopt(a=[member("x", 1), member("y", 2)])
        self.assert_refused(self.place, "more", {"memory_mb": 3})
        self.assertIn("cannot be checked", self.lost()[0])
        for id_ in ("x", "y", "i1"):
            self.call("release", kind="instance", id=id_)
        self.place("new", {"memory_mb": 4})
        self.assertEqual([], self.lost())


class CacheTest(SpareHostsTestCase):
    def test_two_workers_answer_as_a_new_one_does(self):
        self.add_hosts(host("d", labels={"ssd": "true"}), host("e", labels={"ssd": "true"}))
        rng, workers, refusals = random.Random(0), [self.manager, self.new_manager()], 0
        specs = [{}, {}, {"require": {"ssd": "true"}}, {"groups": group("anti-affinity")}]
        for number in range(80):
            self.manager, standing, chance = rng.choice(workers), list(self.where()), rng.random()
            if standing and chance < 0.2:
                self.call("release", kind="instance", id=rng.choice(standing))
            elif standing and chance < 0.3:
                self.call("update_placement", kind="instance", id=rng.choice(standing), request_spec=rng.choice(specs))
            elif chance < 0.35:
                self.call("set_pool", pool="default", spare_hosts=rng.choice([0, 1, 1, 2]))
            else:
                spec = {"resources": {"vcpus": rng.randint(1, 4)}, **rng.choice(specs)}
                fresh = self.new_manager()
                expected = fresh.call("explain_request", {"request_spec": spec}, ADMIN)["refused_by"]
                fresh.close()
                self.assertEqual(expected, self.call("explain_request", request_spec=spec)["refused_by"], number)
                self.fill_one(f"i{number}", spec)
                self.assertEqual(expected, self.call("explain", kind="instance", id=f"i{number}")["refused_by"], number)
                refusals += "headroom" in expected
        self.assertGreater(refusals, 5)

    def fill_one(self, id_, spec):
        try:
            self.place(id_, **spec)
        except NoValidHost:
            self.assertNotIn(id_, self.where())

    def test_another_workers_correction_counts_though_usage_stays(self):
        self.adopt(a=[member("x", 8)])
        self.place("warm", {"vcpus": 1}, prefer={"host": "b"})
        spec = {"forbid": {"host": "b"}}
        self.new_manager().call("update_placement", {"kind": "instance", "id": "x", "request_spec": spec}, ADMIN)
        self.call("release", kind="instance", id="warm")
        self.assertEqual("b", self.place("new", prefer={"host": "c"})["host"])

    def test_a_long_import_counts_on_every_worker(self):
        other = self.new_manager()
        for name, worker in (("one", self.manager), ("other", other)):
            worker.call("run_instance", {"instance_id": name, "request_spec": {"resources": {"memory_mb": 1}}}, ADMIN)
        with mock.patch.object(import_placements, "ROWS_A_TRANSACTION", 1):
            self.adopt(a=[member("x", 4), member("y", 4)], b=[member("z", 8)])
        for worker in (self.manager, other):
            self.manager = worker
            self.assert_refused(self.place, "more")

    def test_a_dry_run_leaves_nothing_behind(self):
        members = [member(f"i{n}", 4) for n in range(4)]
        self.cluster(*members, options={"dry_run": True})
        self.assertEqual(8, self.fill())
