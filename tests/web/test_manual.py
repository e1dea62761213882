"""The examples of docs/http-api.md and docs/monitoring.md, run in a shell against a live service."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path

from scheduler.frontends.web.errors import STATUS_OF
from tests.servers import Service

DOCS = Path(__file__).parents[2] / "docs"


@unittest.skipUnless(shutil.which("curl"), "needs the curl package")
class ManualTest(unittest.TestCase):
    def run_examples(self, page, service):
        """In the output that a page shows, `...` stands for any text."""
        lines = "".join(re.findall(r"```console\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)).splitlines()
        script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
        script = script.replace(":8790", f":{service.port}").replace("~/.local/state/constraint-scheduler", ".")
        self.assertEqual({f"http://127.0.0.1:{service.port}"}, set(re.findall(r"\w+://[\w.:]+", script)))
        shell = ["bash", "-ec", f"export no_proxy=127.0.0.1\n{script}"]
        printed = subprocess.check_output(shell, cwd=service.home, text=True).splitlines()
        shown = [line for line in lines if not line.startswith("$ ")]
        for expected, line in zip(shown, printed, strict=True):
            self.assertRegex(line, "^" + ".*".join(map(re.escape, expected.split("..."))) + "$")

    def test_on_threads_and_under_eventlet(self):
        for concurrency in ("threading", "eventlet"):
            with self.subTest(concurrency), Service(concurrency=concurrency) as service:
                self.run_examples("monitoring.md", service)
                self.run_examples("http-api.md", service)
                self.assertEqual(0, service.stop())
                self.assertRegex(service.log, r"req-[0-9a-f-]{36}.*POST '/v1/run_instance' 409")
                self.assertNotIn((service.home / "api-token").read_text().strip(), service.log)

    def test_the_table_of_errors_is_whole(self):
        rows = re.findall(r"^\| (\d{3}) \| `(\w+)`", (DOCS / "http-api.md").read_text(), re.MULTILINE)
        self.assertEqual(STATUS_OF, {name: int(status) for status, name in rows})
