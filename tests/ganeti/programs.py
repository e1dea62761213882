"""Runs the two allocators on a message."""

import contextlib
import io
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from scheduler.frontends.ganeti.command import run

HAIL = Path("/usr/lib/ganeti/iallocators/hail")


def run_ours(data, *flags):
    """The exit status, output and error output, in this process: a start costs more than most answers."""
    output, errors = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with tempfile.NamedTemporaryFile() as file, contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        Path(file.name).write_bytes(data)
        try:
            status = run([file.name, *flags])
        except SystemExit as stop:
            status = stop.code
    return status, output.buffer.getvalue(), errors.getvalue()


def ours(message, *flags):
    status, output, errors = run_ours(json.dumps(message).encode(), *flags)
    assert status == 0, errors
    return json.loads(output)


def run_hail(data, *flags):
    if not HAIL.exists():
        raise unittest.SkipTest("hail is not installed (Debian: ganeti-htools)")
    return subprocess.run([HAIL, "-", *flags], input=data, capture_output=True, check=False)


def hail(message, *flags):
    finished = run_hail(json.dumps(message).encode(), *flags)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def done(message, answer):
    """How many of the request's instances the answer deals with."""
    if not answer["success"]:
        return 0
    return len(answer["result"][0]) if "instances" in message["request"] else 1


def ganeti_requests():
    """Ganeti's own test requests."""
    files = sorted(Path(os.environ.get("SCHEDULER_TEST_DATA", "/nonexistent"), "ganeti").glob("hail-*.json"))
    if not files:
        raise unittest.SkipTest("put Ganeti's test/data/htools/hail-*.json in $SCHEDULER_TEST_DATA/ganeti")
    return files
