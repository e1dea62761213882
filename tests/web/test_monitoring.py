"""Metrics, probes and the example alerts."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path
from unittest import mock

from prometheus_client.parser import text_string_to_metric_families

from scheduler.exception import NoValidHost, Unavailable
from tests.base import host
from tests.servers import wait_until
from tests.web.base import ApiTestCase

ROOT = Path(__file__).parents[2]


class MetricsTestCase(ApiTestCase):
    def scrape(self, port=None):
        """Samples by name and label values, the labels in alphabetical order."""
        text = self.request("GET", "/metrics", port=port).body.decode()
        return {
            (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name.startswith("scheduler_")
        }


class MonitoringTest(MetricsTestCase):
    def test_every_worker_reports_the_work_of_all(self):
        other = self.new_manager()
        self.add_hosts(host("h1"), host("h2", enabled=False), host("h3", up=False))
        self.place("a", {"vcpus": 2})
        other.call("run_instance", {"instance_id": "b", "request_spec": {"resources": {"vcpus": 1}}})
        self.assertRaises(NoValidHost, self.place, "c", {"memory_mb": 10**6})
        self.clock.now += 7
        samples = self.scrape()
        self.assertEqual(samples, self.scrape(self.serve(other)))
        expected = {
            ("scheduler_decisions_total", "", "instance", "placed"): 2,
            ("scheduler_decisions_total", "memory_mb", "instance", "refused"): 1,
            ("scheduler_decision_seconds_bucket", "+Inf"): 3,
            ("scheduler_conflicts_total",): 1,
            ("scheduler_outbox_casts",): 2,
            ("scheduler_outbox_lag_seconds",): 7,
            ("scheduler_hosts", "up", "compute"): 2,
            ("scheduler_hosts", "down", "compute"): 1,
            ("scheduler_hosts_disabled", "compute"): 1,
            ("scheduler_resource_capacity", "vcpus", "compute"): 24,
            ("scheduler_resource_used", "vcpus", "compute"): 3,
            ("scheduler_resource_free", "vcpus", "compute"): 5,
        }
        self.assertEqual(expected, {key: samples.get(key) for key in expected})

    def test_a_static_host_that_takes_no_casts_is_not_late(self):
        self.add_hosts(host("static", monitored=False), host("live"))
        for name in ("static", "live"):
            self.place(name, require={"host": name})
        self.park_casts()
        self.clock.now += 61
        samples = self.scrape()
        self.assertEqual((2, 1), (samples["scheduler_outbox_casts",], samples["scheduler_late_hosts",]))

    def test_a_resource_name_stays_a_label_value(self):
        name = 'a"} 1 \\n'
        self.add_hosts(host("h1", resources={name: 5}))
        self.assertEqual(5, self.scrape()["scheduler_resource_free", name, "compute"])

    def test_without_its_bus_it_is_alive_but_not_ready(self):
        self.assertEqual({"ready": True, "bus": True, "database": True}, self.request("GET", "/readyz").json)
        self.bus.ready = False
        self.assertEqual([200, 503], [self.request("GET", path).status for path in ("/healthz", "/readyz")])
        self.assertEqual(0, self.scrape()["scheduler_bus_up",])

    def test_the_manual_lists_every_metric_and_the_alerts_use_no_other(self):
        self.add_hosts(host("h1"))
        self.bus.queue_depth = 0
        served = {name for name, *_ in self.scrape()}
        served |= {"scheduler_mirror_age_seconds", "scheduler_mirror_failing"}  # Only a mirror serves these.
        self.assertLessEqual(set(re.findall(r"scheduler_\w+", (ROOT / "etc/alerts.yaml").read_text())), served)
        listed = set(re.findall(r"`(scheduler_\w+)`", (ROOT / "docs/monitoring.md").read_text()))
        self.assertEqual({re.sub("_(bucket|count|sum)$", "", name) for name in served}, listed)


class LostDatabaseTest(MetricsTestCase):
    check_interval = 0.05

    def test_without_its_database_it_says_so(self):
        away = mock.Mock(side_effect=Unavailable("the database is away"))
        with mock.patch.multiple(self.manager.database, reading=away, writing=away), self.assertLogs():
            wait_until(lambda: self.request("GET", "/readyz").status == 503, "the next check")
            self.assertFalse(self.request("GET", "/readyz").json["database"])
            self.assertEqual({("scheduler_database_up",): 0, ("scheduler_bus_up",): 1}, self.scrape())
            self.assertEqual((503, "Unavailable"), self.request("GET", "/v1/hosts").error)
            self.assertEqual(200, self.request("GET", "/healthz").status)


@unittest.skipUnless(shutil.which("promtool"), "needs promtool, from the prometheus package")
class PromtoolTest(ApiTestCase):
    def promtool(self, *words, given=None):
        done = subprocess.run(["promtool", *words], input=given, capture_output=True, check=False)
        self.assertEqual(0, done.returncode, (done.stdout + done.stderr).decode())

    def test_the_metrics_keep_its_conventions(self):
        self.add_hosts(host("h1"))
        self.promtool("check", "metrics", given=self.request("GET", "/metrics").body)

    def test_the_alerts_fire_on_trouble_and_only_then(self):
        self.promtool("test", "rules", Path(__file__).with_name("alert_cases.yaml"))

    def test_it_accepts_the_manual_s_configuration(self):
        [example] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/monitoring.md").read_text(), re.DOTALL)
        shutil.copy(ROOT / "etc/alerts.yaml", self.folder)
        (self.folder / "scheduler-token").touch()
        (self.folder / "prometheus.yml").write_text(example)
        self.promtool("check", "config", self.folder / "prometheus.yml")
