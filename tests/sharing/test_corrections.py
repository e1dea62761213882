"""Records change by `update_placement` and by an import, on every database, and nothing moves."""

import sqlalchemy as sa
import testscenarios

from scheduler.exception import Forbidden, InvalidRequest, NotFound, NoValidHost
from tests.base import ALICE, BOB, ManagerTestCase, host
from tests.planning.base import group, member, two_nodes
from tests.store.base import DATABASES, StoreTestCase

load_tests = testscenarios.load_tests_apply_scenarios

APART = group("anti-affinity", name="web")


class UpdatePlacementTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("a", numa=two_nodes(), pci=[{"kind": "a100", "count": 1}]), host("b"))
        self.call("import_placements", placements=[member(id_, 2) | {"host": "a", "project": "alice"} for id_ in "xy"])

    def update(self, id_="x", **args):
        return self.call("update_placement", kind="instance", id=id_, **args)

    def test_a_new_owner_can_use_it_and_the_old_one_cannot(self):
        updated = self.update(project="bob", reason="ticket 7")
        self.assertEqual(("a", 1, []), (updated["host"], updated["generation"], self.casts()))
        self.assertEqual([{"field": "project", "old": "alice", "new": "bob"}], updated["changes"])
        last = self.call("list_events", kind="instance", id="x")["events"][-1]
        self.assertEqual(("corrected", "ticket 7"), (last["action"], last["reason"]))
        self.assertRaises(Forbidden, self.call, "release", ALICE, kind="instance", id="x")
        self.call("release", BOB, kind="instance", id="x")

    def test_a_group_that_is_added_binds_and_is_audited_on_every_worker(self):
        other_worker = self.new_manager()
        self.update(request_spec={"groups": APART})
        spec = {"resources": {"vcpus": 1}, "groups": APART}
        self.assertEqual(
            "b", other_worker.call("run_instance", {"instance_id": 1, "request_spec": spec}, ALICE)["host"]
        )
        self.update("y", request_spec={"groups": APART})
        self.assertEqual(["group web of project alice"], [one["subject"] for one in self.call("audit")["breaches"]])
        self.update("y", project="bob")  # Its group goes with it, and is another one there.
        self.assert_audit_is_clean()
        self.update(request_spec={})
        self.assertEqual(
            "a", other_worker.call("run_instance", {"instance_id": 2, "request_spec": spec}, ALICE)["host"]
        )

    def test_a_new_size_takes_room_nodes_and_devices(self):
        updated = self.update(request_spec={"resources": {"vcpus": 4}, "numa_nodes": 1, "pci": [{"kind": "a100"}]})
        self.assertEqual((1, 6), (len(updated["numa_nodes"]), self.used("a")))
        self.assertRaises(NoValidHost, self.place, "z", pci=[{"kind": "a100"}])
        self.assert_audit_is_clean()

    def test_a_dry_run_and_a_repeat_change_nothing(self):
        self.assertEqual(1, len(self.update(project="bob", dry_run=True)["changes"]))
        self.assertEqual([], self.update(project="alice", request_spec={"resources": {"vcpus": 2}})["changes"])
        self.assertEqual(1, len(self.call("list_events", kind="instance", id="x")["events"]))

    def test_what_cannot_be_corrected_is_named(self):
        self.update("y", request_spec={"groups": APART})
        self.assertRaises(InvalidRequest, self.update, request_spec={"groups": group("affinity", name="web")})
        self.assertRaises(NotFound, self.update, "unknown", project="bob")
        self.call("begin_move", kind="instance", id="x")
        self.assert_raises_saying(InvalidRequest, "is moving", self.update, project="bob")
        self.assert_audit_is_clean()


class ImportInventoryTest(StoreTestCase):
    scenarios = DATABASES

    def setUp(self):
        super().setUp()
        self.call("import_inventory", hosts=[host(name) for name in "abc"], use=[self.use("a", 5), self.use("c", 1)])
        for id_, name in {"kept": "a", "grown": "a", "moved": "b", "gone": "b"}.items():
            spec = {"resources": {"vcpus": 1}, "require": {"host": name}}
            self.call("run_instance", ALICE, instance_id=id_, request_spec=spec, image="debian")
        self.call("update_placement", kind="instance", id="moved", request_spec={})
        self.marker = len(self.call("list_events")["events"])

    @staticmethod
    def use(name, vcpus):
        return {"host": name, "resources": {"vcpus": vcpus}}

    def sync(self, **more):
        listed = [member(id_, vcpus) | {"host": "a"} for id_, vcpus in {"kept": 1, "grown": 2, "moved": 1}.items()]
        listed.append(member("new", 3) | {"host": "b", "project": "bob"})
        hosts, synced = [host("a"), host("b")], {"sync_topics": ["compute"], "sync_kinds": ["instance"]}
        return self.call("import_inventory", hosts=hosts, use=[self.use("a", 4)], placements=listed, **synced, **more)

    def test_a_dry_run_says_the_same_and_sends_the_database_no_write(self):
        statements = []

        def note(_connection, _cursor, statement, *_):
            statements.append(statement.split()[0].upper())

        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        self.addCleanup(sa.event.remove, sa.Engine, "before_cursor_execute", note)
        tried = self.sync(dry_run=True)
        self.assertEqual(set(), {"INSERT", "UPDATE", "DELETE", "REPLACE"} & set(statements))
        tried["changes"] = [one for one in tried["changes"] if one["action"] != "add"]
        self.assertEqual(tried, self.sync())
        self.assertIn("UPDATE", statements)

    def test_each_change_is_counted_and_leaves_one_event(self):
        self.sync(reason="nightly")
        events = self.call("list_events")["events"][self.marker :]
        expected = {"grown": "corrected", "moved": "corrected", "new": "imported", "gone": "released", "c": "removed"}
        expected |= {"unlisted:a:1": "released", "unlisted:c:1": "released"}
        self.assertEqual(sorted(expected.items()), sorted((one["id"], one["action"]) for one in events))
        self.assertEqual({"nightly"}, {one["reason"].partition(";")[0] for one in events})
        used = {one["project"]: one["used"]["vcpus"] for one in self.call("show_usage")["projects"]}
        self.assertEqual({"alice": 4, "bob": 3}, used)
        self.on(self.new_manager()).assert_audit_is_clean()

    def test_a_correction_on_the_same_host_keeps_the_generation_and_what_a_retry_needs(self):
        self.call("update_placement", kind="instance", id="grown", request_spec={})
        self.sync()
        self.casts()
        self.assertEqual(2, self.call("report_failure", kind="instance", id="grown", host="a")["generation"])
        self.assertEqual("debian", self.casts()[0].args["image"])

    def test_stand_ins_follow_their_host_into_another_pool(self):
        args = {"hosts": [{"host": "c", "pool": "gold"}], "merge": True}
        self.call("import_inventory", **args, dry_run=True)
        self.call("import_inventory", **args)
        self.assert_audit_is_clean()
        self.call("update_host", host="c", changes={"pool": None})
        self.assert_audit_is_clean()
