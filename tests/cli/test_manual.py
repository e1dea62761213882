"""The manual's examples work, and print what it shows."""

import doctest
import re

from tests.cli.base import CHECKOUT, CommandTestCase


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


class ManualTest(CommandTestCase):
    def test_first_steps(self):
        steps = "".join(blocks("first-steps.md", "console")).split("$ scheduler ")[1:]
        self.assertGreater(len(steps), 10)
        for step in steps:
            command, _, shown = step.partition("\n")
            printed = "".join(self.run_command(command, status=int("No valid host" in shown)))
            self.assertTrue(doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed)

    def test_files(self):
        self.run_command("host import --static examples/hosts.csv")
        [table], [hosts, requests, placements], [cluster] = (blocks("files.md", one) for one in ("csv", "json", "yaml"))
        self.assertEqual({"added": 0, "updated": 2}, self.data("host import " + self.write("hosts", table)))
        self.assertEqual({"added": 1, "updated": 0}, self.data("host import " + self.write("hosts", hosts)))
        self.assertEqual(1, self.data("placement import " + self.write("placements", placements))["imported"])
        self.assertEqual(24, len(self.data("cluster place " + self.write("cluster", cluster))["placements"]))
        self.assertIn("placed   1", self.run_command("replay examples/hosts.csv " + self.write("r", requests)).out)
