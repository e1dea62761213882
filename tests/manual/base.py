"""Follows a runbook as an operator would, beside a real `scheduler serve`."""

import doctest
import os
import subprocess
import sys
from pathlib import Path

from scheduler.frontends.web.client import HttpClient
from tests.agent.processes import Agent
from tests.base import host
from tests.cli.base import CommandTestCase
from tests.manual import pages
from tests.planning.base import member
from tests.servers import Service, wait_until
from tests.servers.base import PATIENCE

TOKEN = "open-sesame"
HOSTS = ("h1", "h2", "h3", "h4")


class RunbookTestCase(CommandTestCase):
    """A test fails if it opens a runbook and does not run all of its commands."""

    database = "SQLite"

    def setUp(self):
        super().setUp()
        self.steps = []
        self.addCleanup(lambda: self.assertEqual([], self.steps))
        programs = self.folder / "bin"
        programs.mkdir()
        (programs / "python3").symlink_to(sys.executable)
        # Nothing else is inherited, so that no setting of the user's can lead a client to another database.
        self.environment = {"HOME": str(self.folder), "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    def install_service(self, connection=None):
        """Configure the service and the commands alike. Its `state_path` stands for the page's /var/lib/scheduler."""
        self.service = Service(api={"token": TOKEN})
        self.addCleanup(self.service.close)
        self.connection = connection or f"sqlite:///{self.service.home}/scheduler.sqlite"
        self.service.config["database"]["connection"] = self.connection
        with self.service.config_file.open("w") as file:
            self.service.config.write(file)
        self.configure(self.service.config_file.read_text())
        self.url = f"http://127.0.0.1:{self.service.port}"

    def start_service(self):
        self.install_service()
        self.service.start()

    def call(self, method, **args):
        return HttpClient(self.url, TOKEN).call(method, args)

    def start_agents(self, *names):
        """Each registers a host of 8 vCPUs in the rack r1, and notes the casts that it carries out."""
        agents = {}
        for name in names:
            host_file = self.folder / self.write(f"{name}.json", host(name, rack="r1"))
            agent = Agent.noting(f"[api]\nurl = {self.url}\ntoken = {TOKEN}", name, "--host-file", host_file)
            agents[name] = self.enterContext(agent)
        wait_until(lambda: {*names} <= {one["host"] for one in self.call("list_hosts")["hosts"]}, "the agents")
        return agents

    def add_instances(self, names, vcpus=1):
        """Three on each of these hosts."""
        placements = [member(f"{name}-{letter}", vcpus) | {"host": name} for name in names for letter in "abc"]
        self.call("import_placements", placements=placements)

    def open_runbook(self, title):
        self.steps += pages.commands(pages.runbooks()[title], self.database)

    def follow_to(self, words):
        """Run the commands up to the next that has these words, and return what that one printed."""
        while True:
            step = self.steps.pop(0)
            printed = self._carry_out(step)
            self.assertTrue(doctest.OutputChecker().check_output(step.shown, printed, doctest.ELLIPSIS), printed)
            if words in step.text:
                return printed

    def _carry_out(self, step):
        if step.text.startswith("scheduler "):
            status = int("is paused" in step.shown)
            return "".join(self.run_command(step.text.removeprefix("scheduler "), status))
        if step.text.startswith("systemctl "):
            {"systemctl stop scheduler": self._stop, "systemctl start scheduler": self.service.start}[step.text]()
            return ""
        script = step.text.replace("/var/lib/scheduler", str(self.service.home))
        script = script.replace("http://127.0.0.1:8790", self.url)
        done = subprocess.run(
            ["bash", "-ec", script], env=self.environment, capture_output=True, text=True, check=False, timeout=PATIENCE
        )
        self.assertEqual(0, done.returncode, f"{script}\n{done.stderr}")
        return done.stdout

    def _stop(self):
        if self.service.process:
            self.assertEqual(0, self.service.stop())

    def write_program(self, name, text):
        Path(self.write(name, text)).chmod(0o700)
