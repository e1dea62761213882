"""`scheduler run` and `scheduler maintain` with no service, and runs under `replay`."""

import json
import shlex
import sys
from pathlib import Path

from tests.base import host
from tests.cli.base import CommandTestCase
from tests.servers import wait_until

# Notes its arguments, waits while the file `hold` exists, and fails for a host that has a file `broken-HOST`.
PATCH = """
import os, sys, time
def note(*words):
    with open("patched", "a") as file:
        print(*words, file=file)
note("begin", *sys.argv[1:])
print("\\x1b[2Jworking", flush=True)
while os.path.exists("hold"):
    time.sleep(0.05)
note("end", sys.argv[-1])
sys.exit(7 * os.path.exists("broken-" + sys.argv[-1]))
"""


class RunCommandTestCase(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.command = f"{shlex.quote(sys.executable)} -S {self.write('patch.py', PATCH)}"

    def add(self, *names, **fields):
        self.run_command("host import --static " + self.write("hosts.json", [host(name, **fields) for name in names]))

    def patched(self):
        return Path("patched").read_text().splitlines() if Path("patched").exists() else []


class RunCommandTest(RunCommandTestCase):
    def test_a_run_by_hand(self):
        self.add("a")
        self.run_command("place instance x --vcpus 1")
        self.add("b")
        self.assertIn("Would start run 1", self.run_command("run start maintenance a --dry-run").out)
        started = self.run_command("run start maintenance a --reason firmware")
        self.assertIn("1 under way", started.out)
        self.assertIn("no service is running", started.err)
        self.assert_fails("run finish 1 a", 2, "is not ready")
        self.assert_fails("host enable a", 2, "held by run 1")
        self.assertIn("is paused: lunch", self.run_command("run pause 1 --reason lunch").out)
        self.run_command("move confirm instance x")
        self.run_command("run show 1 --wait 1", status=1)
        self.assertIn("Ready: a.", self.run_command("run resume 1").out)
        self.assert_fails("run finish 1 a b", 2, "is not a host of")
        self.assertEqual(["a"], self.data("run cancel 1 --dry-run")["ready"])
        self.assertEqual("done", self.data("run finish 1 a")["state"])
        self.assertEqual([], self.data("run list --active"))
        actions = [event["action"] for event in self.data("history run 1")]
        self.assertEqual(["started", "paused", "resumed", "ready", "finished", "done"], actions)
        self.assert_fails("run show 2", 1, "unknown")

    def test_a_failed_run_shows_what_is_stuck(self):
        self.add("a", zone="east")
        self.run_command("place instance x --vcpus 1")
        self.assertRegex(self.run_command("run start drain --zone east", status=1).out, r"instance +x +a +no host")

    def test_under_replay(self):
        def line(method, **args):
            return json.dumps({"method": method, "args": args}) + "\n"

        spec = {"resources": {"vcpus": 1}, "prefer": {"host": "a"}}
        lines = [line("run_instance", instance_id=id_, request_spec=spec) for id_ in "xy"]
        lines.append(line("start_run", goal="maintenance", hosts=["a"], max_parallel=1))
        lines += [line("confirm_move", kind="instance", id=id_) for id_ in "xyx"]
        lines += [line("finish_host", id=1, host="a"), line("show_run", id=1)]
        files = self.write("hosts.json", [host("a"), host("b")]), self.write("requests.jsonl", "".join(lines))
        last = self.run_command(f"replay {' '.join(files)} --format json").out.splitlines()[-1]
        self.assertEqual("done", json.loads(last)["result"]["state"])


class MaintainTest(RunCommandTestCase):
    def test_the_name_is_one_argument_and_no_shell_sees_it(self):
        self.add("a; touch pwned", "b")
        ran = self.run_command(f"maintain --all --max-hosts 1 --format json -- {self.command} --all '$HOME'")
        self.assertEqual("done", json.loads(ran.out)["state"])
        self.assertEqual(["begin --all $HOME a; touch pwned", "end a; touch pwned"], self.patched()[:2])
        self.assertFalse(Path("pwned").exists())
        self.assertIn("b: \\x1b[2Jworking", ran.err)

    def test_a_failing_command_pauses_the_run_and_the_same_words_go_on(self):
        self.add("a", "b", "c")
        self.write("broken-b", "")
        command = f"maintain a b c --max-hosts 1 -- {self.command}"
        self.assertIn("paused: the command failed for b: exit status 7", self.run_command(command, status=1).out)
        self.assertEqual(["b"], [one["host"] for one in self.data("host list") if not one["enabled"]])
        Path("broken-b").unlink()
        self.run_command(command)
        self.assertEqual(["a", "b", "b", "c"], [line.split()[1] for line in self.patched() if "end" in line])

    def test_a_command_that_hangs_is_killed(self):
        self.add("a")
        self.write("hold", "")
        self.assertIn("killed after 1 s", self.run_command(f"maintain a --timeout 1 -- {self.command}", status=1).out)

    def test_after_a_kill_it_waits_for_the_command_that_is_still_running(self):
        self.add("a")
        self.write("hold", "")
        self.addCleanup(Path(self.folder, "hold").unlink, missing_ok=True)
        first = self.start(f"--config-file scheduler.conf maintain a -- {self.command}")
        wait_until(self.patched, "the command")
        first.kill()
        second = self.start(f"--config-file scheduler.conf maintain --run 1 -- {self.command}")
        self.assertIn("waiting", second.stderr.readline())
        Path("hold").unlink()
        self.assertEqual(0, second.wait())
        self.assertEqual(["begin a", "end a"] * 2, self.patched())

    def test_a_dry_run_and_bad_input_start_nothing(self):
        self.add("a", "b", rack="r1")
        self.add("-oProxyCommand=x")
        self.assertEqual(2, len(self.data("maintain --rack r1 --max-hosts 1 --dry-run")["waves"]))
        for words, status, error in [
            ("a", 2, "give the command after --"),
            ("-- true", 2, "name the hosts"),
            ("a --all -- true", 2, "name the hosts"),
            ("a -- ./missing", 2, "is not found"),
            ("a --max-hosts 0 -- true", 2, "max_hosts"),
            ("--all -- true", 2, "for an option"),
            ("z -- true", 1, "not registered"),
            ("--zone west -- true", 1, "no host is in zone"),
        ]:
            self.assert_fails(f"maintain {words}", status, error)
        self.assertEqual([], self.data("run list"))
