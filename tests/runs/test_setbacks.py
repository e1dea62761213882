"""Moves that fail, are late or lose their room, and hosts that fall silent."""

from unittest import mock

from scheduler.operations.runs import planner
from tests.planning.base import group, member
from tests.runs.base import RunTestCase

TIMEOUT = 2 * 3600


class FailedMoveTest(RunTestCase):
    def test_it_is_tried_elsewhere_up_to_the_limit(self):
        self.fleet(a=1, b=0, c=0, d=0, e=0)
        self.start("drain", "a")
        tried = []
        while moving := self.moving():
            tried.append(moving["a0"])
            self.move("revert", "a0")
        self.assertEqual((3, 3), (len(tried), len(set(tried))))
        self.assert_run("failed")
        self.assertIn("failed 3 times", self.stuck()["a0"])
        totals = self.call("status")["totals"]
        self.assertEqual((1, 3), (totals["failed_runs"], totals["failed_run_moves"]))

    def test_it_is_tried_again_where_it_failed_if_nothing_else_has_room(self):
        self.fleet(a=1, b=0)
        self.start("drain", "a")
        self.move("revert", "a0")
        self.confirm_all()
        self.assertEqual([], self.assert_run("done")["stuck"])

    def test_it_is_planned_again_while_a_slow_one_goes_on(self):
        self.fleet(a=2, b=0, c=0)
        self.start("drain", "a")
        before = self.moving()
        self.move("revert", "a0")
        self.assertEqual({"a0": {"b": "c", "c": "b"}[before["a0"]], "a1": before["a1"]}, self.moving())

    def test_in_a_wave_it_goes_to_a_host_that_is_done(self):
        self.fleet(a=1, later=2, x=5, y=6)
        self.start("maintenance", "a", "later", max_hosts=1)
        first = self.moving()["a0"]
        self.move("revert", "a0")
        self.assertEqual({"x", "y"}, {first, self.moving()["a0"]})

    def test_a_maintenance_goes_on_without_its_host(self):
        self.fleet(a=1, b=2, c=0)
        self.start("maintenance", "a", "b", max_hosts=1)
        while "a0" in self.moving():
            self.move("revert", "a0")
        self.assertEqual([["b"]], self.maintain_all())
        self.assert_run("failed", "a could not be emptied")
        self.assertEqual(set(), self.disabled())

    def test_a_rebalance_ends_though_every_move_fails(self):
        self.fleet(a=4, b=0)
        self.start("rebalance")
        while moving := self.moving():
            self.move("revert", min(moving))
        self.assert_run("failed", "could not be moved")

    def test_a_consolidation_enables_the_host_that_it_could_not_empty(self):
        self.fleet(a=1, b=1, c=3)
        self.start("consolidate")
        while "a0" in self.moving():
            self.move("revert", "a0")
        self.confirm_all()
        self.assert_run("failed")
        self.assertEqual({"b"}, self.disabled())


class GroupTest(RunTestCase):
    def setUp(self):
        super().setUp()
        self.fleet(a=[member(id_, groups=group("affinity")) for id_ in "xyz"], b=0, c=0)
        self.start("drain", "a")
        self.dest = self.moving()["x"]

    def test_a_member_that_failed_follows_the_others_even_after_a_cancel(self):
        self.move("confirm", "x")
        self.move("revert", "y")
        self.control("cancel")
        self.move("revert", "z")
        self.assertEqual({"y": self.dest, "z": self.dest}, self.moving())
        self.move("revert", "z")
        self.confirm_all()
        self.assertEqual({self.dest}, {*self.where().values()})
        self.assert_audit_is_clean()

    def test_a_group_that_failed_whole_goes_elsewhere(self):
        for id_ in "xyz":
            self.move("revert", id_)
        self.assertEqual({"b", "c"} - {self.dest}, {*self.moving().values()})
        self.assertEqual(3, self.confirm_all())


class OverdueTest(RunTestCase):
    def test_it_is_sent_again_once_and_then_planned_elsewhere(self):
        self.fleet(a=1, b=0, c=0)
        self.start("drain", "a")
        [first] = self.casts()
        self.clock.now += TIMEOUT / 2
        self.show(), self.show()
        self.assertEqual([(first.host, first.args)], [(cast.host, cast.args) for cast in self.casts()])
        self.clock.now += TIMEOUT / 2
        self.assertEqual(1, self.show()["moves"]["failed"])
        self.assertNotEqual(first.host, self.moving()["a0"])
        self.move("confirm", "a0", generation=first.args["placement"]["generation"])
        self.assertEqual({"a0": "a"}, self.where())
        self.confirm_all()
        self.assertEqual([], self.assert_run("done")["stuck"])

    def test_its_dest_is_not_handed_over_while_the_guest_may_be_there(self):
        self.manager = self.new_manager(runs={"max_attempts": 1})
        self.fleet(a=[member("x", 4)], b=[member("y", 5, movable=False)], c=[member("z", 4)])
        self.start("maintenance", "a", "c", max_hosts=1)
        [(id_, dest)] = self.moving().items()
        self.call("release", kind="instance", id={"x": "z", "z": "x"}[id_])
        self.clock.now += TIMEOUT
        self.assertEqual([], self.assert_run("failed")["finished"])
        self.assertIn(f"may have taken it to {dest}", self.stuck()[id_])

    def test_a_restart_is_never_begun_twice_on_silence(self):
        self.fleet(a=1, b=0, c=0)
        self.call("fence_host", host="a")
        self.start("recover")
        moving = self.moving()
        self.clock.now += 10 * TIMEOUT
        self.assert_run("running", "is overdue")
        self.assertEqual(moving, self.moving())
        self.call("fence_host", host=moving["a0"])
        self.confirm_all()
        self.assert_run("done")


class ChangingFleetTest(RunTestCase):
    def test_a_new_placement_takes_a_planned_move_s_room(self):
        self.fleet(a=[member("x", 4), member("y", 4)], b=0)
        self.start("drain", "a", max_parallel=1)
        self.place("late", {"vcpus": 4})
        self.fleet(c=0)
        self.confirm_all()
        self.assertEqual(0, self.assert_run("done")["moves"]["failed"])
        self.assert_audit_is_clean()

    def test_guests_are_released_before_and_during_their_moves(self):
        self.fleet(a=3, b=0)
        self.start("drain", "a", max_parallel=1)
        [moving] = self.moving()
        for id_ in (min({"a0", "a1", "a2"} - {moving}), moving):
            self.call("release", kind="instance", id=id_)
        self.confirm_all()
        self.assertEqual(1, self.assert_run("done")["moves"]["confirmed"])

    def test_nothing_leaves_a_silent_host_until_it_is_fenced(self):
        self.fleet(monitored=True, a=2, b=1, c=0)
        self.pass_time(150, "b", "c")
        self.start("maintenance")
        self.assertEqual({"b", "c"}, {name for wave in self.maintain_all() for name in wave})
        self.assert_run("running", "waiting for a to come back up or be fenced")
        self.assertEqual(2, self.used("a"))
        self.casts()
        self.call("fence_host", host="a")
        self.assertEqual(["restart"] * 2, [cast.args["mode"] for cast in self.casts()])
        self.assertEqual([["a"]], self.maintain_all())

    def test_a_recovery_gets_the_room_that_a_maintenance_holds_before_its_next_wave(self):
        self.fleet(a=8, b=0, c=0, d=8)
        maintenance = self.start("maintenance", "b", "c", "a", max_hosts=2)
        self.assertEqual(["b", "c"], sorted(self.show()["ready"]))
        self.call("fence_host", host="a")
        recovery = self.call("start_run", goal="recover")["id"]
        self.assert_run("running", "waiting for room", recovery)
        self.finish("b", "c")
        self.assert_run("running", "which needs the room first", maintenance)
        self.assertEqual([["a"]], self.maintain_all())
        self.assert_run("done", id_=recovery)

    def test_a_recovery_leaves_a_host_that_has_been_unfenced(self):
        self.fleet(a=3, b=0)
        self.call("fence_host", host="a")
        self.start("recover", max_parallel=1)
        self.call("unfence_host", host="a")
        self.confirm_all()
        self.assert_run("done")
        self.assertEqual(2, self.used("a"))

    def test_a_fault_in_planning_pauses_the_run(self):
        self.fleet(a=1, b=0)
        with mock.patch.object(planner, "plan", side_effect=KeyError("plug-in")), self.assertLogs():
            self.start("drain", "a")
        self.assert_run("paused", "KeyError: 'plug-in'")
        self.control("resume")
        self.assertEqual({"a0": "b"}, self.moving())
