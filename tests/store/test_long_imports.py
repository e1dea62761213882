"""An import that takes many transactions lets placements through, and still applies whole or not at all."""

import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import testscenarios

from scheduler.datastore import staged_import
from scheduler.exception import InvalidRequest, NotFound, NoValidHost
from scheduler.manager import SchedulerManager
from scheduler.operations.placing import import_placements
from tests.base import ADMIN, Clock, host, make_conf
from tests.store.base import DATABASES, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios

APART = [{"name": "g", "policy": "anti-affinity"}]
GPU = [{"kind": "gpu"}]


def running(id_, name="a", **spec):
    return {"id": id_, "host": name, "request_spec": {"resources": {"vcpus": 1}, **spec}}


FILE = [running("0", groups=APART), *(running(str(number)) for number in range(1, 6)), running("gpu", pci=GPU)]
IDS = [one["id"] for one in FILE]


def in_stages_of_two():
    return [mock.patch.object(module, "ROWS_A_TRANSACTION", 2) for module in (staged_import, import_placements)]


def die_before_the_commit(connection):
    for patch in in_stages_of_two():
        patch.start()
    manager = SchedulerManager.from_config(make_conf(connection), Clock())
    with mock.patch.object(staged_import.StagedImport, "commit", lambda _: os.kill(os.getpid(), signal.SIGKILL)):
        manager.call("import_placements", {"placements": FILE}, ADMIN)


class LongImportTest(StoreTestCase):
    scenarios = DATABASES

    def setUp(self):
        super().setUp()
        for patch in in_stages_of_two():
            self.enterContext(patch)
        numa = [{"socket": socket, "vcpus": 50, "memory_mb": 1} for socket in (0, 1)]
        pci = [{"kind": "gpu", "count": 1, "numa_node": node} for node in (0, 1)]
        self.add_hosts(host("a", 100, numa=numa, pci=pci), host("b", 100))
        self.importer, self.manager = self.manager, self.new_manager()

    def import_with(self, meanwhile, after_stage=2):
        """Another thread does something once that many stages are written."""
        stage, stages = staged_import.StagedImport._stage, []

        def stage_and_wait(*arguments):
            stages.append(stage(*arguments))
            if len(stages) == after_stage:
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(meanwhile).result()
            return stages[-1]

        with mock.patch.object(staged_import.StagedImport, "_stage", stage_and_wait):
            return self.importer.call("import_placements", {"placements": FILE}, ADMIN)

    def assert_only_rows_are(self, *ids):
        self.assertEqual([(id_,) for id_ in ids], self.query("SELECT id FROM placements"))
        self.assertEqual([], self.query("SELECT id FROM pending_imports"))
        self.assert_audit_is_clean()

    def test_others_place_meanwhile_and_see_none_of_it_until_they_see_all(self):
        def meanwhile():
            self.assertEqual(([], [], 0), (self.ids(), self.call("list_decisions")["decisions"], self.used("a")))
            self.assertRaises(NotFound, self.call, "explain", kind="instance", id="0")
            self.place("elsewhere", groups=APART, require={"host": "b"})
            self.importer.call("heartbeat", {"host": "a"})
            self.assert_audit_is_clean()

        self.assertEqual({"imported": 7, "unchanged": 0}, self.import_with(meanwhile))
        self.assertEqual(({*IDS, "elsewhere"}, 7), (set(self.ids()), self.used("a")))
        for worker in (self.manager, self.importer):
            self.assertRaises(NoValidHost, self.on(worker).place, "third", groups=APART)
        self.assertEqual({"imported": 0, "unchanged": 7}, self.call("import_placements", placements=FILE))
        self.assert_audit_is_clean()

    def test_a_dry_run_writes_nothing(self):
        before = self.back_up()
        answer = self.call("import_placements", placements=FILE, options={"dry_run": True})
        self.assertEqual((7, before), (answer["imported"], self.back_up()))

    def test_it_fails_whole_if_a_written_id_is_placed_meanwhile(self):
        self.assert_raises_saying(InvalidRequest, "'0' was used", self.import_with, lambda: self.place("0"))
        self.assert_only_rows_are("0")

    def test_it_fails_whole_if_an_id_still_to_come_is_placed_elsewhere(self):
        place = partial(self.place, "5", require={"host": "b"})
        self.assert_raises_saying(InvalidRequest, "placements[5]", self.import_with, place)
        self.assert_only_rows_are("5")

    def test_it_fails_whole_if_its_host_is_removed_meanwhile(self):
        self.assertRaises(NotFound, self.import_with, lambda: self.call("remove_host", host="a"))
        self.assert_only_rows_are()

    def test_it_fails_whole_if_its_group_is_founded_on_other_terms(self):
        found = partial(self.place, "founder", groups=[{"name": "g", "policy": "affinity"}])
        self.assert_raises_saying(InvalidRequest, "placements[0]", self.import_with, found)
        self.assert_only_rows_are("founder")

    def test_it_guesses_again_when_the_device_that_it_chose_is_taken(self):
        self.import_with(lambda: self.place("rival", pci=GPU), after_stage=4)
        listed = self.call("list_placements")["placements"]
        self.assertEqual([0, 1], sorted(devices["numa_node"] for one in listed for devices in one["pci"]))
        self.assert_audit_is_clean()

    def test_it_takes_over_an_id_that_was_refused(self):
        self.assertRaises(NoValidHost, self.place, "0", {"vcpus": 999})
        self.assertEqual(7, self.import_with(lambda: None)["imported"])
        self.assertEqual((set(IDS), 7), (set(self.ids()), self.used("a")))
        self.assert_audit_is_clean()

    def test_a_killed_import_counts_for_nothing_and_can_be_run_again_at_once(self):
        process = multiprocessing.get_context("spawn").Process(target=die_before_the_commit, args=(self.connection,))
        process.start()
        process.join(120)
        self.assertEqual((-signal.SIGKILL, [], 0), (process.exitcode, self.ids(), self.used("a")))
        self.assert_audit_is_clean()
        killed = self.back_up()

        self.assertEqual(7, self.call("import_placements", placements=FILE)["imported"])
        self.manager.purge()
        self.assertEqual(IDS, self.ids())
        self.assert_audit_is_clean()

        self.restore(killed)
        self.assertEqual(0, self.manager.purge())
        self.clock.now += staged_import.ABANDONED_SECONDS + 1
        self.assertEqual(7, self.manager.purge())
        self.assert_only_rows_are()
