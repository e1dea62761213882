"""Fill a database with the first release, upgrade it, and check that it reads back whole.

A worker of that release stays connected meanwhile, and the first `scheduler db sync` is killed. Run it from a checkout.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.store import SERVERS

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "fac214c"


def extract_release(folder: Path) -> bool:
    """False if this checkout's history lacks it."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", FIRST_RELEASE, "scheduler", "db"], capture_output=True)
    if archive.returncode == 0:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return archive.returncode == 0


class Upgrade:
    def __init__(self, release: Path, folder: Path, database: str, placements: int) -> None:
        server = SERVERS[database]
        url = server.shared().fresh_url() if server else f"sqlite:///{folder}/scheduler.sqlite"
        self._config = folder / "scheduler.conf"
        self._config.write_text(f"[database]\nconnection = {url}\n")
        self._release, self._placements = release, placements

    def run(self) -> float:
        """The seconds that the upgrade took. Raises `AssertionError` if anything was lost."""
        _result(self._worker(self._release, "fill"))
        before = _result(self._worker(self._release, "summarise"))
        _require("placements written", self._placements, before["placements"][0])
        old_worker = self._worker(self._release, "outlast_the_upgrade", subprocess.DEVNULL)  # It logs its refusals.
        assert old_worker.stdout
        old_worker.stdout.readline()

        started = time.monotonic()
        with self._command("db", "sync") as killed:
            assert killed.stdout
            _require("progress", True, any("placements: " in line for line in killed.stdout))
            killed.kill()
        _finish(self._command("db", "sync"))
        seconds = time.monotonic() - started

        _require("the old worker was stopped", {"placing": True, "parking": True}, _result(old_worker))
        _require("the contents", before, _result(self._worker(ROOT, "summarise")))
        _finish(self._command("audit"))
        return seconds

    def _worker(self, code: Path, step: str, stderr: int | None = None) -> subprocess.Popen[str]:
        return self._python(
            code, ROOT / "benchmarks/upgrade_worker.py", step, self._config, str(self._placements), stderr=stderr
        )

    def _command(self, *words: str) -> subprocess.Popen[str]:
        main = "import sys; from scheduler.cmd.main import main; sys.exit(main())"
        return self._python(ROOT, "-c", main, "--config-file", self._config, *words, stderr=subprocess.STDOUT)

    def _python(self, code: Path, *words: str | Path, stderr: int | None = None) -> subprocess.Popen[str]:
        environment, pipe = {**os.environ, "PYTHONPATH": str(code)}, subprocess.PIPE
        command = [sys.executable, "-P", *words]
        return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=stderr, text=True)


def _finish(process: subprocess.Popen[str]) -> str:
    output, _ = process.communicate("\n")
    _require(f"the exit status after {output[-1000:]!r}", 0, process.returncode)
    return output


def _result(process: subprocess.Popen[str]) -> Any:
    return json.loads(_finish(process))


def _require(what: str, expected: object, found: object) -> None:
    if expected != found:
        raise AssertionError(f"{what}: expected {expected}, found {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", choices=SERVERS, nargs="+", default=list(SERVERS))
    parser.add_argument("--placements", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as release:
        if not extract_release(Path(release)):
            raise SystemExit(f"this checkout's history lacks commit {FIRST_RELEASE}")
        for database in options.databases:
            with tempfile.TemporaryDirectory() as folder:
                seconds = Upgrade(Path(release), Path(folder), database, options.placements).run()
            print(
                f"{database:<12}{options.placements:,} placements, whole after an upgrade of {seconds:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
