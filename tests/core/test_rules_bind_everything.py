"""A rule binds every answer, wherever it came from, and explanations give the reason that decided."""

from scheduler.engine import registry
from scheduler.exception import NoValidHost
from tests.base import ALICE, BOB, host
from tests.conformance import subjects
from tests.planning.base import PlanningTestCase, member


def gpus(count):
    return [{"kind": "a100", "count": count}]


class AddedRuleTest(PlanningTestCase):
    def register(self, source):
        self.patch(registry, "SOURCES", (*registry.SOURCES, source))
        self.manager = self.new_manager()

    def test_the_audit_and_repair_see_a_plug_ins_breach(self):
        self.install(subjects.SUBJECTS["the first release's plug-in"].source)
        self.add_hosts(host("a", labels={"gen": "6"}), host("b", labels={"gen": "5"}))
        self.assertEqual("a", self.place("x", hints={"min_gen": 5})["host"])
        self.add_hosts(host("a", labels={"gen": "4"}))
        breach = {"check": "too_old", "subject": "instance x", "detail": "a fails too_old"}
        self.assertEqual([breach], self.call("audit")["breaches"])
        self.assertEqual([("x", "b")], self.carry_out(self.call("plan_rebalance", max_moves=5, repair_only=True)))
        self.assert_audit_is_clean()

    def test_hints_that_a_plug_in_cannot_read_stop_no_audit_or_plan(self):
        self.install(subjects.SUBJECTS["the manual's plug-in"].source)
        self.add_hosts(host("a"), host("b"))
        self.adopt(a=[member("bad", hints={"min_gen": "five"}), member("good")])
        self.assertEqual(["invalid"], [breach["check"] for breach in self.call("audit")["breaches"]])
        plan = self.call("plan_evacuation", hosts=["a"])
        self.assertEqual((["good"], ["bad"]), tuple([one["id"] for one in plan[part]] for part in ("moves", "stuck")))

    def test_two_projects_with_one_spec_each_get_their_own_host(self):
        self.register(subjects.own_hosts_only)
        self.add_hosts(host("a", labels={"owner": "alice"}), host("b", labels={"owner": "bob"}))
        self.assertEqual(["a", "b"], [self.place(one["project_id"], context=one)["host"] for one in (ALICE, BOB)])

    def test_capacity_counts_under_a_rule_that_reads_usage(self):
        self.register(lambda request, _: [subjects.FillsAtMost(50, request.spec.resources["vcpus"])])
        self.add_hosts(host("a"), host("b"))
        capacity = self.call("capacity", request_spec={"resources": {"vcpus": 1}})
        self.assertEqual((8, True), (capacity["count"], capacity["exact"]))

    def test_evening_out_does_not_make_a_neighbour_break_its_rule(self):
        self.install(subjects.fills_at_most)
        self.add_hosts(host("full"), host("quiet"))
        self.adopt(full=[member(name, 2) for name in "abcd"], quiet=[member("fussy", 2, hints={"percent": 25})])
        self.carry_out(self.call("plan_rebalance", max_moves=5))
        self.assert_audit_is_clean()

    def test_a_cluster_is_placed_in_whichever_order_its_rules_allow(self):
        self.install(subjects.fills_at_most)
        self.add_hosts(host("h"))
        self.assertEqual(
            {"large": "h", "fussy": "h"}, self.cluster(member("large", 6), member("fussy", 2, hints={"percent": 25}))
        )


class WhyNotTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(*(host(f"cn0{n}", 16, zone="az1", cell="c2" if n == 4 else "c1") for n in range(1, 5)))

    def why_not(self, name):
        return self.call("explain", kind="instance", id="x", host=name)["why_not"]["summary"]

    def test_another_host_was_forced(self):
        self.place("x", availability_zone="az1:cn01")
        self.assertEqual("cn04 is not the forced host cn01", self.why_not("cn04"))

    def test_it_failed_the_build(self):
        self.call("report_failure", kind="instance", id="x", host=self.place("x")["host"], reason="disk")
        self.assertEqual("cn01 was tried, and failed the build", self.why_not("cn01"))

    def test_during_and_after_a_move(self):
        self.place("x")
        self.move("begin", "x")
        self.assertEqual("cn02 is taking it over from cn01", self.why_not("cn02"))
        self.move("confirm", "x")
        self.assertEqual("cn04 is in another cell, and allow_cross_cell_move is not set", self.why_not("cn04"))
        self.assertEqual("cn01 is the host that the move leaves", self.why_not("cn01"))

    def test_the_move_named_its_dest(self):
        self.place("x")
        self.move("begin", "x", dest="cn03")
        self.assertEqual("cn02 is not cn03, which the move named as its dest", self.why_not("cn02"))

    def test_a_driver_that_ranks_nothing_gives_its_own_reason(self):
        self.manager = self.new_manager(scheduler_driver="simple")
        self.place("x", prefer={"host": "cn03"})
        reason = "the driver chose the first valid host that used fewest vcpus"
        self.assertEqual(f"cn03 could take it, but {reason}", self.why_not("cn03"))

    def test_a_host_that_has_since_become_the_best_says_what_it_lost_on(self):
        self.place("ballast", availability_zone="az1:cn01")
        self.place("x", require={"host": ["cn01", "cn02"]})
        self.call("release", kind="instance", id="ballast")
        expected = "cn01 could take it, and is the best host today, but then ranked below cn02 on load"
        self.assertEqual(expected, self.why_not("cn01"))

    def test_a_member_of_a_refused_cluster_has_its_cause_and_no_fix(self):
        self.assertRaises(NoValidHost, self.cluster, *(member(id_, 16) for id_ in "vwxyz"))
        explanation = self.call("explain", kind="instance", id="x", host="cn01")
        self.assertIn("they need 80 vcpus", explanation["summary"])
        self.assertEqual(([], ["cluster"]), (explanation["fixes"], explanation["why_not"]["causes"]))

    def test_a_resize_is_explained_at_its_new_size(self):
        self.place("x", {"vcpus": 4})
        for step, args in (("begin", {"resources": {"vcpus": 12}}), ("confirm", {})):
            self.move(step, "x", **args)
            self.assertEqual({"vcpus": 12}, self.call("explain", kind="instance", id="x")["request_spec"]["resources"])


class RefusalTest(PlanningTestCase):
    def explain(self, **spec):
        return self.call("explain_request", request_spec={"resources": {"vcpus": 1}, **spec})

    def test_the_nearest_miss_is_the_host_with_most_devices_free(self):
        self.add_hosts(host("none"), host("one", pci=gpus(1)), host("two", pci=gpus(2)))
        explanation = self.explain(pci=gpus(3))
        self.assertEqual(
            {"host": "two", "reasons": ["needs 3 a100, has 2 free (1 short)"]}, explanation["nearest_miss"]
        )
        [fix] = explanation["fixes"]
        self.assertEqual(("ask for 2 a100, which is 1 fewer", gpus(2)), (fix["summary"], fix["request_spec"]["pci"]))

    def test_the_nearest_miss_is_the_host_with_the_roomiest_numa_node(self):
        nodes = {size: [{"socket": 0, "vcpus": size, "memory_mb": 1}] for size in (2, 5)}
        self.add_hosts(host("flat"), host("two", numa=nodes[2]), host("five", numa=nodes[5]))
        self.assertEqual("five", self.explain(resources={"vcpus": 6}, numa_nodes=1)["nearest_miss"]["host"])

    def test_a_disabled_host_of_the_right_kind_is_nearer_than_one_of_the_wrong_kind(self):
        self.add_hosts(host("plain"), host("off", enabled=False, pci=gpus(1)))
        self.assertEqual({"host": "off", "reasons": ["is disabled"]}, self.explain(pci=gpus(1))["nearest_miss"])

    def test_the_fix_for_a_down_host_is_to_start_it(self):
        self.add_hosts(host("dead", up=False))
        [fix] = self.explain()["fixes"]
        self.assertEqual("start the host dead or its agent", fix["summary"])
        self.assertEqual(([], ["dead"]), (fix["messages"], fix["start_hosts"]))
        self.assertRaises(NoValidHost, self.place, "x")

    def test_it_names_the_label_that_failed(self):
        self.add_hosts(*(host(name, labels={"gen": "5"}) for name in "ab"))
        summary = self.explain(require={"gen": "5", "ssd": "true"})["summary"]
        self.assertEqual("2 hosts refused, by cause: require 2; by label: require.ssd 2", summary)

    def test_a_drain_with_room_only_in_another_zone_says_so_and_names_the_flag(self):
        self.add_hosts(host("a", zone="az1"), host("b", zone="az2"))
        self.adopt(a=[member("x")])
        [stuck] = self.call("plan_evacuation", hosts=["a"])["stuck"]
        for reason in (stuck["reason"], str(self.assertRaises(NoValidHost, self.move, "begin", "x"))):
            self.assertIn("zone 1; a host in another zone could take it, with allow_cross_cell_move", reason)
            self.assertNotIn("cell 1", reason)
        self.assertEqual([], self.call("plan_evacuation", hosts=["a"], allow_cross_cell_move=True)["stuck"])
