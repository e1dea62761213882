"""Ids, onward casts, retries and the faults that other schedulers had."""

from scheduler.exception import Forbidden, InvalidRequest, NotFound, NoValidHost, Undecided, WillNotSchedule
from scheduler.manager import Message
from tests.base import ADMIN, ALICE, BOB, ManagerTestCase, host

SMALL = {"resources": {"vcpus": 1}}


class IdsTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("a"), host("b"), *({"host": name, "topic": "network"} for name in "ab"))

    def test_the_same_request_twice_claims_once(self):
        self.assertEqual(self.place(7), self.place("7"))
        self.assertEqual(1, self.used("a") + self.used("b"))
        self.assertEqual(1, len(self.casts()))

    def test_one_network_twice_in_one_batch_gets_one_host(self):
        message = Message("set_network_host", {"network_id": "n"}, ADMIN)
        first, second = self.manager.handle([message, message]).outcomes
        self.assertEqual(first.result, second.result)
        self.assertEqual([1, 0], [self.used(name, "networks", "network") for name in "ab"])

    def test_the_same_id_with_another_spec_is_invalid(self):
        self.place("x", require={"zone": ["nova"]})
        self.place("x", {"disk_gb": 0, "vcpus": 1}, require={"zone": "nova"})
        self.assertRaises(InvalidRequest, self.place, "x", {"vcpus": 2}, require={"zone": "nova"})

    def test_a_refused_id_may_be_asked_again(self):
        self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 9})
        self.assertEqual("a", self.place("x")["host"])

    def test_a_released_id_stays_released_for_the_retention(self):
        self.place("placed", context=ALICE)
        for id_ in ("placed", "placed", "never placed"):
            self.call("release", kind="instance", id=id_)
            self.assertRaises(WillNotSchedule, self.place, id_, context=ALICE)
        self.assertEqual(0, self.used("a"))
        self.clock.now += 7 * 24 * 3600 - 1
        self.assertEqual(0, self.manager.purge())
        self.clock.now += 2
        self.assertEqual(2, self.manager.purge())
        self.call("heartbeat", host="a")
        self.assertEqual("a", self.place("placed")["host"])

    def test_another_projects_id_is_forbidden(self):
        self.place("x", context=ALICE)
        self.assertRaises(Forbidden, self.place, "x", context=BOB)
        self.assertRaises(Forbidden, self.place, "y", context=BOB, near={"instance": "x"})
        for method, more in [("release", {}), ("explain", {}), ("report_failure", {"host": "a", "reason": "r"})]:
            self.assertRaises(Forbidden, self.call, method, BOB, kind="instance", id="x", **more)
        self.assertEqual(1, self.used("a"))
        self.call("release", {"roles": ["Admin"]}, kind="instance", id="x")
        self.assertEqual(0, self.used("a"))

    def test_the_onward_cast_carries_context_and_unknown_arguments(self):
        context = {**ALICE, "auth_token": "secret", "request_id": "req-1"}
        known = {"instance_id": 7, "request_spec": SMALL, "topic": "compute", "availability_zone": "nova"}
        placement = self.call("schedule_run_instance", context, **known, options={}, dry_run="theirs", files=[None])
        [cast] = self.casts()
        self.assertEqual(context, cast.context)
        self.assertEqual(
            {"instance_id": "7", "request_spec": SMALL, "placement": placement, "dry_run": "theirs", "files": [None]},
            cast.args,
        )

    def test_a_dry_run_claims_stores_and_casts_nothing(self):
        answer = self.call("run_instance", instance_id="x", request_spec=SMALL, options={"dry_run": True})
        self.assertEqual((0, []), (self.used("a"), self.casts()))
        self.assertRaises(NotFound, self.call, "explain", kind="instance", id="x")
        self.assertEqual(answer, self.place("x"))


class RetryTest(ManagerTestCase):
    def fail_on(self, name):
        return self.call("report_failure", kind="instance", id="x", host=name, reason="no disk")

    def test_moves_to_untried_hosts_then_frees_the_claim(self):
        self.add_hosts(*(host(name) for name in "abcd"))
        self.call("run_instance", instance_id="x", request_spec=SMALL, image="debian")
        self.assertEqual([("b", 2), ("c", 3)], [(one["host"], one["generation"]) for one in map(self.fail_on, "ab")])
        self.assert_raises_saying(NoValidHost, "failed on 3 hosts", self.fail_on, "c")
        self.assertEqual([0, 0, 0, 0], [self.used(name) for name in "abcd"])
        self.assertEqual({(name, "debian") for name in "abc"}, {(one.host, one.args["image"]) for one in self.casts()})
        self.assertEqual(4, self.place("x")["generation"])

    def test_frees_the_claim_when_no_other_host_is_valid(self):
        self.add_hosts(host("a"))
        self.place("x")
        self.assertRaises(NoValidHost, self.fail_on, "a")
        self.assertEqual(0, self.used("a"))
        self.assertIsNone(self.fail_on("a"))

    def test_a_stale_report_changes_nothing(self):
        self.add_hosts(*(host(name) for name in "abc"))
        self.place("x")
        self.assertEqual(self.fail_on("a"), self.fail_on("a"))
        self.assertEqual([0, 1, 0], [self.used(name) for name in "abc"])

    def test_a_forced_host_binds_only_the_first_placement_but_its_zone_stays(self):
        self.add_hosts(host("a", zone="z"), host("other zone"), host("b", zone="z"))
        self.place("x", availability_zone="z:a")
        self.assertEqual("b", self.fail_on("a")["host"])

    def test_the_only_member_of_an_affinity_group_may_go_elsewhere(self):
        self.add_hosts(host("a"), host("b"))
        self.place("x", groups=[{"name": "g", "policy": "affinity"}])
        self.assertEqual("b", self.fail_on("a")["host"])
        self.assertEqual("b", self.place("y", groups=[{"name": "g", "policy": "affinity"}])["host"])
        self.assert_audit_is_clean()

    def test_one_failure_does_not_shun_a_host(self):
        self.add_hosts(host("a"), host("b"))
        self.place("x")
        self.fail_on("a")
        self.assertEqual("a", self.place("y")["host"])


class RulesTest(ManagerTestCase):
    def test_overcommit_never_gives_one_placement_more_than_the_total(self):
        self.add_hosts(host("h", {"total": 8, "ratio": 16}))
        self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 12})
        for index in range(16):
            self.place(index, {"vcpus": 8})

    def test_capacity_is_exact_in_decimals(self):
        self.add_hosts(host("h", {"total": 104, "reserved": 4, "ratio": 1.15}))
        self.assertEqual(115, self.call("show_host_resources", host="h")["resources"]["vcpus"]["capacity"])

    def test_a_burst_of_volumes_stops_when_the_hosts_are_full(self):
        self.add_hosts(*({"host": name, "topic": "volume", "resources": {"gigabytes": 100}} for name in "ab"))
        spec = {"resources": {"gigabytes": 30}}
        burst = [Message("create_volume", {"volume_id": index, "request_spec": spec}, ADMIN) for index in range(10)]
        self.assertEqual(6, sum(outcome.error is None for outcome in self.manager.handle(burst).outcomes))

    def test_the_last_of_5000_hosts_is_found(self):
        self.add_hosts(*(host(f"h{index}", 1 + (index == 4999)) for index in range(5000)))
        self.assertEqual("h4999", self.place("x", {"vcpus": 2})["host"])

    def test_many_pools_of_one_cost_no_search(self):
        for count in (8, 48):
            nodes = [{"socket": index, "vcpus": 1, "memory_mb": 1} for index in range(count + 16)]
            pools = [{"kind": f"k{count}", "count": 1, "numa_node": 16 + index} for index in range(count)]
            self.add_hosts(host(f"h{count}", 64, numa=nodes, pci=pools))
            wanted = [{"kind": f"k{count}", "count": count, "numa_policy": "required"}]
            self.assertRaises(NoValidHost, self.place, count, {"vcpus": count - 1}, numa_nodes=count - 1, pci=wanted)
            numbered = [pool | {"devices": [number]} for number, pool in enumerate(pools)]
            self.assertEqual(numbered, self.place(count, {"vcpus": count}, numa_nodes=count, pci=wanted)["pci"])

    def test_two_kinds_that_no_choice_of_nodes_reaches_are_refused(self):
        nodes = [{"socket": index, "vcpus": 1, "memory_mb": 1} for index in range(40)]
        self.add_hosts(host("h", 64, numa=nodes, pci=[{"kind": "ab"[at % 2], "numa_node": at} for at in range(40)]))
        for policy in ("required", "socket"):
            wanted = [{"kind": kind, "count": count, "numa_policy": policy} for kind, count in (("a", 11), ("b", 10))]
            self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 20}, numa_nodes=20, pci=wanted)

    def test_a_choice_of_nodes_too_hard_to_settle_is_undecided(self):
        nodes = [{"socket": index, "vcpus": 1, "memory_mb": 1} for index in range(40)]
        pools = [
            {"kind": kind, "count": count, "numa_node": at}
            for at in range(40)
            for kind, count in (("a", at), ("b", 40 - at))
        ]
        self.add_hosts(host("h", 64, numa=nodes, pci=pools))
        wanted = [{"kind": kind, "count": 401, "numa_policy": "required"} for kind in "ab"]
        self.assertRaises(Undecided, self.place, "x", {"vcpus": 20}, numa_nodes=20, pci=wanted)
        loose = [{**devices, "numa_policy": "preferred"} for devices in wanted]
        self.assertEqual("h", self.place("x", {"vcpus": 20}, numa_nodes=20, pci=loose)["host"])

    def test_near_outweighs_sparing_devices(self):
        self.add_hosts(host("gpu", rack="r", pci=[{"kind": "g"}]), host("plain", rack="r"))
        self.place("a", {"vcpus": 7}, availability_zone="nova:gpu")
        self.assertEqual(["gpu", "plain"], [self.place("b", near={"instance": "a"})["host"], self.place("c")["host"]])

    def test_one_numa_node_cannot_borrow_from_another(self):
        self.add_hosts(host("h", numa=[{"socket": socket, "vcpus": 4, "memory_mb": 8192} for socket in (0, 1)]))
        self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 6}, numa_nodes=1)
        self.assertEqual([0, 1], self.place("x", {"vcpus": 6}, numa_nodes=2)["numa_nodes"])

    def test_preferred_devices_draw_the_instance_to_their_node(self):
        nodes = [{"socket": 0, "vcpus": 6, "memory_mb": 1}, {"socket": 1, "vcpus": 2, "memory_mb": 1}]
        self.add_hosts(host("h", numa=nodes, pci=[{"kind": "gpu", "count": 1}, {"kind": "gpu", "numa_node": 1}]))
        placement = self.place("x", numa_nodes=1, pci=[{"kind": "gpu"}])
        self.assertEqual(([1], 1), (placement["numa_nodes"], placement["pci"][0]["numa_node"]))

    def test_a_group_keeps_its_terms_while_it_has_members(self):
        self.add_hosts(host("h"))
        self.place("x", context=ALICE, groups=[{"name": "g", "policy": "affinity"}])
        other = [{"name": "g", "policy": "anti-affinity"}]
        self.assert_raises_saying(InvalidRequest, "'g' has members", self.place, "y", context=ALICE, groups=other)
        self.place("bob's own", context=BOB, groups=other)
        self.call("release", kind="instance", id="x")
        self.place("y", context=ALICE, groups=other)

    def test_near_an_unknown_target_is_not_found(self):
        self.add_hosts(host("h"))
        for near in ({"volume": "v"}, {"host": "typo"}):
            self.assert_raises_saying(NotFound, "request_spec.near", self.place, "x", near=near)

    def test_weights_are_configurable(self):
        self.add_hosts(host("busy", labels={"ssd": "true"}), host("idle"))
        self.place("ballast", {"vcpus": 4})
        self.assertEqual("busy", self.place("x", prefer={"ssd": True})["host"])
        self.manager = self.new_manager(constraint={"weights": {"prefer": 0.1}})
        self.assertEqual("idle", self.place("y", prefer={"ssd": True})["host"])
        self.assert_raises_saying(InvalidRequest, "'prefre'", self.new_manager, constraint={"weights": {"prefre": 1}})
