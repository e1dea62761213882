"""Fencing, restarts, and what binds a running instance to its host."""

from scheduler.exception import NotFound, NoValidHost, WillNotSchedule
from scheduler.manager import Message
from scheduler.rules import Rule
from tests.base import ADMIN, host
from tests.planning.base import PlanningTestCase, group, member, two_nodes, volume
from tests.planning.every_order import try_every_order


class QuietDeadHosts(Rule):
    """It counts what a dead host is still recorded to hold."""

    def admits(self, hosts):
        return hosts.constant(not hosts.used("vcpus")[hosts.matches("host", ["dead"])].any())


class FenceTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1"), host("h2"), host("h3"))
        self.adopt(h1=[member("a", 2)])

    def state(self, name="h1", **args):
        shown = self.call("show_host_resources", host=name, **args)
        return shown["up"], shown["fenced"]

    def modes(self):
        return [(cast.host, cast.args["mode"], cast.args["placement"]["generation"]) for cast in self.casts()]

    def test_it_stays_down_whatever_is_said_of_it(self):
        self.call("fence_host", host="h1")
        for method, args in [
            ("heartbeat", {"host": "h1"}),
            ("register_host", {"host": host("h1", 16)}),
            ("import_hosts", {"hosts": [host("h1")], "static": True}),
            ("set_host_enabled", {"host": "h1", "enabled": True}),
            ("update_host", {"host": "h1", "changes": {"labels": {"ssd": "true"}}}),
            ("register_host", {"host": {"host": "h1", "topic": "volume"}}),
        ]:
            self.call(method, **args)
            self.assertEqual((False, True), self.state(), method)
        self.assertRaises(WillNotSchedule, self.place, "b", availability_zone=":h1")
        self.manager = self.new_manager()
        self.assertEqual((False, True), self.state(topic="volume"))
        self.call("unfence_host", host="h1")
        self.assertEqual([(True, False)] * 2, [self.state(), self.state(topic="volume")])

    def test_the_next_message_of_a_batch_sees_the_fence_and_its_end(self):
        place = (
            "run_instance",
            {"instance_id": "b", "request_spec": {"resources": {"vcpus": 1}, "require": {"host": "h2"}}},
        )
        on_h2 = [(method, {"host": "h2"}) for method in ("fence_host", "heartbeat", "unfence_host")]
        batch = [Message(method, args, ADMIN) for method, args in [*on_h2[:2], place, on_h2[2], place]]
        errors = [type(outcome.error) for outcome in self.manager.handle(batch).outcomes[2::2]]
        self.assertEqual([NoValidHost, type(None)], errors)

    def test_a_silent_host_is_still_down_once_unfenced(self):
        self.call("fence_host", host="h1")
        self.clock.now += 3600
        self.call("unfence_host", host="h1")
        self.assertEqual((False, False), self.state())

    def test_each_change_leaves_one_event(self):
        for method in ("fence_host", "fence_host", "unfence_host"):
            self.call(method, host="h1", reason="the PDU")
        events = self.call("list_events", kind="host", id="h1")["events"][1:]
        self.assertEqual(
            [("fenced", "the PDU"), ("unfenced", "the PDU")], [(one["action"], one["reason"]) for one in events]
        )
        self.assertRaises(NotFound, self.call, "fence_host", host="h9")

    def test_only_a_move_off_a_fenced_host_is_a_restart(self):
        self.call("register_host", host=host("h1", up=False))
        self.move("begin", "a", dest="h2")
        self.move("revert", "a")
        self.call("fence_host", host="h1")
        self.move("begin", "a", dest="h2")
        self.assertEqual([("h2", "live", 2), ("h2", "restart", 4)], self.modes())

    def test_a_move_to_it_is_reverted(self):
        self.move("begin", "a", dest="h2")
        self.call("fence_host", host="h2")
        self.assertEqual(([], 2, 0), (self.call("list_moves")["moves"], self.used("h1"), self.used("h2")))

    def test_a_move_from_it_becomes_a_restart_at_the_same_host(self):
        self.move("begin", "a", dest="h3")
        self.call("fence_host", host="h1")
        self.call("fence_host", host="h1")
        self.assertEqual([("h3", "live", 2), ("h3", "restart", 4)], self.modes())
        self.move("revert", "a", generation=2)  # The failure of the live move.
        self.assertEqual("h3", self.move("confirm", "a", generation=4)["host"])
        self.assert_audit_is_clean()

    def test_a_restart_whose_destination_dies_is_planned_again(self):
        self.call("fence_host", host="h1")
        self.move("begin", "a", dest="h2")
        self.call("fence_host", host="h2")
        self.assertEqual([("a", "h3")], self.carry_out(self.call("plan_evacuation", hosts=["h1", "h2"])))

    def test_a_resize_in_place_is_reverted(self):
        self.move("begin", "a", resources={"vcpus": 4})
        self.call("fence_host", host="h1")
        self.assertEqual(([], 2), (self.call("list_moves")["moves"], self.used("h1")))


class BoundTest(PlanningTestCase):
    def test_cpu_levels(self):
        for name, source, dest, admitted in [
            ("the same level", 2, 2, True),
            ("a higher one", 2, 3, True),
            ("a lower one", 2, 1, False),
            ("level 0 is a level", 1, 0, False),
            ("none at the source", None, 1, True),
            ("none at the destination", 2, None, True),
        ]:
            self.start_afresh()
            self.add_hosts(host("h1", cpu_level=source), host("h2", cpu_level=dest))
            self.adopt(h1=[member("a")])
            self.assertEqual(admitted, bool(self.call("plan_evacuation", hosts=["h1"])["moves"]), name)
            if not admitted:
                self.assert_raises_saying(NoValidHost, f"has cpu_level {dest}", self.move, "begin", "a", dest="h2")
                self.call("fence_host", host="h1")
            self.assertEqual("h2", self.move("begin", "a")["host"], name)

    def test_why_not_asks_the_rules_of_the_move(self):
        self.add_hosts(host("h1", cpu_level=2), host("h2", cpu_level=2), host("old", cpu_level=1))
        self.adopt(h1=[member("a")])
        for causes in (["cpu_level"], []):
            self.move("begin", "a")
            self.assertEqual(causes, self.call("explain", kind="instance", id="a", host="old")["why_not"]["causes"])
            self.move("revert", "a")
            self.call("fence_host", host="h1")

    def test_a_volume_has_no_cpu_level(self):
        self.add_hosts(*({"host": f"v{level}", "topic": "volume", "cpu_level": level} for level in (1, 2)))
        self.adopt(v2=[volume("disk")])
        self.assertEqual("v1", self.call("begin_move", kind="volume", id="disk")["host"])

    def test_what_is_not_movable_stays_while_its_host_may_be_running(self):
        self.add_hosts(host("h1"), host("h2"))
        self.adopt(h1=[member(id_, 2, movable=False) for id_ in "abc"])
        self.assert_raises_saying(NoValidHost, "immovable", self.move, "begin", "a")
        self.assertEqual([], self.call("plan_rebalance", max_moves=9)["moves"])
        self.assertEqual("h1", self.move("begin", "a", resources={"vcpus": 3})["host"])
        self.move("confirm", "a")
        self.assertFalse(self.call("explain", kind="instance", id="a")["request_spec"]["movable"])
        self.call("register_host", host=host("h1", up=False))
        self.assertEqual(3, len(self.call("plan_evacuation", hosts=["h1"])["stuck"]))
        self.call("fence_host", host="h1")
        self.assertEqual(3, len(self.carry_out(self.call("plan_evacuation", hosts=["h1"]))))


class PromiseTest(PlanningTestCase):
    def recover(self, name="dead"):
        """The host must be one that the fleet could lose."""
        domains = self.call("check_survival", scope="host")["domains"]
        self.assertEqual([True], [one["survives"] for one in domains if one["name"] == name])
        self.call("fence_host", host=name)
        plan = self.call("plan_evacuation", hosts=[name], move_groups=True)
        self.assertEqual([], plan["stuck"])
        try_every_order(self.manager, plan["moves"])
        self.carry_out_in_rounds(plan["moves"])
        return plan["moves"]

    def test_a_restart_leaves_its_cell_only_when_its_pool_has_no_host_there(self):
        self.add_hosts(host("dead", cell="c1", pool="p"), host("near", cell="c1"), host("far", cell="c2", pool="p"))
        self.adopt(dead=[member("a")])
        self.assertEqual(["far"], [move["dest"] for move in self.recover()])
        self.add_hosts(host("tiny", 0, cell="c2", pool="p"), host("roomy", cell="c1", pool="p"))
        self.call("fence_host", host="far")
        self.assertRaises(NoValidHost, self.move, "begin", "a")

    def test_a_restart_uses_the_spare_room(self):
        self.add_hosts(host("dead"), host("h2"))
        self.call("set_pool", pool="default", spare_hosts=1)
        for id_ in "ab":
            self.place(id_, {"vcpus": 4}, groups=group("affinity"))
        self.assertRaises(NoValidHost, self.place, "c")
        self.assertEqual(2, len(self.recover()))

    def test_members_that_are_near_one_another_restart_together(self):
        self.add_hosts(host("dead"), host("h2"))
        self.adopt(dead=[member(one, near={"instance": other, "within": "host"}) for one, other in ("ab", "ba")])
        self.assertEqual([0, 0], [move["together"] for move in self.recover()])

    def test_numa_nodes_are_named_when_a_move_would_pick_the_wrong_ones(self):
        self.add_hosts(host("dead", 24, numa=two_nodes(12)), host("h2", 12, numa=two_nodes(6)))
        self.adopt(dead=[member(f"i{number}", size, numa_nodes=1) for number, size in enumerate([3, 3, 2, 2, 2])])
        self.assertEqual(5, len([move["numa_nodes"] for move in self.recover()]))
        self.assert_audit_is_clean()

    def test_survival_does_not_promise_what_a_plug_in_would_refuse(self):
        self.add_hosts(host("dead", rack="r1"), host("h2", rack="r1"))
        self.adopt(dead=[member("a", 4), member("b", 4)])
        self.install(lambda request, fleet: [QuietDeadHosts()])
        [dead, _] = self.call("check_survival", scope="host")["domains"]
        self.assertIsNone(dead["survives"])
        self.assertIn("no order was found", dead["reason"])

    def test_a_move_under_way_keeps_its_destination_in_the_check_too(self):
        self.add_hosts(host("dead", 10), host("h2", 6), host("h3", 4))
        self.adopt(dead=[member("a", 4), member("b", 6)])
        self.move("begin", "a", dest="h2")
        self.assertFalse(self.call("check_survival", scope="host")["domains"][0]["survives"])


class WhatADrainLeavesTest(PlanningTestCase):
    def test_it_says_when_n_plus_one_is_lost(self):
        for name, hosts, at_risk in [("three hosts", 3, ["h1", "h2"]), ("one more", 4, [])]:
            self.start_afresh()
            self.add_hosts(*(host(f"h{number}") for number in range(hosts)), host("far", cell="other"))
            self.adopt(**{f"h{number}": [member(f"i{number}", 4)] for number in range(3)})
            self.assertTrue(self.call("check_survival", scope="host")["survives"])
            afterwards = self.call("plan_evacuation", hosts=["h0"])["afterwards"]
            self.assertEqual((not at_risk, at_risk), (afterwards["survives"], afterwards["at_risk"]), name)

    def test_on_a_large_fleet_it_says_how_much_it_checked(self):
        self.add_hosts(*(host(f"h{number}") for number in range(202)))
        self.adopt(**{f"h{number}": [member(f"i{number}")] for number in range(202)})
        afterwards = self.call("plan_evacuation", hosts=["h0"])["afterwards"]
        self.assertEqual({"survives": None, "at_risk": [], "hosts": 201, "checked": 10}, afterwards)

    def test_it_names_its_topics_and_what_remains(self):
        self.add_hosts(*({"host": name, "topic": topic} for name in ("h1", "h2") for topic in ("compute", "volume")))
        self.adopt(h1=[volume("disk", 20)])
        for topic, topics, remaining in [
            (None, ["compute"], [{"host": "h1", "topic": "volume", "used": {"gigabytes": 20}}]),
            ("all", ["compute", "volume"], []),
        ]:
            plan = self.call("plan_evacuation", hosts=["h1"], topic=topic)
            self.assertEqual((topics, remaining), (plan["topics"], plan["remaining"]))

    def test_a_destination_shows_what_is_arriving(self):
        self.add_hosts(host("h1"), host("h2"))
        self.adopt(h1=[member("a", 2), member("b", 2)])
        self.move("begin", "a")
        self.move("begin", "b", resources={"vcpus": 3})
        self.assertEqual([], self.call("show_host_resources", host="h1")["arriving"])
        [arrival] = self.call("show_host_resources", host="h2")["arriving"]
        self.assertEqual(("a", "h1", {"vcpus": 2}), (arrival["id"], arrival["source"], arrival["resources"]))
