"""`scheduler demo --serve`, as a process of its own and through its HTTP API."""

import os
import re
import signal
import socket
import tempfile
import time

from scheduler.exception import Forbidden
from scheduler.frontends.web.client import HttpClient
from tests.cli.base import CommandTestCase
from tests.servers.base import free_port, listens, wait_until


class DemoConsoleTest(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.files_before = set(self.folder.rglob("*"))
        self.port = free_port()

    def serve(self, **variables):
        """Start it, and sign in as it says."""
        cache = self.enterContext(tempfile.TemporaryDirectory(dir=self.folder.parent))  # stevedore keeps one.
        env = os.environ | {"XDG_CACHE_HOME": cache} | variables
        self.process = self.start(f"demo --serve --port {self.port}", env=env)
        printed = ""
        while "Ctrl-C" not in printed and (line := self.process.stdout.readline()):
            printed += line
        url = f"http://127.0.0.1:{self.port}"
        self.assertIn(f"Open {url} ", printed)
        self.admin, self.reader = (
            HttpClient(url, re.search(rf"(?m)^  {role} +(\S+)$", printed)[1]) for role in ("admin", "reader")
        )

    def assert_stops_cleanly_on(self, number):
        self.process.send_signal(number)
        self.assertEqual((("", ""), 0), (self.process.communicate(), self.process.returncode))
        self.assertFalse(listens(self.port))
        self.assertEqual(self.files_before, set(self.folder.rglob("*")))

    def hosts(self):
        return {host["host"]: host for host in self.reader.call("list_hosts")["hosts"]}

    def placed_so_far(self):
        return sum(one["count"] for one in self.reader.call("status")["decisions"] if one["outcome"] == "placed")

    def test_a_maintenance_runs_to_its_end_by_itself(self):
        self.serve()
        placed = self.placed_so_far()
        [down] = [name for name, host in self.hosts().items() if not host["up"]]
        arguments = {"goal": "maintenance", "hosts": ["cn-a1-01", "gpu-a3-01", down], "max_parallel": 50}
        self.assertRaises(Forbidden, self.reader.call, "start_run", arguments)
        started = self.admin.call("start_run", arguments)
        wait_until(lambda: self.reader.call("list_moves")["moves"], "a move to be seen")
        wait_until(lambda: self.reader.call("show_run", started)["state"] != "running", "the run to end")
        run = self.reader.call("show_run", started)
        self.assertEqual(("done", set(arguments["hosts"])), (run["state"], set(run["finished"])))
        self.assertGreater(run["moves"]["confirmed"], 15)
        self.assertTrue(all(host["up"] for host in self.hosts().values()))
        self.assertGreater(self.placed_so_far(), placed)
        self.assertTrue(self.reader.call("audit")["ok"])
        self.assert_stops_cleanly_on(signal.SIGINT)

    def test_the_cloud_has_something_for_every_view_and_ignores_the_environment(self):
        self.serve(OS_CONSTRAINT__POLICY="consolidate")
        status = self.reader.call("status")
        compute = status["topics"]["compute"]
        self.assertEqual(("spread", 42, 1, 1), (status["policy"], *map(compute.get, ("hosts", "down", "disabled"))))
        vcpus = compute["resources"]["vcpus"]
        self.assertAlmostEqual(0.7, vcpus["used"] / vcpus["capacity"], delta=0.05)
        causes = {one["cause"] for one in status["decisions"] if one["outcome"] == "refused"}
        self.assertEqual({"group", "memory_mb", "quota", "require"}, causes)
        self.assertTrue(all(project["quota"] for project in self.reader.call("show_usage")["projects"]))
        trends = self.reader.call("show_trends")["pools"]
        self.assertEqual([("default", 30), ("gpu", 30)], [(pool["pool"], pool["days"]) for pool in trends])
        for pool in trends:
            self.assertGreater(min(one["runs_out_at"] for one in pool["resources"]), time.time() + 7 * 24 * 3600)
        self.assert_stops_cleanly_on(signal.SIGHUP)

    def test_a_port_in_use_is_named(self):
        with socket.create_server(("127.0.0.1", self.port)):
            words = f"port {self.port} is in use; choose another with --port"
            self.assert_fails(f"demo --serve --port {self.port}", 2, words)
        self.assertEqual([], list(self.scratch.iterdir()))

    def test_bad_options(self):
        self.assert_fails("demo --port 8000", 2, "only with --serve")
        for port in ("0", "65536", "http"):
            self.assert_fails(f"demo --serve --port {port}", 2, "from 1 to 65535")
