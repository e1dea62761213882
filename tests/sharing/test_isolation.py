"""What a member gets when they name no project. `tests/access` tries every method on another project's ids."""

import json

from scheduler.exception import Forbidden, NoValidHost, OverQuota
from scheduler.policy import READER_ROLE
from tests.access import table
from tests.base import ALICE, BOB, ManagerTestCase
from tests.planning.base import member

NO_PROJECT = {"roles": ["member"]}


class IsolationTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        table.fill(lambda method, args, *context: self.manager.call(method, args, *context))
        self.call("set_pool", pool="gold", projects=["alice"], reason="for alice")
        self.call("set_project", project="alice", quota={"vcpus": 9})
        self.call("set_project", project="bob", quota={"instances": 1}, reason="alice needs the room")

    def assert_hides_alice(self, answer):
        self.assertNotIn("alice", json.dumps(answer))

    def test_events_are_their_own_under_every_filter(self):
        self.call("update_placement", kind="instance", id="bob-vm", request_spec={"hints": {"beside": "alice-vm"}})
        for context in (BOB, BOB | {"roles": [READER_ROLE]}):
            found = self.call("list_events", context)["events"]
            self.assertEqual(["bob-vm", "bob", "bob-vm"], [one["id"] for one in found])
            self.assert_hides_alice(found)
        self.assertEqual({"bob-vm"}, {one["id"] for one in self.call("list_events", BOB, host="h1")["events"]})
        for kind, id_ in [("instance", "alice-vm"), ("project", "alice"), ("pool", "gold"), ("host", "h1")]:
            self.assertNotEqual([], self.call("list_events", kind=kind, id=id_)["events"])
            self.assertEqual([], self.call("list_events", BOB, kind=kind, id=id_)["events"])
        self.assertRaises(Forbidden, self.call, "list_events", BOB, project="alice")

    def test_usage_is_their_own(self):
        self.assertEqual(["alice", "bob"], [one["project"] for one in self.call("show_usage")["projects"]])
        self.assertEqual(["bob"], [one["project"] for one in self.call("show_usage", BOB)["projects"]])
        self.assertRaises(Forbidden, self.call, "show_usage", BOB, project="alice")

    def test_a_caller_with_no_project_gets_no_projects_records(self):
        for method in ("show_usage", "list_placements"):
            self.assertRaises(Forbidden, self.call, method, NO_PROJECT)
        try:
            events = self.call("list_events", NO_PROJECT)["events"]
        except Forbidden:
            events = []
        self.assertEqual([], events)

    def test_after_a_change_of_owner_each_sees_only_their_own_part(self):
        self.call("update_placement", kind="instance", id="bob-vm", project="alice")
        self.call("begin_move", ALICE, kind="instance", id="bob-vm", reason="alice's own words")
        seen = [self.call("list_events", who, kind="instance", id="bob-vm")["events"] for who in (BOB, ALICE)]
        actions = [[one["action"] for one in events] for events in seen]
        self.assertEqual([["placed", "corrected"], ["corrected", "moved"]], actions)
        self.assert_hides_alice([seen[0], self.call("list_placements", BOB, project="bob")])

    def test_a_member_cannot_spend_another_projects_quota(self):
        before = self.call("show_usage", ALICE)
        self.assertRaises(OverQuota, self.place, "more", context=BOB)
        self.assertRaises(Forbidden, self.place, "alice-refused", context=BOB)
        self.assertRaises(
            Forbidden, self.call, "schedule_cluster", BOB, cluster_id="alice-cluster", members=[member(1)]
        )
        self.assertEqual(before, self.call("show_usage", ALICE))

    def test_a_refusal_names_no_other_project(self):
        self.call("set_project", project="bob", quota=None)
        self.assertRaises(NoValidHost, self.place, "large", {"vcpus": 99}, context=BOB)
        self.assert_hides_alice(self.call("explain", BOB, kind="instance", id="large", host="h1"))
        self.assert_hides_alice(str(self.assertRaises(Forbidden, self.place, "x", context=BOB, pool="gold")))
