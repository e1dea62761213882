"""Whatever a release offered to programs is still there, and the plug-ins of its manual still run."""

import copy
import functools
import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import testscenarios
import testtools
import yaml

from tests.surface import service

load_tests = testscenarios.load_tests_apply_scenarios

RELEASES = Path(__file__).parent / "releases"
FIRST = RELEASES / "0.1.0"


@functools.cache
def listing(release):
    return yaml.safe_load((release / "surface.yaml").read_text())


def breaks(released, today):
    """What would stop a program that was written against `released`: anything gone, and anything newly required."""
    found = []
    for kind, names in released.items():
        for name, then in names.items():
            now = today.get(kind, {}).get(name)
            if now is None:
                found.append(f"{kind}: {name} is gone")
                continue
            for aspect in sorted(then.keys() - {"requires"}):
                found += [
                    f"{kind}: {name} lost {one} from its {aspect}"
                    for one in then[aspect]
                    if one not in now.get(aspect, ())
                ]
            found += [
                f"{kind}: {name} now requires {one}"
                for one in now.get("requires", ())
                if one not in then.get("requires", ())
            ]
    return found


class SurfaceTest(testtools.TestCase):
    def test_today_offers_all_that_each_release_did(self):
        command = [sys.executable, "-m", "tests.surface.write"]
        written = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        self.assertEqual(0, written.returncode, written.stderr)
        today = yaml.safe_load(written.stdout)
        found = {release.name: breaks(listing(release), today) for release in RELEASES.iterdir()}
        self.assertEqual({release: [] for release in found}, found)


class RemovalTest(testtools.TestCase):
    scenarios = [
        (f"{kind}: {name}", {"kind": kind, "name": name, "aspect": aspect, "value": value})
        for kind, name, aspect, value in [
            ("python", "scheduler.client.SchedulerClient.connect", "keywords", "timeout"),
            ("given to plug-ins", "rules: request.spec", "members", "hints"),
            ("commands", "scheduler agent", "flags", "--jobs=X"),
            ("commands", "scheduler replay", "choices", "--policy=pack"),
            ("commands", "scheduler-iallocator", "positions", "1=file"),
            ("options", "[DEFAULT] concurrency", "choices", "eventlet"),
            ("options", "[constraint_scheduler] retention_days", None, None),
            ("policy rules", "scheduler:see_fleet", None, None),
            ("entry points", "scheduler.drivers", "names", "chance"),
            ("methods", "begin_move", "takes", "dest"),
            ("casts", "compute move", "arguments", "source"),
            ("routes", "GET /v1/hosts", "takes", "zone"),
            ("metrics", "scheduler_hosts", "labels", "state"),
        ]
    ]

    def test_is_a_break_and_the_same_addition_is_not(self):
        whole = listing(FIRST)
        smaller = copy.deepcopy(whole)
        if self.aspect:
            smaller[self.kind][self.name][self.aspect].remove(self.value)
            expected = f"{self.kind}: {self.name} lost {self.value} from its {self.aspect}"
            self.assertEqual([expected], breaks(whole, smaller))
            self.assertEqual([], breaks(smaller, whole))
        del smaller[self.kind][self.name]
        self.assertEqual([f"{self.kind}: {self.name} is gone"], breaks(whole, smaller))
        self.assertEqual([], breaks(smaller, whole))


class RequirementTest(testtools.TestCase):
    def test_a_new_one_is_a_break_and_a_dropped_one_is_not(self):
        optional = {"methods": {"release": {"takes": ["id"]}}}
        required = {"methods": {"release": {"takes": ["id"], "requires": ["id"]}}}
        self.assertEqual(["methods: release now requires id"], breaks(optional, required))
        self.assertEqual([], breaks(required, optional))


class ManualTest(testtools.TestCase):
    """The examples of docs/extending.md, as each release printed them."""

    scenarios = [(release.name, {"release": release}) for release in sorted(RELEASES.iterdir())]

    def replay(self, *options):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        service.declare_entry_points(
            folder,
            "[scheduler.rules]\nnewer = newer:for_request\n[scheduler.drivers]\nfullest = fullest:FullestDriver\n",
        )
        hosts = [{"host": f"gen{gen}", "resources": {"vcpus": 8}, "labels": {"gen": str(gen)}} for gen in (4, 5, 6)]
        (folder / "hosts.json").write_text(json.dumps(hosts))
        specs = [{"resources": {"vcpus": 1}, "hints": hints} for hints in ({"min_gen": 5}, {}, {"min_gen": 7})]
        calls = [
            {"method": "run_instance", "args": {"instance_id": at, "request_spec": one}} for at, one in enumerate(specs)
        ]
        (folder / "requests.jsonl").write_text("\n".join(map(json.dumps, calls)))
        program = Path(sys.executable).with_name("scheduler")
        finished = subprocess.run(
            [program, "replay", "hosts.json", "requests.jsonl", "--format", "json", *options],
            cwd=folder,
            env=service.environment(folder, self.release),
            capture_output=True,
            text=True,
        )
        self.assertNotEqual("", finished.stdout, finished.stderr)
        *placed, refused = map(json.loads, finished.stdout.splitlines())
        self.assertIn("too_old 3", refused["error"]["message"])
        return [line["result"]["host"] for line in placed]

    def test_the_rule_refuses_old_hosts_and_the_preference_takes_the_newest(self):
        self.assertEqual(["gen6", "gen4"], self.replay())

    def test_the_driver_fills_the_fullest_host_that_the_rule_admits(self):
        self.assertEqual(["gen5", "gen5"], self.replay("--driver", "fullest"))

    def test_the_solver_ranks_and_traces(self):
        solver = runpy.run_path(str(self.release / "solver_example.py"))["solver"]
        self.assertEqual(["c", "b"], [candidate.name for candidate in solver.get_solutions_iterator()])
