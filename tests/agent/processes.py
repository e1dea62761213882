"""Real `scheduler agent` processes."""

import json
import sys

from tests.servers.base import Server
from tests.servers.service import PROGRAM

# Notes each cast, then waits while the file `hold` exists, and fails if the file `fail` does.
NOTING = """
import os, sys, time
with open("casts", "a") as file:
    file.write(sys.stdin.read())
while os.path.exists("hold"):
    time.sleep(0.05)
if os.path.exists("fail"):
    sys.exit("the disk is on fire")
"""


class Agent(Server):
    """It has a configuration of its own, with no database in it. `stop`, `kill` and `start` keep its journal."""

    def __init__(self, configuration, *arguments):
        super().__init__()
        (self.home / "agent.conf").write_text(f"[DEFAULT]\nstate_path = {self.home}\n{configuration}")
        self.command = [sys.executable, "-c", PROGRAM, "--config-file", "agent.conf", "agent", *arguments]

    @classmethod
    def noting(cls, configuration, host, *options):
        return cls(configuration, "--host", host, *options, "--", sys.executable, "-S", "-c", NOTING)

    @classmethod
    def available(cls):
        return True

    def launch(self):
        return self.spawn(*self.command)

    def is_ready(self):
        return True  # So that several can start at once. Tests wait for what they need.

    def switch(self, name, on):
        if on:
            (self.home / name).touch()
        else:
            (self.home / name).unlink()

    def casts(self):
        file = self.home / "casts"
        lines = file.read_text().splitlines(keepends=True) if file.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def work(self):
        return [(cast["method"], cast["args"]["placement"]["id"]) for cast in self.casts()]
