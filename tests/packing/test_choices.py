"""Choices that other schedulers have been reported to get wrong, through the manager."""

from collections import Counter
from random import Random

from benchmarks.packing_rivals import BestFit, place
from scheduler.engine.engine import Engine
from scheduler.engine.fleet import Fleet
from scheduler.engine.pool_policies import Policies
from scheduler.model import Request
from scheduler.schema.hosts import parse_host
from scheduler.schema.specs import parse_spec
from tests.base import ManagerTestCase, host

GB = 1024


def gpus(count, **more):
    return [{"kind": "gpu", "count": count, **more}]


class ChoicesTestCase(ManagerTestCase):
    def place_pair(self, name, policy, vcpus=8):
        spec = {"resources": {"vcpus": vcpus}, "groups": [{"name": name, "policy": policy, "scope": "rack"}]}
        members = [{"id": f"{name}{number}", "request_spec": spec} for number in range(2)]
        return sorted(
            one["host"] for one in self.call("schedule_cluster", cluster_id=name, members=members)["placements"]
        )


class SpreadTest(ChoicesTestCase):
    def test_it_evens_out_the_scarcest_resource(self):
        self.add_hosts(host("large", 128, 768 * GB), host("small", 128, 256 * GB))
        hosts = Counter(self.place(id_, {"vcpus": 4, "memory_mb": 32 * GB})["host"] for id_ in range(16))
        self.assertEqual({"large": 12, "small": 4}, hosts)
        self.assertEqual([], self.call("plan_rebalance", max_moves=9)["moves"])

    def test_rebalancing_would_not_move_what_was_just_placed_or_drained(self):
        rng = Random(0)
        self.add_hosts(*(host(f"h{n}", rng.choice([32, 64, 128]), rng.choice([128, 512]) * GB) for n in range(6)))
        for id_ in range(30):
            self.place(id_, {"vcpus": 4, "memory_mb": 16 * GB})
            self.assertEqual([], self.call("plan_rebalance", max_moves=9)["moves"], id_)
        self.call("set_host_enabled", host="h0", enabled=False)
        for move in self.call("plan_evacuation", hosts=["h0"])["moves"]:
            self.call("begin_move", kind="instance", id=move["id"], dest=move["dest"])
            self.call("confirm_move", kind="instance", id=move["id"])
        self.assertEqual((0, []), (self.used("h0"), self.call("plan_rebalance", max_moves=9)["moves"]))

    def test_it_keeps_the_node_of_a_device_free(self):
        nodes = [{"socket": node, "vcpus": 8} for node in (0, 1)]
        self.add_hosts(host("h", 16, numa=nodes, pci=gpus(1, numa_node=0)))
        self.assertEqual([1], self.place("plain", {"vcpus": 8}, numa_nodes=1)["numa_nodes"])
        self.assertEqual([0], self.place("gpu", {"vcpus": 8}, pci=gpus(1, numa_policy="required"))["numa_nodes"])

    def test_a_soft_affinity_cluster_takes_a_rack_that_holds_it_whole(self):
        self.add_hosts(host("a", 8, rack="small"), host("b", 8, rack="large"), host("c", 8, rack="large"))
        self.assertEqual(["b", "c"], self.place_pair("pair", "soft-affinity"))
        self.assert_audit_is_clean()

    def test_it_is_split_where_no_rack_does(self):
        self.add_hosts(host("a", 8, rack="left"), host("b", 8, rack="right"))
        self.assertEqual(["a", "b"], self.place_pair("pair", "soft-affinity"))


class PackTest(ChoicesTestCase):
    options = {"constraint": {"policy": "pack"}}

    def test_it_keeps_the_host_with_most_devices_whole(self):
        self.add_hosts(host("four", 16, pci=gpus(4)), host("two", 64, pci=gpus(2)))
        self.assertEqual(["two", "four"], [self.place(count, pci=gpus(count))["host"] for count in (2, 4)])

    def test_so_it_does_when_it_has_seen_only_plain_requests(self):
        self.add_hosts(host("plain", 64))
        for id_ in range(20):
            self.place(f"plain{id_}", {"vcpus": 2})
        self.test_it_keeps_the_host_with_most_devices_whole()

    def test_so_it_does_for_a_cluster(self):
        self.add_hosts(host("four", 64, pci=gpus(4)), host("two", 64, pci=gpus(2)))
        members = [{"id": id_, "request_spec": {"resources": {"vcpus": 1}, "pci": gpus(1)}} for id_ in "ab"]
        self.call("schedule_cluster", cluster_id="c", members=members)
        self.assertEqual("four", self.place("large", pci=gpus(4))["host"])

    def racks_that_have_seen_a_pair(self):
        self.add_hosts(*(host(f"{rack}{number}", 8, rack=rack) for number in (1, 2) for rack in "ab"))
        self.place_pair("first", "affinity")
        self.call("release_cluster", cluster_id="first")

    def test_it_keeps_a_rack_whole(self):
        self.racks_that_have_seen_a_pair()
        self.assertEqual(["a1", "a2"], [self.place(id_, {"vcpus": 8})["host"] for id_ in "xy"])
        self.assertEqual(["b1", "b2"], self.place_pair("second", "affinity"))

    def test_a_cluster_does_too(self):
        self.racks_that_have_seen_a_pair()
        members = [{"id": id_, "request_spec": {"resources": {"vcpus": 8}}} for id_ in "xy"]
        self.call("schedule_cluster", cluster_id="jobs", members=members)
        self.assertEqual(["b1", "b2"], self.place_pair("second", "affinity"))


class ConsolidateTest(PackTest):
    options = {"constraint": {"policy": "consolidate"}}

    def test_it_opens_no_more_hosts_than_best_fit(self):
        rng = Random(0)
        hosts = [host(f"h{number}", 64, 256 * GB) for number in range(200)]
        flavors = [
            {"vcpus": vcpus, "memory_mb": vcpus * each * GB} for vcpus, each in ((1, 2), (2, 4), (4, 4), (8, 2), (4, 8))
        ]
        asked = rng.choices(flavors, k=600)
        self.add_hosts(*hosts)
        ours = {self.place(id_, resources)["host"] for id_, resources in enumerate(asked)}
        rival = Engine(Fleet(map(parse_host, hosts)), Policies(BestFit()))
        theirs = {place(rival, Request("instance", "vm", parse_spec({"resources": one}))).host for one in asked}
        self.assertLessEqual(len(ours), len(theirs))
        self.assertEqual(len(ours), self.call("status")["topics"]["compute"]["busy"])


class ConsolidatingPoolTest(ManagerTestCase):
    def test_placing_and_plans_keep_its_hosts_empty(self):
        self.add_hosts(*(host(f"h{number}", 8, 8 * GB, pool="green") for number in range(4)))
        self.call("set_pool", pool="green", policy="consolidate")
        hosts = [self.place(id_, {"vcpus": 3, "memory_mb": GB}, pool="green")["host"] for id_ in range(3)]
        self.assertEqual(["h0", "h0", "h1"], hosts)
        self.call("release", kind="instance", id=0)
        self.assertEqual(["h0"], [move["dest"] for move in self.call("plan_evacuation", hosts=["h1"])["moves"]])
        self.assertEqual([], self.call("plan_rebalance", max_moves=9)["moves"])
