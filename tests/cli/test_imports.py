"""Importing our own files over a fleet that exists, and changing hosts without an import."""

import shlex

from tests.cli.base import CHECKOUT, CommandTestCase

GPU = {
    "host": "gpu",
    "zone": "az1",
    "cell": "c1",
    "rack": "r1",
    "pool": "gold",
    "cpu_level": 3,
    "monitored": False,
    "resources": {
        "vcpus": {"total": 32, "reserved": 2, "ratio": 1.125},
        "memory_mb": 16000,
        "VGPU": {"total": 4, "ratio": 2},
    },
    "labels": {"GPU": "a, b", "trait:AVX": "true"},
    "numa": [{"socket": 0, "vcpus": 16, "memory_mb": 8000}, {"socket": 1, "vcpus": 16, "memory_mb": 8000}],
    "pci": [{"kind": "a100", "count": 4, "numa_node": 1}, {"kind": "nic", "count": 2}],
}
OTHERS = [{"host": "gpu", "topic": "volume", "enabled": False}, {"host": "off", "up": False}]


class FleetTestCase(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.run_command("host import " + self.write("fleet.json", [GPU, *OTHERS]))
        self.before = self.definitions()

    def definitions(self):
        return self.data("host list --definitions")

    def changes(self, command):
        return {one["field"]: (one["old"], one["new"]) for one in self.data(f"{command} --dry-run")["changes"]}


class ReimportTest(FleetTestCase):
    label_file = "host,vcpus,label:ssd\ngpu,32,true"

    def test_a_dry_run_shows_each_change_and_makes_none(self):
        changes = self.changes("host import " + self.write("h.csv", self.label_file))
        self.assertEqual((1.125, 1.0), changes["resources.vcpus.ratio"])
        self.assertEqual(((None, "true"), []), (changes["labels.ssd"], changes["pci"][1]))
        self.assertRegex(self.run_command("host import h.csv --dry-run").out, r"resources.vcpus.ratio +1.125 +1.0")
        self.assertEqual(self.before, self.definitions())

    def test_an_import_replaces_a_definition_and_says_what_it_erased(self):
        ran = self.run_command("host import " + self.write("h.csv", self.label_file))
        self.assertRegex(ran.out, r"pci +\(kind=a100")
        self.assertRegex(ran.err, "erases .*--merge")
        self.assertEqual([], self.definitions()[0]["pci"])

    def test_merge_keeps_what_the_file_leaves_out(self):
        ran = self.run_command("host import --merge " + self.write("h.csv", self.label_file + "\noff,,"))
        self.assertEqual("", ran.err)
        self.before[0]["labels"]["ssd"] = "true"
        self.assertEqual(self.before, self.definitions())

    def test_a_ratio_may_be_written_as_people_do(self):
        for title, cell in [("CPU ratio", "1,5"), ("cpu_allocation_ratio", "1.5:1"), ("vCPU overcommit", "150%")]:
            changes = self.changes("host import --merge " + self.write("h.csv", f"host;{title}\ngpu;{cell}"))
            self.assertEqual({"resources.vcpus.ratio": (1.125, 1.5)}, changes, title)

    def test_columns_that_only_resemble_ours_are_still_ignored(self):
        path = self.write("h.csv", "host,status,cpu_model,last used\ngpu,production,EPYC,2024")
        self.assertEqual({}, self.changes(f"host import --merge {path}"))


class RoundTripTest(FleetTestCase):
    def assert_same_fleet_from(self, listing):
        self.configure("[database]\nconnection = sqlite:///other.sqlite")
        self.run_command("host import " + self.write("listing", listing))
        self.assertEqual(self.before, self.definitions())

    def test_a_csv_listing_imports_as_the_same_fleet(self):
        listed = self.run_command("host list --format csv")
        self.assertEqual("", listed.err)
        self.assert_same_fleet_from(listed.out)

    def test_what_csv_cannot_hold_is_named_and_json_holds_it(self):
        for value in ("", "-1", "TRUE", " padded"):
            self.run_command(f"host set off --label 'odd={value}'")
            self.assertIn("cannot hold the labels of off", self.run_command("host list --format csv").err, value)
        self.before = self.definitions()
        self.assert_same_fleet_from(self.run_command("host list --definitions").out)


class SyncTest(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.write("all.csv", "host,topic,vcpus\na,,8\nb,,8\nc,,8\ndisks,volume,")
        self.write("running.csv", "kind,id,host,vcpus,gigabytes\n,x,a,1,\n,y,b,1,\nvolume,v,disks,,1")
        self.run_command("host import --static all.csv running.csv")

    def names(self):
        return [host["host"] for host in self.data("host list")], self.hosts_by_id()

    def test_removals_are_shown_first_and_spare_other_topics(self):
        before, command = self.names(), "host import --static --sync " + self.write("h.csv", "host,vcpus\na,8\nb,8")
        self.assertRegex(
            self.run_command(command).out, r"(?s)remove +host +c .*remove 1 host and 0 placements.*--apply"
        )
        self.assertEqual(before, self.names())
        self.run_command(f"{command} --apply")
        self.assertEqual((["a", "b", "disks"], before[1]), self.names())

    def test_a_host_that_holds_something_is_not_removed(self):
        before = self.names()
        self.assert_fails("host import --sync --apply " + self.write("h.csv", "host\na\nnew"), 2, "hold instance y")
        self.assertEqual(before, self.names())

    def test_placements_follow_their_list_and_can_come_back(self):
        files = self.write("h.csv", "host,vcpus\na,8"), self.write("p.csv", "id,host,vcpus\ny,a,1")
        changes = self.data("host import --static --sync --apply " + " ".join(files))["changes"]
        self.assertEqual(
            [("change", "y"), ("remove", "x"), ("remove", "b"), ("remove", "c")],
            [(one["action"], one["id"]) for one in changes],
        )
        self.assertEqual((["a", "disks"], {"y": "a", "v": "disks"}), self.names())
        self.run_command("host import --static --sync --apply all.csv running.csv")
        self.assertEqual({"x": "a", "y": "b", "v": "disks"}, self.hosts_by_id())
        self.run_command("audit")

    def test_without_sync_or_merge_a_known_placement_must_be_as_recorded(self):
        self.write("p.csv", "id,host,vcpus\nx,b,1")
        for files in ("p.csv", "all.csv p.csv"):
            self.assert_fails(f"placement import {files}", 2, "p.csv, row 2: instance 'x' is already placed")

    def test_a_placement_on_the_move_is_left_alone(self):
        self.run_command("move begin instance x --dest c")
        self.run_command("placement import --merge " + self.write("p.csv", "id,host,vcpus\nx,c,1"))
        self.assertEqual(1, len(self.data("move list")))
        self.assert_fails("placement import --merge " + self.write("p.csv", "id,host,vcpus\nx,b,1"), 2, "is moving")


class HostSetTest(FleetTestCase):
    def test_changes_the_named_fields_and_no_others(self):
        options = "--label ssd=true --no-label GPU --ratio vcpus=4 --reserved memory_mb=512 --pool iron --rack r2"
        self.assertIn("Would change 1 host", self.run_command(f"host set gpu {options} --dry-run").out)
        self.assertEqual(self.before, self.definitions())
        self.run_command(f"host set gpu {options}")
        gpu, volumes, _ = self.before
        gpu.update(labels={"trait:AVX": "true", "ssd": "true"}, pool="iron", rack="r2")
        gpu["resources"]["vcpus"]["ratio"], gpu["resources"]["memory_mb"]["reserved"], volumes["rack"] = 4, 512, "r2"
        self.assertEqual(self.before, self.definitions())

    def test_a_change_that_one_host_refuses_reaches_none(self):
        self.assert_fails("host set gpu off --reserved memory_mb=1", 2, "off: resources.memory_mb.total is missing")
        self.assert_fails("host set gpu typo --pool iron", 1, "'typo'")
        self.assert_fails("host set gpu", 2, "say what to change")
        self.assertEqual(self.before, self.definitions())

    def test_the_manuals_examples_run(self):
        self.run_command("host import examples/hosts.csv")
        for line in (CHECKOUT / "docs/importing.md").read_text().splitlines():
            if line.startswith("scheduler host set"):
                self.run_command(shlex.join(shlex.split(line)[1:]))
        host = self.data("host show cn01")
        self.assertEqual(("gold", None, 4), (host["pool"], host["rack"], host["pci"][0]["capacity"]))
