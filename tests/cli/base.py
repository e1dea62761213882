"""Runs `scheduler` commands in this process, with their state in a throw-away folder."""

import contextlib
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import testtools

from scheduler.cmd.main import main

CHECKOUT = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-c", "import sys; from scheduler.cmd.main import main; sys.exit(main())"]


class Ran(NamedTuple):
    out: str
    err: str


class CommandTestCase(testtools.TestCase):
    """The working folder holds a copy of `examples`, and `scheduler.conf`, which every command reads."""

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(contextlib.chdir(self.folder))
        shutil.copytree(CHECKOUT / "examples", "examples")
        self.scratch = self.folder / "tmp"
        self.scratch.mkdir()
        self.enterContext(mock.patch.dict(os.environ, HOME=str(self.folder), TMPDIR=str(self.scratch)))
        self.enterContext(mock.patch.object(tempfile, "tempdir", str(self.scratch)))
        self.configure("[database]\nsqlite_synchronous = false")

    def configure(self, text):
        self.write("scheduler.conf", text)

    def write(self, name, content):
        """Text and bytes are written as they are, and anything else as JSON."""
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def run_command(self, command, status=0):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                ended = main(["--config-file", "scheduler.conf", *shlex.split(command)])
            except SystemExit as exit_:
                ended = exit_.code
        self.assertEqual(status, ended, f"{command}\n{out.getvalue()}{err.getvalue()}")
        self.assertNotIn("scheduler: unexpected", err.getvalue())
        return Ran(out.getvalue(), err.getvalue())

    def data(self, command, status=0):
        return json.loads(self.run_command(f"{command} --format json", status).out)

    def assert_fails(self, command, status, words):
        self.assertIn(words, self.run_command(command, status).err)

    def start(self, command, **settings):
        """As a process of its own."""
        settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **settings}
        process = self.enterContext(subprocess.Popen([*PROGRAM, *shlex.split(command)], **settings))
        self.addCleanup(process.kill)
        return process

    def hosts_by_id(self):
        return {placement["id"]: placement["host"] for placement in self.data("placement list")}
