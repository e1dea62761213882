"""Each goal, carried through when nothing goes wrong."""

from scheduler.exception import InvalidRequest, NotFound, NoValidHost
from tests.base import ALICE, host
from tests.planning.base import group, member, volume
from tests.runs.base import RunTestCase


class DrainTest(RunTestCase):
    def test_it_empties_its_hosts_and_leaves_them_disabled(self):
        self.fleet(a=5, b=2, c=0, d=0)
        self.start("drain", "a", "b", max_parallel=2)
        self.assertEqual({"a", "b"}, self.disabled())
        self.assertEqual(2, self.confirm_all())
        run = self.assert_run("done")
        self.assertEqual(([], [], 7), (run["ready"], run["stuck"], run["moves"]["confirmed"]))
        self.assertEqual(({"c", "d"}, {"a", "b"}), ({*self.where().values()}, self.disabled()))
        self.call("set_host_enabled", host="a", enabled=True)
        self.assertEqual({"b"}, self.disabled())

    def test_it_covers_every_topic(self):
        self.fleet(a=1, b=0)
        self.add_hosts(*({"host": name, "topic": "volume", "monitored": False} for name in "ab"))
        self.adopt(a=[volume("disk")])
        self.start("drain", "a")
        self.confirm_all()
        self.assertEqual({"a0": "b", "disk": "b"}, self.where())

    def test_a_move_waits_for_the_one_that_makes_its_room(self):
        self.fleet(a=[member("big", 8)], b=[member("small", 2)], c=[member("other", 6)])
        self.start("drain", "a")
        self.assertEqual(1, self.confirm_all())
        self.assertEqual(2, self.assert_run("done")["moves"]["confirmed"])

    def test_what_cannot_leave_fails_the_run_once_the_rest_has_left(self):
        self.fleet(a=[member("fixed", movable=False), member("free")], b=0)
        self.start("drain", "a")
        self.assert_run("running")
        self.confirm_all()
        self.assert_run("failed", "a could not be emptied")
        self.assertEqual({"fixed": "it is not movable"}, self.stuck())

    def test_max_hosts_and_max_moves(self):
        self.fleet(a=2, b=2, c=0)
        self.start("drain", "a", "b", max_hosts=1, max_moves=3)
        self.assertEqual(1, len({id_[0] for id_ in self.moving()}))
        self.confirm_all()
        self.assertEqual(3, self.assert_run("failed", "max_moves of 3")["moves"]["confirmed"])

    def test_a_group_begins_whole_and_within_a_stated_limit(self):
        self.manager = self.new_manager(runs={"max_parallel": 2})
        self.fleet(a=[member(f"g{number}", groups=group("affinity")) for number in range(3)], b=0)
        self.start("drain", "a", max_parallel=2)
        self.assert_run("failed")
        self.assertIn("max_parallel is 2", self.stuck()["g0"])
        self.start("drain", "a")
        self.assertEqual(3, self.confirm_all())
        self.assert_run("done")

    def test_the_history_names_the_run_and_who_started_it(self):
        self.fleet(a=1, b=0)
        context = {"is_admin": True, "user_name": "kim", "auth_token": "secret"}
        self.call("start_run", context, goal="drain", hosts=["a"], reason="bad fan")
        [cast] = self.casts()
        self.assertNotIn("secret", str(cast))
        self.call("confirm_move", cast.context, kind="instance", id="a0")
        events = [one for one in self.call("list_events")["events"] if one["method"] == "start_run"]
        self.assertEqual(["started", "disabled", "moved", "done"], [one["action"] for one in events])
        self.assertEqual({"kim"}, {one["actor"] for one in events})
        for event in events[1:]:
            self.assertIn("run 1 (drain): bad fan", event["reason"])
        self.assertEqual(2, len(self.call("list_events", kind="run", id=1)["events"]))


class MaintenanceTest(RunTestCase):
    def test_every_host_is_handed_over_once_and_enabled_again(self):
        self.fleet(**dict.fromkeys("abcdef", 5))
        self.start("maintenance", max_hosts=2, max_parallel=3)
        waves = self.maintain_all()
        self.assertEqual([2, 2, 2], list(map(len, waves)))
        self.assertEqual(list("abcdef"), sorted(self.assert_run("done")["finished"]))
        self.assertEqual(set(), self.disabled())
        self.assert_audit_is_clean()

    def test_a_host_that_cannot_be_emptied_holds_up_no_other(self):
        self.fleet(a=[member("fixed", movable=False)], b=2, c=2)
        self.start("maintenance", max_hosts=1)
        self.assertEqual([["b"], ["c"]], sorted(self.maintain_all()))
        self.assert_run("failed", "a could not be emptied")
        self.assertEqual((["fixed"], set()), (list(self.stuck()), self.disabled()))

    def test_a_host_is_not_ready_while_something_is_arriving(self):
        self.fleet(a=0, b=1)
        self.move("begin", "b0", dest="a")
        self.start("maintenance", "a")
        self.assertEqual([], self.assert_run("running", "waiting for the move of instance b0")["ready"])
        self.move("confirm", "b0")
        self.assertEqual([["a"]], self.maintain_all())

    def test_nothing_can_put_a_guest_on_a_ready_host(self):
        self.fleet(a=0, b=1)
        self.start("maintenance", "a")
        forced = {"resources": {"vcpus": 1}, "availability_zone": "nova:a"}
        self.assert_raises_saying(NoValidHost, "held", self.place, "x", availability_zone="nova:a")
        self.assertRaises(NoValidHost, self.cluster, {"id": "y", "request_spec": forced})
        self.assertRaises(NoValidHost, self.move, "begin", "b0", dest="a")
        for method, args in [("set_host_enabled", {"enabled": True}), ("update_host", {"changes": {"enabled": True}})]:
            self.assert_raises_saying(InvalidRequest, "held by run 1", self.call, method, host="a", **args)
        self.call("register_host", host=host("a", 16, enabled=True))
        self.assertEqual(({"a"}, ["a"]), (self.disabled(), self.show()["ready"]))
        self.finish("a")
        self.assertEqual("a", self.place("x", availability_zone="nova:a")["host"])

    def test_a_guest_that_an_import_reveals_is_moved_before_its_host_is_ready_again(self):
        self.fleet(a=0, b=0)
        self.start("maintenance", "a")
        self.adopt(a=[member("found")])
        self.assertEqual([], self.show()["ready"])
        self.assertEqual([["a"]], self.maintain_all())

    def test_a_host_that_an_operator_disabled_stays_so(self):
        self.fleet(before=0, during=0, neither=0)
        self.call("set_host_enabled", host="before", enabled=False)
        self.start("maintenance")
        self.call("set_host_enabled", host="during", enabled=False)
        self.maintain_all()
        self.assert_run("done")
        self.assertEqual({"before", "during"}, self.disabled())

    def test_the_next_wave_waits_for_the_last_to_come_back_up(self):
        self.fleet(monitored=True, a=0, b=0, c=0)
        self.start("maintenance", max_hosts=1)
        for way_on in (lambda name: self.call("heartbeat", host=name), lambda name: self.control("resume")):
            [name] = self.show()["ready"]
            self.pass_time(150, *{*"abc"} - {name})
            self.assertEqual([], self.show()["awaited"], "it may be down while it is maintained")
            self.finish(name)
            run = self.assert_run("running", f"waiting for {name} to come back up")
            self.assertEqual(([], [name]), (run["ready"], run["awaited"]))
            way_on(name)
            self.assertEqual([], self.show()["awaited"])
        [last] = self.show()["ready"]
        self.pass_time(150)
        self.finish(last)
        self.assertEqual([], self.assert_run("done")["awaited"])

    def test_resuming_a_paused_run_does_not_skip_the_wait_for_a_host(self):
        self.fleet(monitored=True, a=0, b=0)
        self.start("maintenance", max_hosts=1)
        [name] = self.show()["ready"]
        self.pass_time(150, *{*"ab"} - {name})
        self.finish(name)
        self.control("pause")
        self.assertEqual([], self.show()["awaited"])
        self.control("resume")
        self.assertEqual([name], self.show()["awaited"])

    def test_a_removed_host_leaves_the_run(self):
        self.fleet(a=0, b=0)
        self.start("maintenance", max_hosts=1)
        self.call("remove_host", host=self.show()["ready"][0])
        self.assertEqual(1, len(self.maintain_all()))
        self.assert_run("done")


class BalancingTest(RunTestCase):
    def test_rebalance(self):
        self.fleet(a=8, b=0)
        self.start("rebalance", max_moves=3, max_parallel=2)
        self.assertEqual(2, self.confirm_all())
        self.assertEqual((3, 3), (self.assert_run("done")["moves"]["confirmed"], self.used("b")))

    def test_with_nothing_to_do_it_is_done_at_once(self):
        self.fleet(a=8, b=8)
        for goal in ("rebalance", "consolidate", "recover"):
            self.start(goal)
            self.assert_run("done")

    def test_consolidate_leaves_the_hosts_that_it_emptied_disabled(self):
        self.fleet(a=1, b=1, c=1, d=1)
        self.start("consolidate")
        self.assertNotIn(self.place("late")["host"], self.disabled())
        self.confirm_all()
        self.assert_run("done")
        self.assertEqual({*"abcd"} - self.disabled(), {*self.where().values()})
        self.assertEqual(3, len(self.disabled()))


class RefusalTest(RunTestCase):
    def test_bad_requests_start_nothing(self):
        self.fleet(a=1, b=0)
        for error, words, args in [
            (InvalidRequest, "goal", {"goal": "patch"}),
            (InvalidRequest, "needs at least one", {"goal": "drain"}),
            (InvalidRequest, "needs at least one", {"goal": "maintenance", "hosts": []}),
            (InvalidRequest, "leave hosts out", {"goal": "rebalance", "hosts": ["a"]}),
            (InvalidRequest, "max_parallel", {"goal": "drain", "hosts": ["a"], "max_parallel": 0}),
            (InvalidRequest, "is not fenced", {"goal": "recover", "hosts": ["a"]}),
            (NotFound, "'z' is not registered", {"goal": "drain", "hosts": ["a", "z"]}),
        ]:
            self.assert_raises_saying(error, words, self.call, "start_run", **args)
        self.call("start_run", goal="drain", hosts=["a"], dry_run=True)
        self.assertEqual(([], set()), (self.call("list_runs")["runs"], self.disabled()))
        for id_ in ("1", "one", "٣", "9" * 99):
            self.assertRaises(NotFound, self.show, id_)

    def test_a_member_does_not_learn_of_the_run_from_their_history(self):
        self.fleet(a=0)
        self.place("mine", context=ALICE)
        self.fleet(b=0)
        self.start("drain", "a", reason="private")
        self.assertNotIn("private", str(self.call("list_events", ALICE)))
