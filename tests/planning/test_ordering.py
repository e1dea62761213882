"""Which moves of a plan begin at once, and affinity groups that move as one."""

from scheduler.exception import InvalidRequest, NoValidHost
from tests.base import host
from tests.planning.base import PlanningTestCase, group, member, two_nodes
from tests.planning.every_order import try_every_order


def pair(scope="host", vcpus=2, also=()):
    return [member(id_, vcpus, groups=[*group("affinity", scope), *also]) for id_ in "ab"]


class OrderTest(PlanningTestCase):
    def drain(self, *hosts):
        plan = self.call("plan_evacuation", hosts=list(hosts), move_groups=True)
        self.assertEqual([], plan["stuck"])
        try_every_order(self.manager, plan["moves"])
        return plan["moves"]

    def waits(self, moves):
        return {move["id"]: [moves[one]["id"] for one in move["after"]] for move in moves if move["after"]}

    def test_independent_moves_begin_at_once(self):
        self.add_hosts(host("dead", 11), host("h1", 9), host("h2", 8))
        self.adopt(
            dead=[member("big", 8), *(member(f"small{number}") for number in range(3))],
            h1=[member("bystander", 3)],
            h2=[member("fixed", 3, movable=False)],
        )
        self.call("fence_host", host="dead")
        moves = self.drain("dead")
        self.assertEqual({"big": ["bystander"]}, self.waits(moves))
        self.assertEqual([["bystander", "small0", "small1", "small2"], ["big"]], self.carry_out_in_rounds(moves))

    def test_a_move_waits_for_its_rival_to_leave_the_rack(self):
        apart = group("anti-affinity", "rack")
        self.add_hosts(host("h1", rack="r1"), host("h2", rack="r2"), host("h3", rack="r2"), host("h4", 1, rack="r3"))
        self.adopt(h1=[member("a", 4, groups=apart)], h2=[member("rival", 1, groups=apart)])
        self.assertEqual({"a": ["rival"]}, self.waits(self.drain("h1")))

    def test_a_follower_waits_for_its_target(self):
        self.add_hosts(host("h1"), host("h2"))
        self.adopt(h1=[member("db"), member("app", near={"instance": "db", "within": "host"}), member("other")])
        self.assertEqual({"app": ["db"]}, self.waits(self.drain("h1")))

    def test_numa_guests_that_fit_in_any_order_do_not_wait(self):
        self.add_hosts(*(host(name, 16, numa=two_nodes(8)) for name in ("h1", "h2")))
        self.adopt(h1=[member(f"i{number}", size, numa_nodes=1) for number, size in enumerate([1, 2, 3, 2])])
        self.assertEqual({}, self.waits(self.drain("h1")))

    def test_numa_guests_that_fit_in_one_order_only_keep_it(self):
        self.add_hosts(*(host(name, numa=two_nodes()) for name in ("h1", "h2")))
        self.adopt(h1=[member(f"i{number}", size, numa_nodes=1) for number, size in enumerate([4, 2, 2])])
        self.assertEqual({"i1": ["i0"], "i2": ["i1"]}, self.waits(self.drain("h1")))

    def test_a_move_does_not_take_the_room_of_one_that_it_comes_after(self):
        self.add_hosts(host("h1"), host("h2", 4), host("h3"))
        self.adopt(h1=[member("a", 4), member("b", 1)], h2=[member("c", 1)])
        a, b = ({"kind": "instance", "id": id_, "dest": "h2"} for id_ in "ab")
        for name, second, begun in [
            ("as released, none overtakes", b, []),
            ("nor does one that waits for something", b | {"after": [0]}, []),
            ("an independent one does", b | {"after": []}, ["b"]),
        ]:
            answer = self.call("begin_moves", moves=[a, second])
            self.assertEqual(begun, [one["id"] for one in answer["begun"]], name)
            self.assertIn("h2 needs 4 vcpus", answer["reason"])

    def test_a_pair_moves_only_if_groups_may(self):
        self.add_hosts(host("h1"), host("h2", 3), host("h3", 4))
        self.adopt(h1=pair())
        self.assertEqual(2, len(self.call("plan_evacuation", hosts=["h1"])["stuck"]))
        self.assertTrue(self.call("check_survival", scope="host")["survives"])
        moves = self.drain("h1")
        self.assertEqual([("h3", 0), ("h3", 0)], [(move["dest"], move["together"]) for move in moves])
        self.assertRaises(NoValidHost, self.move, "begin", "a", dest="h3")
        self.assertEqual([["a", "b"]], self.carry_out_in_rounds(moves))
        self.assert_audit_is_clean()

    def test_a_bystander_makes_room_for_a_pair(self):
        self.add_hosts(*(host(f"h{number}", 4) for number in range(40)))
        self.adopt(h0=pair(), **{f"h{number}": [member(f"i{number}", 1)] for number in range(1, 40)})
        self.assertEqual([1, 2], [len(ids) for ids in self.carry_out_in_rounds(self.drain("h0"))])

    def test_a_rack_group_takes_along_a_member_of_another_host(self):
        self.add_hosts(*(host(f"h{number}", rack=f"r{number // 2}") for number in range(4)))
        a, b = pair("rack", also=group("anti-affinity", name="apart"))
        self.adopt(h0=[a], h1=[b])
        self.carry_out_in_rounds(self.drain("h0"))
        self.assertEqual({"h2", "h3"}, set(self.where().values()))

    def test_a_pair_moves_within_the_rack_of_a_larger_group(self):
        racked = group("affinity", "rack", "racked")
        self.add_hosts(host("h1", rack="r1"), host("h2", rack="r1"), host("h3", 64, rack="r2"))
        self.adopt(h1=pair(also=racked), h2=[member("c", groups=racked)])
        self.assertEqual([("a", "h2"), ("b", "h2")], [(move["id"], move["dest"]) for move in self.drain("h1")])

    def test_one_member_that_is_not_movable_holds_its_group(self):
        self.add_hosts(host("h1"), host("h2"))
        self.adopt(h1=[member("a", groups=group("affinity")), member("b", groups=group("affinity"), movable=False)])
        reasons = [one["reason"] for one in self.call("plan_evacuation", hosts=["h1"], move_groups=True)["stuck"]]
        self.assertIn("affinity group g, which cannot be moved whole", reasons[0])
        self.assertEqual("it is not movable", reasons[1])


class TogetherTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1"), host("h2"), host("h3"), host("small", 3))
        self.adopt(h1=pair())

    def begin(self, **dests):
        moves = [{"kind": "instance", "id": id_, "dest": dest, "together": 7} for id_, dest in dests.items()]
        return self.call("begin_moves", moves=moves)

    def test_all_begin_or_none(self):
        for name, dests in [
            ("one lacks room", {"a": "small", "b": "small"}),
            ("they would part", {"a": "h2", "b": "h3"}),
            ("one is left behind", {"a": "h2"}),
            ("one is unknown", {"a": "h2", "b": "h2", "c": "h2"}),
        ]:
            answer = self.begin(**dests)
            self.assertEqual(([], len(dests)), (answer["begun"], len(answer["waiting"])), name)
            self.assertEqual(([], []), (self.call("list_moves")["moves"], self.casts()), name)
            self.assert_audit_is_clean()

    def test_beginning_again_changes_nothing(self):
        first = self.begin(a="h2", b="h2")
        self.assertEqual(first, self.begin(a="h2", b="h2"))
        self.assertEqual((2, 4, 4), (len(self.casts()), self.used("h1"), self.used("h2")))

    def test_a_member_may_not_be_named_twice(self):
        moves = [{"kind": "instance", "id": "a", "dest": dest, "together": 0} for dest in ("h2", "h3")]
        self.assert_raises_saying(InvalidRequest, "moves[1]", self.call, "begin_moves", moves=moves)

    def test_the_group_is_sound_and_closed_while_it_moves(self):
        self.begin(a="h2", b="h2")
        for id_ in "ab":
            self.assert_audit_is_clean()
            self.assertRaises(NoValidHost, self.place, "c", groups=group("affinity"))
            self.move("confirm", id_)
        self.assertEqual("h2", self.place("c", groups=group("affinity"))["host"])

    def test_a_straggler_is_reported_and_follows(self):
        self.begin(a="h2", b="h2")
        self.move("confirm", "a")
        self.move("revert", "b")
        self.assertIn("is split over 2 hosts", self.call("audit")["breaches"][0]["detail"])
        self.assertEqual([("b", "h2")], self.carry_out(self.call("plan_evacuation", hosts=["h1"])))
        self.assert_audit_is_clean()

    def test_a_split_group_meets_elsewhere_if_the_room_has_gone(self):
        self.begin(a="h2", b="h2")
        self.move("confirm", "a")
        self.move("revert", "b")
        self.adopt(h2=[member("newcomer", 6, movable=False)])
        self.carry_out_in_rounds(self.call("plan_evacuation", hosts=["h1"], move_groups=True)["moves"])
        self.assertEqual({"a": "h3", "b": "h3", "newcomer": "h2"}, self.where())
