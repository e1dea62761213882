from scheduler.exception import Forbidden, InvalidRequest, NotFound, NoValidHost
from tests.base import ALICE, BOB, host
from tests.planning.base import PlanningTestCase, group, member, two_nodes


class MoveTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1"), host("h2"))

    def usage(self):
        self.assert_audit_is_clean()
        return self.used("h1"), self.used("h2")

    def test_both_ends_are_held_until_it_is_confirmed(self):
        self.adopt(h1=[member("a", 3)])
        moved = self.move("begin", "a")
        self.assertEqual(("h2", 2, (3, 3)), (moved["host"], moved["generation"], self.usage()))
        [cast] = self.casts()
        self.assertEqual(("compute", "h2", "move"), (cast.topic, cast.host, cast.method))
        self.assertEqual(
            ["instance", "a", "h1", moved], [cast.args[name] for name in ("kind", "id", "source", "placement")]
        )
        self.assertEqual((moved, (0, 3)), (self.move("confirm", "a"), self.usage()))

    def test_a_revert_frees_the_destination_and_makes_its_cast_stale(self):
        self.adopt(h1=[member("a", 3)])
        moved, kept = self.move("begin", "a"), self.move("revert", "a")
        self.assertEqual(("h1", (3, 0)), (kept["host"], self.usage()))
        self.assertTrue(moved["generation"] < kept["generation"] < self.move("begin", "a")["generation"])

    def test_repeats_are_harmless_but_a_second_move_is_refused(self):
        self.adopt(h1=[member("a")])
        moved = self.move("begin", "a", dest="h2")
        self.assertEqual((moved, 1), (self.move("begin", "a", dest="h2"), len(self.casts())))
        self.assert_raises_saying(InvalidRequest, "already moving", self.move, "begin", "a", resources={"vcpus": 2})
        self.assertEqual([moved] * 3, [self.move(method, "a") for method in ("confirm", "confirm", "revert")])

    def test_the_end_of_an_earlier_move_does_not_end_this_one(self):
        self.adopt(h1=[member("a", 3)])
        first, _, second = (self.move(step, "a") for step in ("begin", "revert", "begin"))
        self.move("confirm", "a", generation=first["generation"])
        self.assertEqual((3, 3), self.usage())
        self.move("confirm", "a", generation=second["generation"])
        self.assertEqual((0, 3), self.usage())

    def test_a_resize_in_place_keeps_its_devices(self):
        self.add_hosts(host("gpu", numa=two_nodes(), pci=[{"kind": "g", "numa_node": node} for node in (0, 1)]))
        _, placed = (self.place(id_, pci=[{"kind": "g"}]) for id_ in "ab")
        self.call("release", kind="instance", id="a")
        self.assertEqual(placed["pci"], self.move("begin", "b", resources={"vcpus": 4})["pci"])
        self.assertEqual("gpu", self.place("c", pci=[{"kind": "g"}])["host"])

    def test_on_a_disabled_host_it_may_shrink_but_not_grow(self):
        self.adopt(h1=[member("a", 4), member("b", 2)])
        self.call("set_host_enabled", host="h1", enabled=False)
        self.assertEqual(["h1", "h2"], [self.move("begin", id_, resources={"vcpus": 3})["host"] for id_ in "ab"])

    def test_a_refused_clusters_member_has_its_own_counts(self):
        self.assertRaises(NoValidHost, self.call, "schedule_cluster", cluster_id="c", members=[member("a", 99)])
        explanation = self.call("explain", kind="instance", id="a")
        self.assertEqual((2, {"vcpus": 2}), (explanation["hosts"], explanation["refused_by"]))

    def test_a_dry_run_holds_and_casts_nothing(self):
        self.adopt(h1=[member("a")])
        self.assertEqual("h2", self.move("begin", "a", options={"dry_run": True})["host"])
        self.assertEqual(((1, 0), []), (self.usage(), self.casts()))

    def test_the_second_of_two_anti_affine_members_is_refused_the_one_spare_host(self):
        self.add_hosts(host("spare"))
        apart = group("anti-affinity")
        self.adopt(h1=[member("a", groups=apart)], h2=[member("b", groups=apart)])
        self.assertEqual("spare", self.move("begin", "a")["host"])
        self.manager = self.new_manager()
        self.assertRaises(NoValidHost, self.move, "begin", "b")
        self.move("confirm", "a")
        self.assertEqual("h1", self.move("begin", "b")["host"])

    def test_a_release_in_mid_move_frees_both_ends_despite_a_late_revert(self):
        self.adopt(h1=[member("a", 3, groups=group("anti-affinity"))])
        self.move("begin", "a")
        self.call("release", kind="instance", id="a")
        for late in ("revert", "confirm", "begin"):
            self.assert_raises_saying(NotFound, "has been released", self.move, late, "a")
            self.assertEqual((0, 0), self.usage())

    def test_a_host_is_not_removed_until_its_placements_are_moved_or_released(self):
        self.adopt(h1=[member("a"), member("b")])
        self.assert_raises_saying(InvalidRequest, "instance a, instance b", self.call, "remove_host", host="h1")
        self.call("release", kind="instance", id="b")
        self.move("begin", "a")
        for name in ("h1", "h2"):
            self.assert_raises_saying(InvalidRequest, "instance a", self.call, "remove_host", host=name)
        self.move("confirm", "a")
        self.call("remove_host", host="h1")

    def test_a_resize_from_4_to_6_on_the_only_host_of_8_holds_6(self):
        self.call("remove_host", host="h2")
        self.place("a", {"vcpus": 4, "memory_mb": 512}, groups=group("anti-affinity"))
        self.assertEqual("h1", self.move("begin", "a", resources={"vcpus": 6})["host"])
        self.assertEqual((6, 512), (self.used("h1"), self.used("h1", "memory_mb")))
        self.move("revert", "a")
        self.assertEqual(4, self.used("h1"))
        self.assert_audit_is_clean()

    def test_a_shrink_holds_the_old_size_until_confirmed_and_later_moves_take_the_new(self):
        self.place("a", {"vcpus": 4})
        self.move("begin", "a", resources={"vcpus": 2})
        self.assertEqual((4, 0), self.usage())
        self.move("confirm", "a")
        self.move("begin", "a")
        self.assertEqual((2, 2), self.usage())
        self.assertEqual("h1", self.place("a", {"vcpus": 4})["host"])  # A late duplicate of the first request.

    def test_a_resize_leaves_a_host_that_is_too_full(self):
        self.adopt(h1=[member("a", 4), member("b", 3)])
        self.assertEqual(("h2", (7, 6)), (self.move("begin", "a", resources={"vcpus": 6})["host"], self.usage()))

    def test_a_resize_in_place_keeps_its_numa_node(self):
        self.add_hosts(host("h1", numa=two_nodes()))
        self.adopt(h1=[member("a", 2, numa_nodes=1) | {"numa_nodes": [1]}])
        self.assertEqual([1], self.move("begin", "a", resources={"vcpus": 4})["numa_nodes"])

    def test_it_keeps_to_its_cell_unless_allowed_and_to_its_zone_always(self):
        self.add_hosts(host("h2", cell="other"), host("far", zone="far"))
        self.adopt(h1=[member("zoned", availability_zone="nova"), member("free")])
        self.assertRaises(NoValidHost, self.move, "begin", "zoned")
        self.assertRaises(NoValidHost, self.move, "begin", "zoned", dest="far", allow_cross_cell_move=True)
        self.move("begin", "zoned", dest="h2", allow_cross_cell_move=True)
        self.move("begin", "free", dest="far", allow_cross_cell_move=True)

    def test_a_named_dest_must_pass_every_rule(self):
        self.add_hosts(host("off", enabled=False), host("down", up=False))
        self.adopt(h1=[member("a", forbid={"host": "h2"})])
        for error, words, dest in [
            (NoValidHost, "forbidden", "h2"),
            (NoValidHost, "is disabled", "off"),
            (NoValidHost, "is down", "down"),
            (NotFound, "not registered", "nowhere"),
            (InvalidRequest, "already on h1", "h1"),
        ]:
            self.assert_raises_saying(error, words, self.move, "begin", "a", dest=dest)

    def test_a_forced_host_binds_only_the_first_placement(self):
        self.place("a", availability_zone="nova:h1")
        self.assertEqual("h2", self.move("begin", "a")["host"])

    def test_near_binds_its_owner_alone_and_only_while_the_target_stands(self):
        self.adopt(h1=[member("target"), member("owner", near={"instance": "target", "within": "host"})])
        self.assertRaises(NoValidHost, self.move, "begin", "owner")
        self.carry_out(
            {"moves": [{"kind": "instance", "id": id_, "source": "h1", "dest": "h2"} for id_ in ("target", "owner")]}
        )
        self.call("release", kind="instance", id="target")
        self.assertEqual("h1", self.move("begin", "owner")["host"])

    def test_a_project_moves_only_its_own_and_names_no_host(self):
        self.place("a", context=ALICE)
        self.assertRaises(Forbidden, self.move, "begin", "a", context=BOB)
        self.assertRaises(Forbidden, self.move, "begin", "a", context=ALICE, dest="h2")
        self.move("begin", "a", context=ALICE)
        self.assertRaises(Forbidden, self.move, "revert", "a", context=BOB)

    def test_bad_sizes_are_named(self):
        self.add_hosts(host("h1", numa=two_nodes()))
        self.place("a", {"vcpus": 2}, numa_nodes=2)
        for words, resources in [
            ("resources.vcpus", {"vcpus": 1.5}),
            ("split evenly", {"vcpus": 3}),
            ("nothing", {"vcpus": 0}),
        ]:
            self.assert_raises_saying(InvalidRequest, words, self.move, "begin", "a", resources=resources)

    def test_hanging_moves_are_listed_oldest_first(self):
        self.adopt(h1=[member("a"), member("b")])
        self.move("begin", "b")
        self.clock.now += 30
        self.move("begin", "a")
        self.assertEqual(["b", "a"], [move["id"] for move in self.call("list_moves")["moves"]])
        self.assertEqual(
            [{"kind": "instance", "id": "b", "source": "h1", "dest": "h2", "age_seconds": 30}],
            self.call("list_moves", older_than=10)["moves"],
        )

    def test_a_plan_with_a_bad_move_begins_none(self):
        self.adopt(h1=[member("a")])
        good = {"kind": "instance", "id": "a", "source": "h1", "dest": "h2"}
        for field in ("kind", "id", "source", "dest", "reason"):
            moves = [good, good | {field: True}]
            self.assert_raises_saying(InvalidRequest, f"moves[1].{field}", self.call, "begin_moves", moves=moves)
        self.assertEqual((1, 0), self.usage())

    def test_a_plan_is_begun_as_far_as_confirmations_allow(self):
        self.add_hosts(host("h3", 3))
        self.adopt(h1=[member("big", 7)], h2=[member("small", 3)])
        moves = self.call("plan_evacuation", hosts=["h1"])["moves"]
        for id_, waiting in (("small", moves[1:]), ("big", [])):
            applied = self.call("begin_moves", moves=moves)
            self.assertEqual(([id_], waiting), ([one["id"] for one in applied["begun"]], applied["waiting"]))
            self.move("confirm", id_)
        self.assertEqual({"big": "h2", "small": "h3"}, self.where())
