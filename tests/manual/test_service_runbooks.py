"""The runbooks for a stopped run, a service that is down, and casts that are not delivered."""

import json
import shutil

from tests.base import host
from tests.manual import pages
from tests.manual.base import RunbookTestCase
from tests.servers import wait_until


class ServiceRunbookTest(RunbookTestCase):
    def test_a_paused_run_shows_its_reason_and_ends_once_resumed(self):
        self.start_service()
        self.call("register_host", host=host("h1", monitored=False))
        self.call("start_run", goal="maintenance")
        wait_until(lambda: self.call("show_run", id="1")["ready"], "the host to be ready")
        self.call("pause_run", id="1", reason="change freeze")
        self.open_runbook("A run has stopped")
        self.assertRegex(self.follow_to("run list"), r"1 +maintenance +paused .* change freeze")
        self.assertIn("Ready: h1.", self.follow_to("run show"))
        self.run_command("run finish 1 h1")
        self.follow_to("run resume")
        wait_until(lambda: self.call("show_run", id="1")["state"] == "done", "the run to end")

    def test_the_probe_and_the_status_say_that_the_service_is_back(self):
        if not shutil.which("curl"):
            self.skipTest("needs the curl package")
        self.install_service()
        self.assertIn("not running", self.run_command("status").out)
        self.service.start()
        self.open_runbook("The service is down or slow")
        self.assertEqual({"ready": True, "bus": True, "database": True}, json.loads(self.follow_to("readyz")))
        self.assertIn("taking requests", self.follow_to("status"))

    def test_a_waiting_cast_is_shown_and_goes_out_once_its_agent_starts(self):
        self.start_service()
        self.call("register_host", host=host("h1"))
        self.run_command("place instance web --vcpus 1")
        self.open_runbook("Casts are not delivered")
        self.assertIn("1 cast waiting", self.follow_to("status"))
        self.assertIn("No message", self.follow_to("set-aside"))
        agent = self.start_agents("h1")["h1"]
        wait_until(lambda: agent.work() == [("run_instance", "web")], "the build")
        wait_until(lambda: not self.call("status")["outbox"]["casts"], "the outbox to empty")

    def test_no_runbook_has_commands_that_no_test_opens(self):
        tests = "".join(file.read_text() for file in (pages.CHECKOUT / "tests/manual").glob("test_*.py"))
        titles = [title for title, text in pages.runbooks().items() if pages.commands(text)]
        self.assertEqual([], [title for title in titles if f'open_runbook("{title}")' not in tests])
