"""What holds for every command: help, exit statuses and safe output."""

import argparse
import csv
import io
import os
import subprocess
import sys
import tempfile
from unittest import mock

from scheduler import model
from scheduler.frontends.cli import arguments, parser
from tests.cli.base import CHECKOUT, CommandTestCase
from tests.servers import free_port


def command_names(parent, prefix=""):
    groups = [action for action in parent._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield prefix.strip()
    for group in groups:
        for name, child in group.choices.items():
            yield from command_names(child, f"{prefix} {name}")


class ProgramTest(CommandTestCase):
    def test_help_and_serve_start_before_any_library_is_imported(self):
        code = "import sys; from scheduler.cmd.main import parse; parse(['serve']); print(*sys.modules)"
        imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        for library in ("numpy", "sqlalchemy", "oslo_config", "msgspec", "rich", "yaml"):
            self.assertNotIn(library, imported.split())

    def test_the_parsers_own_copies_of_names_match_the_model(self):
        self.assertEqual(
            (tuple(model.TOPIC_OF), tuple(model.MAIN_RESOURCE), model.SCOPES),
            (arguments.KINDS, arguments.TOPICS, arguments.SCOPES),
        )

    def test_every_command_has_help_and_is_in_the_manual(self):
        manual = (CHECKOUT / "docs/cli.md").read_text()
        for name in command_names(parser.build()):
            self.assertIn(f"`{name}", manual)
            if name not in ("agent", "nova"):
                self.assertIn(f"usage: scheduler {name}", self.run_command(f"{name} --help").out)

    def test_commands_with_a_parser_of_their_own_get_their_words_untouched(self):
        with mock.patch("scheduler.cmd.nova.main", return_value=7) as nova:
            self.run_command("nova --debug serve --config-file x -- --url y", 7)
        nova.assert_called_once_with(["--debug", "serve", "--config-file", "x", "--", "--url", "y"], ["scheduler.conf"])

    def test_bash_completes_commands_and_options(self):
        self.write("completion.sh", self.run_command("completion bash").out)
        for words, completed in (("host dr", "drain"), ("replay --comp", "--compare")):
            script = f"""source completion.sh; COMP_WORDS=(scheduler {words}); COMP_CWORD=2
                $(complete -p scheduler | sed 's/.*-F //'); echo $COMPREPLY"""
            self.assertEqual(completed, subprocess.check_output(["bash", "-c", script], text=True).strip())

    def test_bad_input_exits_2(self):
        for command, words in [
            ("hosts list", "invalid choice"),
            ("host list --zome a", "--zome"),
            ("--config-file absent.conf host list", "absent.conf"),
            ("--config-file absent.conf explain instance a", "absent.conf"),
            ("host import absent.csv", "absent.csv cannot be read"),
            ("host import examples", "examples cannot be read"),
            ("place instance a", "asks for nothing"),
            ("place instance a --vcpus 1.5", "whole number"),
            ("place instance a --resource gpus=x", "--resource gpus is 'x'"),
            ("place instance a --spec {", "--spec: not JSON"),
            ("place instance a --vcpus 1 --group web", "NAME:POLICY"),
            ("place instance a --vcpus 1 --within rack", "only with --near"),
            ("capacity", "either a request"),
            ("host drain", "name the hosts"),
            ("host drain a --wait 5", "only with --apply"),
            ("--url http://127.0.0.1:1 db sync", "takes no --url"),
        ]:
            self.assert_fails(command, 2, words)

    def test_a_service_that_cannot_be_reached_exits_3(self):
        self.configure(f"[api]\ntoken = t\n[database]\nconnection = sqlite:///{self.folder}/examples/hosts.csv")
        self.assert_fails(f"--url http://127.0.0.1:{free_port()} status", 3, "did not answer")
        self.assert_fails("status", 3, "is unavailable")

    def test_a_fault_of_ours_is_one_line_unless_debugging(self):
        process = "import sys; from scheduler.cmd import main; main._run = None; sys.exit(main.main())"
        for flags, traceback in (([], False), (["--debug"], True)):
            ran = subprocess.run([sys.executable, "-c", process, *flags, "status"], capture_output=True, text=True)
            self.assertEqual(
                (1, True, traceback), (ran.returncode, "TypeError" in ran.stderr, "Traceback" in ran.stderr)
            )

    def test_sync_can_be_tried_and_repeated(self):
        self.assertIn("no schema", self.run_command("db sync --dry-run").out)
        self.assertIn("no schema", self.run_command("db sync --dry-run").out)
        for command in ("db sync", "db sync", "db sync --dry-run"):
            self.assertIn("Up to date", self.run_command(command).out)

    def test_users_text_stays_text_in_a_spreadsheet(self):
        names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "a;=1"]
        self.run_command("host import " + self.write("h.json", [{"host": name} for name in names]))
        printed = self.run_command("host list --format csv").out
        self.assertEqual(
            ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", "a;'=1"],
            [row["host"] for row in csv.DictReader(io.StringIO(printed))],
        )
        self.assertEqual(names, [host["host"] for host in self.data("host list")])

    def test_users_text_stays_text_in_a_terminal(self):
        self.run_command("host import " + self.write("h.json", [{"host": "a\u202eb"}, {"host": "主机[red]"}]))
        header, first, second = self.run_command("host list").out.splitlines()
        self.assertIn("a\\u202eb", first)
        self.assertEqual(header.index("TOPIC"), second.index("compute") + 2)  # Two letters of double width.
        self.assertIn("主机[red]", second)
        self.assert_fails("host import '\x1b[2J'", 2, "\\x1b[2J")

    def test_the_demo_places_all_three_kinds_and_leaves_nothing(self):
        before = set(self.folder.rglob("*"))
        cache = self.enterContext(tempfile.TemporaryDirectory(dir=self.folder.parent))  # stevedore keeps one.
        out, err = (process := self.start("demo", env=os.environ | {"XDG_CACHE_HOME": cache})).communicate()
        self.assertEqual((0, ""), (process.returncode, err))
        for pattern in ("run_instance +db .* cn4", "create_volume +db-data .* store2", "set_network_host .* net1"):
            self.assertRegex(out, pattern)
        self.assertRegex(out, "(?s)warehouse, refused.*enable big1")
        self.assertEqual(before, set(self.folder.rglob("*")))
