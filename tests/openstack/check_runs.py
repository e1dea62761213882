"""Runs on a real cloud. Nova's own database is the judge."""

import contextlib
import json
import sys
import threading
from collections import Counter

from tests.openstack.base import HOST, CloudTestCase, only_in_full
from tests.servers import wait_until

# The operator's command. It fails unless Nova has the host disabled, with nothing on it or on its way there.
PATCH = """
import sys, pymysql
port, host = sys.argv[1:]
cursor = pymysql.connect(host="127.0.0.1", port=int(port), user="root", database="nova_cell1").cursor()
assert cursor.execute("SELECT 1 FROM services WHERE host = %s AND disabled", [host]), "it is enabled"
assert not cursor.execute("SELECT 1 FROM instances WHERE host = %s AND NOT deleted", [host]), "it has servers"
assert not cursor.execute(
    "SELECT 1 FROM migrations WHERE %s IN (source_compute, dest_compute) AND NOT deleted "
    "AND status NOT IN ('completed', 'confirmed', 'error', 'failed', 'done')", [host]
), "it has migrations"
print(host, file=open("patched", "a"))
"""


class RunTest(CloudTestCase):
    def setUp(self):
        super().setUp()
        self.configure(execute=True)
        self.add_flavor("tiny")
        self.add_flavor("large", ram=6000)

    @contextlib.contextmanager
    def watching_that_they_stay_apart(self, members):
        """Both ends of a migration count, from the moment that its destination is claimed."""
        query = f"""SELECT uuid, host FROM nova_cell1.instances WHERE uuid IN {tuple(members)} UNION
            SELECT instance_uuid, dest_compute FROM nova_cell1.migrations WHERE instance_uuid IN {tuple(members)}
            AND dest_compute IS NOT NULL AND status NOT IN ('completed', 'confirmed', 'error', 'failed', 'done')"""
        ended, most_on_a_host = threading.Event(), []

        def watch():
            while not ended.wait(0.05):
                most_on_a_host.append(max(Counter(host for _, host in self.cloud.database.execute(query)).values()))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
        self.assertEqual({1}, set(most_on_a_host))

    def actions(self):
        return [path.split("/")[3] for _, verb, path, _ in self.cloud.take_requests() if path.endswith("/action")]

    def test_every_host_is_maintained_through_a_crash_and_a_failed_migration_and_a_dead_one_recovered(self):
        group = self.add_group(self.admin, "web", "anti-affinity")
        web = [self.boot_on(f"host{number}", f"web{number}", group=group) for number in (1, 2, 3, 4)]
        others = [self.boot_on(f"host{number}", f"db{number}", "large") for number in (1, 2, 5, 6)]
        stopped, paused = [web[0], others[2]], others[3]
        for server in stopped:
            self.act(server, "os-stop")
        self.act(paused, "pause")
        self.leak("host3", VCPU=1)
        self.cloud.fail_next_live_migration(others[1])
        self.sync()
        maintain = ["maintain", "--all", "--max-hosts", 2, "--", sys.executable, "-c", PATCH, self.cloud.database.port]

        def running():
            return self.admin("GET", "/os-migrations?status=running")["migrations"]

        with self.watching_that_they_stay_apart(web):
            with self.cloud.live_migrations_held():
                first_try = self.start(*maintain)
                wait_until(running, "a live migration", interval=0.2)
                first_try.kill()
                first_try.wait()
                under_way = {migration["instance_uuid"] for migration in running()}
                self.sync()
                self.assertLessEqual(under_way, {move["id"] for move in self.ask("move", "list")})
            self.assertIn("Run 1 (maintenance) is done", self.scheduler(*maintain))
        self.assertEqual(self.cloud.hosts, sorted(set((self.laptop / "patched").read_text().split())))
        migrations = [migration for server in web + others for migration in self.migrations(server)]
        moves = self.ask("run", "show", "1")["moves"]
        self.assertEqual(1, moves["failed"])
        self.assertEqual(moves["confirmed"] + 1, len(migrations), "none was started twice")
        self.assertEqual(
            [others[1]], [one["instance_uuid"] for one in migrations if one["status"] in ("error", "failed")]
        )
        self.assertEqual(
            set(stopped), {one["instance_uuid"] for one in migrations if one["migration_type"] == "migration"}
        )
        states = dict.fromkeys(web + others, "ACTIVE") | dict.fromkeys(stopped, "SHUTOFF") | {paused: "PAUSED"}
        self.assertEqual(states, {server["id"]: server["status"] for server in self.servers()})
        self.assertEqual({"enabled"}, {service["status"] for service in self.services().values()})
        self.assert_mirror_equals_cloud()

        states[paused] = self.act(paused, "unpause")["status"]
        dead = self.show(web[1])[HOST]
        states[self.boot_on(dead, "late")] = "ACTIVE"
        self.cloud.kill_compute(dead)
        self.addCleanup(self.revive, dead)
        self.assertIn("is not fenced", self.scheduler("run", "start", "recover", dead, status=2))
        self.sync()
        with self.watching_that_they_stay_apart(web):
            self.scheduler("host", "fence", dead)
            self.assertIn("is done", self.scheduler("run", "start", "recover", "--wait", 200))
        self.assertEqual(states, {server["id"]: server["status"] for server in self.servers()})
        self.assertNotIn(dead, {server[HOST] for server in self.servers()})
        self.assert_mirror_equals_cloud()
        self.assertIn("evacuation", self.scheduler("host", "unfence", dead, status=1))
        self.assertTrue(self.ask("host", "show", dead)["fenced"])

    def test_a_move_whose_answer_is_lost_is_not_sent_again(self):
        server = self.boot_on("host1", "web")
        self.configure(execute=True, timeout=5)
        self.sync()
        with self.cloud.live_migrations_held():
            with self.cloud.spoiling("POST .*/action", after_serving=True, status=504):
                self.assertIn(
                    "with 504", self.scheduler("move", "begin", "instance", "web", "--dest", "host2", status=3)
                )
            wait_until(lambda: self.sync() and self.ask("move", "list")[0]["age_seconds"] > 7, "the time-out")
        wait_until(lambda: self.sync() and not self.ask("move", "list"), "the move to end")
        self.assertEqual(([server], "host2"), (self.actions(), self.show(server)[HOST]))

    def test_a_move_that_never_reached_nova_is_sent_again(self):
        server = self.boot_on("host1", "web")
        self.configure(execute=True, timeout=5)
        self.sync()
        with self.cloud.spoiling("POST .*/action", status=503):
            self.scheduler("move", "begin", "instance", "web", "--dest", "host2", status=3)
        wait_until(lambda: self.sync() and not self.ask("move", "list"), "the move to end")
        self.assertEqual(["host2"], [migration["dest_compute"] for migration in self.migrations(server)])

    def test_a_destination_that_nova_refuses_is_not_forced(self):
        self.configure(execute=True, enabled_filters="ComputeFilter")  # Nova has more, so the mirror is wrong.
        server = self.boot_on("host1", "web")
        self.add_aggregate("lab's", ["host2", "host3"], filter_tenant_id=self.lab.project)
        self.change_service("host4", status="disabled", disabled_reason="a bad disk")
        self.sync()
        self.assertIn("is done", self.scheduler("run", "start", "drain", "host1", "--wait", 200))
        self.assertEqual(["error", "error", "completed"], [one["status"] for one in self.migrations(server)])
        self.assertIn("No valid host", self.scheduler("history", "instance", "web"))
        reasons = {host: one["disabled_reason"] for host, one in self.services().items() if one["status"] == "disabled"}
        self.assertEqual({"host1": "constraint-scheduler: run 1 (drain)", "host4": "a bad disk"}, reasons)

    @only_in_full
    def test_what_nova_would_not_move_is_stuck_and_says_why(self):
        lone = self.boot_on("host1", "lone", group=self.add_group(self.admin, "pair", "affinity"))
        self.act(self.boot_on("host1", "asleep"), "suspend")
        self.boot_on("host1", "free")
        self.sync()
        plan = self.ask("host", "drain", "host1", "--apply", "--wait", 200)
        self.assertEqual(
            {
                "lone": "Nova moves no member of an affinity group",
                "asleep": "Nova migrates no server in the state suspended",
            },
            {one["name"]: one["reason"] for one in plan["stuck"]},
        )
        self.assertEqual({"lone", "asleep"}, {one["name"] for one in self.servers() if one[HOST] == "host1"})
        self.act(lone, "os-migrateLive", {"host": "host2", "block_migration": "auto"})
        self.assertEqual(["error"], [one["status"] for one in self.migrations(lone)], "Nova agrees")

    @only_in_full
    def test_a_run_leaves_disabled_a_host_that_an_operator_disables_meanwhile(self):
        self.sync()
        self.scheduler("run", "start", "maintenance", "host1", "host2", "--wait", 200)
        self.change_service("host1", status="disabled", disabled_reason="a bad disk")
        self.change_service("host2", status="enabled")
        self.sync()
        self.assertEqual("disabled", self.services()["host2"]["status"])
        self.scheduler("run", "cancel", "1")
        self.assertEqual(["disabled", "enabled"], [self.services()[host]["status"] for host in ("host1", "host2")])

    @only_in_full
    def test_two_services_consolidate_and_rebalance_though_one_is_killed(self):
        servers = [self.boot_on(host, f"on-{host}") for host in self.cloud.hosts]
        self.sync()
        first, second = self.serve(), self.serve()

        def wait_for(id_):
            wait_until(lambda: json.loads(second.http("/v1/show_run", {"id": id_})[1])["state"] != "running", "the run")
            return json.loads(second.http("/v1/show_run", {"id": id_})[1])

        with self.cloud.live_migrations_held():
            self.assertEqual(200, first.http("/v1/start_run", {"goal": "consolidate"})[0])
            wait_until(lambda: any(map(self.migrations, servers)), "a migration", interval=0.2)
            first.kill()
        self.assertEqual("done", wait_for("1")["state"])
        self.assertEqual((5, 1), (len(self.actions()), len({server[HOST] for server in self.servers()})))
        for host in self.cloud.hosts:
            second.http("/v1/set_host_enabled", {"host": host, "enabled": True})
        second.http("/v1/start_run", {"goal": "rebalance"})
        self.assertEqual("done", wait_for("2")["state"])
        self.assertLess(1, len({server[HOST] for server in self.servers()}))
        self.assert_mirror_equals_cloud()

    @only_in_full
    def test_a_dead_host_is_fenced_and_recovered_by_itself(self):
        server = self.boot_on("host1", "web")
        self.sync()
        service = self.serve(recovery={"fence_command": "true", "delay": 0}, service_down_time=10)
        reports = set()  # A silence that began before the service did would be left to an operator.
        wait_until(
            lambda: reports.add(self.services()["host1"]["updated_at"]) or len(reports) > 2, "reports", interval=1
        )
        self.cloud.kill_compute("host1")
        self.addCleanup(self.revive, "host1")
        wait_until(lambda: self.show(server)[HOST] != "host1", "the evacuation", interval=1)
        wait_until(lambda: json.loads(service.http("/v1/show_run", {"id": "1"})[1])["state"] == "done", "the run")
        self.assertEqual("ACTIVE", self.settled(server)["status"])
