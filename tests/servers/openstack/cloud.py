"""Starting the test cloud, and breaking parts of it."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import ThreadingHTTPServer
from pathlib import Path

import psutil
import requests

from tests.servers.base import PATIENCE, Cluster, free_port, wait_until
from tests.servers.databases import MariaDB
from tests.servers.openstack import configuration
from tests.servers.openstack.client import PASSWORD, Client
from tests.servers.openstack.stubs import Stubs
from tests.servers.rabbitmq import RabbitMQ

HERE = Path(__file__).parent
OPENSTACK_BIN = Path(os.environ.get("SCHEDULER_TEST_OPENSTACK") or Path(sys.executable).parent).absolute()
NOVA_BIN = Path(os.environ.get("SCHEDULER_TEST_NOVA") or OPENSTACK_BIN).absolute()
STOCK, OURS = ("nova-scheduler",), ("scheduler", "nova", "serve")
_CELL_USER = "cell1"


class Cloud:
    """`with Cloud() as cloud:` takes about a minute. `nova_conf` has further sections of nova.conf."""

    def __init__(self, hosts=6, nova_conf=None, scheduler=STOCK):
        self._scheduler = scheduler
        self.hosts = [f"host{number}" for number in range(1, hosts + 1)]
        self._more_for_nova = nova_conf
        self._processes = {}
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        for program in (
            OPENSTACK_BIN / "keystone-manage",
            OPENSTACK_BIN / "placement-manage",
            NOVA_BIN / "nova-manage",
        ):
            if not program.exists():
                raise unittest.SkipTest(f"needs {program.name}; run `tox -e openstack`")
        self.home = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="cloud-")))
        try:
            self._start_servers()
            self._configure()
            Cluster.in_parallel(
                lambda start: start(), [self._start_keystone, self._start_placement, self._prepare_nova]
            )
            self._fill_catalog()
            self._start_nova()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        for process in self._processes.values():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._stack.close()

    # Users

    def add_project(self, name, role="member"):
        """A project with a user of the same name. Returns that user's client."""
        project, user = self._create("project", name=name), self._create("user", name=name, password=PASSWORD)
        self.grant(f"/projects/{project}/users/{user}", role)
        return Client(self.urls, name)

    def grant(self, path, role):
        [found] = self.admin("GET", f"/roles?name={role}", service="identity")["roles"]
        self.admin("PUT", f"{path}/roles/{found['id']}", service="identity")

    def clouds_entry(self, user="admin", **auth):
        """What stands under a cloud's name in clouds.yaml."""
        login = configuration.sign_in(self.urls) | {"username": user, "project_name": user} | auth
        return {"auth_type": login.pop("auth_type"), "auth": login, "region_name": "RegionOne"}

    # What the product asks

    def take_requests(self):
        """The service, verb, path and microversion of each of the product's requests since the last call."""
        path = self.home / "requests.jsonl"
        lines = path.read_text().splitlines()
        path.write_text("")
        return [json.loads(line) for line in lines]

    @contextlib.contextmanager
    def spoiling(self, pattern, **fault):
        """Spoil the product's requests that match "SERVICE VERB PATH". `run_api.py` shows how."""
        self._set_faults({pattern: fault})
        try:
            yield
        finally:
            self._set_faults({})

    def _set_faults(self, faults):
        (self.home / "faults.new").write_text(json.dumps(faults))
        (self.home / "faults.new").replace(self.home / "faults.json")

    # Breaking things

    @contextlib.contextmanager
    def cell_down(self):
        """The API cannot reach the cell's database."""
        self.database.execute(f"ALTER USER {_CELL_USER} ACCOUNT LOCK")
        self.database.execute(f"KILL USER {_CELL_USER}")
        try:
            yield
        finally:
            self.database.execute(f"ALTER USER {_CELL_USER} ACCOUNT UNLOCK")

    @contextlib.contextmanager
    def live_migrations_held(self):
        (self.home / "hold-migrations").touch()
        try:
            yield
        finally:
            (self.home / "hold-migrations").unlink()

    def fail_next_live_migration(self, server):
        (self.home / f"fail-{server}").touch()

    def kill_compute(self, host):
        """As a power cut would. `start_computes(host)` brings it back, with no guests."""
        psutil.Process(int((self.home / host / "pid").read_text())).kill()
        wait_until(lambda: not self._consumers(f"compute.{host}"), f"{host} to leave the bus", interval=0.5)

    def start_computes(self, *hosts):
        name, folders = f"computes-{len(self._processes)}", (self.home / host for host in hosts)
        self._start(name, NOVA_BIN / "python", HERE / "run_computes.py", self.home / "nova.conf", *folders)
        self._await(name, lambda: all(self._consumers(f"compute.{host}") for host in hosts))

    # The scheduler

    def start_scheduler(self, command, **sections):
        """In place of the one that runs, if any. `sections` override nova.conf's."""
        if self._processes["scheduler"].poll() is None:
            os.killpg(self._processes["scheduler"].pid, signal.SIGKILL)
            self._processes["scheduler"].wait()
        wait_until(lambda: not self._consumers("scheduler"), "the scheduler to leave the bus", interval=0.5)
        configuration.write(self.home / "scheduler.conf", **sections)
        files = (f"--config-file={self.home / name}" for name in ("nova.conf", "scheduler.conf"))
        self._start("scheduler", *command, *files)
        self._await("scheduler", lambda: self._consumers("scheduler"))

    @property
    def scheduler_process(self):
        return self._processes["scheduler"]

    # Starting

    def _start_servers(self):
        self.database, self.broker = MariaDB(), RabbitMQ()
        Cluster.in_parallel(self._stack.enter_context, [self.database, self.broker])
        self.database.execute("SET GLOBAL max_connections = 500, innodb_flush_log_at_trx_commit = 2")
        stubs = self._stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Stubs))
        threading.Thread(target=stubs.serve_forever, daemon=True).start()
        self._stack.callback(stubs.shutdown)
        self._ports = {name: free_port() for name in ("identity", "placement", "compute")}
        self._ports |= {"image": stubs.server_port, "network": stubs.server_port}
        paths = {"identity": "/v3", "placement": "", "compute": "/v2.1", "image": "/image", "network": "/network"}
        self.urls = {name: f"http://127.0.0.1:{port}{paths[name]}" for name, port in self._ports.items()}

    def _configure(self):
        for name in ("keystone", "placement", "nova_api", "nova_cell0", "nova_cell1"):
            self.database.execute(f"CREATE DATABASE {name} CHARACTER SET utf8")
        for statement in ("DELETE FROM mysql.user WHERE user = ''", "FLUSH PRIVILEGES", f"CREATE USER {_CELL_USER}"):
            self.database.execute(statement)
        self.database.execute(f"GRANT ALL ON nova_cell1.* TO {_CELL_USER}")
        shutil.copy(NOVA_BIN.parent / "etc/nova/api-paste.ini", self.home)
        configuration.write_files(self, self._more_for_nova)
        (self.home / "requests.jsonl").touch()
        self._set_faults({})
        self._environment = {
            "PATH": f"{NOVA_BIN}:{OPENSTACK_BIN}:/usr/bin:/bin",
            "HOME": self.home,
            "LANG": "C.UTF-8",
            "PYTHONPATH": HERE / "guard",
            "PYTHONSAFEPATH": "1",
            "CLOUD_PORTS": " ".join(map(str, {*self._ports.values(), self.database.port, self.broker.port})),
            "CLOUD_BLOCKED": self.home / "blocked.log",
            **{f"OS_{name}_CONFIG_DIR": self.home for name in ("KEYSTONE", "PLACEMENT", "NOVA")},
        }

    def _start_keystone(self):
        manage = (OPENSTACK_BIN / "keystone-manage", "--config-file", "keystone.conf")
        self.run(*manage, "db_sync")
        self.run(*manage, "fernet_setup", "--keystone-user", os.getuid(), "--keystone-group", os.getgid())
        options = (f"--bootstrap-password={PASSWORD}", f"--bootstrap-public-url={self.urls['identity']}")
        self.run(*manage, "bootstrap", *options, "--bootstrap-region-id=RegionOne")
        self._serve("identity", "keystone.wsgi.api", OPENSTACK_BIN)

    def _start_placement(self):
        self.run(OPENSTACK_BIN / "placement-manage", "--config-file", "placement.conf", "db", "sync")
        self._serve("placement", "placement.wsgi.api", OPENSTACK_BIN)

    def _prepare_nova(self):
        self._manage("api_db", "sync")
        self._manage("cell_v2", "map_cell0", "--database_connection", self.database.url("nova_cell0"))
        self._manage("db", "sync")
        url = self.database.url("nova_cell1").replace("root@", f"{_CELL_USER}@")
        self._manage("cell_v2", "create_cell", "--name", "cell1", "--database_connection", url)

    def _fill_catalog(self):
        self._await_http("identity")
        self.admin = Client(self.urls, "admin")
        for kind in ("compute", "placement", "image", "network"):
            service = self._create("service", type=kind, name=kind)
            self._create("endpoint", service_id=service, interface="public", url=self.urls[kind], region_id="RegionOne")
        self._await_http("placement")

    def _start_nova(self):
        self._serve("compute", "nova.wsgi.osapi_compute", NOVA_BIN)
        for name, command in (("conductor", ["nova-conductor"]), ("scheduler", self._scheduler)):
            self._start(name, *command, "--config-file", self.home / "nova.conf")
        for name in ("conductor", "scheduler"):
            self._await(name, lambda name=name: self._consumers(name))
        self._await_http("compute")
        if self.hosts:
            self.start_computes(*self.hosts)
            self._manage("cell_v2", "discover_hosts")

    def _create(self, kind, **fields):
        return self.admin("POST", f"/{kind}s", {kind: fields}, "identity")[kind]["id"]

    # Processes

    def run(self, *command, timeout=PATIENCE):
        """Run a program of Nova's environment, and return what it printed."""
        words = list(map(str, command))
        options = {"env": self._environment, "cwd": self.home, "timeout": timeout}
        done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
        if done.returncode:
            raise RuntimeError(f"{shlex.join(words)}:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
        return done.stdout

    def run_module(self, *words, timeout):
        """Run a module of this checkout with Nova's Python."""
        paths = f"PYTHONPATH={self._environment['PYTHONPATH']}:{HERE.parents[2]}"
        return self.run("env", paths, NOVA_BIN / "python", "-m", *words, timeout=timeout)

    def _manage(self, *words):
        self.run("nova-manage", "--config-file", "nova.conf", *words)

    def _start(self, name, *command):
        with (self.home / f"{name}.log").open("ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "process_group": 0}
            words = list(map(str, command))
            self._processes[name] = subprocess.Popen(words, env=self._environment, cwd=self.home, **options)

    def _serve(self, name, module, programs):
        threads = 4 if programs == OPENSTACK_BIN else 1  # An older Nova's eventlet hangs gunicorn's threads.
        self._start(name, programs / "python", HERE / "run_api.py", name, module, self._ports[name], threads)

    def _consumers(self, queue):
        matching = f'element(4, proplists:get_value(queue_name, C)) == <<"{queue}">>'
        answer = self.broker.evaluate(f'length([C || C <- rabbit_amqqueue:consumers_all(<<"/">>), {matching}])')
        return int("".join(filter(str.isdigit, answer)))

    def _await(self, name, condition):
        process = self._processes[name]
        wait_until(lambda: process.poll() is not None or condition(), name, interval=0.5)
        if process.returncode is not None:
            log = (self.home / f"{name}.log").read_text(errors="replace")
            raise RuntimeError(f"{name} exited with {process.returncode}:\n{log[-4000:]}")

    def _await_http(self, name):
        def answers():
            with contextlib.suppress(requests.ConnectionError), requests.Session() as session:
                session.trust_env = False
                return session.get(f"http://127.0.0.1:{self._ports[name]}/", timeout=PATIENCE).status_code < 500

        self._await(name, answers)
