import stat
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from scheduler.exception import NotFound, Unavailable
from scheduler.frontends.nova.records import DecisionLog, DecisionRecord, explain, is_nova_config

UUID = "0a1b2c3d-0000-4000-8000-00000000000f"
PLACED = DecisionRecord(UUID, "placed", "Placed on a.", 4, {"disabled": ["c"]}, host="a", alternates=["b"])


class RecordsTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.home / "constraint-scheduler.sqlite"
        self.records = DecisionLog(self.path)
        self.conf = self.home / "nova.conf"
        self.conf.write_text(f"[DEFAULT]\nstate_path = {self.home}\n[placement]\nregion_name = one\n")

    def explain(self, instance=UUID, host=None):
        return explain([str(self.conf)], instance, host)

    def test_the_last_decision_is_found_through_nova_conf(self):
        self.records.add([DecisionRecord(UUID, "refused", "None fit.", 4, {"memory_mb": ["a", "b", "c", "d"]})])
        self.assertEqual({"memory_mb": 4}, self.explain()["refused_by"])
        self.records.add([PLACED])
        self.assertEqual("a", self.explain(UUID.upper())["placed_on"])

    def test_each_host_has_a_verdict(self):
        self.records.add([PLACED])
        for host, words in {"a": "chosen", "b": "alternate", "c": "refused: disabled", "d": "ranked lower"}.items():
            self.assertIn(words, self.explain(host=host)["verdict"])

    def test_an_unknown_instance_is_not_found_and_creates_no_file(self):
        self.assertRaises(NotFound, self.explain)
        self.assertFalse(self.path.exists())

    def test_old_decisions_are_purged(self):
        self.records.add([PLACED])
        self.records.purge(7)
        self.assertEqual("placed", self.explain()["outcome"])
        with mock.patch("time.time", return_value=time.time() + 8 * 86400):
            self.records.purge(7)
        self.assertRaises(NotFound, self.explain)

    def test_other_users_cannot_read_the_file(self):
        self.records.add([PLACED])
        self.assertFalse(self.path.stat().st_mode & stat.S_IRWXO)

    def test_a_file_that_cannot_be_written_fails_no_request(self):
        with self.assertLogs("scheduler.frontends.nova.records", "WARNING"):
            DecisionLog(self.home / "missing" / "records").add([PLACED])

    def test_a_damaged_file_is_named(self):
        self.path.write_text("not a database, but long enough to have a header")
        self.assertRaisesRegex(Unavailable, self.path.name, self.explain)

    def test_nova_conf_is_told_from_ours(self):
        self.assertTrue(is_nova_config([str(self.conf)]))
        self.conf.write_text("[database]\nconnection = sqlite://\n")
        self.assertFalse(is_nova_config([str(self.conf)]))
