"""The program as Ganeti meets it: arguments, exit codes and malformed input."""

import json
import subprocess
import sys
from unittest import mock

import testscenarios
import testtools

from tests.ganeti.clusters import cluster, install, instance, node
from tests.ganeti.programs import ours, run_ours

load_tests = testscenarios.load_tests_apply_scenarios

PROGRAM = "from scheduler.cmd.iallocator import main; main()"
ABSENT = object()


def valid():
    message = cluster({"a": node(), "b": node()}, {"type": "allocate"} | instance("new"))
    install(message, instance("old"), "a", "b")
    return message


def start(message):
    command = [sys.executable, "-X", "importtime", "-c", PROGRAM, "-"]
    return subprocess.run(command, input=json.dumps(message), capture_output=True, text=True, check=False)


class Process(testtools.TestCase):
    def test_it_reads_standard_input_and_loads_no_bus_database_or_solver(self):
        finished = start(valid())
        self.assertEqual((0, True), (finished.returncode, json.loads(finished.stdout)["success"]))
        heavy = ("oslo", "sqlalchemy", "kombu", "amqp", "eventlet", "stevedore", "ortools", "scheduler.planning")
        self.assertIn("scheduler.engine.pipeline", finished.stderr.split())
        self.assertEqual([], [name for name in finished.stderr.split() if name.startswith(heavy)])

    def test_a_refusal_exits_0(self):
        finished = start(valid() | {"nodes": {}, "instances": {}})
        self.assertEqual((0, []), (finished.returncode, json.loads(finished.stdout)["result"]))

    def test_malformed_input_exits_1_with_no_answer(self):
        finished = start([])
        self.assertEqual((1, ""), (finished.returncode, finished.stdout))


class Arguments(testtools.TestCase):
    def test_hails_load_flags_are_accepted(self):
        self.assertTrue(ours(valid(), "--mond=yes", "--mond-xen", "--ignore-dynu")["success"])

    def test_a_bad_flag_is_named(self):
        for flag in ["--search-seconds=nan", "--static-kvm-node-memory=-1", "--static-kvm-node-memory=4G", "--bogus"]:
            status, _, errors = run_ours(json.dumps(valid()).encode(), flag)
            self.assertEqual(2, status)
            self.assertIn(flag.partition("=")[0], errors)

    def test_what_is_not_a_message_gets_one_line(self):
        for data in [b"", b"{", b"\xff\xfe", b'{"request": {"type": "\xff"}}', b'{"x":' + b"[" * 100_000]:
            status, output, errors = run_ours(data)
            self.assertEqual((1, b"", 1), (status, output, errors.count("\n")))

    def test_a_message_past_the_limit_is_refused(self):
        with mock.patch("scheduler.frontends.ganeti.protocol.MAX_MESSAGE_BYTES", 100):
            self.assertIn("larger than", run_ours(json.dumps(valid()).encode())[2])


def fault(path, value, *words):
    return path, {"path": path.split("."), "value": value, "words": words}


class Malformed(testtools.TestCase):
    scenarios = [
        fault("version", 3, "$.version"),
        fault("request", ABSENT, "`request`"),
        fault("request.type", "multi-evacuate", "$.request.type"),
        fault("request.memory", "4G", "$.request.memory"),
        fault("request.vcpus", -1, "$.request.vcpus"),
        fault("request.disk_space_total", 10**30, "$.request.disk_space_total"),
        fault("request.disk_template", "mixed", "$.request.disk_template"),
        fault("nodes.b.free_memory", ABSENT, "nodes['b']", "`free_memory`"),
        fault("nodes.b.group", "other", "nodes['b'].group", "'other'"),
        fault("nodes.b.ndparams.spindle_count", ABSENT, "nodes['b']", "`spindle_count`"),
        fault("nodegroups.uuid-0.ipolicy.vcpu-ratio", None, "nodegroups['uuid-0']", "vcpu-ratio"),
        fault("instances.old.nodes", ["a", "gone"], "instances['old'].nodes", "'gone'"),
        fault("instances.old.nodes", ["a", "a"], "instances['old'].nodes", "two different nodes"),
        fault("request", {"type": "allocate-secondary", "name": "gone"}, "request.name", "'gone'"),
        fault("request", {"type": "node-evacuate", "evac_mode": "all", "instances": ["old"] * 2}, "listed 2 times"),
        fault("request", {"type": "change-group", "instances": [], "target_groups": ["x"]}, "request.target_groups"),
    ]
    scenarios = [(f"{name} {number}", row) for number, (name, row) in enumerate(scenarios)]

    def test_the_key_is_named(self):
        holder = message = valid()
        for key in self.path[:-1]:
            holder = holder[key]
        holder[self.path[-1]] = self.value
        if self.value is ABSENT:
            del holder[self.path[-1]]
        status, output, errors = run_ours(json.dumps(message).encode())
        self.assertEqual((1, b""), (status, output))
        for word in self.words:
            self.assertIn(word, errors)
