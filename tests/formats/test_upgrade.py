"""`scheduler db sync` from format 0001, however often it is stopped."""

import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa
import testscenarios
from alembic import autogenerate, migration

from benchmarks import upgrade
from scheduler.db import schema, tables
from scheduler.db.database import Database
from scheduler.exception import InvalidRequest, WillNotSchedule
from tests.base import ALICE, make_conf
from tests.formats.released import load_released
from tests.store.base import DATABASES, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios

CHANGES = re.compile(r"\s*(ALTER|CREATE|DROP|INSERT|UPDATE)")


class Stopped(KeyboardInterrupt):
    pass


class UpgradeTest(StoreTestCase):
    scenarios = DATABASES

    def new_manager(self, **options):
        """The database stays empty until a test asks for a worker."""
        return super().new_manager(**options) if hasattr(self, "manager") else None

    def sync(self):
        with closing(Database(make_conf(self.connection))) as database:
            schema.sync(database)

    def sync_by_fits_and_starts(self):
        """Each try is stopped before a change that no earlier one was stopped at. Returns how many were."""
        stopped_at = set()

        def stop(_connection, _cursor, statement, *_):
            if CHANGES.match(statement) and statement[:80] not in stopped_at:
                stopped_at.add(statement[:80])
                raise Stopped(statement)

        sa.event.listen(sa.Engine, "before_cursor_execute", stop)
        try:
            while True:
                with suppress(Stopped):
                    self.sync()
                    return len(stopped_at)
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", stop)

    def assert_has_todays_tables(self):
        with self.connect() as connection:
            context = migration.MigrationContext.configure(connection, opts={"compare_type": False})
            self.assertEqual([], autogenerate.compare_metadata(context, tables.metadata))

    def test_a_first_sync_can_be_stopped_at_any_statement(self):
        self.assertGreater(self.sync_by_fits_and_starts(), 20)
        self.assert_has_todays_tables()
        self.on(self.new_manager()).manager.check_writable()

    def test_another_programs_table_is_not_taken_for_ours(self):
        with self.connect() as connection:
            connection.exec_driver_sql("CREATE TABLE services (name TEXT)")
        self.assert_raises_saying(InvalidRequest, "services", self.sync)

    def test_an_upgrade_can_be_stopped_at_any_statement(self):
        load_released(self.connection, "0001")
        with self.connect() as connection:
            with_password = json.dumps({"image": "debian", "admin_password": "hunter2"})[1:-1]
            statement = sa.text("""UPDATE placements SET body = REPLACE(body, '"image":"debian"', :new)""")
            connection.execute(statement, {"new": with_password})

        self.assertGreater(self.sync_by_fits_and_starts(), 20)

        self.assert_has_todays_tables()
        self.assertEqual(
            ["secret_arguments"], [one.name for one, rows in self.back_up().items() if "hunter" in str(rows)]
        )
        self.on(self.new_manager()).assert_audit_is_clean()
        self.assertEqual((["gpu", "moving", "retried", "data"], 7), (self.ids(), len(self.casts())))
        self.assertEqual(
            {"alice": {"instances": 3, "vcpus": 6, "g": 1}, "operators": {"gigabytes": 5}},
            {one["project"]: one["used"] for one in self.call("show_usage")["projects"]},
        )
        self.assertEqual(1, self.call("show_host_resources", host="c")["recent_failures"])
        with self.assertLogs(level="WARNING"):
            self.call("revert_move", kind="instance", id="moving")
            self.call("report_failure", kind="instance", id="moving", host="a")
        self.assertEqual("hunter2", self.casts()[0].args["admin_password"])
        self.assertRaises(WillNotSchedule, self.place, "never asked")
        self.place("never asked", context=ALICE)
        self.clock.now = time.time() + 2 * 3600 + 60
        self.manager.purge()
        self.assertNotIn("hunter", str(self.back_up()))

    def test_several_processes_may_start_the_upgrade_at_once(self):
        load_released(self.connection, "0001")
        with ThreadPoolExecutor(3) as pool:
            for running in [pool.submit(self.sync) for _ in range(3)]:
                running.result()
        self.on(self.new_manager()).assert_audit_is_clean()

    def test_it_waits_for_another_process_that_is_the_first_to_open_a_file(self):
        if self.server:
            self.skipTest("only SQLite changes its mode when it is first opened")
        path = self.folder / "untouched.sqlite"
        self.connection = f"sqlite:///{path}"
        with closing(sqlite3.connect(path)) as other, ThreadPoolExecutor(1) as pool:
            other.execute("BEGIN IMMEDIATE")
            running = pool.submit(self.sync)
            wait([running], timeout=0.5)
            other.rollback()
            running.result()
        self.assertEqual([("wal",)], self.query("PRAGMA journal_mode"))

    def test_the_manuals_queries_answer_on_an_upgraded_database(self):
        load_released(self.connection, "0001")
        self.sync()
        manual = (Path(__file__).parents[2] / "docs/database.md").read_text()
        usage, on_host, refusals = re.findall(r"^SELECT.*?;", manual, re.DOTALL | re.MULTILINE)
        self.assertEqual([("alice", 3, 6, None, None), ("operators", 1, None, None, 5)], sorted(self.query(usage)))
        self.assertEqual([("instance", "moving", "alice", "b")], self.query(on_host.replace("cn01", "b")))
        self.assertEqual([("alice", 1)], self.query(refusals))

    def test_what_the_first_release_wrote_reads_back_whole_and_its_worker_is_stopped(self):
        release = self.folder / "release"
        release.mkdir()
        if not upgrade.extract_release(release):
            self.skipTest(f"needs commit {upgrade.FIRST_RELEASE} in this checkout's history")
        name = self.server.__name__.lower() if self.server else "sqlite"
        upgrade.Upgrade(release, self.folder, name, 300).run()
