"""Pausing, cancelling, runs side by side, workers that share a run, and retention."""

from scheduler.exception import InvalidRequest, NotFound
from scheduler.operations.runs.step import PLAN_LEASE_SECONDS
from tests.runs.base import RunTestCase


class ControlTest(RunTestCase):
    def test_a_paused_run_begins_nothing_and_hands_nothing_over(self):
        self.fleet(a=2, b=0)
        self.start("maintenance", "a", max_parallel=1)
        for _ in range(2):
            self.control("pause", reason="lunch")
            self.assertEqual(1, self.confirm_all())
            self.assertEqual([], self.assert_run("paused", "lunch")["ready"])
            self.control("resume")
        self.assertEqual(["a"], self.show()["ready"])

    def test_cancelling_enables_only_what_the_run_disabled_and_lets_moves_end(self):
        self.fleet(a=2, b=2, c=0, other=0)
        for name in ("b", "other"):
            self.call("set_host_enabled", host=name, enabled=False)
        self.start("drain", "a", "b", max_parallel=1)
        self.control("cancel"), self.control("cancel")
        self.assert_run("cancelled")
        self.assertEqual({"b", "other"}, self.disabled())
        self.confirm_all()
        self.assertEqual({"confirmed": 1, "failed": 0, "under_way": 0, "waiting": 0}, self.show()["moves"])
        for verb in ("pause", "resume"):
            self.assert_raises_saying(InvalidRequest, "has ended", self.control, verb)
        self.assert_audit_is_clean()

    def test_only_a_ready_host_can_be_finished_and_twice_does_no_harm(self):
        self.fleet(a=1, b=0)
        self.start("maintenance", "a")
        self.assert_raises_saying(InvalidRequest, "is not ready", self.finish, "a")
        self.assert_raises_saying(InvalidRequest, "is not a host of", self.finish, "b")
        self.confirm_all()
        self.call("finish_host", id=self.run_id, host="a", dry_run=True)
        self.assertEqual({"a"}, self.disabled())
        self.finish("a")
        self.call("set_host_enabled", host="a", enabled=False)
        self.finish("a")
        self.assertEqual({"a"}, self.disabled())

    def test_two_runs_cannot_have_one_host(self):
        self.fleet(a=0, b=0, c=1, d=0)
        first = self.start("maintenance", "a", "b", max_hosts=1)
        for goal, *hosts in map(str.split, ["drain a", "drain b c", "maintenance", "rebalance", "consolidate"]):
            self.assert_raises_saying(InvalidRequest, "run 1 (maintenance) is running", self.start, goal, *hosts)
        [name] = self.show()["ready"]
        self.finish(name)
        self.start("drain", "c", name)
        self.confirm_all()
        self.assert_run("done")
        self.assert_run("running", id_=first)

    def test_a_request_that_is_delivered_twice_starts_one_run(self):
        self.fleet(a=1, b=0)
        context = {"is_admin": True, "request_id": "req-1"}
        self.assertEqual([{"id": "1"}] * 2, [self.call("start_run", context, goal="drain", hosts=["a"]) for _ in "12"])

    def test_ended_runs_are_listed_until_their_history_goes(self):
        self.fleet(a=0, b=0)
        ended, waiting = self.start("drain", "a"), self.start("maintenance", "b")
        page = self.call("list_runs", limit=1)
        self.assertEqual([ended], [run["id"] for run in page["runs"]])
        for args in ({"marker": page["next"]}, {"active": True}):
            self.assertEqual([waiting], [run["id"] for run in self.call("list_runs", **args)["runs"]])
        self.clock.now += 91 * 24 * 3600
        self.manager.purge()
        self.assertRaises(NotFound, self.show, ended)
        active = {"goal": "maintenance", "state": "running", "count": 1, "idle_seconds": 91 * 24 * 3600}
        self.assertEqual([active], self.call("status")["runs"])


class WorkersTest(RunTestCase):
    """Each manager here leaves the steps to the test, as it does to the service's loop."""

    def setUp(self):
        super().setUp()
        self.workers = [self.manager.runs, self.new_manager().runs]
        for worker in self.workers:
            worker.wake = lambda: None
        self.fleet(a=4, b=0)
        self.start("drain", "a", max_parallel=2)

    def test_another_worker_plans_when_the_first_has_died(self):
        first, second = self.workers
        self.assertEqual((1, []), (len(first.jobs()), second.jobs()))
        self.clock.now += PLAN_LEASE_SECONDS
        [job] = second.jobs()
        job()
        second.jobs()
        self.assertEqual(2, len(self.moving()))

    def test_of_two_plans_only_the_first_counts(self):
        jobs = []
        for worker in self.workers:
            jobs += worker.jobs()
            self.clock.now += PLAN_LEASE_SECONDS
        self.assertEqual(2, len(jobs))
        for job in jobs:
            job()
            self.assertEqual([[], []], [worker.jobs() for worker in self.workers])
        self.assertEqual({"confirmed": 0, "failed": 0, "under_way": 2, "waiting": 2}, self.show()["moves"])
        self.assertEqual(2, len(self.casts()))

    def test_a_plan_that_comes_after_a_cancel_changes_nothing(self):
        [job] = self.workers[0].jobs()
        self.control("cancel")
        job()
        self.assertEqual(([], {}, set()), (self.workers[0].jobs(), self.moving(), self.disabled()))
