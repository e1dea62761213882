import sqlite3
import stat
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path
from unittest import mock

from falcon.testing import TestClient

from scheduler.exception import NotFound, Unavailable
from scheduler.frontends.nova.dashboard import Dashboard
from scheduler.frontends.nova.recorder import Recorder
from scheduler.frontends.nova.records import DecisionLog, DecisionRecord, explain, is_nova_config

UUID = "0a1b2c3d-0000-4000-8000-00000000000f"
PLACED = DecisionRecord(UUID, "placed", "Placed on a.", 4, {"disabled": ["c"]}, host="a", alternates=["b"])


class RecordsTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.home / "constraint-scheduler.sqlite"
        self.records = DecisionLog(self.path)
        self.recorder = Recorder(self.records, 7)
        self.conf = self.home / "nova.conf"
        self.conf.write_text(f"[DEFAULT]\nstate_path = {self.home}\n[placement]\nregion_name = one\n")

    def record(self, decisions):
        self.recorder.add(decisions, 0.2)
        self.recorder.flush()

    def explain(self, instance=UUID, host=None):
        return explain([str(self.conf)], instance, host)

    def test_the_last_decision_is_found_through_nova_conf(self):
        self.record([DecisionRecord(UUID, "refused", "None fit.", 4, {"memory_mb": ["a", "b", "c", "d"]})])
        self.assertEqual({"memory_mb": 4}, self.explain()["refused_by"])
        self.record([PLACED])
        self.assertEqual("a", self.explain(UUID.upper())["placed_on"])

    def test_each_host_has_a_verdict(self):
        self.record([PLACED])
        for host, words in {"a": "chosen", "b": "alternate", "c": "refused: disabled", "d": "ranked lower"}.items():
            self.assertIn(words, self.explain(host=host)["verdict"])

    def test_an_unknown_instance_is_not_found_and_creates_no_file(self):
        self.assertRaises(NotFound, self.explain)
        self.assertFalse(self.path.exists())

    def test_old_decisions_are_purged(self):
        self.record([PLACED])
        DecisionLog(self.path).purge(7)
        self.assertEqual("placed", self.explain()["outcome"])
        with mock.patch("time.time", return_value=time.time() + 8 * 86400):
            DecisionLog(self.path).purge(7)
        self.assertRaises(NotFound, self.explain)

    def test_other_users_cannot_read_the_file(self):
        self.record([PLACED])
        self.assertFalse(self.path.stat().st_mode & stat.S_IRWXO)

    def test_a_file_that_cannot_be_written_fails_no_request(self):
        self.recorder = Recorder(DecisionLog(self.home / "missing" / "records"), 7)
        with self.assertLogs("scheduler.frontends.nova.recorder", "WARNING"):
            self.record([PLACED])
            self.record([PLACED])

    def test_a_locked_file_delays_no_request_and_loses_nothing(self):
        self.record([DecisionRecord(UUID, "refused", "None fit.", 0, {})])
        with closing(sqlite3.connect(self.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            self.recorder.add([PLACED], 0.2)
            self.assertEqual("refused", self.explain()["outcome"])
        self.recorder.flush()
        self.assertEqual("placed", self.explain()["outcome"])

    def test_the_dashboard_has_the_decisions_and_their_totals_behind_its_token(self):
        self.record([PLACED, DecisionRecord("b", "refused", "None fit.", 3, {"disabled": ["c"], "vcpus": ["a", "b"]})])
        client = TestClient(Dashboard(DecisionLog(self.path), "secret").application())
        self.assertEqual([200, 401, 401], [client.get(path).status_code for path in ("/", "/metrics", "/v1/decisions")])
        token = {"Authorization": "Bearer secret"}
        listed = client.get("/v1/decisions", params={"outcome": "refused"}, headers=token).json["decisions"]
        self.assertEqual(["b"], [decision["id"] for decision in listed])
        shown = client.post("/v1/explain", json={"id": UUID, "host": "c"}, headers=token).json
        self.assertEqual(("a", "c was refused: disabled"), (shown["host"], shown["why_not"]["summary"]))
        statuses = [client.post("/v1/explain", json=body, headers=token).status_code for body in ({"id": "x"}, [])]
        self.assertEqual([404, 400], statuses)
        self.assertEqual(400, client.post("/v1/explain", body='{"x":' + "[" * 4000, headers=token).status_code)
        metrics = client.get("/metrics", headers=token).text
        self.assertIn('scheduler_decisions_total{cause="vcpus",kind="instance",outcome="refused"} 1.0', metrics)
        self.assertIn('{le="0.1"} 0.0\nscheduler_decision_seconds_bucket{le="0.25"} 1.0', metrics)

    def test_a_damaged_file_is_named(self):
        self.path.write_text("not a database, but long enough to have a header")
        self.assertRaisesRegex(Unavailable, self.path.name, self.explain)

    def test_nova_conf_is_told_from_ours(self):
        self.assertTrue(is_nova_config([str(self.conf)]))
        self.conf.write_text("[database]\nconnection = sqlite://\n")
        self.assertFalse(is_nova_config([str(self.conf)]))
