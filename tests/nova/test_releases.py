"""Which releases of Nova are accepted."""

import contextlib
import io
import unittest
from unittest import mock

from scheduler.cmd import nova
from scheduler.frontends.nova import releases


class ReleasesTest(unittest.TestCase):
    def test_the_bounds(self):
        versions = ["28.3.1", "29.0.0", "34.1.0.dev7", "35.0.0", "unknown"]
        self.assertEqual([False, True, True, False, False], [not releases.why_unsupported(one) for one in versions])

    def test_check_and_serve_refuse_another_alike(self):
        self.enterContext(mock.patch("importlib.util.find_spec"))
        self.enterContext(mock.patch.object(releases, "installed", return_value="28.3.1"))
        for command in ("check", "serve"):
            with contextlib.redirect_stderr(io.StringIO()) as said:
                self.assertEqual(1, nova.main([command], ["nova.conf"]))
            self.assertIn("Nova 28.3.1 is not supported, only 29 to 34 are", said.getvalue())
