"""The commands as an operator runs them, and Nova's unmodified client reaching `nova serve` through RabbitMQ."""

import json
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from tests.servers import RabbitMQ, free_port, wait_until

SCHEDULER = [sys.executable, "-c", "import sys; from scheduler.cmd.main import main; sys.exit(main())"]
NOVA_CONF = """
[DEFAULT]
transport_url = {bus}
state_path = {home}
host = controller
service_down_time = 3600
manager_shutdown_timeout = 1
[database]
connection = sqlite:///{home}/cell1.sqlite
[api_database]
connection = sqlite:///{home}/api.sqlite
[placement]
auth_type = admin_token
token = admin
endpoint = http://127.0.0.1:{port}
[scheduler]
workers = 2
"""


needs_nova = unittest.skipUnless(find_spec("nova") and find_spec("placement"), "needs Nova: run tox -e nova")


@needs_nova
class LoadingTest(unittest.TestCase):
    def test_the_manager_loads_by_name_inside_novas_fixtures(self):
        command = [sys.executable, "-m", "unittest", "tests.nova.load_by_name"]
        finished = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        self.assertEqual(0, finished.returncode, finished.stderr[-3000:])


@needs_nova
class ServiceTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        bus = cls.enterClassContext(RabbitMQ())
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.conf, port = cls.home / "nova.conf", free_port()
        cls.conf.write_text(NOVA_CONF.format(bus=bus.url(), home=cls.home, port=port))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        cls.cloud = cls.start("cloud", [sys.executable, "-m", "tests.nova.deployment", cls.conf, str(port)], **pipes)
        cls.answer()
        cls.tables = cls.novas_tables()
        cls.service = cls.start("service", [*SCHEDULER, "--config-file", cls.conf, "nova", "serve"])
        # The queue, not the log: Nova's first message would be dropped without it.
        consumers = 'length([C || C <- rabbit_amqqueue:consumers_all(<<"/">>), '
        consumers += 'element(4, proplists:get_value(queue_name, C)) == <<"scheduler">>])'
        wait_until(
            lambda: cls.service.poll() is not None or "2" in bus.evaluate(consumers), "two workers", interval=0.5
        )
        if cls.service.poll() is not None:
            raise RuntimeError(cls.logs())

    @classmethod
    def start(cls, name, command, **options):
        log = cls.enterClassContext((cls.home / f"{name}.log").open("w"))
        process = cls.enterClassContext(subprocess.Popen(command, **{"stdout": log, "stderr": log} | options))
        cls.addClassCleanup(process.terminate)
        return process

    @classmethod
    def logs(cls):
        return "\n".join(path.read_text()[-5000:] for path in cls.home.glob("*.log"))

    @classmethod
    def answer(cls):
        if not (line := cls.cloud.stdout.readline()):
            raise RuntimeError(cls.logs())
        return json.loads(line)

    @classmethod
    def novas_tables(cls):
        tables = []
        for name in ("api", "cell1"):
            with closing(sqlite3.connect(cls.home / f"{name}.sqlite")) as database:
                tables += database.execute("SELECT name FROM sqlite_master").fetchall()
        return tables

    def select(self, **request):
        print(json.dumps(request), file=self.cloud.stdin, flush=True)
        return self.answer()

    def scheduler(self, *arguments, conf=None, status=0):
        command = [*SCHEDULER, "--config-file", conf or self.conf, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(status, done.returncode, done.stdout + done.stderr)
        return done.stdout

    def explain(self, instance):
        return json.loads(self.scheduler("explain", "instance", instance, "--format", "json"))

    def test_novas_client_gets_claimed_selections_that_explain_knows(self):
        [found] = self.select()
        self.assertEqual((["Selection"], 3, True), (found["kinds"], len(found["hosts"]), found["claimed"]))
        self.assertEqual(found["hosts"][0], self.explain(found["id"])["placed_on"])
        self.assertEqual(self.tables, self.novas_tables())

    def test_a_refusal_is_novas_own_exception_and_explain_has_our_reason(self):
        [found] = self.select(memory_mb=100000)
        self.assertIn("There are not enough hosts available.", found["error"])
        self.assertEqual({"memory_mb": 4}, self.explain(found["id"])["refused_by"])

    def test_two_workers_never_break_a_group(self):
        apart = [it["hosts"][0] for it in self.select(count=6, policy="anti-affinity") if "hosts" in it]
        self.assertEqual(["big", "middle", "small", "tiny"], sorted(apart))
        together = [it["hosts"][0] for it in self.select(count=4, policy="affinity", memory_mb=256)]
        self.assertEqual(1, len(set(together)))

    def test_check_passes_this_cloud(self):
        rows = {row["subject"]: row for row in json.loads(self.scheduler("nova", "check", "--format", "json"))}
        self.assertEqual(("native", "cached"), (rows["ComputeFilter"]["result"], rows["RAMWeigher"]["result"]))
        self.assertEqual("4 compute nodes", rows["cell cell1"]["detail"])

    def test_check_names_an_unknown_filter_and_an_absent_placement(self):
        broken = self.home / "broken.conf"
        overrides = "[filter_scheduler]\nenabled_filters = Gone,NUMATopologyFilter\n"
        broken.write_text(f"{self.conf.read_text()}{overrides}[placement]\nendpoint = http://127.0.0.1:{free_port()}\n")
        rows = json.loads(self.scheduler("nova", "check", "--format", "json", conf=broken, status=1))
        results = {row["subject"]: row["result"] for row in rows}
        expected = {"Gone": "failed", "NUMATopologyFilter": "delegated", "Placement": "unreachable"}
        self.assertEqual(expected, {subject: results[subject] for subject in expected})

    def test_an_export_loads_into_our_own_service_and_passes_its_audit(self):
        members = self.select(count=2, policy="anti-affinity")
        self.scheduler("nova", "export", self.home / "export")
        hosts, placements = (self.home / "export" / f"{name}.json" for name in ("hosts", "placements"))
        by_id = {row["id"]: row for row in json.loads(placements.read_text())}
        for member in members:
            row = by_id[member["id"]]
            self.assertEqual((member["hosts"][0], "project"), (row["host"], row["project"]))
            self.assertEqual({"vcpus": 1, "memory_mb": 2048, "disk_gb": 10}, row["request_spec"]["resources"])
            self.assertEqual("anti-affinity", row["request_spec"]["groups"][0]["policy"])
        trial = self.home / "trial.conf"
        trial.write_text(f"[database]\nconnection = sqlite:///{self.home}/trial.sqlite\n")
        for command in (["db", "sync"], ["host", "import", hosts], ["placement", "import", placements], ["audit"]):
            self.scheduler(*command, conf=trial)
        self.assertEqual(
            len(by_id), len(json.loads(self.scheduler("placement", "list", "--format", "json", conf=trial)))
        )
