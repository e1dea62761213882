"""Runs the operator's command."""

import logging
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from scheduler.model import Json

LOG = logging.getLogger(__name__)

_TAIL_BYTES = 4096


@dataclass(frozen=True)
class Hook:
    command: Sequence[str]
    timeout: float

    def run(self, cast: Json) -> str | None:
        """Run the command for one cast. Returns why it failed, or None if it succeeded."""
        # A file and not a pipe: a guest that the command leaves running may hold it open for ever.
        with tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    self.command, stdin=subprocess.PIPE, stderr=errors, env=_environment(), start_new_session=True
                )
            except OSError as error:
                return f"cannot run the command: {error}"
            try:
                process.communicate(msgspec.json.encode(cast) + b"\n", self.timeout)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return f"the command was killed after {self.timeout:g} s"
            if process.returncode == 0:
                return None
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _TAIL_BYTES))
            error_output = errors.read().decode(errors="replace").strip()
        if error_output:
            LOG.warning("The command's error output ends: %r", error_output)
        ending = f"exit status {process.returncode}" if process.returncode > 0 else f"signal {-process.returncode}"
        return f"{ending}: {error_output.splitlines()[-1]}" if error_output else ending


def _environment() -> dict[str, str]:
    """Without the variables through which oslo.config may have given the agent its own secrets."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("OS_API__", "OS_DEFAULT__"))}
