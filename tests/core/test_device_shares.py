"""Shares of a device, and devices' numbers, with each feature that touches them."""

from scheduler.exception import InvalidRequest, NoValidHost, OverQuota
from tests.base import ManagerTestCase, host

NODES = [{"socket": node, "vcpus": 16, "memory_mb": 0} for node in (0, 1)]


def gpus(name, *counts):
    """With two counts, the host has a pool on each of two NUMA nodes."""
    if len(counts) == 1:
        return host(name, 32, pci=[{"kind": "gpu", "count": counts[0]}])
    pools = [{"kind": "gpu", "count": count, "numa_node": node} for node, count in enumerate(counts)]
    return host(name, 32, numa=NODES, pci=pools)


def wanting(*amounts, **terms):
    """A number is a share, and a list of one is a count."""
    sizes = [{"count": one[0]} if isinstance(one, list) else {"share": one} for one in amounts]
    return {"resources": {"vcpus": 1}, "pci": [{"kind": "gpu", **size, **terms} for size in sizes]}


class SharesTestCase(ManagerTestCase):
    def take(self, id_, *amounts, **terms):
        return [one["devices"] for one in self.place(id_, **wanting(*amounts, **terms))["pci"]]

    def adopt(self, id_, name, spec, **more):
        self.call("import_placements", placements=[{"id": id_, "host": name, "request_spec": spec, **more}])

    def held(self):
        return {one["id"]: one["pci"] for one in self.call("list_placements")["placements"]}

    def count(self, *amounts, **terms):
        return self.call("capacity", request_spec=wanting(*amounts, **terms))["count"]


class PlacingTest(SharesTestCase):
    def test_a_placement_names_its_share_and_its_device(self):
        self.add_hosts(gpus("h", 1, 2))
        self.take("whole", [1])
        held = {"kind": "gpu", "count": 1, "numa_node": 1, "devices": [1], "share": 460}
        self.assertEqual([held], self.place("part", **wanting(460))["pci"])
        pool = self.call("show_host_resources", host="h")["pci"][1]
        self.assertEqual((1, [{"device": 1, "used": 460}]), (pool["used"], pool["shared"]))

    def test_a_share_goes_to_the_tightest_device_and_a_whole_one_is_shared_with_none(self):
        self.add_hosts(gpus("h", 3))
        taken = [self.take(id_, amount) for id_, amount in enumerate([600, 700, 300, [1], 400])]
        self.assertEqual([[[0]], [[1]], [[1]], [[2]], [[0]]], taken)
        self.assertRaises(NoValidHost, self.take, "more", 1)
        self.call("release", kind="instance", id=1)
        self.assertRaises(NoValidHost, self.take, "whole", [1])
        self.call("release", kind="instance", id=2)
        self.manager = self.new_manager()
        self.assertEqual([[1]], self.take("whole", [1]))
        self.assert_audit_is_clean()

    def test_several_devices_come_from_several_pools_where_the_policy_allows(self):
        self.add_hosts(gpus("h", 2, 2))
        self.assertRaises(NoValidHost, self.take, "close", [3], numa_policy="required")
        self.assertEqual([[0, 1], [2]], self.take("anywhere", [3]))

    def test_a_bad_share_is_refused_by_name(self):
        self.add_hosts(gpus("h", 1))
        for share in (0, 1001, -1, 0.5, True, "half"):
            self.assert_raises_saying(InvalidRequest, "pci[0].share", self.take, "x", share)
        self.assert_raises_saying(InvalidRequest, "pci[0].share is a part of one", self.take, "x", 500, count=1)

    def test_a_refusal_says_what_is_left_and_the_fix_asks_for_that(self):
        self.add_hosts(gpus("h", 2))
        self.take("a", 700), self.take("b", 800)
        self.assertRaises(NoValidHost, self.take, "x", 460)
        explanation = self.call("explain", kind="instance", id="x")
        self.assertEqual(
            ["needs 460 thousandths of one gpu, has 300 (160 short)"], explanation["nearest_miss"]["reasons"]
        )
        self.assertEqual([{"kind": "gpu", "share": 300}], explanation["fixes"][0]["request_spec"]["pci"])

    def test_devices_beyond_numbering_are_held_by_count(self):
        self.add_hosts(gpus("h", 10**15))
        self.assertEqual([[]], self.take("most", [10**15 - 1]))
        self.assertEqual(1, len(self.take("part", 500)[0]))
        self.assertRaises(NoValidHost, self.take, "whole", [1])
        self.assert_audit_is_clean()

    def test_no_number_is_given_twice_after_the_pools_change(self):
        self.add_hosts(gpus("h", 1, 1))
        self.take("first", [1]), self.take("second", [1])
        self.add_hosts(gpus("h", 2, 2))
        self.assertNotIn(self.take("third", [1]), ([[0]], [[1]]))
        [breach] = self.call("audit")["breaches"]
        self.assertEqual("holds gpu 1, which h lists in another pool", breach["detail"])


class QuotaTest(SharesTestCase):
    def test_a_share_counts_as_its_fraction_of_a_device(self):
        self.add_hosts(gpus("h", 8))
        member = {"is_admin": True, "project_id": "lab"}
        self.call("set_project", project="lab", quota={"gpu": 1})
        for id_ in range(9):
            self.place(id_, context=member, **wanting(100))
        self.assertEqual(0.9, self.call("show_usage", project="lab")["projects"][0]["used"]["gpu"])
        refusal = "it uses 0.9 of 1, and asks for 0.101 more"
        self.assert_raises_saying(OverQuota, refusal, self.place, "x", context=member, **wanting(101))
        self.assertEqual(2, self.call("capacity", member, request_spec=wanting(50))["count"])
        self.place(9, context=member, **wanting(100))
        self.assertIs(1, self.call("show_usage", project="lab")["projects"][0]["used"]["gpu"])
        self.assert_audit_is_clean()
        for id_ in range(10):
            self.call("release", kind="instance", id=id_)
        self.assertEqual({}, self.call("show_usage", project="lab")["projects"][0]["used"])


class PlanningTest(SharesTestCase):
    def test_capacity_counts_device_by_device(self):
        self.add_hosts(gpus("h", 1, 1))
        self.take("a", 300)
        self.assertEqual([3, 1, 1, 2], [self.count(400), self.count([1]), self.count([1], 300), self.count(400, 300)])

    def test_a_cluster_is_seated_where_one_at_a_time_fails(self):
        self.add_hosts(gpus("h", 2))
        shares = [500, 400, 300, 300, 300, 200]
        members = [{"id": str(id_), "request_spec": wanting(share)} for id_, share in enumerate(shares)]
        self.call("schedule_cluster", cluster_id="c", members=members)
        self.assertEqual((0, 6), (self.count(1), len(self.held())))
        self.assert_audit_is_clean()

    def test_a_move_holds_its_share_at_both_ends_and_a_resize_keeps_its_device(self):
        self.add_hosts(gpus("a", 2), gpus("b", 1))
        self.adopt("vm", "a", wanting(600), pci=[{"kind": "gpu", "share": 600, "devices": [1]}])
        resized = self.call("begin_move", kind="instance", id="vm", dest="a", resources={"vcpus": 2})
        self.assertEqual(([1], 2), (resized["pci"][0]["devices"], self.count([1])))
        self.call("confirm_move", kind="instance", id="vm")
        self.assertEqual([0], self.call("begin_move", kind="instance", id="vm", dest="b")["pci"][0]["devices"])
        self.assertEqual(1, self.count([1]))
        self.call("confirm_move", kind="instance", id="vm")
        self.assertEqual(2, self.count([1]))
        self.assert_audit_is_clean()

    def test_shares_are_gathered_to_free_a_whole_device(self):
        self.add_hosts(*(gpus(f"h{number}", 1) for number in range(12)))
        for number in range(24):
            self.adopt(number, f"h{number // 2}", wanting(300))
        plan = self.call("plan_rebalance", max_moves=9, fit=wanting([1]))
        self.assertEqual((True, 2), (plan["fits"], len(plan["moves"])))


class ImportTest(SharesTestCase):
    def test_numbers_that_are_left_out_keep_clear_of_those_stated(self):
        self.add_hosts(gpus("h", 2, 2))
        placements = [
            {"id": "guessed", "request_spec": wanting([1])},
            {"id": "by pool", "request_spec": wanting([1]), "pci": [{"kind": "gpu", "numa_node": 0}]},
            {"id": "by number", "request_spec": wanting([2]), "pci": [{"kind": "gpu", "devices": [3, 0]}]},
        ]
        self.call("import_placements", placements=[one | {"host": "h"} for one in placements])
        held = {id_: [(one["numa_node"], *one["devices"]) for one in pci] for id_, pci in self.held().items()}
        self.assertEqual({"by number": [(0, 0), (1, 3)], "by pool": [(0, 1)], "guessed": [(1, 2)]}, held)
        self.assert_audit_is_clean()

    def test_an_overbooked_device_is_reported_and_repaired(self):
        self.add_hosts(gpus("a", 1), gpus("b", 1))
        self.adopt("x", "a", wanting(600)), self.adopt("y", "a", wanting(700))
        details = [breach["detail"] for breach in self.call("audit")["breaches"]]
        self.assertIn("uses 1300 thousandths of gpu 0, of a capacity of 1000", details)
        self.assertEqual(["b"], [move["dest"] for move in self.call("plan_rebalance", max_moves=9)["moves"]])

    def test_numbers_must_match_the_count(self):
        self.add_hosts(gpus("h", 4))
        for held in ({"count": 2, "devices": [1]}, {"devices": [1, 1]}):
            pci = [{"kind": "gpu", **held}]
            self.assert_raises_saying(InvalidRequest, "pci[0].devices", self.adopt, "x", "h", wanting([2]), pci=pci)
