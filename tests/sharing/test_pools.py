"""A pool fences its hosts off from everything that chooses or counts hosts."""

from contextlib import suppress

import testscenarios

from scheduler.exception import Forbidden, InvalidRequest, NoValidHost
from tests.base import ADMIN, ALICE, BOB, host
from tests.planning.base import PlanningTestCase, member

load_tests = testscenarios.load_tests_apply_scenarios


class PoolsTestCase(PlanningTestCase):
    """The reserved host is the first and the largest, so whatever ignored pools would choose it."""

    def setUp(self):
        super().setUp()
        self.add_hosts(host("reserved", 32, pool="gold"), host("a"), host("b"))

    def explain(self, id_, context=ADMIN, **args):
        return self.call("explain", context, kind="instance", id=id_, **args)


class EveryDriverTest(PoolsTestCase):
    scenarios = [
        *((driver, {"options": {"scheduler_driver": driver}}) for driver in ("simple", "zone")),
        *((policy, {"options": {"constraint": {"policy": policy}}}) for policy in ("spread", "pack")),
    ]

    def test_a_reserved_host_stays_empty_while_the_others_fill(self):
        self.assertEqual(8, self.call("capacity", request_spec={"resources": {"vcpus": 2}})["count"])
        self.assertEqual({"a", "b"}, {self.place(number, {"vcpus": 2})["host"] for number in range(8)})
        self.assertRaises(NoValidHost, self.place, "late", {"vcpus": 2})
        self.assertEqual({"pool": 1, "vcpus": 2}, self.explain("late")["refused_by"])

    def test_a_request_for_the_pool_gets_only_its_hosts(self):
        self.assertEqual({"reserved"}, {self.place(n, {"vcpus": 8}, pool="gold")["host"] for n in range(4)})
        self.assertRaises(NoValidHost, self.place, "late", pool="gold")

    def test_retries_moves_and_resizes_stay_in_the_pool(self):
        first = self.place("x")["host"]
        second = self.call("report_failure", kind="instance", id="x", host=first)["host"]
        self.assertEqual({"a", "b"}, {first, second})
        self.assertRaises(NoValidHost, self.call, "begin_move", kind="instance", id="x", resources={"vcpus": 16})
        self.assert_raises_saying(
            NoValidHost, "is in the pool gold", self.call, "begin_move", kind="instance", id="x", dest="reserved"
        )
        self.assertRaises(NoValidHost, self.call, "report_failure", kind="instance", id="x", host=second)
        self.assertEqual(0, self.used("reserved"))


class PlansTest(PoolsTestCase):
    def test_a_cluster_keeps_each_member_in_its_own_pool(self):
        self.assertRaises(NoValidHost, self.cluster, *(member(name, 8) for name in "xyz"))
        where = self.cluster(member("x", 8), member("y", 8), member("z", 8, pool="gold"))
        self.assertEqual(({"a", "b"}, "reserved"), ({where["x"], where["y"]}, where["z"]))

    def test_no_plan_uses_another_pools_room(self):
        self.adopt(a=[member("x", 6)], b=[member("y", 3), member("z", 3)])
        evacuation = self.call("plan_evacuation", hosts=["a"])
        self.assertEqual(([], ["x"]), (evacuation["moves"], [one["id"] for one in evacuation["stuck"]]))
        self.assertEqual([], self.call("plan_rebalance", max_moves=9)["moves"])
        self.assertFalse(self.call("plan_rebalance", max_moves=9, fit={"resources": {"vcpus": 6}})["fits"])
        verdicts = {one["name"]: one["survives"] for one in self.call("check_survival")["domains"]}
        self.assertEqual((False, False), (verdicts["a"], verdicts["b"]))
        self.assertEqual(1, self.call("capacity", request_spec={"resources": {"vcpus": 1}}, without=["a"])["homeless"])

    def test_each_pool_is_evened_out_by_itself(self):
        self.add_hosts(host("second", 32, pool="gold"))
        self.adopt(reserved=[member("g1", 8), member("g2", 8)], a=[member("x", 4), member("y", 4)])
        moves = self.call("plan_rebalance", max_moves=9)["moves"]
        self.assertEqual([("a", "b"), ("reserved", "second")], sorted((one["source"], one["dest"]) for one in moves))

    def test_a_supposed_host_counts_only_for_its_pool(self):
        added = {"with": [host("new", pool="gold")]}
        for pool, count in (("default", 2), ("gold", 5)):
            spec = {"resources": {"vcpus": 8}, "pool": pool}
            self.assertEqual(count, self.call("capacity", request_spec=spec, **added)["count"])

    def test_when_a_host_changes_pool_its_placements_are_audited_and_repaired(self):
        self.adopt(a=[member("x")])
        self.call("update_host", host="a", changes={"pool": "gold"})
        self.assertEqual(["instance x"], [one["subject"] for one in self.call("audit")["breaches"]])
        moves = self.call("plan_rebalance", max_moves=9, repair_only=True)["moves"]
        self.assertEqual([("x", "b")], [(one["id"], one["dest"]) for one in moves])
        self.call("update_placement", kind="instance", id="x", request_spec={"pool": "gold"})
        self.assert_audit_is_clean()

    def test_no_fix_leads_into_another_pool(self):
        self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 16})
        explanation = self.explain("x", host="reserved")
        self.assertEqual(["pool"], explanation["why_not"]["causes"])
        self.assertEqual([{"resources": {"vcpus": 8}}], [fix["request_spec"] for fix in explanation["fixes"]])

    def test_a_fix_goes_by_the_projects_pool_of_today(self):
        self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 16}, context=ALICE)
        self.call("set_project", project="alice", pool="gold")
        self.assertEqual(["ask again: a host can take it now"], [f["summary"] for f in self.explain("x")["fixes"]])


class WhichPoolTest(PoolsTestCase):
    def setUp(self):
        super().setUp()
        self.call("set_project", project="alice", pool="gold")

    def test_the_spec_then_a_forced_host_then_the_project_then_the_default(self):
        as_alice = ADMIN | {"project_id": "alice"}
        self.add_hosts({"host": "disks", "topic": "volume"})
        self.place("named", context=ALICE, pool="default")
        self.place("forced", context=as_alice, availability_zone=":a")
        self.place("project's", context=ALICE)
        self.place("volume", kind="volume", context=ALICE)
        self.place("other's", context=BOB)
        self.adopt(reserved=[member("imported")])
        pools = {one["id"]: one["pool"] for one in self.call("list_placements")["placements"]}
        self.assertEqual(["project's", "imported"], [id_ for id_, pool in pools.items() if pool == "gold"])
        self.assert_audit_is_clean()

    def test_a_forced_host_does_not_override_a_named_pool(self):
        self.assertRaises(NoValidHost, self.place, "x", pool="gold", availability_zone=":a")

    def test_it_is_fixed_when_placed(self):
        self.place("x", context=ALICE)
        self.call("set_project", project="alice", pool=None)
        self.assertEqual("reserved", self.place("x", context=ALICE)["host"])
        self.assertRaises(NoValidHost, self.call, "begin_move", ALICE, kind="instance", id="x")
        self.assertEqual("a", self.place("y", context=ALICE)["host"])

    def test_a_host_that_registers_again_stays_in_its_pool(self):
        self.call("register_host", host=host("reserved", 32))
        self.assertEqual("reserved", self.place("x", context=ALICE)["host"])


class SettingsTest(PoolsTestCase):
    def test_only_its_projects_may_ask_for_it_by_any_method_on_any_worker(self):
        other_worker, spec = self.new_manager(), {"resources": {"vcpus": 1}, "pool": "gold"}
        other_worker.call("run_instance", {"instance_id": "before", "request_spec": spec}, BOB)
        self.call("set_pool", pool="gold", projects=["alice"])
        for method, args in [
            ("run_instance", {"instance_id": "x", "request_spec": spec}),
            ("schedule_cluster", {"cluster_id": "c", "members": [member("y", pool="gold")]}),
            ("explain_request", {"request_spec": spec}),
            ("capacity", {"request_spec": spec}),
        ]:
            self.assert_raises_saying(Forbidden, "'gold' is not open", other_worker.call, method, args, BOB)
            other_worker.call(method, args, ALICE)
        self.assertRaises(NoValidHost, self.place, "z", context=BOB, require={"host": "reserved"})
        self.call("begin_move", BOB, kind="instance", id="before", resources={"vcpus": 2})

    def test_a_projects_own_pool_is_open_to_it_and_every_pool_to_an_admin(self):
        self.call("set_pool", pool="gold", projects=[])
        self.call("set_project", project="bob", pool="gold")
        self.assertEqual({"reserved"}, {self.place("x", context=BOB)["host"], self.place("y", pool="gold")["host"]})
        self.assertRaises(Forbidden, self.place, "z", context=ALICE, pool="gold")

    def test_its_policy_holds_for_it_alone(self):
        self.add_hosts(host("second", 32, pool="gold"))
        self.call("set_pool", pool="gold", policy="pack")
        self.manager = self.new_manager()
        for number in range(3):
            with suppress(NoValidHost):  # The packer keeps room for the large ones that it has seen.
                self.place(f"large{number}", {"vcpus": 32}, pool="gold")
                self.call("release", kind="instance", id=f"large{number}")
        self.assertEqual(1, len({self.place(f"g{number}", pool="gold")["host"] for number in range(4)}))
        self.assertEqual({"a", "b"}, {self.place(number)["host"] for number in range(2)})
        self.call("set_pool", pool="gold", policy=None)
        self.place("spread", pool="gold")
        self.assertEqual({1, 4}, {self.used("reserved"), self.used("second")})

    def test_what_is_left_out_stays_and_null_clears(self):
        self.call("set_pool", pool="gold", projects=["bob", "alice"], policy="pack")
        self.call("set_pool", pool="gold", projects=None, dry_run=True)
        self.assertEqual(["alice", "bob"], self.call("set_pool", pool="gold", policy=None)["projects"])
        self.call("set_pool", pool="gold", projects=None)
        _, gold = self.call("list_pools")["pools"]
        self.assertEqual((None, None, 1), (gold["projects"], gold["policy"], gold["hosts"]))
        self.assert_raises_saying(InvalidRequest, "policy", self.call, "set_pool", pool="gold", policy="tight")

    def test_each_change_leaves_one_event_with_who_and_why(self):
        ann = ADMIN | {"user_name": "ann"}
        for _ in range(2):
            self.call("set_pool", ann, pool="gold", projects=["alice"], reason="bought")
            self.call("set_project", ann, project="alice", quota={"vcpus": 4}, reason="bought")
        for kind, id_, changes in [
            ("pool", "gold", {"projects": {"old": None, "new": ["alice"]}}),
            ("project", "alice", {"quota.vcpus": {"old": None, "new": 4}}),
        ]:
            [event] = self.call("list_events", kind=kind, id=id_)["events"]
            self.assertEqual(("ann", "bought", changes), (event["actor"], event["reason"], event["changes"]))
