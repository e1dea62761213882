"""The examples in the manual, run as an outside package would be."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from scheduler.exception import InvalidRequest, NoValidHost, SchedulerError
from tests.base import ManagerTestCase, host

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


class ManualTest(ManagerTestCase):
    def install_examples(self):
        """Lay the modules and their entry points out as pip would."""
        for code in blocks("extending.md", "python"):
            if named := re.match(r"# (\w+\.py)", code):
                self.assertLess(len(code.splitlines()), 30)
                (self.folder / named[1]).write_text(code)
        groups = tomllib.loads("".join(blocks("extending.md", "toml")))["project"]["entry-points"]
        metadata = self.folder / "outside-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(
            "".join(
                f"[{group}]\n{name} = {target}\n"
                for group, entries in groups.items()
                for name, target in entries.items()
            )
        )

    def replay(self, specs, *options):
        hosts = [host(f"gen{gen}", labels={"gen": str(gen)}) for gen in (4, 5, 6)]
        (self.folder / "hosts.json").write_text(json.dumps(hosts))
        lines = [
            {"method": "run_instance", "args": {"instance_id": at, "request_spec": one}} for at, one in enumerate(specs)
        ]
        (self.folder / "requests.jsonl").write_text("\n".join(map(json.dumps, lines)))
        program = Path(sys.executable).with_name("scheduler")
        return subprocess.run(
            [program, "replay", "hosts.json", "requests.jsonl", "--format", "json", *options],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(self.folder), "XDG_CACHE_HOME": str(self.folder)},
            capture_output=True,
            text=True,
        )

    def test_the_rule_and_the_driver_work_from_an_outside_package(self):
        self.install_examples()
        specs = [{"resources": {"vcpus": 1}, "hints": hints} for hints in ({"min_gen": 5}, {}, {"min_gen": 7})]
        for options, expected in [((), ["gen6", "gen4"]), (("--driver", "fullest"), ["gen5", "gen5"])]:
            *placed, refused = map(json.loads, self.replay(specs, *options).stdout.splitlines())
            self.assertEqual(expected, [line["result"]["host"] for line in placed])
            self.assertIn("too_old 3", refused["error"]["message"])

    def test_a_plug_in_that_cannot_load_stops_the_start(self):
        self.install_examples()
        (self.folder / "newer.py").write_text("import no_such_module")
        finished = self.replay([{"resources": {"vcpus": 1}}])
        self.assertEqual(2, finished.returncode)
        self.assertIn("the plug-in newer", finished.stderr)

    def test_the_solver_example_holds(self):
        exec(blocks("extending.md", "python")[-1], {})

    def test_the_example_host_takes_the_example_request(self):
        example_host, spec = map(json.loads, blocks("request-specs.md", "json"))
        self.add_hosts(example_host)
        placement = self.call("run_instance", instance_id="x", request_spec=spec)
        self.assertEqual(
            ([0], [{"kind": "a100", "count": 2, "numa_node": 0, "devices": [0, 1]}]),
            (placement["numa_nodes"], placement["pci"]),
        )


class CarelessDriver:
    """Takes the least used host, whatever the request's rules."""

    def schedule(self, request, store):
        [(service, _), *_] = store.get_instance_hosts_sorted()
        if request.id != "forgotten":
            store.record_instance_scheduled(request, service["host"])
        if request.id == "crash":
            raise AttributeError("oops")


class OutsideDriverTest(ManagerTestCase):
    options = {"scheduler_driver": f"{__name__}.CarelessDriver"}

    def setUp(self):
        super().setUp()
        self.add_hosts(host("small", 1), host("large", labels={"ssd": "true"}))

    def test_cannot_overbook_or_ignore_a_rule(self):
        self.assertRaises(NoValidHost, self.place, "x", {"vcpus": 2})
        self.assert_raises_saying(InvalidRequest, "cannot honour", self.place, "x", require={"ssd": "true"})
        self.assertEqual(["small", "large"], [self.place(id_)["host"] for id_ in "xy"])

    def test_its_faults_are_reported_with_no_fall_back_and_no_claim(self):
        self.assert_raises_saying(SchedulerError, "AttributeError: oops", self.place, "crash")
        self.assert_raises_saying(SchedulerError, "without recording", self.place, "forgotten")
        self.assertEqual([], self.call("list_placements")["placements"])
