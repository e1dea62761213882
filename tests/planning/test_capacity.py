from scheduler.exception import Forbidden, InvalidRequest, NotFound, NoValidHost
from tests.base import ALICE, host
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

    def test_two_nodes_of_several_and_large_pools_are_counted_at_once(self):
        for number in range(200):
            nodes = [{"socket": node, "vcpus": 64, "memory_mb": 262144 + number + node} for node in range(4)]
            self.add_hosts(host(f"n{number}", 256, 2**21, numa=nodes))
        spec = {"resources": {"vcpus": 2, "memory_mb": 2048}, "numa_nodes": 2}
        self.assertEqual(
            {"count": 25600, "by_zone": {"a": 0, "b": 0, "nova": 25600}, "exact": True}, self.room(spec=spec)
        )
        self.add_hosts(host("pool", 10**6, pci=[{"kind": "vf", "count": 100_000}]))
        self.assertEqual(50_000, self.room(spec={"pci": [{"kind": "vf", "count": 2}]})["count"])

    def test_uneven_nodes_count_what_then_places_under_each_policy(self):
        for policy in ("spread", "pack"):
            self.manager = self.new_manager(constraint={"policy": policy})
            for sizes in ([4, 4, 4], [12, 2, 4], [6, 6, 2, 2]):
                name = f"{policy} {sizes}"
                self.add_hosts(host(name, 64, numa=[{"vcpus": size, "memory_mb": 1} for size in sizes]))
                spec = {"numa_nodes": 2, "require": {"host": name}}
                room = self.room(4, spec)
                self.assertTrue(room["exact"])
                for number in range(room["count"]):
                    self.place(f"{name} {number}", {"vcpus": 4}, **spec)
                self.assertRaises(NoValidHost, self.place, "one more", {"vcpus": 4}, **spec)

    def test_another_driver_may_open_an_affinity_group_elsewhere(self):
        self.manager = self.new_manager(scheduler_driver="zone")
        self.assertEqual([True, False], [self.room(spec=spec)["exact"] for spec in ({}, {"groups": group("affinity")})])

    def test_the_kind_follows_from_the_resources_and_anyone_may_ask(self):
        self.add_hosts({"host": "v", "topic": "volume", "resources": {"gigabytes": 100}})
        spec = {"resources": {"gigabytes": 10}}
        self.assertEqual(10, self.call("capacity", ALICE, request_spec=spec)["count"])
        self.assertRaises(Forbidden, self.call, "capacity", ALICE, request_spec=spec, without=["v"])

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
