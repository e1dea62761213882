"""The duties of every driver, and what sets each apart."""

import random

from scheduler.exception import Forbidden, InvalidRequest, NoValidHost, WillNotSchedule
from tests.base import ALICE, ManagerTestCase, host


class DriverDuties:
    def test_all_three_kinds_are_placed_and_cast(self):
        self.add_hosts(host("c"), {"host": "v", "topic": "volume"}, {"host": "n", "topic": "network"})
        placements = [self.place(7, kind=kind) for kind in ("instance", "volume", "network")]
        expected = {"kind": "volume", "id": "7", "host": "v", "generation": 1, "numa_nodes": [], "pci": []}
        self.assertEqual(expected, placements[1])
        self.assertCountEqual(
            [("compute", "c", "run_instance"), ("volume", "v", "create_volume"), ("network", "n", "set_network_host")],
            [(cast.topic, cast.host, cast.method) for cast in self.casts()],
        )

    def test_an_empty_fleet_refuses(self):
        self.assert_raises_saying(NoValidHost, "no host is registered", self.place, "a")

    def test_fills_exactly_and_no_further(self):
        self.add_hosts(host("a", 4), host("b", 4))
        for index in range(4):
            self.place(index, {"vcpus": 2})
        self.assertRaises(NoValidHost, self.place, "one more")
        self.assertEqual((4, 4), (self.used("a"), self.used("b")))

    def test_checks_every_resource(self):
        self.add_hosts(host("no memory", 64, 1), host("no fpga", 64), host("ok", 8, resources={"fpga": 5}))
        for index in range(5):
            self.assertEqual("ok", self.place(index, {"vcpus": 1, "memory_mb": 2, "fpga": 1})["host"])

    def test_unstated_sizes_come_from_the_configuration(self):
        self.manager = self.new_manager(max_cores=2, max_gigabytes=3, max_networks=1)
        self.add_hosts(*({"host": "h", "topic": topic} for topic in ("compute", "volume", "network")))
        for kind, room in (("instance", 2), ("volume", 3), ("network", 1)):
            for index in range(room):
                self.place(index, kind=kind)
            self.assertRaises(NoValidHost, self.place, "one more", kind=kind)

    def test_skips_disabled_and_silent_hosts(self):
        self.add_hosts(host("off", enabled=False), host("silent"), host("beating"))
        self.clock.now += 60
        for name in ("off", "beating"):
            self.call("heartbeat", host=name, topic="compute")
        self.assertEqual({"beating"}, {self.place(index)["host"] for index in range(8)})

    def test_an_unmonitored_host_is_always_up(self):
        self.add_hosts(host("static", monitored=False))
        self.clock.now += 10**6
        self.assertEqual("static", self.place("a")["host"])

    def test_stays_in_the_zone(self):
        self.add_hosts(host("a1", 64, zone="a"), host("b1", 3, zone="b"))
        self.assertEqual({"b1"}, {self.place(index, availability_zone="b")["host"] for index in range(3)})
        self.assertRaises(NoValidHost, self.place, "full", availability_zone="b")

    def test_a_forced_host_overrides_only_disabled_and_preferences(self):
        self.add_hosts(host("other", 64), host("off", 2, enabled=False), host("dead", up=False))
        self.assertEqual("off", self.place("a", availability_zone="nova:off", prefer={"host": "other"})["host"])
        self.assert_raises_saying(NoValidHost, "1 short", self.place, "b", {"vcpus": 2}, availability_zone="nova:off")
        self.assertRaises(NoValidHost, self.place, "c", availability_zone="nova:off", require={"ssd": "true"})
        self.assertRaises(NoValidHost, self.place, "d", availability_zone="elsewhere:off")
        self.assert_raises_saying(NoValidHost, "not registered", self.place, "e", availability_zone="nova:typo")
        self.assertRaises(WillNotSchedule, self.place, "f", availability_zone="nova:dead")

    def test_only_an_admin_forces_a_host(self):
        self.add_hosts(host("h"))
        self.assertRaises(Forbidden, self.place, "a", context=ALICE, availability_zone="nova:h")
        spec = {"resources": {"vcpus": 1}}
        self.assertRaises(
            Forbidden, self.call, "run_instance", ALICE, instance_id="a", request_spec=spec, availability_zone="nova:h"
        )
        self.assertEqual(0, self.used("h"))

    def test_a_host_that_fails_every_build_stops_attracting_them(self):
        self.add_hosts(host("broken", 1000), host("b", 1000), host("c", 1000))
        failures = 0
        for index in range(60):
            if self.place(index)["host"] == "broken":
                failures += 1
                self.call("report_failure", kind="instance", id=index, host="broken", reason="disk")
        self.assertEqual(2, failures)
        self.clock.now += 3600
        for name in ("broken", "b", "c"):
            self.call("heartbeat", host=name)
        self.assertIn("broken", {self.place(f"later {index}")["host"] for index in range(60)})


class ConstraintDriverTest(DriverDuties, ManagerTestCase):
    def test_agrees_with_simple_on_hosts_of_one_size_while_vcpus_are_scarcest(self):
        self.add_hosts(*(host(f"h{index}", 32, 65536) for index in range(9)))
        simple, rng = self.new_manager(scheduler_driver="simple"), random.Random(1)
        for index in range(50):
            resources = {"vcpus": rng.choice([1, 2, 8]), "memory_mb": rng.choice([512, 2048])}
            args = {"instance_id": index, "request_spec": {"resources": resources}, "options": {"dry_run": True}}
            self.assertEqual(simple.call("run_instance", args)["host"], self.place(index, resources)["host"])


class SimpleDriverTest(DriverDuties, ManagerTestCase):
    options = {"scheduler_driver": "simple"}

    def test_takes_the_host_that_uses_least_whatever_its_size(self):
        self.add_hosts(host("large", 100), host("small", 4))
        self.place("a", {"vcpus": 3}, availability_zone="nova:large")
        self.place("b", {"vcpus": 2}, availability_zone="nova:small")
        self.assertEqual("small", self.place("c")["host"])


class ZoneDriverTest(DriverDuties, ManagerTestCase):
    options = {"scheduler_driver": "zone"}

    def test_chooses_at_random(self):
        self.add_hosts(host("a", 100), host("b", 100))
        self.place("ballast", {"vcpus": 50}, availability_zone="nova:a")
        self.assertEqual({"a", "b"}, {self.place(index)["host"] for index in range(40)})


class DriverNamesTest(ManagerTestCase):
    def test_chance_and_a_dotted_path_load(self):
        self.add_hosts(host("h"))
        for name in ("chance", "scheduler.drivers.simple.SimpleDriver"):
            self.manager = self.new_manager(scheduler_driver=name)
            self.assertEqual("h", self.place(name)["host"])

    def test_an_unknown_driver_is_named(self):
        for name, words in [("simpel", "did you mean simple"), ("no.such.Driver", "imported"), ("os.path", "schedule")]:
            error = self.assert_raises_saying(InvalidRequest, words, self.new_manager, scheduler_driver=name)
            self.assertIn("scheduler_driver", str(error))
