"""Installed outside the checkout, from a wheel and from a git URL, the programs work."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
import venv
from contextlib import suppress
from pathlib import Path

import testtools

from scheduler import conf, policy
from tests.servers import free_port, wait_until

ROOT = Path(__file__).parents[1]
SOURCES = ("LICENSE", "README.md", "pyproject.toml", "setup.cfg", "setup.py", "db", "scheduler")


def run(*command, cwd):
    finished = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


class InstallTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.source = self.folder / "source"
        self.source.mkdir()
        for name in SOURCES:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, self.source / name, True, shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, self.source)

    def test_from_a_wheel(self):
        run(sys.executable, "-m", "build", "--outdir", self.folder, self.source, cwd=self.folder)
        self.check(next(self.folder.glob("*.whl")))

    @testtools.skipUnless(shutil.which("git"), "git is not installed")
    def test_from_a_git_url(self):
        author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
        for command in (("init",), ("add", "."), (*author, "commit", "-m", "Test")):
            run("git", *command, cwd=self.source)
        self.check(f"git+file://{self.source}")

    def check(self, requirement):
        home = self.folder / "venv"
        venv.create(home, with_pip=True, symlinks=True)
        run(home / "bin/pip", "install", "--no-deps", requirement, cwd=self.folder)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
        self.assertFalse((packages / "db").exists())
        self.assertEqual(set(), files_in(self.source / "scheduler") - files_in(packages / "scheduler"))
        # Borrow the dependencies. Python reads no .pth file in these folders, so the editable checkout stays out.
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        shutil.rmtree(self.source)

        (self.folder / "hosts.csv").write_text("host,vcpus\nh1,4\n")
        (self.folder / "requests.csv").write_text("id,vcpus\nvm,2\n")
        output = run(home / "bin/scheduler", "replay", "hosts.csv", "requests.csv", "--format", "json", cwd=self.folder)
        self.assertEqual("h1", json.loads(output)["result"]["host"])

        port = free_port()
        (self.folder / "s.conf").write_text(f"[DEFAULT]\nstate_path = {self.folder}\n[api]\nbind_port = {port}\n")
        service = subprocess.Popen([home / "bin/scheduler", "--config-file", "s.conf", "serve"], cwd=self.folder)
        self.addCleanup(service.kill)
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/readyz"), "the service")
        self.assertTrue(answers(f"http://127.0.0.1:{port}/"))
        service.terminate()
        self.assertEqual(0, service.wait(60))


class SamplesTest(testtools.TestCase):
    def test_hold_every_option_and_rule(self):
        """If not, run `tox -e samples`."""
        settings, rules = (
            (ROOT / "etc" / name).read_text() for name in ("scheduler.conf.sample", "policy.yaml.sample")
        )
        options = [option.dest for _, options in conf.list_opts() for option in options]
        self.assertEqual([], [name for name in options if f"#{name} =" not in settings])
        self.assertEqual([], [rule.name for rule in policy.list_rules() if f'"{rule.name}"' not in rules])


def files_in(folder):
    return {
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    }


def answers(url):
    with suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
        return True
    return False
