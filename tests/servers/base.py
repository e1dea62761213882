"""What every throw-away server has in common: a temporary home, a port and one child process."""

import atexit
import contextlib
import functools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

PATIENCE = 300  # Seconds. Only a failure waits this long, and a busy machine must not look like one.


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what, timeout=PATIENCE, interval=0.05):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)
    return value


def _signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Server:
    """Entering creates and starts it; leaving removes it. Its port and data outlive `stop`, `kill` and `start`."""

    package = ""
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.home = Path(tempfile.mkdtemp(prefix=f"{type(self).__name__.lower()}-"))
        self.log_file = self.home / "output.log"
        self.process = None

    @classmethod
    def available(cls):
        raise NotImplementedError

    @classmethod
    def require(cls):
        if not cls.available():
            raise unittest.SkipTest(f"needs {cls.package}")

    @classmethod
    @functools.cache
    def shared(cls):
        server = cls().__enter__()
        atexit.register(server.close)
        return server

    def prepare(self):
        """Fill the home directory, once."""

    def launch(self):
        """Return the running child process."""
        raise NotImplementedError

    def is_ready(self):
        return listens(self.port)

    def spawn(self, *command, **options):
        with self.log_file.open("ab") as log:
            options = {"cwd": self.home, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
            return subprocess.Popen([os.fspath(word) for word in command], **options)

    def run(self, *command, **options):
        if self.spawn(*command, **options).wait():
            raise RuntimeError(f"{command[0]} failed:\n{self.log}")

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def start(self):
        self.process = self.launch()
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), f"{type(self).__name__} to start")
        if self.process.returncode is not None:
            raise RuntimeError(f"{type(self).__name__} exited with {self.process.returncode}:\n{self.log}")

    def stop(self):
        """Ask for a clean shutdown, and return the exit status."""
        self.process.send_signal(self.stop_signal)
        return self.process.wait(PATIENCE)

    def kill(self):
        """SIGKILL the server and every process that it started."""
        if self.process is None or self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)  # Or it could replace a child between the listing and the kill.
        children = psutil.Process(self.process.pid).children(recursive=True)
        _signal_all(children, signal.SIGKILL)
        psutil.wait_procs(children, timeout=0.2)
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        """SIGSTOP the server and every process that it started. Its connections stay open."""
        parent = psutil.Process(self.process.pid)
        parent.suspend()
        children = parent.children(recursive=True)
        _signal_all(children, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal_all([*children, parent], signal.SIGCONT)

    def cpu_seconds(self):
        process = psutil.Process(self.process.pid)
        total = 0
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += each.cpu_times().user + each.cpu_times().system
        return total

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.kill()
        shutil.rmtree(self.home, ignore_errors=True)

    def __enter__(self):
        try:
            self.require()
            self.prepare()
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error):
        self.close()


class Cluster:
    """Servers that work as one. Entering starts them all, and leaving removes them."""

    def __init__(self, nodes):
        self.nodes = nodes

    @property
    def running(self):
        return [node for node in self.nodes if node.process is not None and node.process.poll() is None]

    def start(self):
        raise NotImplementedError

    @staticmethod
    def in_parallel(function, nodes):
        with ThreadPoolExecutor() as threads:
            list(threads.map(function, nodes))

    def close(self):
        for node in reversed(self.nodes):
            node.close()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error):
        self.close()
