"""Runs under a real `scheduler serve` on the embedded bus."""

import shlex
import sys
import unittest

from scheduler.frontends.web.client import HttpClient
from tests.base import host
from tests.planning.base import member
from tests.servers import Service, wait_until

TOKEN = "open-sesame"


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
