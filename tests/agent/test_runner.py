"""Duplicate, stale and failing casts, against a real manager."""

import sqlite3
import sys
import threading
from contextlib import closing
from unittest import mock

import psutil

from scheduler.frontends.agent.hook import Hook
from scheduler.frontends.agent.journal import Job, Journal
from scheduler.frontends.agent.runner import JobRunner
from tests.base import ALICE, ManagerTestCase, host
from tests.servers import wait_until
from tests.store.base import StoreTestCase

KEY = {"kind": "instance", "id": "a"}


class JobRunnerTest(StoreTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1"), host("h2"))
        self.path = self.folder / "journal.sqlite"
        self.hook = mock.Mock(Hook, **{"run.return_value": None})

    def deliver(self, name, *casts):
        """One whole run of an agent. The manager's `call` is the same as a connection's."""
        journal = Journal(self.path, retention=1000)
        runner = JobRunner(name, self.manager, journal, self.hook, 4, threading.Event())
        for cast in casts:
            runner.receive(cast.method, cast.args, cast.context)
        wait_until(lambda: not journal.unfinished(), "the jobs", interval=0.005)
        runner.close()
        journal.close()

    def test_a_duplicate_is_ignored_also_after_a_restart(self):
        self.place("a")
        [cast] = self.casts()
        self.deliver("h1", cast, cast)
        self.deliver("h1", cast)
        self.assertEqual(1, self.hook.run.call_count)

    def test_a_move_that_is_begun_again_after_a_restore_runs_but_its_duplicate_does_not(self):
        self.place("a")
        self.casts()
        backup = self.back_up()
        for runs in (1, 2):
            self.restore(backup)
            self.call("begin_move", **KEY)
            [cast] = self.casts()
            self.deliver("h2", cast)
            self.deliver("h2", cast)
            self.assertEqual((runs, []), (self.hook.run.call_count, self.call("list_moves")["moves"]))

    def test_an_id_that_is_placed_again_after_a_restore_is_built_again(self):
        backup = self.back_up()
        for runs in (1, 2):
            self.restore(backup)
            self.clock.now += 1
            self.place("a")
            self.deliver("h1", *self.casts() * 2)
            self.assertEqual(runs, self.hook.run.call_count)

    def test_the_first_releases_journal_still_tells_a_duplicate(self):
        with closing(sqlite3.connect(self.path)) as journal, journal:
            columns = "kind TEXT, id TEXT, generation INTEGER, taken_at REAL, job BLOB"
            journal.execute(f"CREATE TABLE casts ({columns}, PRIMARY KEY (kind, id, generation))")
            journal.execute("INSERT INTO casts VALUES ('instance', 'a', 1, unixepoch(), NULL)")
        self.place("a")
        self.deliver("h1", *self.casts())
        self.hook.run.assert_not_called()

    def test_the_command_is_told_the_mode_of_a_move(self):
        self.place("a")
        self.casts()
        self.call("begin_move", **KEY)
        [cast] = self.casts()
        del cast.args["mode"]  # As the first release sent it.
        self.deliver("h2", cast)
        self.call("fence_host", host="h2")
        self.call("begin_move", **KEY)
        self.deliver("h1", *self.casts())
        self.assertEqual(["live", "restart"], [call.args[0]["args"]["mode"] for call in self.hook.run.call_args_list])
        self.assertEqual((1, 0), (self.used("h1"), self.used("h2")))

    def test_a_fenced_host_builds_nothing_that_may_restart_elsewhere(self):
        self.place("a")
        [cast] = self.casts()
        self.call("fence_host", host="h1")
        self.call("begin_move", **KEY)
        with (
            mock.patch("scheduler.frontends.agent.runner.RETRY_SECONDS", 0),
            mock.patch("scheduler.frontends.agent.runner.LOG") as log,
        ):
            log.warning.side_effect = lambda *_: self.call("confirm_move", **KEY)
            self.deliver("h1", cast)
        self.assertIn("h1 is fenced", str(log.warning.call_args))
        self.hook.run.assert_not_called()

    def test_what_was_released_meanwhile_is_not_built(self):
        self.place("a")
        self.call("release", **KEY)
        self.deliver("h1", *self.casts())
        self.hook.run.assert_not_called()

    def test_a_reverted_move_does_not_confirm_the_next_one(self):
        self.place("a")
        self.casts()
        self.call("begin_move", **KEY)

        def revert_and_begin_again(_cast):
            self.call("revert_move", **KEY)
            self.call("begin_move", **KEY)

        self.hook.run.side_effect = revert_and_begin_again
        with self.assertLogs(level="WARNING"):
            self.deliver("h2", *self.casts())
        self.assertEqual(1, len(self.call("list_moves")["moves"]))
        self.hook.run.side_effect = None
        self.deliver("h2", *self.casts())
        self.assertEqual((0, 1), (self.used("h1"), self.used("h2")))

    def test_a_failure_passes_on_the_caller_s_context_and_keeps_none_of_it(self):
        context = {**ALICE, "auth_token": "hunter2"}
        self.place("a", context=context)
        self.hook.run.return_value = "no space"
        with self.assertLogs(level="WARNING"):
            self.deliver("h1", *self.casts())
        self.assertEqual([("h2", context)], [(cast.host, cast.context) for cast in self.casts()])
        self.assertNotIn(b"hunter2", self.path.read_bytes())
        self.assertEqual(0o600, self.path.stat().st_mode & 0o777)

    def test_stopping_waits_for_a_command_and_not_for_a_call_that_hangs(self):
        for id_ in "abc":
            self.place(id_, require={"host": "h1"})
        stopping, hung, never = threading.Event(), threading.Event(), threading.Event()

        def call(method, args, context):
            if args["id"] == "b":
                hung.set()
                never.wait()
            return self.manager.call(method, args, context)

        self.hook.run.side_effect = lambda _cast: stopping.wait() and None
        journal = Journal(self.path, retention=1000)
        self.addCleanup(journal.close)
        runner = JobRunner("h1", mock.Mock(call=call), journal, self.hook, 2, stopping)
        for cast in self.casts():
            runner.receive(cast.method, cast.args, cast.context)
        wait_until(lambda: self.hook.run.called and hung.is_set(), "both jobs to begin")
        with mock.patch("scheduler.frontends.agent.runner.SHUTDOWN_SECONDS", 0.1):
            runner.close()
        self.assertEqual(["b", "c"], [job.id for job in journal.unfinished() if not job.has_run])

    def test_a_cast_without_a_proper_placement_is_dropped(self):
        for placement in (7, {**KEY, "generation": 2**64}, {"kind": "boat", "id": "a", "generation": 1}):
            with self.assertLogs(level="WARNING"):
                self.deliver("h1", mock.Mock(method="run_instance", args={"placement": placement}, context={}))
        self.hook.run.assert_not_called()

    def test_an_id_can_start_afresh_after_the_retention(self):
        journal, job = Journal(self.path, retention=-1), Job("instance", "a", 1, "run_instance", {}, {})
        self.addCleanup(journal.close)
        self.assertEqual([True, False], [journal.add(job), journal.add(job)])
        journal.finish(job)
        self.assertTrue(journal.add(job))


class HookTest(ManagerTestCase):
    def run_python(self, code, cast=None, timeout=120):
        return Hook([sys.executable, "-S", "-c", code], timeout).run(cast or {})

    def test_how_a_command_ends_becomes_the_reason(self):
        self.assertIsNone(self.run_python("pass", {"unread": "x" * 1_000_000}))
        self.assertEqual("exit status 3", self.run_python("raise SystemExit(3)"))
        self.assertEqual("signal 9", self.run_python("import os; os.kill(os.getpid(), 9)"))
        with self.assertLogs(level="WARNING"):
            noisy = r"import os; os.write(2, b'x' * 10**6 + b'\nbad \xff\n'); raise SystemExit(1)"
            self.assertEqual("exit status 1: bad \ufffd", self.run_python(noisy))
        self.assertIn("cannot run", Hook([str(self.folder / "gone")], 120).run({}))

    def test_a_command_that_hangs_is_killed_with_its_children(self):
        note = self.folder / "child"
        failure = Hook(["sh", "-c", 'sleep 600 & echo $! > "$0"; wait', str(note)], timeout=2).run({})
        self.assertEqual("the command was killed after 2 s", failure)

        def has_ended():
            try:
                return psutil.Process(int(note.read_text())).status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        wait_until(has_ended, "the child to end", timeout=30)

    def test_the_agent_s_token_is_kept_from_the_command(self):
        with mock.patch.dict("os.environ", OS_API__TOKEN="secret"):
            self.assertIsNone(self.run_python("import os; assert 'OS_API__TOKEN' not in os.environ"))
