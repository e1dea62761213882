"""Runs under a real `scheduler serve` on the embedded bus, and the runbooks' commands."""

import doctest
import shlex
import sys
import threading
import unittest
from pathlib import Path

from scheduler.frontends.web.client import HttpClient
from tests.base import host
from tests.cli.base import CommandTestCase
from tests.cli.test_manual import blocks
from tests.planning.base import member
from tests.servers import Service, wait_until

TOKEN = "open-sesame"
# Fails once on h3, as the runbook shows.
PATCH = """#!/bin/sh
if [ "$1" = h3 ] && mkdir failed 2>/dev/null; then echo "E: No space left on device" >&2; exit 100; fi
"""


def serve(test, **options):
    service = test.enterContext(Service(api={"token": TOKEN}, **options))
    call = HttpClient(f"http://127.0.0.1:{service.port}", TOKEN).call
    return service, lambda method, **args: call(method, args)


def confirm_moves(call):
    for move in call("list_moves")["moves"]:
        call("confirm_move", kind=move["kind"], id=move["id"])


class ServiceTest(unittest.TestCase):
    def test_a_run_outlives_the_service_and_a_silent_host_is_fenced(self):
        for concurrency in ("threading", "eventlet"):
            with self.subTest(concurrency):
                self.play(concurrency)

    def play(self, concurrency):
        fence = shlex.join([sys.executable, "-S", "-c", "import sys; print('turned off', sys.argv[1:])"])
        recovery = {"fence_command": fence, "delay": 0}
        service, call = serve(self, concurrency=concurrency, service_down_time=4, recovery=recovery)
        call("import_hosts", hosts=[host(name, monitored=False) for name in "ab"])
        call("import_placements", placements=[member(id_) | {"host": "a"} for id_ in "xyz"])
        id_ = call("start_run", goal="drain", hosts=["a"], max_parallel=1)["id"]
        wait_until(lambda: call("list_moves")["moves"], "the first move")
        service.kill()
        service.start()
        wait_until(lambda: confirm_moves(call) or call("show_run", id=id_)["state"] == "done", "the drain")

        call("import_hosts", hosts=[host("dying"), host("alive")])
        call("import_placements", placements=[member("lost") | {"host": "dying"}])

        def is_recovered():
            call("heartbeat", host="alive")
            confirm_moves(call)
            run = call("list_runs")["runs"][-1]
            if "not listening" in run["reason"]:  # A busy machine can make the service miss its turn.
                call("resume_run", id=run["id"])
            return (run["goal"], run["state"]) == ("recover", "done")

        wait_until(is_recovered, "the recovery", interval=0.1)
        self.assertEqual([], call("list_placements", host="dying")["placements"])
        self.assertEqual(0, service.stop())
        self.assertEqual(1, service.log.count("turned off ['dying']"))
        self.assertNotIn("Traceback", service.log)


class RunbookTest(CommandTestCase):
    def test_every_command_prints_what_the_runbooks_show(self):
        service, call = serve(self)
        self.configure(service.config_file.read_text())
        Path(self.write("patch", PATCH)).chmod(0o700)
        names = ["h1", "h2", "h3", "h4"]
        call("import_hosts", hosts=[host(name, rack="r1", monitored=False) for name in names])
        call("import_placements", placements=[member(f"{name}-{n}") | {"host": name} for name in names for n in "abc"])
        stop = threading.Event()

        def act_as_the_hosts():
            while not stop.wait(0.05):
                confirm_moves(call)

        hosts = threading.Thread(target=act_as_the_hosts)
        hosts.start()
        self.addCleanup(hosts.join)
        self.addCleanup(stop.set)
        steps = "".join(blocks("runbooks.md", "console")).split("$ scheduler ")[1:]
        self.assertGreater(len(steps), 8)
        for step in steps:
            command, _, shown = step.partition("\n")
            printed = "".join(self.run_command(command, status=int("is paused" in shown)))
            self.assertTrue(doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed)
