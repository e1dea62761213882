"""The runbooks for backup, restore and upgrade, on each kind of database."""

import json
import stat

import sqlalchemy as sa
import testscenarios

from tests.base import host
from tests.formats.released import load_released
from tests.formats.write import HERE
from tests.manual.base import RunbookTestCase
from tests.manual.pages import DATABASES
from tests.planning.base import member
from tests.servers import MariaDB, PostgreSQL

load_tests = testscenarios.load_tests_apply_scenarios

SERVERS = {"PostgreSQL": PostgreSQL, "MariaDB": MariaDB}


class DatabaseRunbookTest(RunbookTestCase):
    scenarios = [(name, {"database": name}) for name in DATABASES]

    def setUp(self):
        if self.database in SERVERS:
            SERVERS[self.database].shared()  # Now, or its files would go with this test's temporary folder.
        super().setUp()
        create = {"SQLite": lambda: None, "PostgreSQL": self.create_in_postgresql, "MariaDB": self.create_in_mariadb}
        self.install_service(create[self.database]())

    def create_in_postgresql(self):
        """The service has a user of its own, as on the page, so a restore that loses its rights fails."""
        server = PostgreSQL.shared()
        self.create(server, "CREATE USER scheduler", "DROP USER scheduler")
        self.create(server, "CREATE DATABASE scheduler OWNER scheduler", "DROP DATABASE IF EXISTS scheduler (FORCE)")
        self.environment |= {"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "postgres"}
        return str(sa.make_url(server.url("scheduler")).set(username="scheduler"))

    def create_in_mariadb(self):
        server = MariaDB.shared()
        self.create(server, "CREATE USER scheduler@localhost", "DROP USER scheduler@localhost")
        self.create(server, "CREATE DATABASE scheduler", "DROP DATABASE IF EXISTS scheduler")
        server.execute("GRANT ALL ON scheduler.* TO scheduler@localhost")
        self.write(".my.cnf", f"[client]\nprotocol = tcp\nhost = 127.0.0.1\nport = {server.port}\nuser = root\n")
        return str(sa.make_url(server.url("scheduler")).set(username="scheduler"))

    def create(self, server, statement, undo):
        server.execute(statement)
        self.addCleanup(server.execute, undo)

    def back_up(self):
        self.open_runbook("Back up the database")
        self.follow_to("backup")
        [backup] = self.folder.glob("backup.*")
        self.assertEqual(0o600, stat.S_IMODE(backup.stat().st_mode))

    def test_a_restore_brings_the_backup_back_and_then_catches_up_with_the_hosts(self):
        self.run_command("db sync")
        self.service.start()
        self.call("import_hosts", hosts=[host(name, monitored=False) for name in ("h1", "h2")])
        self.call("import_placements", placements=[member(id_) | {"host": "h1"} for id_ in ("größe", "moved", "gone")])
        self.back_up()
        self.call("release", kind="instance", id="gone")
        self.call("begin_move", kind="instance", id="moved", dest="h2")
        self.call("confirm_move", kind="instance", id="moved")
        self.call("import_placements", placements=[member("new", 7) | {"host": "h2"}])
        running = self.hosts_by_id()
        self.write("running.csv", "id,host,vcpus\ngröße,h1,1\nmoved,h2,1\nnew,h2,7\n")

        self.open_runbook("Restore a backup")
        self.follow_to("placement import")
        self.assertEqual({"größe": "h1", "moved": "h1", "gone": "h1"}, self.hosts_by_id())
        self.assertEqual("Clean: 3 placements on 2 hosts.\n", self.follow_to("audit"))
        self.assertEqual(running, self.hosts_by_id())
        self.assertEqual(7, self.call("capacity", request_spec={"resources": {"vcpus": 1}})["count"])
        placed = self.call("run_instance", instance_id="next", request_spec={"resources": {"vcpus": 1}})
        self.assertEqual("h1", placed["host"])

    def test_an_upgrade_from_the_first_release_keeps_every_placement(self):
        load_released(self.connection, "0001")
        released = json.loads((HERE / "0001.json").read_text())["list_placements"]["placements"]
        self.back_up()
        self.open_runbook("Upgrade the scheduler")
        self.assertIn("Up to date", self.follow_to("db sync"))
        self.assertIn("taking requests", self.follow_to("status"))
        self.assertIn("Clean", self.follow_to("audit"))
        served = self.call("list_placements")["placements"]
        self.assertEqual(*([(one["id"], one["host"]) for one in listed] for listed in (released, served)))
