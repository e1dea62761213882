"""The host object that an agent registers."""

import contextlib
import io
import os
import shutil
import tempfile
import unittest
from pathlib import Path

from scheduler.exception import InvalidRequest
from scheduler.frontends.agent import machine, options


class HostTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text, encoding="utf-8"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding)
        return str(path)

    def describe(self, *arguments):
        return options.describe_host(options.parse(["--dry-run", *arguments]))

    def test_it_measures_this_machine(self):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
        disk = shutil.disk_usage(self.folder).total // 2**30
        expected = {"vcpus": os.cpu_count(), "memory_mb": memory, "disk_gb": disk}
        self.assertEqual(expected, self.describe("--disk", str(self.folder))["resources"])
        self.assertEqual({"gigabytes": disk}, self.describe("--topic=volume", "--disk", str(self.folder))["resources"])

    def test_numa_nodes_keep_the_kernel_s_numbers(self):
        for node, cpus in {0: "0-1,8-9", 2: "2-3,10", 10: ""}.items():
            self.write(f"node/node{node}/cpulist", f"{cpus}\n")
            self.write(f"node/node{node}/meminfo", f"Node {node} MemTotal:    2097152 kB\nNode {node} MemFree: 1 kB\n")
        self.write("cpu/cpu0/topology/physical_package_id", "-1\n")
        self.write("cpu/cpu2/topology/physical_package_id", "1\n")
        nodes = [tuple(node.values()) for node in machine.discover("compute", self.folder, self.folder)["numa"]]
        self.assertEqual([(0, 4, 2048), (0, 0, 0), (1, 3, 2048), *[(0, 0, 0)] * 7, (0, 0, 2048)], nodes)
        self.assertEqual([], machine.discover("compute", self.folder, self.folder / "absent")["numa"])

    def test_flags_come_before_the_file_and_the_file_before_the_machine(self):
        text = '{"zone": "a", "rack": "r", "labels": {"x": "1", "y": "1"}, "numa": [], "resources": {"vcpus": 99}}'
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            host = self.describe("--host-file", self.write("h.json", text, encoding), "--zone=b", "--label=y=a=b")
            self.assertEqual(("b", "r", {"x": "1", "y": "a=b"}), (host["zone"], host["rack"], host["labels"]))
            self.assertEqual(([], 99, 3), (host["numa"], host["resources"]["vcpus"], len(host["resources"])))

    def test_a_bad_host_file_is_refused_with_its_cause(self):
        for text, cause in [
            ("{", "line 1 column 2"),
            ("[]", "Expected `object`"),
            ("[" * 100_000, "cannot read a host object"),
            ('{"lables": {}}', "did you mean labels"),
            ('{"topic": []}', "host.topic"),
            ('{"labels": 7}', "host.labels"),
            ('{"resources": {"gpus": {"ratio": 2}}}', "gpus.total is missing"),
        ]:
            with self.subTest(text[:40]), self.assertRaisesRegex(InvalidRequest, cause):
                self.describe("--host-file", self.write("h.json", text), "--label=a=b")

    def test_bad_arguments_exit_2_with_their_cause(self):
        for arguments, cause in [
            ([], "give the command"),
            (["--", "cat | tee"], "not an executable file"),
            (["--jobs=0", "cat"], "whole number"),
            (["--label=ssd", "cat"], "NAME=VALUE"),
        ]:
            with contextlib.redirect_stderr(io.StringIO()) as errors, self.assertRaises(SystemExit) as exit_:
                options.parse(arguments)
            self.assertEqual(2, exit_.exception.code)
            self.assertIn(cause, errors.getvalue())
