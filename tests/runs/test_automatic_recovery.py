"""When a silent host is fenced without an operator, and when it is not."""

from tests.runs.base import RunTestCase


class AutomaticRecoveryTest(RunTestCase):
    def setUp(self):
        super().setUp()
        self.fenced, self.failure = [], None
        self.manager.runs.wake = lambda: None
        self.fleet(monitored=True, a=2, b=1, c=1, d=1, empty=0)
        self.pass_time(100, "a", "b", "c", "d", "empty")

    def fence(self, name):
        self.fenced.append(name)
        return self.failure

    def tick(self):
        """What the service's loop does."""
        runs = self.manager.runs
        runs.watch_hosts()
        while jobs := runs.jobs(self.fence):
            for job in jobs:
                job()
        return [(run["state"], run["reason"]) for run in self.call("list_runs")["runs"]]

    def assert_left_to_an_operator(self, words):
        with self.assertLogs(level="ERROR"):
            state, reason = self.tick()[-1]
        self.assertEqual("paused", state)
        self.assertIn(words, reason)

    def test_a_host_with_instances_is_fenced_after_the_delay_and_they_restart(self):
        self.pass_time(100, "b", "c", "d")
        self.assertEqual([], self.tick())
        self.pass_time(40, "b", "c", "d")
        self.tick()
        self.assertEqual(["a"], self.fenced)
        self.assertEqual(["restart"] * 2, [cast.args["mode"] for cast in self.casts()])
        self.confirm_all()
        self.assertEqual([("done", "")], self.tick())
        [fencing] = [event for event in self.call("list_events", host="a")["events"] if event["action"] == "fenced"]
        self.assertEqual("automatic recovery", fencing["actor"])

    def test_nothing_restarts_until_the_fence_command_succeeds(self):
        self.failure = "exit status 1"
        self.pass_time(140, "b", "c", "d")
        self.assertEqual([("paused", "the fence command failed for a: exit status 1")], self.tick())
        self.tick()
        self.assertEqual((["a"], {}), (self.fenced, self.moving()))
        self.failure = None
        self.control("resume", "1")
        self.tick()
        self.assertEqual({"a0", "a1"}, {*self.moving()})

    def test_one_worker_runs_the_command_and_another_only_after_its_time_is_up(self):
        self.pass_time(140, "b", "c", "d")
        workers = [self.manager.runs, self.new_manager().runs]
        for worker in workers:
            worker.watch_hosts()
        self.assertEqual([1, 0], [len(worker.jobs(self.fence)) for worker in workers])
        self.pass_time(120, "b", "c", "d")
        self.assertEqual([], workers[1].jobs(self.fence))
        self.pass_time(20, "b", "c", "d")
        self.assertEqual(1, len(workers[1].jobs(self.fence)))

    def test_too_many_at_once_wait_for_an_operator(self):
        self.pass_time(140, "d", "empty")
        self.assert_left_to_an_operator("3 hosts have gone down")
        self.assertEqual([], self.fenced)
        self.call("heartbeat", host="c")
        self.control("resume", "1")
        self.tick()
        self.assertEqual(["a", "b"], self.fenced)

    def test_too_many_one_after_another_wait_too(self):
        for alive in ("bcd", "cd"):
            self.pass_time(140, *alive, "empty")
            self.tick(), self.confirm_all()
        self.pass_time(140, "d", "empty")
        self.assert_left_to_an_operator("3 hosts have gone down")
        self.assertEqual(["a", "b"], self.fenced)

    def test_a_scheduler_that_hears_nobody_fences_nobody_and_the_run_ends_when_they_are_back(self):
        self.pass_time(140)
        self.assert_left_to_an_operator("hears no host at all")
        self.pass_time(20, *"abcd")
        self.assertEqual(([("done", "none of its hosts is down")], []), (self.tick(), self.fenced))

    def test_a_silence_that_began_while_nobody_listened_is_not_trusted(self):
        self.clock.now += 1000
        self.assertEqual([], self.tick())
        self.pass_time(40, "b", "c", "d")
        self.assertEqual([], self.tick())
        self.pass_time(100, "b", "c", "d")
        self.assert_left_to_an_operator("was not listening")
        self.assertEqual([], self.fenced)

    def test_a_cancelled_recovery_is_not_started_again_for_the_same_silence(self):
        self.failure = "exit status 1"
        self.pass_time(140, "b", "c", "d")
        self.tick()
        self.control("cancel", "1")
        self.assertEqual(1, len(self.tick()))
        self.pass_time(20, *"abcd")
        self.pass_time(140, "b", "c", "d")
        self.assertEqual(2, len(self.tick()))

    def test_it_leaves_a_disabled_host_and_one_that_is_heard_on_another_topic(self):
        self.call("set_host_enabled", host="a", enabled=False)
        self.pass_time(140, "c", "d")
        self.call("register_host", host={"host": "b", "topic": "volume"})
        self.assertEqual([], self.tick())
