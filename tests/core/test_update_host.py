"""`update_host` patches a host, while registering one replaces it."""

import testscenarios

from scheduler.exception import Forbidden, InvalidRequest, NotFound
from tests.base import ALICE, ManagerTestCase, host

load_tests = testscenarios.load_tests_apply_scenarios

HOST = host("h", {"total": 8, "ratio": 2}, zone="z", pool="gold", labels={"a": "1"}, pci=[{"kind": "gpu"}])


def row(name, patch, **changes):
    return name, {"patch": patch, "changes": {field.replace("__", "."): pair for field, pair in changes.items()}}


class PatchTest(ManagerTestCase):
    scenarios = [
        row("an empty patch changes nothing", {}),
        row("objects merge", {"labels": {"b": True}}, labels__b=(None, "true")),
        row("null removes a label", {"labels": {"a": None, "absent": None}}, labels__a=("1", None)),
        row("null resets a field", {"pool": None, "zone": None}, pool=("gold", "default"), zone=("z", "nova")),
        row("a total keeps the ratio", {"resources": {"vcpus": {"total": 4}}}, resources__vcpus__total=(8, 4)),
        row("a number replaces the object", {"resources": {"vcpus": 8}}, resources__vcpus__ratio=(2, 1)),
        row(
            "a bare total gains a part",
            {"resources": {"memory_mb": {"reserved": 1}}},
            resources__memory_mb__reserved=(0, 1),
        ),
        row("a list is replaced whole", {"pci": []}, pci=([{"kind": "gpu", "count": 1, "numa_node": None}], [])),
    ]

    def test_changes_just_that_for_every_worker(self):
        self.add_hosts(HOST)
        result = self.call("update_host", host="h", changes=self.patch)
        self.assertEqual(self.changes, {one["field"]: (one["old"], one["new"]) for one in result["changes"]})
        self.assertEqual(
            result["definition"], self.new_manager().call("show_host_resources", {"host": "h"})["definition"]
        )


class UpdateHostTest(ManagerTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(HOST)

    def shown(self):
        return self.call("show_host_resources", host="h")

    def test_a_bad_patch_changes_nothing(self):
        before = self.shown()
        for patch, words in [
            ({"host": "other"}, "changes.host cannot change"),
            ({"topic": None}, "changes.topic cannot change"),
            ({"lables": None}, "did you mean labels?"),
            ({"rack": "r", "resources": {"vcpus": {"reserved": 9}}}, "changes.resources.vcpus.reserved is 9"),
            ([], "give an object"),
        ]:
            self.assert_raises_saying(InvalidRequest, words, self.call, "update_host", host="h", changes=patch)
        self.assertRaises(NotFound, self.call, "update_host", host="h", topic="volume", changes={})
        self.assertRaises(Forbidden, self.call, "update_host", ALICE, host="h", changes={"pool": "mine"})
        self.assertEqual(before, self.shown())

    def test_a_patch_is_no_heartbeat(self):
        self.call("register_host", host=HOST | {"up": False})
        self.call("update_host", host="h", changes={"labels": {"b": "2"}})
        self.assertFalse(self.shown()["up"])

    def test_placements_stay_and_the_audit_lists_what_they_now_break(self):
        self.call(
            "import_placements", placements=[{"id": "x", "host": "h", "request_spec": {"resources": {"vcpus": 8}}}]
        )
        self.call("update_host", host="h", changes={"resources": {"vcpus": {"ratio": 0.5}}})
        self.assertEqual((8, ["capacity"]), (self.used("h"), [one["check"] for one in self.call("audit")["breaches"]]))

    def test_registering_still_replaces_the_definition(self):
        for method, args in [("register_host", {"host": host("h")}), ("import_hosts", {"hosts": [host("h")]})]:
            self.add_hosts(HOST)
            self.call(method, **args)
            self.assertEqual(({}, []), (self.shown()["labels"], self.shown()["pci"]))
