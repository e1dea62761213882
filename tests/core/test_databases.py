"""The store's promises, on each real database."""

import threading
from unittest import mock

import sqlalchemy as sa
from alembic import autogenerate, config, migration, script

from scheduler import limits
from scheduler.db import schema, tables
from scheduler.exception import InvalidRequest, NoValidHost, Unavailable
from scheduler.manager import Message
from tests.base import ADMIN, ManagerTestCase, host
from tests.servers import MariaDB, PostgreSQL


class SQLiteTest(ManagerTestCase):
    def execute(self, statement):
        with self.manager.database.writing() as connection:
            connection.execute(statement)

    def test_the_migrations_build_todays_tables(self):
        with self.manager.database.reading() as connection:
            context = migration.MigrationContext.configure(connection, opts={"compare_type": False})
            self.assertEqual([], autogenerate.compare_metadata(context, tables.metadata))
        settings = config.Config()
        settings.set_main_option("script_location", "scheduler.db:migrations")
        self.assertEqual(schema.LATEST, script.ScriptDirectory.from_config(settings).get_current_head())

    def test_a_schema_from_a_later_release_is_refused(self):
        self.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
        self.assert_raises_saying(InvalidRequest, "9999", self.new_manager)

    def test_names_are_exact_and_amounts_are_wide(self):
        names = ["a", "A", "a ", "á", "🙂", "🙃", "'; --%s", "x" * 255]
        self.add_hosts(*(host(name, limits.AMOUNT) for name in names))
        for name in names:
            self.place(name, {"vcpus": limits.AMOUNT}, groups=[{"name": name, "policy": "affinity"}])
        self.manager = self.new_manager()
        listed = self.call("list_placements")["placements"]
        self.assertEqual([(name, name) for name in names], [(one["id"], one["host"]) for one in listed])
        self.assert_audit_is_clean()

    def test_racing_workers_neither_overbook_nor_refuse_too_soon(self):
        self.add_hosts(*(host(f"h{index}", 4, rack=f"r{index % 5}") for index in range(10)))
        placed = []

        def work(worker, number):
            for index in range(20):
                groups = [{"name": f"g{index % 8}", "policy": "anti-affinity", "scope": "rack"}]
                args = {
                    "instance_id": f"{number}-{index}",
                    "request_spec": {"resources": {"vcpus": 1}, "groups": groups},
                }
                [outcome] = worker.handle([Message("run_instance", args, ADMIN)]).outcomes
                placed.append(outcome.error is None)

        threads = [threading.Thread(target=work, args=(self.new_manager(), number)) for number in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual((80, 40), (len(placed), sum(placed)))
        self.assert_audit_is_clean()

    def test_a_failed_commit_leaves_nothing_behind(self):
        self.add_hosts(host("h", 1))
        with mock.patch(
            "scheduler.db.fleet.write_metadata", side_effect=sa.exc.OperationalError("", {}, OSError("gone"))
        ):
            self.assertRaises(Unavailable, self.place, "x")
        self.assertEqual((0, []), (self.used("h"), self.casts()))
        self.place("y")
        self.assertRaises(NoValidHost, self.place, "x")

    def test_a_batch_of_the_largest_messages_is_stored(self):
        self.add_hosts(host("h"))
        args = {"request_spec": {"resources": {"vcpus": 1}}, "blob": "'" * (limits.MESSAGE_BYTES - 1000)}
        self.manager.handle([Message("run_instance", {**args, "instance_id": index}, ADMIN) for index in range(5)])
        self.assertEqual(list("01234"), [cast.args["instance_id"] for cast in self.casts()])

    def test_a_dead_senders_batch_goes_to_one_other_worker(self):
        self.add_hosts(host("h"))
        message = Message("run_instance", {"instance_id": 1, "request_spec": {"resources": {"vcpus": 1}}}, ADMIN)
        outbox_batch = self.manager.handle([message], from_bus=True).outbox_batch
        other = self.new_manager()
        self.assertEqual([], other.outbox.due())
        self.clock.now += 11
        self.assertEqual([outbox_batch], other.outbox.due())
        self.assertEqual([], self.manager.outbox.due())

    def test_an_undelivered_cast_waits_for_its_host_then_is_a_dead_letter(self):
        self.add_hosts(host("a"), host("b"))
        for id_ in "xy":
            self.place(id_, context={**ADMIN, "auth_token": "secret"})
        outbox = self.manager.outbox
        outbox.settle([], self.casts())
        [outbox_batch] = outbox.waiting_for("compute", "a")
        outbox.acknowledge("compute", "b", [outbox_batch.id])
        self.assertEqual([outbox_batch], outbox.waiting_for("compute", "a"))
        outbox.acknowledge("compute", "a", [outbox_batch.id])
        self.clock.now += 8 * 24 * 3600
        self.manager.purge()
        [entry] = self.call("list_set_aside")["messages"]
        self.assertEqual({"instance_id": "y"}, entry["args"])
        self.assertNotIn("secret", str(entry))
        self.assertEqual((0, 1), (self.call("status")["outbox"]["casts"], self.used("b")))

    def test_the_audit_finds_each_kind_of_breach(self):
        numa, pci = [{"socket": 0, "vcpus": 8, "memory_mb": 1}], [{"kind": "gpu", "count": 1}]
        self.add_hosts(host("a", rack="r1", numa=numa, pci=pci, labels={"ssd": "1"}), host("b", rack="r2"))
        apart = [{"name": "g", "policy": "anti-affinity", "scope": "rack"}]
        self.place(
            "x", {"vcpus": 4}, groups=apart, numa_nodes=1, pci=pci, require={"ssd": "1"}, availability_zone="nova"
        )
        self.place("y", groups=apart)
        self.assert_audit_is_clean()
        self.add_hosts(host("a", 2, zone="z", rack="r"), host("b", zone="z", rack="r"))
        found = {breach["check"] for breach in self.call("audit")["breaches"]}
        self.assertEqual({"capacity", "numa", "pci", "group", "zone", "labels"}, found)
        self.execute(tables.placements.delete().where(tables.placements.c.id == "y"))
        usage = [breach["subject"] for breach in self.call("audit")["breaches"] if breach["check"] == "usage"]
        self.assertEqual(["host b", "instance y", "project 'operators'"], sorted(set(usage)))


class MariaDBTest(SQLiteTest):
    def fresh_database(self):
        return MariaDB.shared().fresh_url()


class PostgreSQLTest(SQLiteTest):
    def fresh_database(self):
        return PostgreSQL.shared().fresh_url()
