from scheduler.exception import InvalidRequest, NotFound
from tests.base import host
from tests.planning.base import PlanningTestCase, group, member, two_nodes
from tests.planning.test_clusters import awkward, half_full


class CapacityTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1", zone="a"), host("h2", zone="a"), host("h3", zone="b"))

    def room(self, vcpus=2, spec=None, **args):
        return self.call("capacity", request_spec={"resources": {"vcpus": vcpus}, **(spec or {})}, **args)

    def test_it_counts_by_zone_and_claims_nothing(self):
        self.adopt(h1=[member("a", 3)])
        self.call("set_host_enabled", host="h3", enabled=False)
        for _ in range(2):
            self.assertEqual({"count": 6, "by_zone": {"a": 6, "b": 0}, "exact": True}, self.room())

    def test_a_vast_count_takes_no_time(self):
        self.add_hosts(*(host(f"vast{n}", resources={"vcpus": {"total": 10**15, "ratio": 1000}}) for n in range(20)))
        self.assertEqual(20 * 10**18 + 24, self.room(1)["count"])

    def test_devices_count_only_beside_nodes_with_room(self):
        self.add_hosts(host("gpu", numa=two_nodes(), pci=[{"kind": "gpu", "count": 3, "numa_node": 0}]))
        for policy, count in (("preferred", 3), ("required", 2)):
            self.assertEqual(count, self.room(spec={"pci": [{"kind": "gpu", "numa_policy": policy}]})["count"])

    def test_a_plug_in_rule_counts_and_a_count_cut_short_says_so(self):
        self.install(half_full)
        self.assertEqual((6, True), (self.room()["count"], self.room()["exact"]))
        self.add_hosts(host("vast", 10**9))
        self.manager.conf.set_override("effort", 0.01, "planning")
        self.assertFalse(self.room()["exact"])

    def test_without_a_host_its_instances_take_room_elsewhere(self):
        self.adopt(h1=[member("a", 6), member("b", 2, require={"host": "h1"})])
        room = self.room(without=["h1"])
        self.assertEqual(({"a": 1, "b": 4}, 2, 1), (room["by_zone"], room["displaced"], room["homeless"]))

    def test_with_a_host_that_is_never_registered(self):
        self.assertEqual({"a": 8, "b": 4, "c": 8}, self.room(**{"with": [host("new", 16, zone="c")]})["by_zone"])
        self.assertEqual(12, self.room()["count"])
        self.assert_raises_saying(InvalidRequest, "with[0]", self.room, **{"with": [host("h1")]})
        self.assertRaises(NotFound, self.room, without=["new"])


class SurvivalTest(PlanningTestCase):
    def verdicts(self, scope="rack", **args):
        return {one["name"]: one["survives"] for one in self.call("check_survival", scope=scope, **args)["domains"]}

    def test_each_rack_is_lost_in_turn(self):
        self.add_hosts(host("h1", rack="r1"), host("h2", rack="r1"), host("h3", rack="r2"))
        self.adopt(h1=[member("a", 4)], h2=[member("b", 4)], h3=[member("c", 2)])
        answer = self.call("check_survival", scope="rack")
        self.assertEqual((False, [False, True]), (answer["survives"], [one["survives"] for one in answer["domains"]]))
        self.assertIn("instance a, instance b cannot be placed together", answer["domains"][0]["reason"])
        self.assertEqual({"h1": True, "h2": True, "h3": True}, self.verdicts("host"))
        self.assertTrue(self.call("check_survival", scope="rack", **{"with": [host("h4", 4)]})["survives"])
        self.assertEqual({"nova/r1": False}, self.verdicts(without=["h3"]))

    def test_it_searches_where_greedy_fails(self):
        self.add_hosts(host("old", 20), host("h1", 10), host("h2", 10))
        self.adopt(old=awkward())
        self.assertTrue(self.verdicts("host")["old"])

    def test_a_group_lost_whole_restarts_together_elsewhere(self):
        self.add_hosts(host("h1"), host("h2", 4), host("h3", 4))
        self.adopt(h1=[member(id_, 2, groups=group("affinity")) for id_ in "ab"])
        self.assertTrue(self.verdicts("host")["h1"])
        self.adopt(h1=[member("c", 2, groups=group("affinity"))])
        self.assertFalse(self.verdicts("host")["h1"])

    def test_only_those_that_asked_for_no_zone_survive_its_loss(self):
        self.add_hosts(host("h1", zone="a"), host("h2", zone="b"))
        self.adopt(h1=[member("free")], h2=[member("bound", availability_zone="b")])
        self.assertEqual({"a": True, "b": False}, self.verdicts("zone"))
