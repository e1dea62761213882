"""`scheduler token`."""

import doctest

from tests.cli.base import CommandTestCase
from tests.cli.test_manual import blocks


class TokenCommandTest(CommandTestCase):
    def test_the_manual_s_example(self):
        [example] = blocks("access.md", "console")
        for step in example.split("$ scheduler ")[1:]:
            command, _, shown = step.partition("\n")
            printed = "".join(self.run_command(command))
            self.assertTrue(doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed)
        self.assertEqual([], self.data("token list"))

    def test_the_history_has_its_creation_and_revocation_without_its_secret(self):
        secret = self.data("token create ci --role reader")["token"]
        self.run_command("token revoke ci")
        created, revoked = events = self.data("history token ci")
        self.assertEqual(({"role": {"old": None, "new": "reader"}}, "revoked"), (created["changes"], revoked["action"]))
        self.assertNotIn(secret, str(events))

    def test_standard_output_holds_only_the_token(self):
        self.assertRegex(self.run_command("token create a --role reader").out, r"^cst_[0-9a-f]{64}\n$")
        self.assertRegex(self.data("token create b --role host")["token"], r"^cst_[0-9a-f]{64}$")

    def test_a_dry_run_checks_and_changes_nothing(self):
        self.run_command("token create kept --role reader")
        self.assertIsNone(self.data("token create new --role admin --dry-run")["token"])
        self.run_command("token revoke kept --dry-run")
        self.assert_fails("token create kept --role admin --dry-run", 2, "already a token")
        self.assertEqual(["kept"], [token["name"] for token in self.data("token list")])
