"""`scheduler maintain` on RabbitMQ, PostgreSQL and real agents, while moves fail, processes die and guests arrive."""

import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing, suppress
from pathlib import Path

from scheduler.exception import NoValidHost
from scheduler.manager import SchedulerManager
from tests.agent.processes import Agent
from tests.base import make_conf
from tests.cli.base import PROGRAM
from tests.planning.base import group
from tests.runs import world
from tests.servers import PostgreSQL, RabbitMQ, Service, wait_until

IS_FULL = bool(os.environ.get("SCHEDULER_TEST_FULL"))
HOSTS, GUESTS, NEWCOMERS, WORKERS_KILLED = (12, 100, 30, 3) if IS_FULL else (5, 12, 5, 1)
MAX_HOSTS, MAX_PARALLEL = (3, 5) if IS_FULL else (2, 3)
DOWN_TIME = 10


class StormTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log = self.folder / "world"
        self.program = [sys.executable, "-S", world.__file__, str(self.log)]
        bus, database = RabbitMQ.shared().fresh_url(), PostgreSQL.shared().fresh_url()
        recovery = {"fence_command": shlex.join([*self.program, "fence"]), "delay": 0}
        options = {"transport_url": bus, "service_down_time": DOWN_TIME}
        self.service = self.enterContext(
            Service(database={"connection": database}, workers=2, recovery=recovery, **options)
        )
        (size := self.folder / "size.json").write_text('{"resources": {"vcpus": 32}}')
        configuration = "".join(f"{name} = {value}\n" for name, value in options.items())
        self.agents = {
            name: self.enterContext(
                Agent(configuration, "--host", name, "--host-file", size, "--", *self.program, "hook", name)
            )
            for name in (f"h{number}" for number in range(HOSTS))
        }
        conf = make_conf(database, service_down_time=DOWN_TIME)
        manager = self.enterContext(closing(SchedulerManager.from_config(conf)))
        manager.runs.wake = lambda: None  # Only the service's workers may advance the runs.
        self.call = lambda method, **args: manager.call(method, args)
        self.wait_for(lambda: self.call("status")["topics"]["compute"]["up"] == HOSTS, "the hosts")
        self.placed = 0
        for _ in range(GUESTS):
            self.place()
        self.wait_for(lambda: len(self.world().running) == GUESTS, "the first guests")

    def test_a_maintenance_finishes(self):
        maintain = self.maintain()
        self.wait_for(lambda: self.world().moving, "the first move")
        self.kill_a_host()
        maintain.kill()
        maintain = self.maintain()
        killed = 0

        def blow():
            nonlocal killed
            if self.placed < GUESTS + NEWCOMERS:
                self.place()
            seen, workers = self.world(), self.service.worker_processes()
            if killed < WORKERS_KILLED and len(seen.patched) > 3 * killed and seen.moving and len(workers) == 2:
                min(workers, key=lambda worker: worker.create_time()).kill()
                killed += 1
            for run in self.call("list_runs", active=True)["runs"]:
                if "not listening" in run["reason"]:  # On a busy machine, a worker's death can look like an outage.
                    self.call("resume_run", id=run["id"])
            self.assertLessEqual(self.call("status")["topics"]["compute"]["disabled"], MAX_HOSTS)
            return maintain.poll() is not None

        wait_until(blow, "the maintenance to end", interval=0.2)
        self.assertEqual(0, maintain.returncode, (self.folder / "maintain.log").read_text())
        self.wait_for(lambda: self.world().running == self.where(), "the hosts to hold what the database says")

        seen, runs = self.world(), self.call("list_runs")["runs"]
        self.assertEqual([], seen.faults)
        self.assertEqual({*self.agents}, {*seen.patched})
        self.assertEqual([("maintenance", "done"), ("recover", "done")], [(run["goal"], run["state"]) for run in runs])
        self.assertLessEqual(seen.most_live_moves, MAX_PARALLEL)
        self.assertLessEqual(seen.most_in_maintenance, MAX_HOSTS)
        self.assertEqual([], self.call("audit")["breaches"])
        self.assertEqual((WORKERS_KILLED, GUESTS + NEWCOMERS), (killed, len(seen.running)))
        self.assertTrue(seen.failed and seen.restarted)
        self.assertNotIn("Traceback", self.service.log)
        if IS_FULL:
            print(f"\n{[run['moves'] for run in runs]}; {len(seen.restarted)} restarts; {seen.most_live_moves} at once")

    def maintain(self):
        limits = f"--max-hosts {MAX_HOSTS} --max-parallel {MAX_PARALLEL}".split()
        command = [*PROGRAM, "--config-file", self.service.config_file, "maintain", "--all", *limits, "--"]
        with (self.folder / "maintain.log").open("a") as log:
            process = self.enterContext(subprocess.Popen([*command, *self.program, "patch"], stdout=log, stderr=log))
        self.addCleanup(process.kill)
        return process

    def kill_a_host(self):
        with world.opened(self.log) as (seen, add):
            hosts = [*seen.running.values()]
            name = max(sorted(hosts), key=hosts.count)
            self.agents[name].kill()
            add("died", name)

    def place(self):
        """Some are in pairs that must be together, or apart."""
        policy = ("affinity", "anti-affinity", None, None)[self.placed // 2 % 4]
        spec = {"resources": {"vcpus": 2}, "groups": group(policy, name=f"g{self.placed // 2}") if policy else []}
        with suppress(NoValidHost):  # Its partner's host is being emptied.
            self.call("run_instance", instance_id=f"i{self.placed}", request_spec=spec)
            self.placed += 1

    def where(self):
        return {one["id"]: one["host"] for one in self.call("list_placements")["placements"]}

    def world(self):
        with world.opened(self.log) as (seen, _):
            return seen

    def wait_for(self, condition, what):
        return wait_until(condition, what, interval=0.1)


class WorldTest(unittest.TestCase):
    def test_it_sees_what_must_never_happen(self):
        for events in [
            [("built", "a", "x"), ("patching", "a")],
            [("patching", "a"), ("began", "a", "x", "live")],
            [("built", "a", "x"), ("died", "a"), ("began", "b", "x", "restart"), ("arrived", "b", "x")],
            [("fenced", "a")],
        ]:
            self.assertTrue(world.World(events).faults, events)
