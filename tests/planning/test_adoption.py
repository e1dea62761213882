from scheduler.exception import Forbidden, InvalidRequest, NotFound, NoValidHost, WillNotSchedule
from tests.base import ALICE, BOB, host
from tests.planning.base import PlanningTestCase, group, member, two_nodes

GPU = [{"kind": "gpu", "count": 1, "numa_node": 1}]


class AdoptionTest(PlanningTestCase):
    def setUp(self):
        super().setUp()
        self.add_hosts(host("h1", numa=two_nodes(), pci=GPU), host("h2", enabled=False))

    def layouts(self):
        return {one["id"]: (one["numa_nodes"], one["pci"]) for one in self.call("list_placements")["placements"]}

    def test_breaches_are_taken_in_and_audited_and_nothing_is_cast(self):
        self.adopt(h1=[member(id_, 5, groups=group("anti-affinity")) for id_ in "ab"], h2=[member("c")])
        self.assertEqual((10, []), (self.used("h1"), self.casts()))
        self.assertEqual({"capacity", "group"}, {breach["check"] for breach in self.call("audit")["breaches"]})
        self.assertRaises(NoValidHost, self.place, "new")

    def test_a_dry_run_and_a_repeat_change_nothing(self):
        placements = [member("a") | {"host": "h1"}]
        for options, imported, used in [({"dry_run": True}, 1, 0), ({}, 1, 1), ({}, 0, 1)]:
            result = self.call("import_placements", placements=placements, options=options)
            self.assertEqual(({"imported": imported, "unchanged": 1 - imported}, used), (result, self.used("h1")))

    def test_a_placement_belongs_to_its_project(self):
        self.assertRaises(Forbidden, self.call, "import_placements", ALICE, placements=[])
        self.adopt(h1=[member("a") | {"project": "alice"}])
        self.assertRaises(Forbidden, self.call, "release", BOB, kind="instance", id="a")
        self.assertEqual("h1", self.place("a", context=ALICE)["host"])

    def test_stated_nodes_are_kept_and_the_rest_are_chosen_around_them(self):
        self.adopt(
            h1=[
                member("guessed", 4, numa_nodes=1, pci=[{"kind": "gpu"}]),
                member("stated", 4, numa_nodes=1) | {"numa_nodes": [1]},
            ]
        )
        self.assertEqual({"stated": ([1], []), "guessed": ([0], [GPU[0] | {"devices": [0]}])}, self.layouts())
        self.assert_audit_is_clean()

    def test_nodes_and_devices_without_room_are_still_counted(self):
        self.adopt(h1=[member("a", 6, pci=[{"kind": "gpu", "count": 2, "numa_policy": "required"}])])
        self.assertEqual({"a": ([0], [GPU[0] | {"count": 2, "devices": []}])}, self.layouts())
        self.assertEqual({"numa", "pci"}, {breach["check"] for breach in self.call("audit")["breaches"]})

    def test_one_bad_entry_is_named_and_none_is_imported(self):
        self.place("taken")
        self.call("release", kind="instance", id="gone")
        good = member("good", groups=group("affinity")) | {"host": "h1"}
        for error, words, bad in [
            (NotFound, "placements[1]: host 'h9'", {"host": "h9"}),
            (InvalidRequest, "placements[1] names instance 'good' again", {"id": "good"}),
            (InvalidRequest, "placements[1]: instance 'taken' is already placed", {"id": "taken", "host": "h2"}),
            (WillNotSchedule, "placements[1]: instance 'gone' has been released", {"id": "gone"}),
            (InvalidRequest, "placements[1].request_spec.resources.vcpus", member("bad", "two")),
            (InvalidRequest, "placements[1]: request_spec.groups", member("bad", groups=group("anti-affinity"))),
            (InvalidRequest, "placements[1]: numa_nodes names node 2", {"numa_nodes": [2]}),
            (InvalidRequest, "did you mean project", {"projekt": "x"}),
        ]:
            placements = [good, member("bad") | {"host": "h1"} | bad]
            self.assert_raises_saying(error, words, self.call, "import_placements", placements=placements)
            self.assertEqual((["taken"], 1), (list(self.where()), self.used("h1")))
        self.assert_audit_is_clean()
