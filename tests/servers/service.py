"""A real `scheduler serve` process."""

import configparser
import http.client
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil

from tests.servers.base import PATIENCE, Server

PROGRAM = "import sys; from scheduler.cmd.main import main; sys.exit(main())"
CHECKOUT = Path(__file__).parents[2]
READY = "is taking requests"


class Service(Server):
    """`with Service(transport_url=..., database={"connection": ...}, workers=2) as service:`

    A dictionary is a section of the configuration file, and anything else an option of `[DEFAULT]`. Without
    `database` it has a SQLite file of its own. The schema is created first. The HTTP API listens on `port`.
    `prelude` is Python that the process runs first, for a test that must patch the product.
    """

    def __init__(self, prelude="", **options):
        super().__init__()
        self._prelude = prelude and f"import sys; sys.path.append({str(CHECKOUT)!r})\n{prelude}"
        self._ready_before = 0
        self.workers = options.get("workers", 1)
        self.config_file = self.home / "scheduler.conf"
        self.config = configparser.ConfigParser(interpolation=None, default_section="")
        self.config["DEFAULT"] = {"state_path": self.home}
        self.config["database"] = {"connection": f"sqlite:///{self.home}/scheduler.db"}
        self.config["api"] = {"bind_port": self.port}
        for name, value in options.items():
            self.config.read_dict({name: value} if isinstance(value, dict) else {"DEFAULT": {name: value}})
        with self.config_file.open("w") as file:
            self.config.write(file)

    @classmethod
    def available(cls):
        return True

    def _command(self, *words, prelude=""):
        return [sys.executable, "-c", f"{prelude}\n{PROGRAM}", "--config-file", self.config_file, *words]

    def cli(self, *words):
        """Run another `scheduler` command under the same configuration, and return the finished process."""
        command = self._command(*words)
        return subprocess.run(command, cwd=self.home, capture_output=True, text=True, check=False, timeout=PATIENCE)

    def http(self, path, body=None):
        """GET, or POST `body`, with the token. Returns the status and the answer."""
        headers = {"Authorization": f"Bearer {(self.home / 'api-token').read_text().strip()}"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request(*(("GET", path) if body is None else ("POST", path, json.dumps(body))), headers=headers)
            response = connection.getresponse()
            return response.status, response.read()

    def prepare(self):
        if not self.config["database"]["connection"].startswith("sqlite"):  # That gets its schema by itself.
            self.run(*self._command("db", "sync"))

    def launch(self):
        self.log_file.touch()
        self._ready_before = self.log.count(READY)
        return self.spawn(*self._command("serve", prelude=self._prelude))

    def is_ready(self):
        return self.log.count(READY) >= self._ready_before + self.workers

    def worker_processes(self):
        process = psutil.Process(self.process.pid)
        return process.children() if self.workers > 1 else [process]
