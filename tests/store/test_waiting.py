"""Who waits for whom, and for how long at most."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import sqlalchemy as sa
import testscenarios

from scheduler import manager
from scheduler.db import database, engines, timeouts
from scheduler.exception import InvalidRequest, NoValidHost, Unavailable
from scheduler.manager import Message
from tests.base import ADMIN, host
from tests.servers import PostgreSQL
from tests.servers.proxy import Proxy
from tests.store.base import DATABASES, SERVERS, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios

SPEC = {"resources": {"vcpus": 1}}
DRY = {"options": {"dry_run": True}}
KEY = {"kind": "instance", "id": "x"}
READS = {
    "run_instance": {"instance_id": "dry", "request_spec": SPEC, **DRY},
    "begin_move": {**KEY, **DRY},
    "schedule_cluster": {"cluster_id": "d", "members": [{"id": "dry", "request_spec": SPEC}], **DRY},
    "import_placements": {"placements": [{"id": "dry", "host": "a", "request_spec": SPEC}], **DRY},
    "import_hosts": {"hosts": [host("c")], "dry_run": True},
    "remove_host": {"host": "b", "dry_run": True},
    "explain": {**KEY, "host": "b"},
    "explain_request": {"request_spec": {"resources": {"vcpus": 99}}},
    "show_host_resources": {"host": "a"},
    "show_cluster": {"cluster_id": "c"},
    "capacity": {"request_spec": SPEC},
    "plan_evacuation": {"hosts": ["a"]},
    "list_placements": {"host": "a"},
    **{method: {} for method in ("list_hosts", "list_moves", "list_decisions", "list_set_aside", "status", "audit")},
}


@contextmanager
def frozen_in_a_transaction(worker):
    """The worker has the database's lock, and its own, and does nothing."""
    has_lock, thaw = threading.Event(), threading.Event()

    def hold():
        with worker._store.transaction():
            worker._store.count("conflicts")
            has_lock.set()
            thaw.wait()

    with ThreadPoolExecutor(1) as pool:
        holder = pool.submit(hold)
        has_lock.wait(60)
        try:
            yield holder
        finally:
            thaw.set()


class ReadsTest(StoreTestCase):
    scenarios = DATABASES

    def setUp(self):
        super().setUp()
        self.add_hosts(host("a", 1), host("b", 1))

    def test_reads_dry_runs_and_bad_calls_are_answered_while_the_locks_are_held(self):
        self.call("schedule_cluster", cluster_id="c", members=[{"id": "x", "request_spec": SPEC}])
        with frozen_in_a_transaction(self.manager), mock.patch.object(database, "LOCK_SECONDS", 0.01):
            for method, args in READS.items():
                self.assertTrue(self.call(method, **args), method)
            self.assertRaises(InvalidRequest, self.call, "run_instance")
            self.assert_raises_saying(Unavailable, "has been busy", self.place, "y")
        self.assertEqual((["x"], 0), (self.ids(), self.used("b")))

    def test_a_read_sees_what_came_before_it_in_its_batch_and_nothing_after(self):
        def place(id_, **more):
            return Message("run_instance", {"instance_id": id_, "request_spec": SPEC, **more}, ADMIN)

        release = Message("release", KEY, ADMIN)
        batch = [place("d", **DRY), place("x"), place("d", **DRY), place("y"), place("d", **DRY), release]
        outcomes = self.manager.handle([*batch, place("d", **DRY)], from_bus=True).outcomes
        found = [type(one.error) if one.error else one.result and one.result["host"] for one in outcomes]
        self.assertEqual(["a", "a", "b", "b", NoValidHost, None, "a"], found)

    def test_a_slow_batch_commits_in_parts_and_loses_no_cast(self):
        self.patch(manager, "MAX_LOCK_SECONDS", 0)
        [(before,)] = self.query("SELECT revision FROM fleet_metadata")
        batch = [Message("run_instance", {"instance_id": id_, "request_spec": SPEC}, ADMIN) for id_ in "xy"]
        self.assertEqual(2, len(self.manager.handle(batch).outbox_batch.casts))
        self.assertEqual([(before + 2,)], self.query("SELECT revision FROM fleet_metadata"))
        self.assertEqual(2, len(self.casts()))

    def test_the_check_for_writing_leaves_nothing_behind(self):
        before = self.call("status")
        self.manager.check_writable()
        self.assertEqual((before, [(0,)]), (self.call("status"), self.query("SELECT count(*) FROM placements")))


class StalledServerTest(StoreTestCase):
    scenarios = SERVERS

    def shorten_time_limits(self):
        self.patch(database, "WRITING", timeouts.WRITING._replace(silence=1))
        short_read = timeouts.READING._replace(silence=1)
        self.patch(database, "READING", short_read)
        self.patch(timeouts, "READING", short_read)
        self.patch(engines, "CONNECT_SECONDS", 2)

    def test_a_frozen_worker_loses_the_lock_before_others_give_up_waiting(self):
        self.add_hosts(host("a"))
        frozen = self.manager
        with frozen_in_a_transaction(frozen) as holder:
            self.on(self.new_manager()).place("x")
        self.assertIsInstance(holder.exception(), Unavailable)
        self.on(frozen).place("y")
        self.assertEqual((2, 10), (self.used("a"), timeouts.LOCK_SECONDS))

    def test_connections_that_go_silent_are_given_up_and_replaced(self):
        self.shorten_time_limits()
        proxy = self.enterContext(Proxy(self.server.shared().port))
        self.connection = proxy.before(self.connection)
        self.on(self.new_manager()).add_hosts(host("a"))
        self.assertEqual(0, self.used("a"))
        proxy.stall()
        self.assertEqual(0, self.used("a"))
        self.assert_raises_saying(Unavailable, "timed out", self.place, "x")
        self.assertEqual("a", self.place("x")["host"])

    def test_a_stopped_server_fails_writes_reads_and_new_connections(self):
        self.shorten_time_limits()
        self.on(self.new_manager()).add_hosts(host("a"))
        with self.server.shared().frozen():
            self.assertRaises(Unavailable, self.manager.check_writable)
            self.assertRaises(Unavailable, self.used, "a")
        self.manager.check_writable()


class NotWritableTest(StoreTestCase):
    def test_a_full_disk_fails_the_check_for_as_long_as_it_fails_placements(self):
        def limit_pages(limit):
            def on_connect(connection, _):
                connection.execute(f"PRAGMA max_page_count = {limit}")

            sa.event.listen(self.manager.database._write_engine, "connect", on_connect)
            self.manager.database.close()

        self.add_hosts(host("a", 10_000))
        limit_pages(self.query("PRAGMA page_count")[0][0] + 10)
        batch = [Message("run_instance", {"instance_id": id_, "request_spec": SPEC}, ADMIN) for id_ in range(400)]
        self.manager.check_writable()
        self.assert_raises_saying(Unavailable, "full", self.manager.handle, batch)
        self.assert_raises_saying(Unavailable, "full", self.manager.check_writable)
        self.assertEqual(0, self.used("a"))
        limit_pages(10**6)
        self.manager.check_writable()
        self.manager.handle(batch)
        self.assertEqual(400, self.used("a"))

    def test_a_read_only_server_can_be_read_but_fails_the_check(self):
        self.connection = PostgreSQL.shared().fresh_url()
        self.on(self.new_manager()).add_hosts(host("a"))
        self.connection += "?options=-cdefault_transaction_read_only%3Don"
        self.assertEqual(0, self.on(self.new_manager()).used("a"))
        self.assert_raises_saying(Unavailable, "read-only", self.manager.check_writable)
