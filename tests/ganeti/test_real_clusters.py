"""What real clusters send, and hail stumbles on."""

import json

import testtools

from tests.ganeti import checker, clusters
from tests.ganeti.clusters import cluster, group, install, instance, node
from tests.ganeti.programs import ours, run_ours


def answered(message, *flags):
    answer = ours(message, *flags)
    checker.check(message, answer, flags)
    return answer


def allocate(message, template="drbd", memory=1024, flags=(), **changes):
    message["request"] = {"type": "allocate"} | instance("new", template, memory, **changes)
    return answered(message, *flags)


def mixed(name, *templates):
    disks = [{"size": 1024, "spindles": None, "dev_type": template} for template in templates]
    return instance(name, "mixed", disks=disks, disk_space_total=1024 * len(disks))


class StandingBreach(testtools.TestCase):
    def test_one_in_another_group_stops_nothing(self):
        groups = {"uuid-0": group("default"), "lone": group("lone")}
        message = cluster({"a": node(group="lone"), "b": node(), "c": node()}, groups=groups)
        install(message, instance("old", "plain"), "a")
        self.assertEqual(["b", "c"], sorted(allocate(message)["result"]))

    def test_one_in_the_same_group_stops_nothing_that_leaves_it_as_it_is(self):
        message = cluster({"a": node(), "b": node(3072), "c": node(3072)})
        install(message, instance("old", "rbd", 4096), "a")
        self.assertTrue(allocate(message)["success"])

    def test_it_may_not_grow(self):
        message = cluster({"a": node()})
        install(message, instance("old", "plain"), "a")
        self.assertIn("if a failed, more of its instances than now could not", allocate(message, "plain")["info"])
        error = self.assertRaises(
            checker.Broken, checker.check, message, {"success": True, "info": "", "result": ["a"]}
        )
        self.assertEqual("N+1", error.args[0])

    def test_room_for_those_that_could_still_restart_is_kept(self):
        message = cluster({"a": node(), "b": node(3072)})
        install(message, instance("stranded", "rbd", 8192), "a")
        install(message, instance("safe", "rbd", 2048), "a")
        self.assertFalse(allocate(message, "rbd", 1024)["success"])
        self.assertRaises(checker.Broken, checker.check, message, {"success": True, "info": "", "result": ["b"]})
        self.assertTrue(allocate(message, "rbd", 1023)["success"])

    def test_an_offline_secondary_stops_nothing(self):
        message = cluster({name: node() for name in "abc"})
        install(message, instance("old"), "a", "b")
        message["nodes"]["b"]["offline"] = True
        self.assertEqual(["a", "c"], sorted(allocate(message)["result"]))


class Storage(testtools.TestCase):
    def unreported(self):
        message = cluster({name: node() for name in "abc"})
        install(message, instance("old", "plain", disk=10240), "a")
        for each in message["nodes"].values():
            each.update(total_disk=0, free_disk=0, total_spindles=0, free_spindles=0)
        return message

    def test_a_total_of_zero_is_no_report(self):
        self.assertTrue(allocate(self.unreported(), "ext")["success"])

    def test_drbd_moves_where_the_first_template_is_shared(self):
        message = self.unreported()
        message["instances"]["vm"] = instance("vm", nodes=["a", "b"])
        message["request"] = {"type": "node-evacuate", "evac_mode": "secondary-only", "instances": ["vm"]}
        self.assertEqual([["vm", "default", ["a", "c"]]], answered(message)["result"][0])

    def test_zero_is_a_report_when_lvm_was_asked_about(self):
        self.assertIn("MB of disk", allocate(self.unreported(), "plain")["info"])

    def test_a_file_instance_needs_the_space(self):
        message = cluster({"full": node(65536, free_disk=1), "b": node(), "c": node()})
        self.assertNotEqual(["full"], allocate(message, "file")["result"])
        self.assertIn("needs 1024 MB of disk", allocate(message, "file", **{"restrict-to-nodes": ["full"]})["info"])
        message["request"] = {"type": "multi-allocate", "instances": [instance("new", "file")]}
        self.assertNotEqual([["new", ["full"]]], answered(message)["result"][0])

    def test_lvm_disks_are_not_held_against_file_space(self):
        message = cluster({"a": node(disk=4096), "b": node(disk=4096)})
        message["instances"]["old"] = instance("old", "plain", disk=3500, nodes=["a"])
        self.assertTrue(allocate(message, "file")["success"])

    def test_a_bystander_may_be_mixed(self):
        message = cluster({name: node() for name in "abc"})
        install(message, mixed("old", "plain", "ext"), "a")
        self.assertTrue(allocate(message)["success"])

    def test_a_mixed_instance_moves_only_if_all_its_disks_are_shared(self):
        message = cluster({"a": node(), "b": node()})
        install(message, mixed("bound", "plain", "ext"), "a")
        install(message, mixed("free", "rbd", "ext"), "a")
        message["request"] = {"type": "node-evacuate", "evac_mode": "all", "instances": ["bound", "free"]}
        moved, failed, _ = answered(message)["result"]
        self.assertEqual([["free", "default", ["b"]]], moved)
        self.assertEqual([["bound", "a mixed instance cannot be moved"]], failed)

    def test_random_clusters_that_report_no_space(self):
        for seed in range(120):
            message, flags = clusters.random_case(seed)
            for each in message["nodes"].values():
                each.update(total_disk=0, free_disk=0, free_spindles=0)
            answered(message, *flags)


class Parameters(testtools.TestCase):
    def test_a_switch_may_have_a_value(self):
        for value, is_on in (("yes", True), ("True", True), ("", True), ("no", False), ("0", False)):
            message = cluster({"a": node()}, {"type": "allocate"} | instance("new", "plain"))
            self.assertEqual(is_on, ours(message, f"--no-capacity-checks={value}", "--mond-xen=yes")["success"], value)

    def test_another_value_is_refused_by_name(self):
        status, _, errors = run_ours(json.dumps({}).encode(), "--ignore-soft-errors=maybe")
        self.assertEqual(2, status)
        self.assertIn("--ignore-soft-errors takes yes or no, not 'maybe'", errors)
