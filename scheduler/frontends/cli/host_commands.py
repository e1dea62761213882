"""Runs the operator's command on several hosts at once, and passes on what each prints."""

import contextlib
import fcntl
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from scheduler.exception import Unavailable
from scheduler.frontends.cli.terminal import note

_LOCK_POLL_SECONDS = 0.2
_READ_BYTES = 1 << 20


@contextlib.contextmanager
def exclusive(path: Path, seconds: float) -> Iterator[int]:
    """Lock a file, and give its descriptor. A command that inherits it keeps the lock if this process is killed."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.open("ab") as file:
        deadline, has_said = time.monotonic() + seconds, False
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                who = f"another `scheduler maintain` of this run, or a command that one started, holds {path}"
                if time.monotonic() > deadline:
                    raise Unavailable(who) from None
                if not has_said:
                    note(f"waiting, as {who}")
                has_said = True
                time.sleep(_LOCK_POLL_SECONDS)
        yield file.fileno()


class HostCommand:
    """One process. Its output goes to a file and not a pipe, so that our death does not break it off half way."""

    def __init__(self, command: Sequence[str], host: str, timeout: float, lock: int) -> None:
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._output: BinaryIO = tempfile.TemporaryFile()  # noqa: SIM115 (`poll` closes it)
        self._offset = 0
        self._process: subprocess.Popen[bytes] | None = None
        self.failure: str | None = None
        try:
            self._process = subprocess.Popen(
                [*command, host],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                pass_fds=[lock],
                start_new_session=True,
            )
        except OSError as error:
            self.failure = str(error)

    def poll(self, say: Callable[[str], None]) -> bool:
        """Pass on its new lines, and say whether it has ended."""
        process = self._process
        if process and process.poll() is None and time.monotonic() > self._deadline:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self.failure = f"it was killed after {self._timeout:g} s"
        status = process.poll() if process else 0
        self._pass_on(say, to_the_end=status is not None)
        if status is None:
            return False
        if status and not self.failure:
            self.failure = f"exit status {status}" if status > 0 else f"signal {-status}"
        self._output.close()
        return True

    def _pass_on(self, say: Callable[[str], None], to_the_end: bool) -> None:
        size = os.fstat(self._output.fileno()).st_size
        while self._offset < size:
            text = os.pread(self._output.fileno(), _READ_BYTES, self._offset)
            if not to_the_end and len(text) < _READ_BYTES:
                text = text[: text.rfind(b"\n") + 1]
            if not text:
                return
            self._offset += len(text)
            for line in text.decode(errors="replace").splitlines():
                say(line.expandtabs())
