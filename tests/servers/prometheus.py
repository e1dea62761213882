"""Prometheus, with a past of the test's choosing."""

import shutil
import urllib.request

from tests.servers.base import Server


class Prometheus(Server):
    package = "prometheus"

    def __init__(self, samples):
        """`samples` holds lines of OpenMetrics, each with its time. It scrapes nothing."""
        super().__init__()
        self.samples = samples
        self.url = f"http://127.0.0.1:{self.port}"

    @classmethod
    def available(cls):
        return bool(shutil.which("prometheus") and shutil.which("promtool"))

    def prepare(self):
        (self.home / "prometheus.yml").write_text("{}\n")
        (self.home / "samples").write_text("".join(f"{line}\n" for line in [*self.samples, "# EOF"]))
        self.run("promtool", "tsdb", "create-blocks-from", "openmetrics", "samples", "data")

    def launch(self):
        listen = f"--web.listen-address=127.0.0.1:{self.port}"
        return self.spawn("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", listen)

    def is_ready(self):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}/-/ready", timeout=5):
                return True
        except OSError:
            return False
