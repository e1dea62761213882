from benchmarks import planning_cases
from scheduler.exception import Forbidden, InvalidRequest, NotFound
from tests.base import ALICE, host
from tests.planning.base import PlanningTestCase, group, member, two_nodes, volume
from tests.planning.test_clusters import awkward, half_full


def many(prefix, count, vcpus=1, **spec):
    return [member(f"{prefix}{number}", vcpus, **spec) for number in range(count)]


class EvacuationTest(PlanningTestCase):
    def plan(self, *hosts, **args):
        before = self.where()
        plan = self.call("plan_evacuation", hosts=list(hosts), **args)
        self.assertEqual((before, []), (self.where(), self.call("list_moves")["moves"]))
        return plan

    def stuck(self, *hosts, **args):
        return {one["id"]: one["reason"] for one in self.plan(*hosts, **args)["stuck"]}

    def test_a_bystander_makes_room_and_goes_first(self):
        self.add_hosts(host("h1"), host("h2"), host("h3", 3))
        self.adopt(h1=[member("big", 7)], h2=[member("small", 3)])
        self.assertEqual([("small", "h3"), ("big", "h2")], self.carry_out(self.plan("h1")))

    def test_no_bystander_moves_when_an_arrangement_needs_none(self):
        self.add_hosts(host("old", 20), host("h1", 11), host("h2", 11), *(host(f"tiny{n}", 1) for n in range(300)))
        self.adopt(old=awkward(), h1=[member("x")], h2=[member("y")])
        plan = self.plan("old")
        self.assertEqual((5, True), (len(self.carry_out(plan)), plan["optimal"]))

    def test_a_chain_of_bystanders_is_found_on_a_fleet_too_large_to_search_whole(self):
        full = [host(f"full{number}", 2) for number in range(100)]
        self.add_hosts(host("h1"), host("h2", 8), host("h3", 5), host("h4", 3), *full)
        crowd = {place["host"]: [member(place["host"], 2, require={"host": place["host"]})] for place in full}
        self.adopt(h1=[member("a", 8)], h2=[member("b", 5)], h3=[member("c", 3)], **crowd)
        self.assertEqual([("c", "h4"), ("b", "h3"), ("a", "h2")], self.carry_out(self.plan("h1")))

    def test_numa_nodes_are_cleared_and_foreseen(self):
        self.add_hosts(*(host(name, numa=two_nodes()) for name in ("h1", "h2")))
        self.add_hosts(host("h3", 2, numa=two_nodes(2)))
        halves = [member(f"half{node}", 2, numa_nodes=1) | {"numa_nodes": [node]} for node in (0, 1)]
        self.adopt(h1=[member("whole", 4, numa_nodes=1)], h2=halves)
        self.assertEqual([("half0", "h3"), ("whole", "h2")], self.carry_out(self.plan("h1")))
        self.assert_audit_is_clean()

    def test_members_that_cannot_leave_without_splitting_their_group_are_stuck(self):
        self.add_hosts(host("h1", rack="r"), host("h2", rack="r"), host("h3"))
        self.adopt(
            h1=[*many("host", 2, groups=group("affinity")), *many("rack", 2, groups=group("affinity", "rack", "k"))]
        )
        self.assertEqual(["host0", "host1"], list(self.stuck("h1")))
        self.assertIn("without splitting its affinity group k", self.stuck("h1", "h2")["rack0"])

    def test_a_target_leaves_before_those_near_it(self):
        self.add_hosts(host("h1"), host("h2"), *({"host": name, "topic": "volume"} for name in ("h1", "h2")))
        self.adopt(h1=[member("vm", near={"volume": "v", "within": "host"}), volume("v")])
        self.assertIn("near 1", self.stuck("h1")["vm"])
        self.assertEqual(["v"], [move["id"] for move in self.plan("h1", topic="volume")["moves"]])
        self.assertEqual([("v", "h2"), ("vm", "h2")], self.carry_out(self.plan("h1", topic="all")))

    def test_a_move_under_way_keeps_both_its_hosts_from_being_empty(self):
        self.add_hosts(host("h1"), host("h2"), host("h3"))
        self.adopt(h1=[member("a")])
        self.move("begin", "a", dest="h2")
        for name in ("h1", "h2"):
            self.assertIn("confirm or revert", self.call("plan_evacuation", hosts=[name])["stuck"][0]["reason"])

    def test_a_dead_host_is_emptied_within_its_cell_unless_allowed(self):
        self.add_hosts(host("h1", up=False), host("h2", cell="other"))
        self.adopt(h1=[member("a")])
        self.assertIn("cell 1", self.stuck("h1")["a"])
        self.assertEqual({}, self.stuck("h1", allow_cross_cell_move=True))

    def test_a_plug_in_rule_binds_the_plan(self):
        self.install(half_full)
        self.add_hosts(host("h1"), host("h2", 14), host("h3", 6))
        self.adopt(h1=[member("big", 7)], h2=[member("small", 3)])
        self.assertEqual([("small", "h3"), ("big", "h2")], self.carry_out(self.plan("h1")))

    def test_plans_hold_under_the_pack_policy(self):
        self.manager = self.new_manager(constraint={"policy": "pack"})
        self.add_hosts(*planning_cases.compute_hosts(10, numa=True))
        for number, spec in zip(range(130), planning_cases.tenants(1, numa=True), strict=False):
            self.place(number, **spec)
        plan = self.plan("h0", "h1")
        self.assertEqual(([], True), (plan["stuck"], len(self.carry_out(plan)) > 10))
        self.assert_audit_is_clean()

    def test_it_needs_an_admin_and_known_hosts(self):
        self.add_hosts(host("h1"))
        self.assertRaises(Forbidden, self.call, "plan_evacuation", ALICE, hosts=["h1"])
        self.assert_raises_saying(NotFound, "'h9'", self.plan, "h1", "h9")
        self.assert_raises_saying(NotFound, "topic volume", self.plan, "h1", topic="volume")
        self.assert_raises_saying(InvalidRequest, "hosts is 'h1'", self.call, "plan_evacuation", hosts="h1")


class RebalanceTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1"), host("h2"), host("h3"))

    def plan(self, max_moves=100, **args):
        return self.call("plan_rebalance", max_moves=max_moves, **args)

    def test_the_plan_after_an_applied_plan_is_empty(self):
        self.adopt(h1=many("a", 6))
        plan = self.plan()
        self.assertEqual((4, {"before": 0.75, "after": 0.25}), (len(self.carry_out(plan)), plan["peak_load"]))
        self.assertEqual(([], True), (self.plan()["moves"], self.plan()["complete"]))

    def test_a_fleet_as_even_as_its_instances_allow_is_left_alone(self):
        self.adopt(h1=many("a", 2, 2), h2=many("b", 1, 2), h3=many("c", 1, 2))
        self.assertEqual([], self.plan()["moves"])

    def test_max_moves_ends_the_plan(self):
        self.adopt(h1=many("a", 6))
        for most in (0, 3):
            plan = self.plan(most)
            self.assertEqual((most, False), (len(plan["moves"]), plan["complete"]))

    def test_silence_alone_moves_nothing(self):
        self.adopt(h1=many("a", 9))
        self.add_hosts(host("h1", up=False))
        self.assertEqual([], self.plan()["moves"])

    def test_evenness_overrides_no_preference(self):
        self.adopt(h1=[member("a", 2, prefer={"host": "h1"}), member("b", 2), member("c", 2, near={"instance": "b"})])
        self.assertEqual([], self.plan()["moves"])

    def test_each_kind_of_breach_is_repaired_in_the_fewest_moves(self):
        sides = [member(f"p{n}", groups=group("partition", partition=side)) for n, side in enumerate("xxy")]
        together = many("a", 3, groups=group("affinity"))
        for running, moved in [
            ({"h1": [member("small", 1), member("enough", 3), member("large", 6)]}, ["enough"]),
            ({"h1": many("a", 3, groups=group("anti-affinity"))}, ["a0", "a1"]),
            ({"h1": sides}, ["p2"]),
            ({"h1": together[:1], "h2": together[1:]}, ["a0"]),
            ({"h1": [member("a", require={"host": "h3"})]}, ["a"]),
        ]:
            self.start_afresh()
            self.add_hosts(host("h1"), host("h2"), host("h3"))
            self.adopt(**running)
            self.assertFalse(self.call("audit")["ok"])
            self.assertEqual(moved, [id_ for id_, _ in self.carry_out(self.plan(repair_only=True))])
            self.assert_audit_is_clean()

    def test_what_cannot_be_repaired_is_listed(self):
        self.adopt(h1=[member("giant", 9)])
        self.assertIn("host h1: uses 9 vcpus, of a capacity of 8", self.plan()["unrepaired"])

    def test_fit_makes_room_only_if_it_must_and_can(self):
        self.adopt(h1=many("a", 3), h2=many("b", 2), h3=many("c", 3))
        for vcpus, max_moves, fits in [(6, 5, True), (9, 5, False), (8, 1, False)]:
            plan = self.plan(max_moves, fit={"resources": {"vcpus": vcpus}})
            self.assertEqual(([], fits), (plan["moves"], plan["fits"]))
        plan = self.plan(fit={"resources": {"vcpus": 8}})
        self.assertEqual((2, "h2"), (len(self.carry_out(plan)), plan["host"]))
        self.assertEqual("h2", self.place("large", {"vcpus": 8})["host"])

    def test_fit_frees_a_device_on_a_node_that_its_host_does_not_list(self):
        self.add_hosts(*(host(f"h{number}", 1000) for number in range(1, 30)))
        self.add_hosts(
            host("two", pci=[{"kind": "gpu", "count": 2, "numa_node": 1}]), host("one", pci=[{"kind": "gpu"}])
        )
        # So many bystanders that trying every order of moves is out of reach.
        self.adopt(two=[member("holder", pci=[{"kind": "gpu"}])], h1=many("a", 40))
        wanted = {"resources": {"vcpus": 1}, "pci": [{"kind": "gpu", "count": 2}]}
        self.assertEqual([("holder", "one")], self.carry_out(self.plan(fit=wanted)))

    def test_fit_moves_a_rival_out_of_the_only_rack_that_will_do(self):
        self.add_hosts(host("h1", rack="r"), host("h2", rack="r"))
        apart = group("anti-affinity", "rack")
        self.adopt(h2=[member("rival", groups=apart)])
        wanted = {"resources": {"vcpus": 1}, "groups": apart, "require": {"host": "h1"}}
        self.assertEqual([("rival", "h3")], self.carry_out(self.plan(fit=wanted)))
